"""A time column to a sample rate, and to each row's place among evenly spaced samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from domain.trace import Samples
from ingest.tables.table import Indexes

# Under this share of odd steps, they are missing or repeated rows and not rounding.
_ROUNDING_SHARE = 0.02
_STEADY_ROWS = 50  # enough to tell a rate from rounding and jitter


@dataclass(frozen=True)
class Grid:
    rate: float  # samples in one unit of the times
    rows: Indexes | slice  # the rows to keep, earliest first
    places: Indexes | None  # where each kept row goes; None when no row is missing
    length: int
    first_row: int


def fit(
    times: Samples, channels: Sequence[Samples], lines: Indexes, max_length: float, noise: float
) -> Grid:
    """`noise` is the times' floating-point error. The ValueError names the line at fault."""
    rows: Indexes | slice = slice(None)
    steps = np.diff(times)
    if not (steps > 0).all():
        rows = _ordered_rows(times, channels, lines)
        times, lines = times[rows], lines[rows]
        steps = np.diff(times)
    first_row = 0 if isinstance(rows, slice) else int(rows[0])
    if not steps.any():
        raise ValueError("has the same time on every row")
    times = times - times[0]
    counted = np.arange(len(times))

    usual = float(np.quantile(steps[:100_000][steps[:100_000] > 0], 0.5, method="lower"))
    is_usual = np.abs(steps - usual) < 0.45 * usual
    if is_usual.all():
        return Grid(_even_rate(times, counted, lines, noise), rows, None, len(times), first_row)
    if 1 - is_usual.mean() > _ROUNDING_SHARE and (rate := _rounded_rate(times, steps, noise)):
        return Grid(rate, rows, None, len(times), first_row)
    if not steps.all():
        line = lines[np.argmin(steps) + 1]
        raise ValueError(f"line {line} repeats the time of the row before, with other values")

    if len(steps) > _STEADY_ROWS and steps.max() < 1.7 * steps.mean():
        # Jitter: no step is long enough to hide a row, and no time strays far from its place.
        rate, errors = _best_rate(times, counted, noise)
        if np.ptp(errors) * rate < 0.75:
            return Grid(rate, rows, None, len(times), first_row)

    near = (steps > 0.45 * usual) & (steps < 1.55 * usual)
    counts = np.rint(steps / steps[near].mean())
    if counts.min() < 1:
        raise _uneven(lines[np.argmin(counts) + 1])
    if counts.sum() >= max_length and counts.sum() > len(counts):
        line = lines[np.argmax(counts) + 1]
        raise ValueError(
            f"its time jumps at line {line}, by more than one record can span; "
            "correct the time or split the file there"
        )
    # The longest unbroken run gives the rate precisely enough to count the rows in a long gap.
    edges = np.concatenate([[0], np.flatnonzero(counts > 1) + 1, [len(times)]])
    longest = int(np.argmax(np.diff(edges)))
    run = times[edges[longest] : edges[longest + 1]]
    if len(run) > _STEADY_ROWS:
        counts = np.maximum(np.rint(steps * _best_rate(run, counted[: len(run)], noise)[0]), 1)
    places = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
    rate = _even_rate(times, places, lines, noise)
    return Grid(rate, rows, places, int(places[-1]) + 1, first_row)


def _ordered_rows(times: Samples, channels: Sequence[Samples], lines: Indexes) -> Indexes:
    """Turns a newest-first table round, and leaves out rows that were written twice."""
    steps = np.diff(times)
    rows = np.arange(len(times))
    if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0):
        rows = rows[::-1]
    _, first, group = np.unique(times[rows], return_index=True, return_inverse=True)
    originals = rows[first[group]]
    is_repeat = originals != rows
    is_copy = is_repeat.copy()
    for values in channels:
        mine, theirs = values[rows], values[originals]
        is_copy &= (mine == theirs) | (np.isnan(mine) & np.isnan(theirs))
    # Under coarse time stamps, equal rows are different samples.
    if (is_copy == is_repeat).all() or is_repeat.mean() <= _ROUNDING_SHARE:
        rows = rows[~is_copy]
    backward = np.flatnonzero(np.diff(times[rows]) < 0)
    if len(backward):
        raise ValueError(f"its time runs backward at line {lines[rows[backward[0] + 1]]}")
    return rows


def _rounded_rate(times: Samples, steps: Samples, noise: float) -> float | None:
    """The rate, when evenly spaced times were rounded about as coarsely as their step."""
    smallest, largest = steps.min(), steps.max()
    tick = largest - smallest
    is_two_sized = (np.minimum(steps - smallest, largest - steps) <= 0.01 * tick).all()
    if not is_two_sized or abs(np.log10(tick) - np.rint(np.log10(tick))) > 0.005:
        return None
    # Steps of one and two ticks are also what a few lost rows look like.
    long_steps = np.count_nonzero(steps > smallest + tick / 2)
    if abs(smallest - tick) < tick / 2 and long_steps < max(8, 0.2 * len(steps)):
        return None
    counted = np.arange(len(times))
    ticks = np.flatnonzero(steps) + 1
    # Where several rows share a stamp, the rows at which it changes lie closest to the truth.
    for rows in (ticks, counted) if smallest == 0 and len(ticks) > 1 else (counted,):
        rate, _ = _best_rate(times[rows], counted[rows], noise)
        # One lost row would spread the errors over a whole tick or more.
        if np.ptp(times - counted / rate) < tick - 0.002 / rate:
            return rate
    return None


def _even_rate(times: Samples, places: Indexes, lines: Indexes, noise: float) -> float:
    rate, errors = _best_rate(times, places, noise)
    if np.ptp(errors) * rate > 2:
        raise _uneven(lines[np.argmax(np.abs(errors))])
    return rate


def _best_rate(times: Samples, places: Indexes, noise: float) -> tuple[float, Samples]:
    """The roundest rate or step that fits the times about as well as any, and its errors."""
    centred = places - places.mean()
    step = float((centred * (times - times.mean())).sum() / (centred * centred).sum())
    errors = times - places * step
    allowed = 1.25 * np.ptp(errors) + 1e-6 * step + noise
    span = places[-1] - places[0]
    for rate in _round_rates(step):
        if abs(1 / rate - step) * span <= 2 * allowed:
            candidate_errors = times - places / rate
            if np.ptp(candidate_errors) <= allowed:
                return rate, candidate_errors
    return 1 / step, errors


def _round_rates(step: float) -> Iterator[float]:
    for digits in range(7):
        yield float(f"{1 / step:.{digits}e}")
        yield 1 / float(f"{step:.{digits}e}")
        if digits == 1:
            yield float(2 ** np.rint(-np.log2(step)))


def _uneven(line: int) -> ValueError:
    return ValueError(f"is not evenly sampled (see line {line}); resample it at a steady rate")
