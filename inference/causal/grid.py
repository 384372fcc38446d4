"""A structure's channels side by side, resampled to the ticks that every stream shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
from numba import njit
from numpy.typing import NDArray

from domain import timing
from domain.matching import calibrated, candidates
from domain.structure import Structure
from domain.ticks import EPOCH, RATE_HZ, TICK, moment_of
from domain.trace import Samples, Trace
from inference.evidence.alignment import follows_shaking

HOP_TICKS = 50  # outputs come at the ticks that are multiples of this
LOBES = 3  # of the Lanczos kernel, on each side


@dataclass(frozen=True, eq=False)
class Block:
    first_tick: int
    values: Samples  # (channels, ticks), in the structure's order; SI, calibrated, NaN in gaps

    @property
    def stop_tick(self) -> int:
        return self.first_tick + self.values.shape[1]

    @property
    def hop_ticks(self) -> NDArray[np.int64]:
        """Those of its ticks that have an output."""
        return np.arange(-(-self.first_tick // HOP_TICKS) * HOP_TICKS, self.stop_tick, HOP_TICKS)

    def between(self, first_tick: int, stop_tick: int) -> "Block":
        first, stop = (max(tick - self.first_tick, 0) for tick in (first_tick, stop_tick))
        return Block(self.first_tick + first, self.values[:, first:stop])


def reach_s(rate_hz: float) -> float:
    """How far on each side of a tick a channel's samples bear on it."""
    return LOBES / min(rate_hz, RATE_HZ)


def on_grid(
    structure: Structure, traces: Sequence[Trace], first_tick: int, stop_tick: int
) -> Block:
    """Give the structure `at` that time, and dated traces; a channel may have several.

    A channel that is too slow to follow shaking, or is not in its own quantity, is all gap.
    """
    values = np.full((len(structure.channels), stop_tick - first_tick), np.nan)
    found, first = candidates(structure.channels, traces), moment_of(first_tick)
    for row, channel in zip(values, structure.channels, strict=True):
        for raw in found.get(channel.name, ()):
            trace = calibrated(channel, raw)
            if trace.start and trace.quantity == channel.quantity:
                _lay(trace, (first - trace.start) / TICK, row)
    return Block(first_tick, values)


def whole(structure: Structure, traces: Sequence[Trace]) -> Block:
    """A record, which starts at tick 0 if it is undated."""
    start = timing.origin(traces) or EPOCH
    dated = [
        replace(trace, start=start + timedelta(seconds=begin_s))
        for trace, begin_s in zip(traces, timing.begins_s(traces), strict=True)
    ]
    stop = start + timedelta(seconds=timing.length_s(traces))
    return on_grid(structure, dated, -((EPOCH - start) // TICK), -((EPOCH - stop) // TICK))


def _lay(trace: Trace, ticks_in: float, row: Samples) -> None:
    if follows_shaking(trace.rate_hz) and not trace.lacks:
        samples = np.require(trace.values, np.float64, ["C", "W"])  # one signature to compile
        _resample(samples, ticks_in, trace.rate_hz / RATE_HZ, row)


@njit(cache=True, nogil=True)
def _resample(samples: Samples, ticks_in: float, per_tick: float, row: Samples) -> None:
    """Fills the ticks whose samples are all there. The kernel widens to filter a faster rate."""
    width = max(per_tick, 1.0)
    for tick in range(len(row)):
        place = (ticks_in + tick) * per_tick
        if per_tick <= 1 and abs(place - round(place)) < 1e-9:
            if 0 <= round(place) < len(samples) and not math.isnan(samples[round(place)]):
                row[tick] = samples[round(place)]
            continue
        first, stop = math.floor(place - LOBES * width) + 1, math.ceil(place + LOBES * width)
        if first < 0 or stop > len(samples):
            continue
        total = weights = 0.0
        for index in range(first, stop):
            distance = (index - place) / width
            weight = np.sinc(distance) * np.sinc(distance / LOBES)
            total += weight * samples[index]
            weights += weight
        if not math.isnan(total):
            row[tick] = total / weights  # so that an offset passes unchanged
