"""A structure's monitor, and its state as it is stored."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from functools import cached_property

import numpy as np

import domain.structure
from domain.live import Event
from domain.ticks import RATE_HZ
from domain.trace import Trace
from inference.causal import State
from inference.causal.grid import Block, on_grid
from inference.live.monitor import Models, Monitor
from shm_portal.assessments.history import bearing_json

CLOSING_GAP_TICKS = 120 * RATE_HZ  # longer than the trigger waits for a lost signal
READ_MARGIN = timedelta(seconds=0.5)  # on each side of a span, for resampling


class Watch:
    """One structure as its channels stood at a moment, and until they next change."""

    def __init__(
        self, description: domain.structure.Structure, moment: datetime, models: Models
    ) -> None:
        self.structure, self.models = description.at(moment), models
        changes = [change.since for each in description.channels for change in each.changes]
        days = (
            day for each in description.channels for day in (each.installed_on, each.retired_on)
        )
        changes += [datetime.combine(day, time(), UTC) for day in days if day]
        self.since = max((at for at in changes if at <= moment), default=None)
        self.until = min((at for at in changes if at > moment), default=None)
        facts = bearing_json(self.structure) + models.fingerprint
        self.fingerprint = hashlib.sha256(facts.encode()).hexdigest()
        self.awaited = [c.name for c in self.structure.channels if c.is_horizontal_accelerometer]

    @cached_property
    def monitor(self) -> Monitor:
        return Monitor(self.structure, self.models)

    def fits(self, packed: bytes | memoryview) -> bool:
        """Not if there is none, or the program keeps another kind of state by now."""
        return bytes(packed[-len(self._mark) :]) == self._mark

    def state(self, packed: bytes | memoryview) -> State:
        if not self.fits(packed):
            return self.monitor.start()
        record = np.frombuffer(packed, self._layout, 1).copy().reshape(())
        return {name: record[name] for name in self._layout.names or ()}

    def packed(self, state: State) -> bytes:
        record = np.zeros((), self._layout)
        for name, values in state.items():
            record[name] = values
        return record.tobytes() + self._mark

    def block(self, traces: Sequence[Trace], first_tick: int, stop_tick: int) -> Block:
        return on_grid(self.structure, traces, first_tick, stop_tick)

    def if_data_stopped(self, packed: bytes | memoryview, tick: int) -> Sequence[Event]:
        """What is open, closed. The stored state can still go on as if nothing had happened."""
        nothing = Block(tick + CLOSING_GAP_TICKS, np.empty((len(self.structure.channels), 0)))
        return self.monitor.step(self.state(packed), nothing)[1].events

    @cached_property
    def _layout(self) -> np.dtype:
        """One record holds a whole state, which is ten times as quick as a file format."""
        arrays = self.monitor.start().items()
        return np.dtype([(name, each.dtype, each.shape) for name, each in arrays], align=True)

    @cached_property
    def _mark(self) -> bytes:
        return hashlib.sha256(str(self._layout.descr).encode()).digest()
