"""A stream through the monitor and down the record path, as the consumer takes it."""

from dataclasses import dataclass, replace

import numpy as np

from domain.live import Event
from domain.ticks import RATE_HZ
from domain.windows import Finding, Kind
from inference.causal.grid import Block, whole
from inference.live.monitor import Monitor
from inference.live.sifting import is_worth_a_record
from inference.simulation.background import Background, add, as_logged
from shm_portal import pipeline

FIRST_TICK = 1_780_000_000 * RATE_HZ + 37  # on no hop


@dataclass(frozen=True)
class Followed:
    reports: list[Event]  # the last one closes it
    findings: list[Finding] | None  # None if it was worth no record

    @property
    def event(self):
        return self.reports[-1]

    @property
    def earthquakes(self):
        return [f for f in self.findings or () if f.window.kind == Kind.EARTHQUAKE]

    @property
    def verdicts(self):
        return [finding.assessment.damage_class for finding in self.earthquakes]


def follow(structure, models, read, first_tick, stop_tick, weights=lambda: None):
    """`read(first_tick, stop_tick)` gives the values. After `stop_tick` no data comes."""
    monitor, size = Monitor(structure, models), 600 * RATE_HZ
    state, reports = monitor.start(), []
    for tick in (*range(first_tick, stop_tick, size), stop_tick + size):
        stop = min(tick + size, stop_tick)
        values = read(tick, stop) if tick < stop else np.empty((len(structure.channels), 0))
        state, output = monitor.step(state, Block(tick, values))
        for event in output.events:
            reports.append(event)
            if event.stop_tick is None:
                continue
            first = max(event.first_tick, first_tick)
            traces = as_logged(structure, read(first, min(event.stop_tick, stop_tick)), first)
            findings = None
            if is_worth_a_record(structure, traces, event):
                traces = [replace(trace, stream_end=event.end) for trace in traces]
                findings = pipeline.examine(structure, traces, weights)
            yield Followed(reports, findings)
            reports = []


def followed(structure, models, values, weights=lambda: None):
    def read(first, stop):
        return values[:, first - FIRST_TICK : stop - FIRST_TICK]

    return list(follow(structure, models, read, FIRST_TICK, FIRST_TICK + values.shape[1], weights))


def quiet(structure, duration_s, seed=0, is_busy=False):
    ticks = FIRST_TICK, FIRST_TICK + round(duration_s * RATE_HZ)
    return Background(structure, seed, is_busy).values(*ticks)


def blended(structure, traces):
    """A record's values with no offsets, and with ends that fade, so that it adds to a stream."""
    values = whole(structure, traces).values
    values = np.nan_to_num(values - np.ma.median(np.ma.masked_invalid(values), 1).data[:, None])
    ticks = np.arange(values.shape[1])
    return values * np.minimum(ticks / 50, ticks[::-1] / 300).clip(0, 1)


def with_part(values, part, at_s):
    values = values.copy()
    add(values, part, round(at_s * RATE_HZ))
    return values
