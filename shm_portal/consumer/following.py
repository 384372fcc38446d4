"""One structure's turn in a round: what has arrived, how far to step, and what came of it.

Nothing here touches the database.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import numpy as np

from domain.earthquake import ended_by
from domain.live import Event
from domain.outage import CONTINUOUS_S, SHORTEST_OUTAGE_S
from domain.ticks import RATE_HZ, moment_of, tick_at
from domain.trace import Trace
from inference.causal import State
from inference.causal.grid import reach_s
from inference.evidence.alignment import follows_shaking
from ingest.blocks import Run, moment_of_ns
from shm_portal.consumer import waiting
from shm_portal.consumer.waiting import Span
from shm_portal.consumer.watching import Watch
from shm_portal.live.indexes import Indexes
from shm_portal.live.models import STEADY_AFTER, Cursor, Output
from shm_portal.streams.blocks import Head

STOPPED_AFTER_S = 12.0  # past the station's pace; longer than a lagging channel is waited for
MOST_BEHIND_TICKS = 600 * RATE_HZ  # past this, the present comes first and the rest is a backlog
PRESENT_TICKS = 60 * RATE_HZ
REWIND_TICKS = 10 * RATE_HZ
RETRY_AFTER = timedelta(seconds=5)
LONGEST_STEADY_PAUSE = timedelta(minutes=2)
FAULT = "The live indexes cannot be worked out; the consumer's log has the cause."


@dataclass
class Turn:
    cursor: Cursor  # changed in memory as the turn goes on
    head: Head
    now: datetime
    spans: list[Span] = field(default_factory=list)
    stop_tick: int = 0  # as far as it may be stepped
    # What commits with the cursor.
    output: Output | None = None
    events: list[Event] = field(default_factory=list)
    late: list[tuple[int, int]] = field(default_factory=list)  # arrived behind the cursor
    unsearched: list[tuple[int, int]] = field(default_factory=list)  # for the trigger to go over
    outages: list[tuple[int, int]] = field(default_factory=list)
    dropped_at_tick: int | None = None  # where a state was given up, with any event that it held
    state: State | None = None  # if it was stepped

    @property
    def is_eventful(self) -> bool:
        return any((self.events, self.late, self.unsearched, self.outages, self.dropped_at_tick))

    @property
    def margin_ticks(self) -> int:
        """The samples after a tick that resampling needs."""
        rates_hz = [rate_hz for rate_hz in self.head.rates_hz.values() if follows_shaking(rate_hz)]
        return math.ceil(reach_s(min(rates_hz, default=RATE_HZ)) * RATE_HZ) + 1

    def take_in(self, runs: Sequence[Run], watch: Watch) -> None:
        cursor = self.cursor
        spans = [Span(*span) for span in cursor.waiting]
        for run in runs:
            span, is_fast = Span.of(run), follows_shaking(run.rate_hz)
            cursor.serial = run.serial
            if not watch.awaited:  # slow gauges have no other sign of life
                self._is_alive_at(moment_of_ns(run.last_ns))
            if is_fast:
                spans.append(span)
                paused_s = (self.now - cursor.stepped_at).total_seconds()
                cursor.pace_s = min(run.samples / run.rate_hz, paused_s)
            if span.first_tick < cursor.tick:
                self.late.append((span.first_tick, min(span.stop_tick, cursor.tick)))
                self.unsearched += self.late[-1:] * is_fast
        self.spans = waiting.joined(spans, self.now.timestamp())
        if not cursor.tick and self.spans:
            cursor.tick = self.spans[0].first_tick
        self._forget_stepped_spans()

    def restart_if_changed(self, watch: Watch, open_since: datetime | None) -> None:
        """It goes back a little, and over any open event, so that the new state finds that too."""
        cursor = self.cursor
        if cursor.fingerprint and cursor.fingerprint != watch.fingerprint and cursor.state:
            first_tick = min(cursor.tick - REWIND_TICKS, tick_at(open_since or self.now))
            if watch.since:  # older samples were under other settings
                first_tick = min(max(first_tick, tick_at(watch.since)), cursor.tick)
            self.spans.insert(0, Span(first_tick, cursor.tick + self.margin_ticks, 0))
            self.dropped_at_tick, cursor.tick, cursor.state = cursor.tick, first_tick, b""
        cursor.fingerprint = watch.fingerprint

    def look_ahead(self, awaited: Sequence[str]) -> None:
        cursor, head = self.cursor, self.head
        reached = cursor.tick + self.margin_ticks
        stops = [
            waiting.stop_tick_of(head.last_ns[name], head.rates_hz[name])
            for name in awaited
            if name in head.last_ns
        ]
        if len(stops) < len(awaited) and not cursor.state:  # its first block may be on its way
            stops.append(reached)
        frontier = waiting.frontier(reached, self.spans, stops, self.now.timestamp())
        self.stop_tick = frontier - self.margin_ticks
        if self.stop_tick > cursor.tick:
            cursor.tick = min(max(cursor.tick, self.spans[0].first_tick), self.stop_tick)
        held = sum(stop - first for first, stop in self._waiting_before(self.stop_tick))
        if held > MOST_BEHIND_TICKS and self.stop_tick > tick_at(self.now) - PRESENT_TICKS:
            self._pass_over(self.stop_tick - PRESENT_TICKS)

    def step(self, watch: Watch, traces: Sequence[Trace], stop_tick: int) -> None:
        cursor = self.cursor
        if cursor.state and not watch.fits(cursor.state):
            self.dropped_at_tick = cursor.tick
        block = watch.block(traces, cursor.tick, stop_tick)
        state, out = watch.monitor.step(watch.state(cursor.state), block)
        # A gap has no output, whether it was stepped over or through.
        recorded = block.first_tick + np.flatnonzero(~np.isnan(block.values).all(axis=0))
        has_data = np.isin(out.ticks, recorded)
        if has_data.any() and (azimuths_deg := watch.monitor.azimuths_deg):
            indexes = Indexes(
                azimuths_deg,
                out.ticks[has_data],
                out.by_window[:, has_data],
                out.merged[:, has_data],
                out.trusted[:, has_data],
                out.damage_index[:, has_data],
            )
            self.output = Output(
                structure_id=cursor.pk,
                first_tick=int(indexes.ticks[0]),
                last_tick=int(indexes.ticks[-1]),
                azimuths_deg=azimuths_deg,
                values=indexes.packed(),
            )
        if alive_ticks := out.ticks[out.alive].tolist():
            self._is_alive_at(moment_of(alive_ticks[-1]))
            self._hear(zip(alive_ticks, alive_ticks, strict=True))
        self._note_pause()
        self.events += out.events
        self.state, cursor.state, cursor.tick = state, watch.packed(state), stop_tick
        cursor.stepped_at, cursor.is_stopped, cursor.forecast = self.now, False, ""
        cursor.fault, cursor.faulty_since, cursor.lacks_models = "", None, watch.models.have_failed

    def close_if_stopped(self, watch: Watch) -> None:
        cursor = self.cursor
        if cursor.serial >= self.head.serial and self._stops_at() <= self.now:
            if cursor.state and not watch.fits(cursor.state):
                self.dropped_at_tick, cursor.state = cursor.tick, b""
            elif cursor.state and not cursor.is_stopped:
                self.events += watch.if_data_stopped(cursor.state, cursor.tick)
            cursor.is_stopped, cursor.forecast = True, ""

    def fail(self) -> None:
        """What was to be stepped goes to the trigger alone, so that a verdict still comes."""
        cursor = self.cursor
        if cursor.state:
            self.dropped_at_tick = cursor.tick
        if self.stop_tick > cursor.tick:
            self._pass_over(self.stop_tick)
            cursor.stepped_at, cursor.is_stopped = self.now, False
        cursor.state, cursor.forecast = b"", ""
        cursor.fault, cursor.faulty_since = FAULT, cursor.faulty_since or self.now

    def finish(self) -> None:
        cursor = self.cursor
        self._forget_stepped_spans()
        reached = cursor.tick + self.margin_ticks
        wakes = [datetime.fromtimestamp(s.due_s, UTC) for s in self.spans if s.stop_tick > reached]
        wakes += [self._stops_at()] * (not cursor.is_stopped)
        wakes += [self.now] * (cursor.tick < self.stop_tick)
        cursor.waiting, cursor.wake_at = self.spans, min(wakes, default=None)
        if cursor.fault:
            cursor.wake_at = self.now + RETRY_AFTER

    def _pass_over(self, stop_tick: int) -> None:
        passed = self._waiting_before(stop_tick)
        self._hear(passed)
        self.unsearched += passed
        self.cursor.tick = stop_tick

    def _hear(self, spans: Iterable[tuple[int, int]]) -> None:
        """The gaps of a stream that has never run for long are the time between its triggers."""
        cursor = self.cursor
        for first, stop in spans:
            if first - cursor.heard_to_tick >= SHORTEST_OUTAGE_S * RATE_HZ:
                if cursor.heard_to_tick - cursor.heard_from_tick >= CONTINUOUS_S * RATE_HZ:
                    self.outages.append((cursor.heard_to_tick, first))
                else:
                    cursor.heard_from_tick = first
            cursor.heard_to_tick = max(cursor.heard_to_tick, stop)

    def _note_pause(self) -> None:
        cursor, since = self.cursor, self.cursor.steady_since
        has_paused = self.now - cursor.stepped_at > LONGEST_STEADY_PAUSE
        if since is None or (has_paused and cursor.stepped_at - since < STEADY_AFTER):
            cursor.steady_since = self.now

    def _waiting_before(self, stop_tick: int) -> list[tuple[int, int]]:
        spans, tick = waiting.joined(self.spans, math.inf), self.cursor.tick
        clipped = ((max(s.first_tick, tick), min(s.stop_tick, stop_tick)) for s in spans)
        return [(first, stop) for first, stop in clipped if first < stop]

    def _forget_stepped_spans(self) -> None:
        self.spans = [span for span in self.spans if span.stop_tick > self.cursor.tick]

    def _is_alive_at(self, sample_at: datetime) -> None:
        moment = ended_by(sample_at, 0, self.head.received_at)
        self.cursor.alive_at = max(moment, self.cursor.alive_at or moment)

    def _stops_at(self) -> datetime:
        return self.cursor.stepped_at + timedelta(seconds=STOPPED_AFTER_S + self.cursor.pace_s)
