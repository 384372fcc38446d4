"""Rates, starts and time vectors that come as numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domain.errors import InputError
from domain.units import seconds_in
from ingest.reading import Reading
from ingest.source import Hints
from ingest.tables import counters, rates
from ingest.tables.counters import Times as Times
from ingest.tables.counters import calendar_of, words

PEEK = 1000  # samples that tell a time from a signal
_TIME_NAME = re.compile(
    r"(?:.* )?(?:time|times|timestamps?|datetimes?|dates?|datenum|elapsed|epoch|zeit|temps|tiempo"
    r"|tempo|tvec|timevec|timevector|tout|tt|ts|t)(?: .*)?"
)
_BATCH_SAMPLES = 8_000_000


def rate_of(step_s: float) -> float:
    """A whole rate where six digits of the step allow one: 1.52588E-05 is 65,536 Hz."""
    rate_hz = 1 / step_s if step_s else np.inf
    whole_hz = float(np.rint(rate_hz))
    return whole_hz if abs(whole_hz - rate_hz) <= 5e-6 * rate_hz else rate_hz


def is_named_time(name: str) -> bool:
    return _TIME_NAME.fullmatch(" ".join(words(name))) is not None


def is_time(name: str, unit: str | None, first: NDArray[Any]) -> bool:
    """By its first values. A "T" that wanders is a temperature."""
    if first.dtype.kind in "Mm":
        return True
    is_named = is_named_time(name)
    if first.dtype.kind in "SUO":
        return is_named and len(first) > 1
    if unit and not seconds_in(unit.partition(" since ")[0]):
        return False
    steps = np.diff(first[:PEEK].astype(np.float64))
    if not len(steps) or not steps.any():
        return False
    if is_named or unit:
        return name.casefold() == "time" or counters.never_turns(first)
    return bool(np.mean(steps > 0) > 0.9) and calendar_of(float(first[0])) is not None


def moment(number: float) -> datetime | None:
    """The date that a number stands for, if it is large enough to be one."""
    calendar = calendar_of(number)
    return calendar.moment(number) if calendar else None


def times_of(
    values: NDArray[Any], name: str = "", unit: str | None = None, rate_hz: float | None = None
) -> Times:
    """Of numbers or datetime64. A rate from elsewhere may show what bare numbers count."""
    if values.dtype.kind == "m":
        return Times(values / np.timedelta64(1, "s"))
    if values.dtype.kind == "M":
        origin = values[0].astype("M8[us]").item()
        if not isinstance(origin, datetime):
            raise ValueError("has a time that cannot be real")
        return Times((values - values[0]) / np.timedelta64(1, "s"), origin)
    return counters.times_of(values, name, unit, rate_hz, takes_days=True)


def on_times(readings: Iterable[Reading], times: Times, hints: Hints) -> Iterator[Reading]:
    """Places readings that have one value for each time. Their own rate and start must agree."""
    rate_hz = _even_rate(times)
    if rate_hz:
        for reading in readings:
            placed = replace(reading, rate_hz=rate_hz, elapsed_start_s=times.values[0], start=None)
            yield _dated(reading, placed, times)
        return
    waiting = iter(readings)
    while batch := list(islice(waiting, max(_BATCH_SAMPLES // len(times.values), 1))):
        for reading, placed in _through_table(batch, times, hints):
            yield _dated(reading, placed, times)


def later(reading: Reading, by_s: float) -> Reading:
    if reading.start:
        return replace(reading, start=reading.start + timedelta(seconds=by_s))
    if not abs(by_s) < 1e10:
        raise ValueError(by_s)
    return replace(reading, elapsed_start_s=by_s)


def in_zone(start: datetime | None, zone: tzinfo | None) -> datetime | None:
    return start.replace(tzinfo=zone) if start and not start.tzinfo else start


def unbroken(
    begins_s: Sequence[float], counts: Sequence[int], step_s: float, rounding_s: float = 0.0
) -> list[tuple[int, slice]]:
    """Blocks that follow on from one another, as the first of each run and the run's samples."""
    counted = np.asarray(counts)[:-1]
    late_s = np.diff(begins_s) - counted * step_s
    breaks = np.flatnonzero(np.abs(late_s) > step_s / 2 + counted * rounding_s) + 1
    firsts = [0, *breaks.tolist()]
    edges = np.concatenate([[0], np.cumsum(counts)])[[*firsts, -1]].tolist()
    return [(first, slice(edges[n], edges[n + 1])) for n, first in enumerate(firsts)]


def _even_rate(times: Times) -> float | None:
    """The roundest rate that fits, when the times lie on one line."""
    values = times.values
    if not (0 < values[-1] - values[0] < np.inf and (values[1:] >= values[:-1]).all()):
        return None
    rate, spread = rates.best_rate(values, None, 2 * times.noise)
    # One lost sample would spread the errors over a whole step.
    return rate if spread * rate <= min(0.02 + 4 * times.noise * rate, 0.6) else None


def _through_table(
    batch: Sequence[Reading], times: Times, hints: Hints
) -> Iterator[tuple[Reading, Reading]]:
    """Gaps, repeats, jitter and summer time are settled as in any table."""
    import polars as pl

    from ingest.tables.table import Column, Heading, Stated, Table
    from ingest.tables.traces import from_table

    source, is_absent = batch[0].source, ~np.isfinite(times.values)
    if is_absent.any():
        raise InputError(source, f"sample {is_absent.argmax() + 1} of {batch[0].name} has no time")
    if times.origin and not times.origin.tzinfo:
        stamps = np.datetime64(times.origin, "us") + np.rint(times.values * 1e6).astype("m8[us]")
        columns = [Column(Heading("time", "time", ""), pl.Series(stamps))]
    else:
        columns = [Column(Heading("time", "time", "s"), pl.Series(times.values))]
    columns += [
        Column(Heading(f"c{n}", f"c{n}", "m"), pl.Series(np.asarray(reading.values, np.float64)))
        for n, reading in enumerate(batch)
    ]
    table = Table(source, tuple(columns), np.arange(1, len(times.values) + 1), Stated(), False)
    try:
        for placed in from_table(table, Hints(timezone=hints.timezone)):
            yield batch[int(placed.name[1:])], placed
    except InputError as error:
        raise InputError(source, re.sub(r"\b(line|row)\b", "sample", error.cause)) from error


def _dated(reading: Reading, placed: Reading, times: Times) -> Reading:
    """`placed` counts in the times' own unit, and has a start only if it had to find the zone."""
    rate_hz, stated_hz = placed.rate_hz if times.is_seconds else reading.rate_hz, reading.rate_hz
    # Beside a slow series, such as hourly frequencies, the rate is that of what they came from.
    is_slow = times.origin and (rate_hz or 0) < 1 / 60
    if stated_hz and rate_hz and abs(stated_hz / rate_hz - 1) > 0.02 and not is_slow:
        raise InputError(
            reading.source,
            f"gives {reading.name} a rate of {stated_hz:g} Hz, but its times give {rate_hz:g} Hz; "
            "correct or remove one of them, or name the times' unit, as in time_ms",
        )
    if placed.start:
        reading = replace(reading, start=placed.start, elapsed_start_s=0.0)
    elif times.is_seconds:
        reading = replace(reading, start=times.origin or reading.start, elapsed_start_s=0.0)
        reading = later(reading, float(placed.elapsed_start_s))
    stretch = placed.rate_hz / rate_hz if placed.rate_hz and rate_hz else placed.rate_hz or 1.0
    lacks = {**reading.lacks, **placed.lacks}
    return replace(
        reading,
        values=placed.values,
        rate_hz=rate_hz,
        flags=(*reading.flags, *placed.flags),
        marks=tuple(
            replace(mark, start_s=mark.start_s * stretch, end_s=mark.end_s * stretch)
            for mark in placed.marks
        ),
        lacks=lacks if rate_hz else {**lacks, "rate": "the sample rate (its times have no unit)"},
    )
