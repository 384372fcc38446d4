"""Averaged spectra of a record at rest, and the resonances that stand out of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from domain.trace import Samples

LOUD_SEGMENT = 4.0  # times the median power: a door or a lorry, not rest
LINE_BINS = 9  # a median over this many removes a pure tone, which the taper spreads over four
FLANK = 1.6  # a peak must stand out within this factor of its frequency


@dataclass(frozen=True)
class Spectrum:
    segments: NDArray[np.complex64]  # Hann-tapered and half overlapping, scaled to a density
    step_hz: float

    @cached_property
    def power(self) -> Samples:
        return (self.segments.real**2 + self.segments.imag**2).mean(axis=0).astype(np.float64)

    @property
    def frequencies_hz(self) -> Samples:
        return np.arange(self.segments.shape[1], dtype=np.float64) * self.step_hz

    def kurtosis(self, low_hz: float, high_hz: float) -> float:
        """Of a band's envelope: 2 for a mode under random loads, 1 for a running machine."""
        band = self.segments[:, round(low_hz / self.step_hz) : round(high_hz / self.step_hz) + 1]
        size = 4 * band.shape[1]
        middle = slice(size // 4, 3 * size // 4)
        power = (np.abs(fft.ifft(band, size)) / _hann(size))[:, middle] ** 2
        # Segment by segment, so that a machine that starts and stops is steady too.
        level = power.mean(axis=1) + 1e-30
        return float(np.average((power**2).mean(axis=1) / level**2, weights=level))


@dataclass(frozen=True)
class Peak:
    frequency_hz: float
    rise: float  # of power, over the higher of its two flanks
    width: float  # at half power, as a share of its frequency: twice the damping ratio
    spike: float  # how far a pure tone on it towers over it


def _hann(size: int) -> NDArray[np.float32]:
    return np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size) ** 2


def spectrum(values: Samples, rate_hz: float, segment_s: float, top_hz: float) -> Spectrum | None:
    """Welch's, from the quiet segments without a gap. None if there is no such segment."""
    size = round(segment_s * rate_hz)
    if not 16 <= size <= len(values):
        return None
    rows = sliding_window_view(values, size)[:: size // 2]
    means = rows.mean(axis=1)
    whole = np.isfinite(means)
    if not whole.any():
        return None
    centred = np.empty(rows.shape, dtype=np.float32)
    np.subtract(rows, means[:, None], out=centred, casting="same_kind")
    taper = _hann(size)
    centred *= taper * np.sqrt(2 / (rate_hz * (taper @ taper)))
    step_hz = rate_hz / size
    segments = fft.rfft(centred)[whole, : int(min(top_hz, rate_hz / 2) / step_hz)]
    loudness = np.linalg.norm(segments[:, segments.shape[1] // 20 :], axis=1) ** 2
    quiet = loudness <= LOUD_SEGMENT * np.median(loudness)
    return Spectrum(segments[quiet], step_hz) if quiet.any() and segments.size else None


def without_lines(power: Samples) -> Samples:
    padded = np.pad(power, LINE_BINS // 2, mode="edge")
    return np.asarray(np.median(sliding_window_view(padded, LINE_BINS), axis=1))


def peaks(power: Samples, step_hz: float, least_rise: float) -> list[Peak]:
    """From the lowest up. Slow drift only falls with frequency, and so makes none."""
    broad = without_lines(power)
    # Averaged over 1 % either way, since scatter would split a peak that spans many bins.
    bins = np.arange(len(power))
    reach = np.maximum(bins // 100, 1)
    low, high = (bins - reach).clip(0), (bins + reach + 1).clip(max=len(power))
    total = np.r_[np.cumsum(broad[::-1])[::-1], 0]
    smooth = (total[low] - total[high]) / (high - low)

    found = []
    for at in np.flatnonzero((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] >= smooth[2:])) + 1:
        left, right = smooth[int(at / FLANK) : at][::-1], smooth[at + 1 : int(at * FLANK) + 2]
        rise = smooth[at] / max(_valley(left, smooth[at]), _valley(right, smooth[at]), 1e-300)
        if at < LINE_BINS or rise < least_rise:
            continue
        below, above = (int(np.argmax(np.r_[side, 0] < smooth[at] / 2)) for side in (left, right))
        span = slice(at - below, at + above + 1)
        centre = np.average(bins[span], weights=np.minimum(power[span], 4 * smooth[at]))
        spike = power[span].max() / smooth[at]
        found.append(Peak(float(centre * step_hz), rise, (below + above + 1) / at, spike))
    return found


def _valley(side: Samples, height: float) -> float:
    """The lowest point before the spectrum climbs past this height."""
    return float(side[: np.argmax(np.r_[side, np.inf] > height)].min(initial=height))
