"""A trace second by second, which is all that a search of a long record needs."""

from dataclasses import dataclass

import numpy as np

from domain.trace import Samples, Trace
from inference.signals import Mask, runs

COARSE_VALUES = 4  # in a second, from a sensor whose step hides its noise
LASTING_NOISE_S = 120


@dataclass(frozen=True)
class Seconds:
    step_s: float  # a whole number of samples, as near to a second as they come
    mean: Samples  # NaN where more than half of the samples are absent
    variance: Samples
    low: Samples
    high: Samples
    is_frozen: Mask  # one repeated value, from a sensor that otherwise shows its noise


def seconds_of(trace: Trace) -> Seconds:
    size = min(max(round(trace.rate_hz), 2), len(trace.values))
    whole = len(trace.values) // size * size
    parts = [trace.values[:whole].reshape(-1, size)]
    if whole < len(trace.values):
        parts.append(trace.values[None, -size:])
    with np.errstate(all="ignore"):
        mean, variance, low, high = map(np.concatenate, zip(*map(_summed_up, parts), strict=True))
    is_frozen = high == low
    if is_frozen.any():
        is_frozen &= _shows_noise(parts[0], (high - low)[: len(parts[0])])
    for start, stop in runs(is_frozen):
        beside = np.r_[parts[0][max(start - 2, 0) : start], parts[0][stop : stop + 2]]
        if 1 < len(np.unique(beside)) <= COARSE_VALUES < size and not np.isnan(beside).any():
            is_frozen[start:stop] = False
    return Seconds(size / trace.rate_hz, mean, variance, low, high, is_frozen)


def _shows_noise(rows: Samples, swing: Samples) -> bool:
    """A coarse sensor rests on one value, and so does a record padded between its earthquakes."""
    stirring = np.flatnonzero(swing > 0)
    if not len(stirring):
        return True
    ordered = stirring[np.argsort(swing[stirring])]
    faint, loud = (ordered[int(share * len(ordered))] for share in (0.2, 0.8))
    is_usual = len(stirring) > 0.2 * np.isfinite(swing).sum() or swing[loud] < 3 * swing[faint]
    is_usual |= np.count_nonzero(swing[stirring] < 2 * swing[faint]) > max(
        LASTING_NOISE_S, 0.4 * len(stirring)
    )
    return bool(is_usual) and len(np.unique(rows[faint])) > min(COARSE_VALUES, rows.shape[1] - 1)


def _summed_up(rows: Samples) -> tuple[Samples, Samples, Samples, Samples]:
    low, high, mean = np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1), rows.mean(axis=1)
    variance = np.einsum("ij,ij->i", rows, rows) / rows.shape[1] - mean**2
    holed = np.flatnonzero(np.isnan(mean) & ~np.isnan(low))
    if len(holed := holed[np.isnan(rows[holed]).mean(axis=1) <= 0.5]):
        mean[holed], variance[holed] = np.nanmean(rows[holed], 1), np.nanvar(rows[holed], 1)
    return mean, np.where(high == low, 0, np.maximum(variance, 0)), low, high


def running_quantile(values: Samples, size: int, share: float) -> Samples:
    """Over the `size` nearest values that are not NaN."""
    known = np.flatnonzero(np.isfinite(values))
    result = np.full(len(values), np.nan)
    if len(known) > size and size < 64:
        neighbours = np.arange(len(known))[:, None] + np.arange(-(size // 2), size // 2 + 1)
        windows = values[known].take(neighbours, mode="clip")
        result[known] = np.sort(windows, axis=1)[:, int(share * windows.shape[1])]
    elif len(known) > size:
        from scipy import ndimage  # slow to import, and short records do without

        rank = int(share * size)
        result[known] = ndimage.rank_filter(values[known], rank, size, mode="reflect")
    elif len(known):
        ranks = np.arange(len(known))
        result[known] = np.interp(share * ranks[-1], ranks, np.sort(values[known]))
    return result
