"""Which channels and moments of a record can be used, and each channel's whole spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from domain.flags import FLAGS
from domain.timing import begins_s
from domain.trace import Samples, Trace
from inference.signals import Mask, blocks, bridged, runs

Lines = NDArray[np.complex64]

NOT_MOTION = ("temperature", "humidity", "frequency")
LOWEST_RATE_HZ = 1.0
BLOCK = 128  # samples
SPIKE = 10.0  # times the mean step between samples nearby
CLIPPED_SHARE, FEWEST_LEVELS = 0.01, 16
BRIDGED_SHARE = 0.001  # of a channel's length: a shorter gap only adds a little noise
MOMENTS, PARTS = 20_000, 100  # of the span: that gaps are placed on, and that loudness is taken in
BURST_SHARE, BURST_POWER = 0.6, 100.0  # holds nine tenths of the energy; times the quiet parts'
# Times that a quantity is differentiated to move in step with an acceleration.
DERIVATIVES = {"velocity": 1, "displacement": 2, "strain": 2, "tilt": 2}


@dataclass(frozen=True)
class Selection:
    traces: list[Trace]
    begins_s: list[float]  # from the start of the span
    span_s: float
    is_present: Mask  # over the span, in even steps
    left_out: dict[str, str]

    @property
    def duration_s(self) -> float:
        return self.span_s * float(self.is_present.mean())


def select(traces: Sequence[Trace]) -> Selection:
    """The channels that move, less those whose gaps would cost the others half of their time."""
    left_out, recorded = {}, {}
    for trace in traces:
        if trace.quantity in NOT_MOTION:
            left_out[trace.name] = f"holds {trace.quantity}, not motion"
        elif trace.rate_hz < LOWEST_RATE_HZ:
            left_out[trace.name] = FLAGS["low_rate"].words
        elif spans := runs(_is_live(trace.values)):
            edges = np.ravel(spans)
            is_long = edges[2::2] - edges[1:-1:2] > BRIDGED_SHARE * (edges[-1] - edges[0])
            recorded[trace] = edges[np.r_[True, is_long.repeat(2), True]] / trace.rate_hz
        else:
            left_out[trace.name] = FLAGS["dead"].words
    clipped = [trace for trace in recorded if _is_clipped(trace.values)]
    for trace in clipped if 2 * len(clipped) <= len(recorded) else ():
        left_out[trace.name] = FLAGS["clipped"].words
        del recorded[trace]
    if not recorded:
        return Selection([], [], 0.0, np.zeros(1, dtype=bool), left_out)

    begin_of = dict(zip(recorded, begins_s(list(recorded)), strict=True))
    edges_s = {trace: edges + begin_of[trace] for trace, edges in recorded.items()}
    while True:
        first_s = min(edges[0] for edges in edges_s.values())
        span_s = max(edges[-1] for edges in edges_s.values()) - first_s
        moments_s = first_s + (np.arange(MOMENTS) + 0.5) * span_s / MOMENTS
        has = np.array([np.searchsorted(edges, moments_s) % 2 == 1 for edges in edges_s.values()])
        is_present = np.asarray(has.all(axis=0))
        if is_present.sum() >= np.median(has.sum(axis=1)) / 2:
            begins = [begin_of[trace] - first_s for trace in edges_s]
            return Selection(list(edges_s), begins, span_s, is_present, left_out)
        # The one that is least often there when the others are.
        worst = list(edges_s)[int(np.argmin(has @ has.sum(axis=0)))]
        left_out[worst.name] = "has too little time in common with the other channels"
        del edges_s[worst]


def without_burst(selection: Selection) -> Selection:
    """Less one stretch that dwarfs the rest, as an earthquake does. Otherwise itself."""
    middles_s = (np.arange(PARTS) + 0.5) * selection.span_s / PARTS
    power = np.zeros(PARTS)
    for trace, begin_s in zip(selection.traces, selection.begins_s, strict=True):
        size = max(int(selection.span_s * trace.rate_hz / PARTS), 1)
        sizes = blocks(np.abs(np.nan_to_num(np.diff(trace.values), posinf=0, neginf=0)), size)
        own = sizes.mean(axis=1) ** 2
        times_s = begin_s + (np.arange(len(own)) + 0.5) * size / trace.rate_hz
        power += np.interp(middles_s, times_s, own / (own.mean() or 1))
    is_whole = selection.is_present.reshape(PARTS, -1).all(axis=1)
    if is_whole.sum() < PARTS / 4:
        return selection
    power = ndimage.median_filter(power, 3)  # not a slammed door
    whole = power[is_whole]
    first, last = np.searchsorted(np.cumsum(whole), np.array([0.05, 0.95]) * whole.sum())
    quiet = np.quantile(whole, 0.1)
    if last - first > BURST_SHARE * len(whole) or whole.max() < BURST_POWER * quiet:
        return selection
    is_calm = (power < np.sqrt(BURST_POWER) * quiet).repeat(MOMENTS // PARTS)
    return replace(selection, is_present=selection.is_present & is_calm)


def _is_live(values: Samples) -> Mask:
    """Neither a gap nor a flat line."""
    rows = blocks(values, BLOCK)
    moves = np.fmax.reduce(rows, axis=1) > np.fmin.reduce(rows, axis=1)
    return np.repeat(moves, BLOCK)[: len(values)] & np.isfinite(values)


def _is_clipped(values: Samples) -> bool:
    """A coarse sensor at rest is often at its extremes too, but has few levels between them."""
    at_ends = (values == np.nanmax(values)) | (values == np.nanmin(values))
    return bool(at_ends.mean() > CLIPPED_SHARE) and len(np.unique(values)) > FEWEST_LEVELS


def _outstanding(steps: Samples) -> Mask:
    sizes = np.abs(steps)
    usual = blocks(sizes, BLOCK).mean(axis=1)
    limits = SPIKE * np.maximum(usual, np.median(usual))
    return sizes > np.repeat(limits, BLOCK)[: len(steps)]


def steps_of(trace: Trace) -> Samples:
    """From each sample to the next, which is free of drift; without spikes and jumps."""
    values = np.where(np.isfinite(trace.values), trace.values, np.nan)
    steps = np.diff(bridged(values))
    if len(odd := np.flatnonzero(_outstanding(steps))):
        values[odd[odd > 0]] = values[odd + 1] = np.nan
        for before, after in pairwise(odd):
            if after - before < 8:  # a spike of several samples
                values[before + 1 : after] = np.nan
        steps = np.diff(bridged(values))
        steps[_outstanding(steps)] = 0
    return steps


def lines_of(steps: Samples, rate_hz: float, begin_s: float, period_s: float) -> Lines:
    """The Fourier lines of the samples with these steps, from 1 / `period_s` up."""
    size = round(period_s * rate_hz)
    first = round(begin_s * rate_hz)
    placed = np.zeros(size, dtype=np.float32)
    steps = steps[max(-first, 0) :][: size - max(first, 0)]
    placed[max(first, 0) :][: len(steps)] = steps
    lines = fft.rfft(placed)
    # A step lies half a sample after its first value.
    half_turns = np.arange(len(lines), dtype=np.float32) * np.float32(np.pi / size)
    lags = half_turns * np.float32(1 + 2 * (begin_s * rate_hz - first))
    lines *= np.sin(lags) + 1j * np.cos(lags)
    lines[1:] /= -2 * rate_hz * np.sin(half_turns[1:])
    return lines
