"""One structure's stream in one step: the trigger, both models and the provisional class."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from domain.damage_index import BAND_LIMITS
from domain.live import BY_WINDOW, INDEX_LIMITS, Event
from domain.structure import Structure
from domain.ticks import RATE_HZ
from domain.trace import Samples
from inference.causal import State
from inference.causal.grid import Block
from inference.causal.plan import plan_of
from inference.live import provisional
from inference.live.trigger import Trigger
from inference.live.witness import Witness
from inference.signals import Mask

if TYPE_CHECKING:
    from inference.forecast.serving import ForecastModel
    from inference.stream.serving import StreamModel

FORGET_TICKS = 5 * RATE_HZ  # in calm, so that a knock does not stay in the indexes

Parts = dict[str, State]


@dataclass(frozen=True)
class Models:
    """Without them a monitor only triggers, which is cheap and needs no torch."""

    stream: "StreamModel | None" = None
    forecast: "ForecastModel | None" = None
    have_failed: bool = False  # to load

    @classmethod
    def load(cls, folder: Path) -> Self:
        from inference.forecast.serving import ForecastModel
        from inference.stream.serving import StreamModel

        return cls(StreamModel.load(folder), ForecastModel.load(folder))

    @property
    def fingerprint(self) -> str:
        hashes = (model.card.sha256 if model else "" for model in (self.stream, self.forecast))
        return hashlib.sha256("/".join(hashes).encode()).hexdigest()


@dataclass(frozen=True, eq=False)
class Output:
    """An index is NaN where no model knows the structure, or the axis has had no data."""

    ticks: NDArray[np.int64]  # (n)
    alive: Mask  # (n): some channel that shows motion had samples, and they were not all the same
    by_window: Samples  # (axes, n, 3)
    merged: Samples  # (axes, n)
    trusted: Mask  # (axes, n)
    damage_index: Samples  # (axes, n)
    events: tuple[Event, ...]  # a report when one is first felt, grows, changes class or closes

    @classmethod
    def joined(cls, outputs: Sequence[Self]) -> Self:
        if len(outputs) == 1:
            return outputs[0]
        return cls(
            np.concatenate([each.ticks for each in outputs]),
            np.concatenate([each.alive for each in outputs]),
            np.hstack([each.by_window for each in outputs]),
            np.hstack([each.merged for each in outputs]),
            np.hstack([each.trusted for each in outputs]),
            np.hstack([each.damage_index for each in outputs]),
            tuple(event for each in outputs for event in each.events),
        )


class Monitor:
    def __init__(self, structure: Structure, models: Models) -> None:
        """Give the structure `at` the stream's time."""
        self.plan = plan_of(structure)
        self.azimuths_deg = [axis.azimuth_deg for axis in self.plan.axes]
        self._trigger, self._witness = Trigger(structure), Witness(self.plan)
        stream, forecast = models.stream, models.forecast
        self._stream = stream if stream and stream.serves(self.plan) else None
        self._forecast = forecast if forecast and forecast.card.knows(structure) else None

    def start(self) -> State:
        return _flat(
            {
                "trigger": self._trigger.start(),
                "witness": self._witness.start(),
                "provisional": provisional.start(self.plan),
                "stream": self._stream.start(self.plan) if self._stream else {},
                "forecast": self._forecast.start(self.plan) if self._forecast else {},
            }
        )

    def step(self, state: State, block: Block) -> tuple[State, Output]:
        """The block may follow a gap of any length, and be empty. Ticks that were stepped are not
        stepped again. The output is the same however the data is cut, and `state` is not changed.
        """
        parts = _parted(state)
        blocks = list(self._trigger.with_gap(parts["trigger"], block))
        output = Output.joined([self._step(parts, each) for each in blocks])
        return _flat(parts), output

    def forecast_state(self, state: State) -> State | None:
        """For `ForecastModel.ahead`; None if that model does not know the structure."""
        return _parted(state).get("forecast")

    def _step(self, parts: Parts, block: Block) -> Output:
        parts["trigger"], hops = self._trigger.step(parts["trigger"], block)
        forgets = hops.is_calm & (hops.closes | (hops.ticks % FORGET_TICKS == 0))
        parts["witness"], testimony = self._witness.step(parts["witness"], hops, forgets)

        shape = len(self.plan.axes), len(hops.ticks)
        by_window, trusted = np.full((*shape, len(BY_WINDOW)), np.nan), np.zeros(shape, bool)
        merged, damage_index = np.full((2, *shape), np.nan)
        runs = _runs(block, hops.ticks, forgets) if self._stream or self._forecast else ()
        for run, at, then_forget in runs:
            if stream := self._stream:
                carried, found = stream.step(self.plan, parts["stream"], run)
                by_window[:, at], merged[:, at] = found.by_window, found.merged
                trusted[:, at] = found.trusted
                parts["stream"] = stream.forget(carried) if then_forget else carried
            if forecast := self._forecast:
                carried, damage_index[:, at] = forecast.step(self.plan, parts["forecast"], run)
                parts["forecast"] = forecast.forget(carried) if then_forget else carried

        trusted &= testimony.is_sound.T
        parts["provisional"], events = provisional.step(
            self.plan, parts["provisional"], hops, testimony, np.where(trusted, merged, 0).T
        )
        # Both models read a slow tilt, a test tone or a level that only hisses as drift.
        is_raised = (merged >= INDEX_LIMITS[0]) | (damage_index >= BAND_LIMITS[0])
        trusted &= ~is_raised | (testimony.ceiling.T > 0)
        return Output(
            hops.ticks, hops.is_alive, by_window, merged, trusted, damage_index, tuple(events)
        )


def _runs(
    block: Block, ticks: NDArray[np.int64], forgets: Mask
) -> Iterator[tuple[Block, slice, bool]]:
    """The block up to each hop that forgets, and then its rest, each with its hops."""
    stops = [(hop + 1, int(ticks[hop]) + 1) for hop in np.flatnonzero(forgets).tolist()]
    edges = [(0, block.first_tick), *stops, (len(ticks), block.stop_tick)]
    for number, ((first, first_tick), (stop, stop_tick)) in enumerate(pairwise(edges)):
        if first_tick < stop_tick:
            yield block.between(first_tick, stop_tick), slice(first, stop), number < len(stops)


def _flat(parts: Parts) -> State:
    return {f"{part}.{key}": array for part, own in parts.items() for key, array in own.items()}


def _parted(state: State) -> Parts:
    parts: Parts = {}
    for name, array in state.items():
        part, _, key = name.partition(".")
        parts.setdefault(part, {})[key] = array
    return parts
