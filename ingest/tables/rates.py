"""The sample rate behind times that were rounded or that jitter."""

from collections.abc import Iterator

import numpy as np

from domain.trace import Samples
from ingest.tables.table import Indexes

_FITTED_ROWS = 20_000
_BLOCK = 1 << 16


def best_rate(times: Samples, places: Indexes | None, noise: float) -> tuple[float, float]:
    """The roundest rate or step that fits about as well as any, and the spread of its errors.

    `places` are the rows' places among even samples; None when each follows the one before.
    """
    rows = np.linspace(0, len(times) - 1, min(len(times), _FITTED_ROWS)).astype(np.int64)
    at, some = (rows if places is None else places[rows]), times[rows] - times[0]
    centred = at - at.mean()
    step = float((centred * (some - some.mean())).sum() / (centred * centred).sum())
    fitted = spread(times, places, step)
    allowed = 1.25 * fitted + 1e-6 * step + noise
    for rate in _round_rates(step):
        moved = abs(1 / rate - step) * (at[-1] - at[0])
        if moved <= allowed - fitted:
            return rate, fitted + moved
        if moved <= 2 * allowed and (errors := spread(times, places, 1 / rate)) <= allowed:
            return rate, errors
    return 1 / step, fitted


def spread(times: Samples, places: Indexes | None, step: float) -> float:
    low, high = np.inf, -np.inf
    even = np.arange(min(len(times), _BLOCK)) * step
    for first in range(0, len(times), _BLOCK):
        block = times[first : first + _BLOCK]
        if places is None:
            errors, shift = block - even[: len(block)], first * step
        else:
            errors, shift = block - places[first : first + _BLOCK] * step, 0.0
        low, high = min(low, errors.min() - shift), max(high, errors.max() - shift)
    return float(high - low)


def rounded_rate(times: Samples, steps: Samples, noise: float) -> float | None:
    """The rate, when evenly spaced times were rounded about as coarsely as their step."""
    smallest, largest = steps.min(), steps.max()
    tick = largest - smallest
    is_long = steps > largest - 0.01 * tick
    is_two_sized = (is_long | (steps < smallest + 0.01 * tick)).all()
    if not is_two_sized or not abs(np.log10(tick) - np.rint(np.log10(tick))) <= 0.005:
        return None
    # Steps of one and two ticks are also what a few lost rows look like.
    if abs(smallest - tick) < tick / 2 and is_long.sum() < max(8, 0.2 * len(steps)):
        return None
    # Where several rows share a stamp, the rows at which it changes lie closest to the truth.
    ticks = np.flatnonzero(is_long) + 1
    for rows in (ticks, None) if smallest == 0 and len(ticks) > 1 else (None,):
        rate, _ = best_rate(times if rows is None else times[rows], rows, noise)
        # One lost row would spread the errors over a whole tick or more.
        if spread(times, None, 1 / rate) < tick - 0.002 / rate:
            return rate
    return None


def resolution(times: Samples, noise: float) -> float:
    """The last decimal place to which the times were written."""
    some = times[:1000] - times[0]
    for tick in 10.0 ** -np.arange(10):
        if (np.abs(some - np.rint(some / tick) * tick) <= 1e-4 * tick + noise).all():
            return float(tick)
    return 0.0


def _round_rates(step: float) -> Iterator[float]:
    for digits in range(7):
        yield float(f"{1 / step:.{digits}e}")
        yield 1 / float(f"{step:.{digits}e}")
        if digits == 1:
            yield float(2 ** np.rint(-np.log2(step)))
