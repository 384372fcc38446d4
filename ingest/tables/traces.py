"""A table's columns to readings: one for each measured column, whatever it still lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from domain.errors import Lack
from domain.trace import Header, Samples, name_key
from domain.units import find_unit
from ingest import limits
from ingest.reading import Reading
from ingest.source import Hints
from ingest.tables import naming, parts
from ingest.tables.clock import Clock, read_clock, time_columns, titled_origin
from ingest.tables.codes import without_codes
from ingest.tables.placing import Placed, Placer
from ingest.tables.table import HEAD_ROWS, Column, Indexes, Table, faults_reported

_LIST_ROWS = 100
_TOO_FEW = "holds fewer than two rows of samples"


@dataclass(frozen=True)
class _Part:
    clock: Clock | None
    rows: Indexes | None  # those that are samples; None for all
    columns: list[Column]
    groups: list[parts.Group]
    origin: datetime | None
    lacks: dict[Lack, str]


def from_table(table: Table, hints: Hints) -> Iterator[Reading]:
    """Takes the columns one at a time."""
    readings = _readings(table, hints)
    while True:
        with faults_reported(table.source), np.errstate(all="ignore"):
            reading = next(readings, None)
        if reading is None:
            return
        yield reading


def _readings(table: Table, hints: Hints) -> Iterator[Reading]:
    if _is_list(table):
        return
    found = [_timed(part, table, hints) for part in parts.side_by_side(table)]
    headings = [
        naming.of_group(column.heading, group, len(part.columns) == 1)
        for part in found
        for column in part.columns
        for group in part.groups
    ]
    if not headings:
        raise ValueError("has no column of measurements")
    limits.check_size(table.source, len(headings), 0)
    names = iter(naming.name_all(headings, table, hints))
    unscaled: list[Placed] = []
    for part in found:
        clock, magnitude = part.clock, _magnitude(part.columns)
        placers = [
            Placer(clock, group.rows, table.lines, part.columns) if clock else None
            for group in part.groups
        ]
        for column in part.columns:
            for placed in _for_each_group(column, part, placers, table.lines):
                named = next(names)
                if placed is None:
                    continue
                if len(table.lines) < 2 and _may_be_motion(named, hints):
                    raise ValueError(_TOO_FEW)
                if clock and not clock.is_seconds:
                    _check_one_rate(placed, unscaled)
                yield _reading(table, part, named, placed, column is magnitude)


def _for_each_group(
    column: Column, part: _Part, placers: Sequence[Placer | None], lines: Indexes
) -> Iterator[Placed | None]:
    cells = column.numbers()
    values = cells.to_numpy()
    is_blank = cells.is_null().to_numpy() if cells.null_count() else None
    _check_all_timed(values, part.rows, lines)
    for group, placer in zip(part.groups, placers, strict=True):
        yield placer.place(values, is_blank) if placer else _untimed(values, part, group)


def _may_be_motion(named: naming.Named, hints: Hints) -> bool:
    """One row is a slow logger's latest reading, or a record that was cut off."""
    saved = hints.channels.get(name_key(named.name))
    unit = find_unit(named.unit or hints.unit or "")
    quantity = saved.quantity if saved else unit and unit.quantity
    return quantity in ("acceleration", "velocity")


def _is_list(table: Table) -> bool:
    """Of stations or settings: a few rows with no time, each under a name of its own."""
    if len(table.lines) > _LIST_ROWS or time_columns(table)[0]:
        return False
    return any(len(set(column.head)) >= 0.8 * len(table.lines) for column in table.labels)


def _timed(part: parts.Part, table: Table, hints: Hints) -> _Part:
    columns = [c for c in part.measured if any(b.null_count() < len(b) for b in _peeks(c))]
    clock = read_clock(part.timing, table, hints) if part.timing else None
    if len(table.lines) < 2 and not (clock and clock.origin):
        raise ValueError(_TOO_FEW)
    rows = clock.rows if clock else _filled_rows(columns, table.lines)
    if not clock:
        _check_not_wrapped(columns)
    groups, columns = parts.groups(table, columns, clock.times if clock else None, rows)
    return _Part(clock, rows, columns, groups, *titled_origin(clock, table, hints))


def _check_not_wrapped(columns: Sequence[Column]) -> None:
    """One series written several to a line is smoother along and round its lines than down."""
    if len(columns) < 3 or any(column.heading.text for column in columns):
        return
    grid = np.stack([column.values.head(HEAD_ROWS).to_numpy() for column in columns], axis=1)
    if len(grid) < _LIST_ROWS:
        return
    along = np.abs(np.diff(grid, axis=1)).mean(axis=0)
    around = np.abs(grid[1:, 0] - grid[:-1, -1]).mean()
    down = np.abs(np.diff(grid, axis=0)).mean(axis=0)
    if 1.3 * max(along.max(), around) < down.min():
        raise ValueError(
            f"seems to hold one channel, written {len(columns)} samples to a line; "
            "save it with one to a line, or name the columns if each is a channel"
        )


def _peeks(column: Column) -> Iterator[pl.Series]:
    """Its first rows, and only then the rest."""
    yield column.values
    yield from column.blocks()


def _filled_rows(columns: Sequence[Column], lines: Indexes) -> Indexes | None:
    """With no time column, an empty row may be dropped only where it cannot be a lost sample."""
    is_empty = np.ones(len(lines), bool)
    for column in columns:
        is_empty &= column.numbers().is_null().to_numpy()
        if not is_empty.any():
            return None
    filled, empty = lines[~is_empty], lines[is_empty]
    if len(filled) < 2:
        raise ValueError(_TOO_FEW)
    between = empty[(empty > filled[0]) & (empty < filled[-1])]
    if len(between) and not (np.diff(filled) == 2).all():
        raise ValueError(
            f"line {between[0]} is empty, and with no time column it may or may not be a lost "
            "sample; write NaN there or delete the line"
        )
    return np.flatnonzero(~is_empty)


def _check_all_timed(values: Samples, rows: Indexes | None, lines: Indexes) -> None:
    if rows is not None:
        is_stray = ~np.isnan(values)
        is_stray[rows] = False
        if is_stray.any():
            raise ValueError(f"line {lines[is_stray.argmax()]} has values but no time")


def _untimed(values: Samples, part: _Part, group: parts.Group) -> Placed:
    for rows in (part.rows, group.rows):
        values = values if rows is None else values[rows]
    return Placed(without_codes(values))


def _check_one_rate(placed: Placed, first: list[Placed]) -> None:
    """Times with no unit take one given rate, and cannot shift one channel against another."""
    first += [] if first else [Placed(np.empty(0), placed.rate, placed.first)]
    rate, own_rate = first[0].rate or 1, placed.rate or 1
    if abs(own_rate / rate - 1) > 1e-3 or abs(placed.first - first[0].first) * rate > 0.5:
        raise ValueError(
            "its channels have different times, in no stated unit; add it, as in 'time (ms)'"
        )


def _magnitude(columns: Sequence[Column]) -> Column | None:
    """A column that is the length of the vector in the three before it, as phones write."""
    if len(columns) < 4:
        return None
    *axes, last = (column.values.head(HEAD_ROWS).to_numpy() for column in columns[-4:])
    misses = [np.abs(other - last).mean() for other in (np.linalg.norm(axes, axis=0), *axes)]
    return columns[-1] if misses[0] < min(0.05 * last.std(), 0.5 * min(misses[1:])) else None


def _reading(
    table: Table, part: _Part, named: naming.Named, placed: Placed, is_magnitude: bool
) -> Reading:
    clock, origin, lacks = part.clock, part.origin, dict(part.lacks)
    is_timed = clock is not None and clock.is_seconds
    if not is_timed:
        why = "its times have no unit" if clock else "it has no time column"
        lacks["rate"] = f"the sample rate ({why})"
    return Reading(
        name=named.name,
        values=placed.values,
        source=table.source,
        # No unit is spelt so, which keeps a magnitude from being assessed as an axis.
        unit=f"magnitude in {named.unit}" if is_magnitude and named.unit else named.unit,
        rate_hz=placed.rate if is_timed else table.stated.rate_hz,
        start=origin and origin + timedelta(seconds=placed.first if is_timed else 0),
        elapsed_start_s=placed.first if is_timed and not origin else 0.0,
        aliases=named.aliases,
        header=Header(direction=named.direction, logger=table.stated.logger),
        flags=(*placed.flags, *(clock.flags if clock else ()), *["truncated"] * table.is_truncated),
        marks=placed.marks if is_timed else (),
        lacks=lacks,
    )
