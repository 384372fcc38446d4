"""Where a gauge rested before the shaking and after it, and how well that is known."""

from dataclasses import dataclass

import numpy as np

from domain.trace import Samples
from inference.signals import blocks, peak, without_gaps

SHORTEST_LEAD_S, LONGEST_LEAD_S = 1.0, 10.0
ONSET_SHARE = 0.1  # of the peak
SIGMAS = 3.0


@dataclass(frozen=True)
class RestingLevel:
    value: float
    error: float  # what noise and motion may have added


def lead_of(values: Samples, rate_hz: float, noise: float) -> Samples:
    """The samples just before the gauge first moves, or its first second. It has no gaps."""
    known = without_gaps(values)
    size = max(round(0.1 * rate_hz), 1)
    tenths = known[: len(known) // size * size].reshape(-1, size).mean(axis=1)
    moved = np.abs(tenths - tenths[:5].mean())
    has_begun = moved > max(ONSET_SHARE * peak(moved), 4.5 * noise / np.sqrt(size))
    onset = size * int(has_begun.argmax()) if has_begun.any() else len(known) // 4
    stop = max(onset, round(SHORTEST_LEAD_S * rate_hz))
    return known[max(stop - round(LONGEST_LEAD_S * rate_hz), 0) : stop]


def level_before(lead: Samples, rate_hz: float, noise: float) -> RestingLevel:
    """From as much of the lead's beginning as gives the least error."""
    shortest = round(SHORTEST_LEAD_S * rate_hz)
    parts = [lead[: max(round(share * len(lead)), shortest)] for share in (1, 0.75, 0.5, 0.25)]
    errors = [mean_error(part, len(part), noise) for part in parts]
    best = parts[int(np.argmin(errors))]
    # Its ends weigh less, since a cycle that is cut in two moves a plain mean.
    weights = np.sqrt(np.sin(np.pi * (np.arange(len(best)) + 0.5) / len(best)))
    return RestingLevel(float(weights @ best / weights.sum()), min(errors))


def mean_error(values: Samples, count: int, noise: float) -> float:
    """The most that such swinging can move a mean of `count` samples, or else their noise."""
    swinging = np.ptp(np.cumsum(values - values.mean())) / count
    return float(np.hypot(1.5 * swinging, SIGMAS * noise / np.sqrt(count)))


def creep(values: Samples, noise: float) -> float:
    """The steady change for each sample that neither noise nor swinging explains."""
    half = len(values) // 2
    if half < 2:
        return 0.0
    halves = values[:half], values[-half:]
    change = halves[1].mean() - halves[0].mean()
    trend = change / half * np.arange(half)
    first, second = (mean_error(part - trend, half, noise) for part in halves)
    error = np.hypot(first, second)
    return float(change / half) if abs(change) > error else 0.0


def roaming(values: Samples, rate_hz: float, period_s: float, noise: float) -> float:
    """How far a zero that wanders at random, as with a damp lead, may get in the whole record.

    It shows both within the stillest second and between the means of whole cycles. Swinging
    inflates either, so the lesser counts.
    """
    stillest = blocks(values, round(rate_hz)).var(axis=1).min()
    in_a_second = 5 * np.sqrt(max(stillest - noise**2, 0.0))
    block_s = max(1.0, 2 * period_s)
    rows = blocks(values, round(block_s * rate_hz))
    if in_a_second and len(rows) > 6:
        weights = np.hanning(rows.shape[1])
        bends = np.sort(np.abs(np.diff(rows @ weights / weights.sum(), 2)))
        in_a_second = min(in_a_second, 2.6 * bends[len(bends) // 4] / np.sqrt(block_s))
    return float(SIGMAS * in_a_second * np.sqrt(len(values) / rate_hz))
