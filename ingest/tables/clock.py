"""Finds a table's time columns, and from them each row's time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial

import numpy as np
import polars as pl

from domain.errors import Lack
from domain.trace import Samples
from domain.units import find_unit, is_foreign, seconds_in
from ingest.source import Hints
from ingest.tables import stamps
from ingest.tables.table import Column, Heading, Indexes, Table
from ingest.zones import find_zone

_TIME_NAME = re.compile(
    r"t(?:[ _](?:s|ms|sec))?$|ts$|(?:.*[^a-z])?(?:time|timestamp|datetime|date|elapsed|epoch|unix"
    r"|unixtime|utc|seconds?|secs?|millis|zeit|temps|tiempo|tempo|tijd|zaman)(?:[^a-z].*)?$"
    r"|(?:时间|時間|時刻|시간|время)"
)
_COUNTER_NAME = re.compile(
    r"#|i|n|nr|no\.?|id|idx|index|row|record|sample.{0,7}|unnamed: 0|__index_level_0__"
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_RANGE_S = (3e8, 9e9)  # 1979 to 2255; no logger has been running for that long
_EPOCH_SCALES_S = (1.0, 1e-3, 1e-6, 1e-9)
_USUAL_STEPS_S = np.outer([1, 60, 3600], [1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30])


@dataclass(frozen=True)
class Clock:
    times: Samples  # in seconds when `is_seconds`; else they only put the rows in order
    is_seconds: bool = True
    origin: datetime | None = None  # the moment at which `times` is zero
    noise: float = 0.0
    lacks: dict[Lack, str] = field(default_factory=dict)
    rows: Indexes | None = None  # those that have a time, when some have none


def may_be_time(heading: Heading) -> bool:
    name = heading.name.casefold()
    is_named = _TIME_NAME.match(name) or _COUNTER_NAME.fullmatch(name) or seconds_in(heading.unit)
    return bool(is_named) and not _measures(heading)


def time_columns(table: Table) -> tuple[list[Column], list[Column]]:
    """Those that hold dates or times, dates first; and those that count the rows."""
    dated = [column for column in table.columns if not column.is_numeric and len(column.head)]
    numeric = [column for column in table.columns if column.is_numeric]
    unitless = [c for c in numeric if not _measures(c.heading) and len(c.values.drop_nulls())]
    timed = [c for c in unitless if _TIME_NAME.match(c.heading.name.casefold())]
    # Beside a time column, a "T" that wanders is a temperature.
    timed = [c for c in timed if (c is timed[0] and not dated) or _never_turns(c)]
    timed += [c for c in unitless if c not in timed and seconds_in(c.heading.unit) and _rises(c)]
    counters = [c for c in unitless if _COUNTER_NAME.fullmatch(c.heading.name.casefold())]
    # A logger's record number starts again whenever its program does.
    counters = [c for c in counters if _rises(c) or (dated and c.heading.unit == "RN")]
    # Under any name or none, a first column that rises steadily is no signal.
    if len(table.columns) > 1 and unitless[:1] == [table.columns[0]] and _rises(unitless[0]):
        counters.append(unitless[0])
    return [*dated, *timed], [c for c in dict.fromkeys(counters) if c not in timed]


def read_clock(columns: Sequence[Column], table: Table, hints: Hints) -> Clock:
    dated = [column for column in columns if not column.is_numeric]
    rows = _timed_rows(columns[0])
    lines = table.lines if rows is None else table.lines[rows]
    if len(lines) < 2:
        raise ValueError("holds fewer than two rows of samples")
    days = [c for c in columns if dated and c.is_numeric and c.heading.name.casefold() == "date"]
    numeric = list(_numeric_clocks([c for c in columns if c not in dated + days], rows))
    in_seconds = [clock for clock in numeric if clock.is_seconds]
    for other in in_seconds[1:]:
        _check_agreement(in_seconds[0], other, lines)
    if dated:
        clock = _written(dated + days, rows, table, hints)
        if in_seconds and not np.diff(clock.times).all():
            # The stamps are coarse: they date the record, and the elapsed time spaces it.
            clock = replace(clock, times=in_seconds[0].times - in_seconds[0].times[0])
    else:
        clock = next((c for c in in_seconds if c.origin), (in_seconds or numeric)[0])
    if table.stated.starts_s and clock.is_seconds and not clock.origin:
        clock = _with_pauses(clock, table.stated.starts_s)
    return replace(clock, rows=rows)


def _measures(heading: Heading) -> bool:
    return bool(find_unit(heading.unit)) or is_foreign(heading.unit)


def _never_turns(column: Column) -> bool:
    steps = np.diff(column.head)
    return bool((steps >= 0).mean() > 0.9 or (steps <= 0).mean() > 0.9) if len(steps) else False


def _rises(column: Column) -> bool:
    steps = np.diff(column.head)
    if len(steps) < 2 or not np.isfinite(steps).all():
        return False
    steps = steps * np.sign(np.median(steps))
    usual = np.median(steps)
    return bool(usual > 0 and np.mean(np.abs(steps - usual) <= 0.51 * usual) > 0.9)


def _timed_rows(column: Column) -> Indexes | None:
    found = [
        block.is_finite().fill_null(False) if column.is_numeric else block.is_not_null()
        for block in column.blocks()
    ]
    has_time = pl.concat(found)
    return None if has_time.all() else has_time.arg_true().to_numpy()


def _numeric_clocks(columns: Sequence[Column], rows: Indexes | None) -> Iterator[Clock]:
    for column in columns:
        values = column.numbers().to_numpy()
        values = values if rows is None else values[rows]
        largest = max(values.max(), -values.min())
        if np.isfinite(largest):
            yield _numeric(column.heading, values, 4 * float(np.spacing(largest)))


def _numeric(heading: Heading, values: Samples, noise: float) -> Clock:
    first = float(values[0])
    words = re.findall(r"[^\W_]+", f"{heading.unit} {heading.name}")
    scale_s = next(filter(None, map(seconds_in, words)), None)
    for epoch_scale_s in (scale_s,) if scale_s else _EPOCH_SCALES_S:
        if _EPOCH_RANGE_S[0] < first * epoch_scale_s < _EPOCH_RANGE_S[1]:
            origin = _EPOCH + timedelta(seconds=first * epoch_scale_s)
            return Clock((values - first) * epoch_scale_s, True, origin, noise * epoch_scale_s)
    if scale_s:
        return Clock(values if scale_s == 1 else values * scale_s, noise=noise * scale_s)
    steps = np.abs(np.diff(values[:1000]))
    step = float(np.median(steps))
    as_days_s = np.array([step, steps.mean()])[:, None, None] * 86_400
    fits_days = steps.mean() * 86_400 < 1 or np.isclose(as_days_s, _USUAL_STEPS_S, rtol=2e-3).any()
    is_day_number = 3e4 < first < 7e4 or 7e5 < first < 8e5  # a spreadsheet's, or MATLAB's
    if is_day_number and steps.any() and (fits_days or re.search("date|stamp", heading.name, re.I)):
        raise ValueError(
            f"column {heading.name} seems to hold day numbers, such as {first:g}; "
            "format it as dates and times, or add its unit, as in 'time (s)'"
        )
    # With no unit, fractions are seconds; whole steps may be milliseconds or a row count.
    return Clock(values, step < 0.999 and bool((values[:100_000] % 1).any()), noise=noise)


def _check_agreement(first: Clock, other: Clock, lines: Indexes) -> None:
    if first.origin or other.origin:
        return
    differs = np.abs(first.times - other.times) > np.ptp(first.times) / len(lines) / 2
    if differs.any():
        raise ValueError(
            f"its time columns disagree at line {lines[differs.argmax()]}; "
            "put each before its own channels, or save them as files of their own"
        )


def _with_pauses(clock: Clock, starts_s: Sequence[tuple[float, float]]) -> Clock:
    """Elapsed time that stood still while recording was paused becomes true time."""
    elapsed_s, epoch_s = np.array(sorted(starts_s)).T
    runs = np.maximum(np.searchsorted(elapsed_s, clock.times, "right") - 1, 0)
    times_s = clock.times + (epoch_s - epoch_s[0] - elapsed_s)[runs]
    return replace(clock, times=times_s, origin=_EPOCH + timedelta(seconds=epoch_s[0]))


def _written(columns: list[Column], rows: Indexes | None, table: Table, hints: Hints) -> Clock:
    lines = table.lines if rows is None else table.lines[rows]
    lacks: dict[Lack, str] = {}
    times = [c for c in columns if c.values.dtype == pl.String and stamps.is_time_of_day(c.head[0])]
    dates = [column for column in columns if column not in times]
    used = dates[:1] + times[:1]
    if not dates:
        ns = stamps.times_of_day(partial(_texts, used, table.lines))
        return Clock(ns / 1e9, noise=1e-9)
    if dates[0].values.dtype.is_temporal():
        used, read = dates[:1], stamps.typed(dates[0].numbers().drop_nulls(), lines)
    else:
        used = dates[:1] if re.search(r":|\d[T _]\d{4}\d", str(dates[0].head[0])) else used
        blocks = partial(_texts, used, table.lines)
        example = next(blocks())[0][0]
        read = stamps.dates_and_times(blocks, example, hints.date_order)
        if read.is_order_unknown:
            lacks["date_order"] = f"whether the date in '{example}' is day-first or month-first"

    ns = read.ns
    if len(ns) != len(lines):
        raise ValueError("its time columns are not filled on the same rows")
    if not read.has_zone:
        zone = _zone(used, table.stated.timezone or hints.timezone)
        in_utc = stamps.to_utc(ns, zone, lines) if zone else None
        if in_utc is not None:
            ns = in_utc
        elif zone:
            lacks["timezone"] = "an offset such as -07:00, as its hour came twice that night"
        else:
            lacks["timezone"] = "the time zone of its times"
    origin = _EPOCH + timedelta(microseconds=int(ns[0]) // 1000)
    return Clock((ns - ns[0]) / 1e9, True, origin, 1e-9, lacks)


def _texts(columns: list[Column], lines: Indexes) -> Iterator[tuple[pl.Series, Indexes]]:
    """The stamps that there are, with a date and a time of day joined."""
    days = columns[0].numbers() if columns[0].is_numeric else None
    first = 0
    for parts in zip(*(c.blocks() for c in columns if not c.is_numeric), strict=True):
        length = len(parts[0])
        if days is not None:
            parts = (days.slice(first, length).cast(pl.Int64, strict=False).cast(pl.String), *parts)
        texts, *rest = (part.str.strip_chars() for part in parts)
        own_lines, first = lines[first : first + length], first + length
        if rest:
            if (is_half := texts.is_null() != rest[0].is_null()).any():
                raise ValueError(f"line {own_lines[is_half.arg_max()]} has only half of its time")
            texts = texts + " " + rest[0]
        if texts.null_count():
            texts, own_lines = texts.drop_nulls(), own_lines[texts.is_not_null().to_numpy()]
        if len(texts):
            yield texts, own_lines


def _zone(columns: list[Column], given: str | None) -> tzinfo | None:
    for column in columns:
        words = re.findall(r"[A-Za-z]{3,4}(?:[+-][\d:]+)?\b", column.heading.name.replace("_", " "))
        short = [word for word in words if word.upper()[:3] in ("UTC", "GMT") or word.isupper()]
        if zone := next(filter(None, map(find_zone, [column.heading.unit, *short])), None):
            return zone
    if given and not (zone := find_zone(given)):
        raise ValueError(f"'{given}' is not a time zone; use one such as UTC or Europe/Rome")
    return zone if given else None
