"""Tables whose channels do not share one time on each row: long ones, and several side by side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from domain.trace import Samples
from domain.units import seconds_in
from ingest import limits
from ingest.tables import cells
from ingest.tables.clock import time_columns
from ingest.tables.table import Column, Indexes, Table

_KEY_NAME = re.compile(
    r"(?:(?:channel|chan|ch|sensor|device|node|logger|station|axis|component|variable|parameter"
    r"|field|metric|measurement|series|signal|tag|source|location)"
    r"[ _-]?(?:id|name|no\.?|number)?|id|name)"
)
# Those who read gauges by hand may take turns, as sensors do.
_REMARK_NAME = re.compile(
    r"(?:\w+[ _])?by|who|observer|inspector|operator|surveyor|initials|weather"
    r"|(?:remark|note|comment)s?"
)
_UNIT_NAME = re.compile(r"units?|uom|eu")


@dataclass(frozen=True)
class Part:
    timing: list[Column]
    measured: list[Column]


@dataclass(frozen=True)
class Group:
    """The rows of one sensor, counted among those that have a time."""

    label: str = ""
    rows: Indexes | None = None  # None for all
    unit: str = ""


@dataclass(frozen=True, eq=False)
class _Key:
    column: Column
    labels: list[str]
    codes: Indexes  # each row's place in `labels`

    @property
    def is_named(self) -> bool:
        return _has_name(self.column, _KEY_NAME)


def side_by_side(table: Table) -> list[Part]:
    """One part, unless time columns take turns with channels, as in `time, a, time, b`."""
    timed, counters = time_columns(table)
    measured = [c for c in table.columns if c.is_numeric and c not in timed + counters]
    ordered = [column for column in table.columns if column in timed + measured]
    is_after = bool(ordered) and ordered[0] not in timed and ordered[-1] in timed
    parts: list[Part] = []
    for column in ordered[::-1] if is_after else ordered:
        if not parts or (column in timed and parts[-1].measured):
            parts.append(Part([], []))
        (parts[-1].timing if column in timed else parts[-1].measured).append(column)
    if len(parts) > 1 and all(part.timing and part.measured for part in parts):
        if len(set(map(_kind_of_time, parts))) == 1:
            return [
                Part([c for c in timed if c in p.timing], [c for c in measured if c in p.measured])
                for p in (parts[::-1] if is_after else parts)
            ]
        _check_one_clock(parts)
    return [Part(timed + counters, measured)]


def _kind_of_time(part: Part) -> frozenset[str]:
    """The words of its time headings, less those that only say whose time it is."""

    def words(columns: list[Column]) -> set[str]:
        return {w for c in columns for w in re.findall(r"[^\W\d_]+", c.heading.name.casefold())}

    return frozenset(words(part.timing) - words(part.measured))


def _check_one_clock(parts: Sequence[Part]) -> None:
    first, *others = (part.timing[0] for part in parts)
    for other in others:
        is_alike = first.values.dtype == other.values.dtype and not first.is_numeric
        lengths = {len(str(column.head[0])) > 15 for column in (first, other)}
        if is_alike and lengths == {True} and not np.array_equal(first.head, other.head):
            raise ValueError(
                f"it is unclear whether {cells.shown(first.heading.text)} or "
                f"{cells.shown(other.heading.text)} is the time of the columns after both; "
                "delete one, or head both 'time' if each is the time of the columns after it"
            )


def groups(
    table: Table, measured: Sequence[Column], times: Samples | None, rows: Indexes | None
) -> tuple[list[Group], list[Column]]:
    """A long table's sensors, and the columns that still hold measurements."""
    is_mixed = times is not None and _mixed(times, None) > 0
    numbered = [
        column
        for column in measured
        if len(measured) > 1
        and not (column.heading.unit or seconds_in(column.heading.name))
        and (is_mixed or _has_name(column, _KEY_NAME))
        and not (column.head % 1).any()
    ]
    worded = [column for column in table.labels if not _has_name(column, _UNIT_NAME)]
    telling = (column for column in (*worded, *numbered) if not _has_name(column, _REMARK_NAME))
    found = (_key(column, rows, table.source, is_mixed) for column in telling)
    keys = _telling([key for key in found if key], times)
    unit_column = next((c for c in table.labels if c not in worded), None)
    units = _key(unit_column, rows, table.source, False) if unit_column else None
    measured = [column for column in measured if all(column is not key.column for key in keys)]
    if not keys:
        return [Group(unit=_unit(units, slice(None), "the values"))], measured
    codes = _combined(keys)
    ranked = np.argsort(codes, kind="stable")
    edges = np.flatnonzero(np.diff(codes[ranked])) + 1
    limits.check_size(table.source, (len(edges) + 1) * len(measured), 0)
    found_groups = []
    for own in sorted(np.split(ranked, edges), key=lambda own: own[0]):
        label = " ".join(key.labels[key.codes[own[0]]] for key in keys).strip()
        found_groups.append(Group(label, own, _unit(units, own, label)))
    return found_groups, measured


def _has_name(column: Column, names: re.Pattern[str]) -> bool:
    return names.fullmatch(column.heading.name.casefold().lstrip("_")) is not None


def _key(column: Column, rows: Indexes | None, source: str, is_mixed: bool) -> _Key | None:
    """None for a column with too many different cells to be naming sensors."""
    places: dict[str, int] = {}
    codes = []
    for block in column.blocks():
        texts = block.cast(pl.Int64, strict=False) if column.is_numeric else block
        texts = texts.cast(pl.String).str.strip_chars().fill_null("")
        for label in texts.unique(maintain_order=True).head(limits.MAX_CHANNELS + 1):
            places.setdefault(label, len(places))
        if len(places) > limits.MAX_CHANNELS:
            if is_mixed and _has_name(column, _KEY_NAME) and not column.is_numeric:
                limits.check_size(source, len(places), 0)
            return None
        codes.append(texts.cast(pl.Enum(list(places))).to_physical().cast(pl.Int16).to_numpy())
    joined = np.concatenate(codes)
    return _Key(column, list(places), joined if rows is None else joined[rows])


def _telling(keys: list[_Key], times: Samples | None) -> list[_Key]:
    """Those that say whose row it is: by their heading, by taking turns, or by sorting out time."""
    few = [key for key in keys if 2 * len(key.labels) <= len(key.codes)]
    several = [key for key in few if np.ptp(key.codes)]
    sure = [
        key
        for key in several
        if (key.is_named and (_takes_turns(key) or not key.column.is_numeric) and all(key.labels))
        or (not key.column.is_numeric and _takes_turns(key))
    ]
    if times is None or not several:
        return sure
    others = [key for key in several if key not in sure]
    mixed = _mixed(times, _combined(sure) if sure else None)
    if mixed < 0.2 * len(times):
        return sure
    for added in (*([key] for key in others), [key for key in others if key.is_named]):
        if added and _mixed(times, _combined(sure + added)) <= 0.1 * mixed:
            key = added[0]
            if key.column.is_numeric and not key.is_named:
                raise ValueError(
                    f"its times repeat, and column {cells.shown(key.column.heading.text)} may or "
                    "may not number its sensors; head it 'channel' if it does, or delete it"
                )
            return [key for key in several if key in sure + added]
    return sure


def _takes_turns(key: _Key) -> bool:
    """Whether each label is mostly followed by one other, though some rows are lost."""
    turn, codes = len(key.labels), key.codes[:100_000].astype(np.int64)
    if len(codes) < 3 * turn:
        return False
    followers = np.bincount(codes[:-1] * turn + codes[1:], minlength=turn**2).reshape(turn, turn)
    np.fill_diagonal(followers, 0)
    return bool(followers.max(axis=1).sum() / (len(codes) - 1) > (0.7 if len(codes) > 100 else 0.9))


def _mixed(times: Samples, codes: Indexes | None) -> int:
    """How many rows are no later than one above them with the same code."""
    if codes is None:
        if (times[1:] > times[:-1]).all():
            return 0
        turns = (np.maximum.accumulate(way * times) for way in (1, -1))
        return min(int(np.count_nonzero(np.diff(furthest) == 0)) for furthest in turns)
    ranked = np.argsort(codes, kind="stable")
    edges = np.flatnonzero(np.diff(codes[ranked])) + 1
    if len(edges) >= limits.MAX_CHANNELS:
        return len(times)
    return sum(_mixed(own, None) for own in np.split(times[ranked], edges))


def _combined(keys: Sequence[_Key]) -> Indexes:
    codes = keys[0].codes
    for key in keys[1:]:
        codes = np.unique(
            codes.astype(np.int64) * len(key.labels) + key.codes, return_inverse=True
        )[1]
    return codes


def _unit(units: _Key | None, rows: Indexes | slice, whose: str) -> str:
    found = {units.labels[code] for code in np.unique(units.codes[rows])} - {""} if units else set()
    if len(found) > 1:
        raise ValueError(
            f"its unit column gives {whose} more than one unit: {', '.join(sorted(found)[:3])}"
        )
    return found.pop() if found else ""
