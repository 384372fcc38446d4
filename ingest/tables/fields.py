"""A time that is spread over columns of numbers: year, month, day, hour, minute, second, ms."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from ingest.tables.table import Column, Indexes

Fields = dict[str, Column]

_DATE = {
    "year": "year|yr|yyyy|yy",
    "month": "month|mon|mo|mm",
    "day": "day|dd|dy",
    "day of year": "doy|day ?of ?year|j(ulian)? ?day",
}
# Their names, their length in nanoseconds, and how many make the next.
_CLOCK = {
    "hour": ("hours?|hrs?|hh", 3600 * 10**9, 25),
    "minute": ("minutes?|mins?|mn|mm", 60 * 10**9, 60),
    "second": ("seconds?|secs?|ss", 10**9, 61),
    "ms": ("ms|msecs?|milli ?sec(ond)?s?|millis", 10**6, 10**3),
    "us": ("us|usecs?|micro ?sec(ond)?s?", 10**3, 10**6),
    "ns": ("ns|nsecs?|nano ?sec(ond)?s?|nanos", 1, 10**9),
}
FRACTIONS = ("ms", "us", "ns")
_NAMES = _DATE | {role: names for role, (names, _, _) in _CLOCK.items()}


def find(columns: Sequence[Column]) -> Fields:
    """Only in company: alone, "min" or "day" may be anything."""
    found: Fields = {}
    for column in columns:
        name = column.heading.text.casefold().replace("_", " ")
        roles = [r for r, names in _NAMES.items() if r not in found and re.fullmatch(names, name)]
        if roles and column.is_numeric and len(column.head) > 1 and _may_be(roles[0], column):
            found[roles[-1 if "hour" in found else 0]] = column  # "mm" is month or minute
    has_day = "day of year" in found or {"month", "day"} <= found.keys()
    kept = [role for role in _DATE if role in found] if "year" in found and has_day else []
    if "hour" in found and (kept or "minute" in found):
        kept += [role for role in ("hour", "minute", "second") if role in found]
    for role in FRACTIONS:
        # A fraction starts again each second; beside stamps, "ms" may also be the elapsed time.
        if role in found and _are_within(head := found[role].head, _CLOCK[role][2]):
            is_beside = len(columns) > 1 and columns[0] is not found[role]
            has_clock = "second" in found or not all(column.is_numeric for column in columns)
            is_whole = "second" not in found or not (found["second"].head % 1).any()
            starts_again = 0 < np.mean(np.diff(head) < 0) < 0.3
            if is_whole and ("second" in kept or (is_beside and has_clock and starts_again)):
                kept.append(role)
    return {role: found[role] for role in kept}


def dates_ns(fields: Fields, rows: Indexes | None, lines: Indexes) -> Indexes:
    """Each row's midnight, since 1970."""
    frame = pl.DataFrame(
        {role: _numbers(fields[role], rows, lines, 10_000) for role in _DATE if role in fields}
    ).cast(pl.Int64)
    year = pl.when(pl.col("year") < 100).then(pl.col("year") + 2000).otherwise("year")
    # Few of the dates differ, so only those are put together.
    days = frame.unique()
    parts = ["month", "day"] if "day" in fields and "month" in fields else ["day of year"]
    written = pl.concat_str(year, *parts, separator="-")
    date = written.str.to_date("%Y-%m-%d" if len(parts) == 2 else "%Y-%j", strict=False)
    days = days.with_columns(number=pl.when(year.is_between(1900, 2200)).then(date.to_physical()))
    numbers = frame.join(days, frame.columns, "left", maintain_order="left")["number"]
    if numbers.null_count():
        line = lines[numbers.is_null().to_numpy().argmax()]
        raise ValueError(f"line {line} has a year, month and day that are no date")
    return numbers.to_numpy().astype(np.int64) * 86_400 * 10**9


def clock_ns(fields: Fields, rows: Indexes | None, lines: Indexes) -> Indexes:
    """What the hours, minutes, seconds and their fractions add up to."""
    total_ns = np.zeros(len(lines), np.int64)
    for role, (_, length_ns, limit) in _CLOCK.items():
        if role in fields:
            numbers = _numbers(fields[role], rows, lines, limit)
            total_ns += np.rint(numbers * length_ns).astype(np.int64)
    return total_ns


def _may_be(role: str, column: Column) -> bool:
    """A "min" with decimals is a minimum, and "ms" a speed."""
    return role == "second" or not (column.head % 1 > 0).any()


def _numbers(column: Column, rows: Indexes | None, lines: Indexes, limit: int) -> np.ndarray:
    numbers = column.numbers().to_numpy()
    numbers = numbers if rows is None else numbers[rows]
    if not _are_within(numbers, limit):
        line = lines[np.argmin((numbers >= 0) & (numbers < limit))]
        raise ValueError(f"line {line} has a value under {column.heading.text} that is no time")
    return numbers


def _are_within(numbers: np.ndarray, limit: int) -> bool:
    return bool(numbers.min() >= 0 and numbers.max() < limit)
