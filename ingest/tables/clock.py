"""Finds a table's time columns, and from them each row's time."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo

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
_COUNTER_NAME = re.compile(r"#|i|n|nr|no\.?|id|idx|index|row|record|sample.{0,7}|unnamed: 0")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_RANGE_S = (3e8, 9e9)  # 1979 to 2255; no logger has been running for that long
_EPOCH_SCALES_S = (1.0, 1e-3, 1e-6, 1e-9)


@dataclass
class Clock:
    times: Samples  # in seconds when `is_seconds`; else they only put the rows in order
    is_seconds: bool = True
    origin: datetime | None = None  # the moment at which `times` is zero
    noise: float = 0.0
    lacks: dict[Lack, str] = field(default_factory=dict)


def time_columns(table: Table) -> list[Column]:
    """Dates and times, then numeric times, then row counters."""
    dated = [column for column in table.columns if not column.is_numeric]
    numeric = [column for column in table.columns if column.is_numeric]
    unitless = [column for column in numeric if not _measures(column.heading)]
    timed = [c for c in unitless if _TIME_NAME.match(c.heading.name.casefold())]
    # Beside a time column, a "T" that wanders is a temperature.
    timed = [c for c in timed if (c is timed[0] and not dated) or _never_turns(c)]
    if not timed:
        timed = [c for c in unitless if seconds_in(c.heading.unit) and _rises(c)][:1]
    counters = [c for c in unitless if _COUNTER_NAME.fullmatch(c.heading.name.casefold())]
    # Under any name or none, a first column that rises steadily is no signal.
    if len(table.columns) > 1 and unitless and unitless[0] is table.columns[0]:
        counters.append(unitless[0])
    found = {id(c): c for c in (*dated, *timed, *filter(_rises, counters))}
    return list(found.values())


def read_clock(columns: list[Column], lines: Indexes, table: Table, hints: Hints) -> Clock:
    for column in columns[:1] if columns[0].is_numeric else columns:
        is_gone = column.values.is_null()
        is_gone = is_gone | ~column.values.is_finite() if column.is_numeric else is_gone
        if is_gone.any() and (not column.is_numeric or column is columns[0]):
            raise ValueError(f"line {lines[is_gone.to_numpy().argmax()]} has values but no time")
    dated = [column for column in columns if not column.is_numeric]
    numeric = [
        _numeric(column)
        for column in columns
        if column.is_numeric and np.isfinite(column.values.to_numpy()).all()
    ]
    in_seconds = [clock for clock in numeric if clock.is_seconds]
    for other in in_seconds[1:]:
        _check_agreement(in_seconds[0], other, lines)
    if not dated:
        return next((c for c in in_seconds if c.origin), (in_seconds or numeric)[0])
    days = [c for c in columns if c.is_numeric and c.heading.name.casefold() == "date"]
    clock = _written(dated + days, lines, table, hints)
    if in_seconds and not days and not np.diff(clock.times).all():
        # The stamps are coarse: they date the record, and the elapsed time spaces it.
        clock.times = in_seconds[0].times - in_seconds[0].times[0] + clock.times[0]
    return clock


def _measures(heading: Heading) -> bool:
    return bool(find_unit(heading.unit)) or is_foreign(heading.unit)


def _never_turns(column: Column) -> bool:
    steps = np.diff(column.values.drop_nulls().head(1000).to_numpy())
    return bool((steps >= 0).mean() > 0.9 or (steps <= 0).mean() > 0.9) if len(steps) else False


def _rises(column: Column) -> bool:
    steps = np.diff(column.values.drop_nulls().head(1000).to_numpy())
    if len(steps) < 2 or not np.isfinite(steps).all():
        return False
    steps = steps * np.sign(np.median(steps))
    usual = np.median(steps)
    return bool(usual > 0 and np.mean(np.abs(steps - usual) <= 0.51 * usual) > 0.9)


def _numeric(column: Column) -> Clock:
    values = column.values.to_numpy()
    first = float(values[0])
    words = re.findall(r"[^\W_]+", f"{column.heading.unit} {column.heading.name}")
    scale_s = next(filter(None, map(seconds_in, words)), None)
    noise = 4 * float(np.spacing(np.abs(values).max()))
    for epoch_scale_s in (scale_s,) if scale_s else _EPOCH_SCALES_S:
        if _EPOCH_RANGE_S[0] < first * epoch_scale_s < _EPOCH_RANGE_S[1]:
            origin = _EPOCH + timedelta(seconds=first * epoch_scale_s)
            return Clock((values - first) * epoch_scale_s, True, origin, noise * epoch_scale_s)
    if not scale_s and re.search("date|stamp", column.heading.name, re.I) and 3e4 < first < 7e4:
        raise ValueError(
            f"column {column.heading.name} seems to hold a spreadsheet's day numbers, such as "
            f"{first:g}; format it as dates and times, or add its unit, as in 'time (s)'"
        )
    if scale_s:
        return Clock(values * scale_s, noise=noise * scale_s)
    # With no unit, fractions are seconds; whole steps may be milliseconds or a row count.
    is_seconds = len(values) > 1 and float(np.median(np.abs(np.diff(values[:1000])))) < 0.999
    return Clock(values, is_seconds and bool((values % 1).any()), noise=noise)


def _check_agreement(first: Clock, other: Clock, lines: Indexes) -> None:
    apart_s = first.times - other.times
    if first.origin or other.origin:
        apart_s = apart_s - apart_s[0]
    differs = np.abs(apart_s) > np.ptp(first.times) / len(lines) / 2
    if differs.any() and not (first.origin or other.origin):
        raise ValueError(
            f"its time columns disagree at line {lines[differs.argmax()]}; "
            "save each with its channels as a file of its own"
        )


def _written(columns: list[Column], lines: Indexes, table: Table, hints: Hints) -> Clock:
    texts = [c.values.cast(pl.Int64, strict=False) if c.is_numeric else c.values for c in columns]
    texts = [text.cast(pl.String).fill_null("") for text in texts]
    times = [text for text in texts if stamps.is_time_of_day(text)]
    dates = [text for text in texts if not stamps.is_time_of_day(text)]
    if not dates:
        return Clock(stamps.times_of_day(times[0], lines) / 1e9, noise=1e-9)
    has_clock = re.search(r":|\d[T _]\d{4}\d", dates[0][0]) or not times
    joined = dates[0] if has_clock else dates[0] + " " + times[0]
    read = stamps.dates_and_times(joined, lines, hints.date_order)

    ns, lacks = read.ns, dict[Lack, str]()
    if read.is_order_unknown:
        lacks["date_order"] = f"whether the date in '{joined[0]}' is day-first or month-first"
    if not read.has_zone:
        used = [c for c, text in zip(columns, texts, strict=True) if _is_in(text, dates, times)]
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


def _is_in(text: pl.Series, dates: list[pl.Series], times: list[pl.Series]) -> bool:
    return any(text is other for other in dates[:1] + times[:1])


def _zone(columns: list[Column], given: str | None) -> tzinfo | None:
    for column in columns:
        words = re.findall(r"[A-Za-z]{3,4}(?:[+-][\d:]+)?\b", column.heading.name.replace("_", " "))
        short = [word for word in words if word.upper()[:3] in ("UTC", "GMT") or word.isupper()]
        if zone := next(filter(None, map(find_zone, [column.heading.unit, *short])), None):
            return zone
    if given and not (zone := find_zone(given)):
        raise ValueError(f"'{given}' is not a time zone; use one such as UTC or Europe/Rome")
    return zone if given else None
