"""Any span of a channel in about a screen's worth of points, with every peak and gap kept."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from domain.trace import Samples
from shm_portal.records import chunks, levels
from shm_portal.records.readings import Signal


@dataclass(frozen=True)
class Envelope:
    """Point n covers `width` samples from `first_s + n * step_s`. With a width of 1, it is one."""

    signal: Signal
    first: int
    width: int
    lows: Samples  # NaN where all of a point's samples are absent
    highs: Samples
    gaps: NDArray[np.bool_]  # true where any is

    @property
    def first_s(self) -> float:
        return self.signal.begin_s + self.first / self.signal.row.rate_hz

    @property
    def step_s(self) -> float:
        return self.width / self.signal.row.rate_hz


def envelopes(signals: Sequence[Signal], from_s: float, to_s: float, points: int) -> list[Envelope]:
    """Each reaches outward to whole points, so that a line meets the edges of its plot."""
    plans = [_plan(signal, from_s, to_s, points) for signal in signals]
    fetched = chunks.fetch([run for run, _ in plans])
    return [
        _envelope(signal, run, width, entries)
        for signal, (run, width), entries in zip(signals, plans, fetched, strict=True)
    ]


def _plan(signal: Signal, from_s: float, to_s: float, points: int) -> tuple[chunks.Run, int]:
    """What to fetch, and how many samples make a point."""
    row = signal.row
    first, last = ((at_s - signal.begin_s) * row.rate_hz for at_s in (from_s, to_s))
    first, stop = max(math.floor(first + 1e-6), 0), min(math.ceil(last - 1e-6) + 1, row.samples)
    if first >= stop or last < 0:
        return chunks.Run(row.series_id, 1, 0, 0), 1
    samples_each = max(stop - first - 1, 1) / points
    span = levels.span_for(samples_each)
    width = math.ceil(samples_each / span) * span
    # Points start on multiples of their width, so that panning does not make the picture shimmer.
    first, stop = first - first % width, min(stop + -stop % width, row.samples)
    return chunks.Run(row.series_id, span, first // span, math.ceil(stop / span)), width


def _envelope(signal: Signal, run: chunks.Run, width: int, entries: Samples) -> Envelope:
    first = run.first * run.span
    points = levels.merged(entries, width // run.span)
    extremes = np.sort(signal.read(points[:, : levels.GAP], first, width))  # polarity swaps them
    for since, _ in signal.settings:
        point, into = divmod(since - first, width)
        if into and 0 <= point < len(points):  # the settings change within it
            start = since - into
            (values,) = chunks.fetch([chunks.Run(run.series_id, 1, start, start + width)])
            extremes[point] = levels.merged(signal.read(values, start), width)[0, : levels.GAP]
    lows, highs = extremes.T
    return Envelope(signal, first, width, lows, highs, points[:, levels.GAP] != 0)
