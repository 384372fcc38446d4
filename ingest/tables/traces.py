"""A table's columns to traces: units, rate and start from the file, else from the hints."""

import re
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from domain.errors import InputError, Lack, NeedsInput
from domain.trace import Samples, Trace, name_key
from domain.units import find_unit, is_foreign, parse_unit
from ingest import limits
from ingest.names import file_names
from ingest.source import Hints
from ingest.tables import cells, grid
from ingest.tables.clock import Clock, read_clock, time_columns
from ingest.tables.table import Column, Heading, Indexes, Table

_NINES = np.array([999.9, 999.99, 999.999, 6999, 7999, 9999, 9999.9, 9999.99, 99999, 999999])
_LOGGER_CODES = np.concatenate([_NINES, -_NINES, [-999, -999.25, -8888, -32768, -2147483648]])
_OVERFLOW = 1e30  # instruments write 9.9e37 or 1.7e38 for "no reading"
_NAMES_SHOWN = 6


@dataclass(frozen=True)
class _Channel:
    column: Column
    name: str
    aliases: tuple[str, ...]
    unit: str | None


def from_table(table: Table, hints: Hints) -> list[Trace]:
    try:
        with np.errstate(all="ignore"):
            return _traces(table, hints)
    except (ValueError, OverflowError) as error:
        raise InputError(table.source, str(error)) from error


def _traces(table: Table, hints: Hints) -> list[Trace]:
    table = _without_empty_rows(table)
    timing = time_columns(table)
    channels = _channels(
        [c for c in table.columns if not any(c is t for t in timing)], table, hints
    )
    clock = read_clock(timing, table.lines, table, hints) if timing else None
    given_rate_hz = table.stated.rate_hz or hints.rate_hz
    _ask_for_what_lacks(table.source, channels, clock, given_rate_hz)

    readings = [_without_codes(channel.column.values.to_numpy()) for channel in channels]
    rate_hz, start, first_s, placing = given_rate_hz or 0.0, None, 0.0, None
    if clock:
        max_length = min(limits.MAX_SAMPLES / len(channels), limits.MAX_CHANNEL_SAMPLES)
        placing = grid.fit(clock.times, readings, table.lines, max_length, clock.noise)
        if clock.is_seconds:
            rate_hz, first_s = placing.rate, float(clock.times[placing.first_row])
        if clock.origin:
            start, first_s = clock.origin + timedelta(seconds=first_s), 0.0
    traces = []
    for channel in channels:
        unit = parse_unit(channel.unit or "")
        traces.append(
            Trace(
                name=channel.name,
                values=_placed(unit.to_si(readings.pop(0)), placing),
                rate_hz=rate_hz,
                quantity=unit.quantity,
                start=start,
                elapsed_start_s=first_s,
                aliases=channel.aliases,
                source=table.source,
                source_unit=channel.unit or "",
                flags=("truncated",) if table.is_truncated else (),
            )
        )
    return traces


def _without_empty_rows(table: Table) -> Table:
    if not all(column.values.null_count() for column in table.columns):
        return table
    is_empty = np.logical_and.reduce([c.values.is_null().to_numpy() for c in table.columns])
    kept = pl.Series(~is_empty)
    columns = tuple(Column(c.heading, c.values.filter(kept)) for c in table.columns)
    filled = Table(table.source, columns, table.lines[~is_empty], table.stated, table.is_truncated)
    if len(filled.lines) < 2:
        raise ValueError("holds fewer than two rows of samples")
    if not time_columns(filled):
        _check_no_row_is_lost(filled.lines, table.lines[is_empty])
    return filled


def _check_no_row_is_lost(filled_lines: Indexes, empty_lines: Indexes) -> None:
    between = empty_lines[(empty_lines > filled_lines[0]) & (empty_lines < filled_lines[-1])]
    is_double_spaced = (np.diff(filled_lines) == 2).all()
    if len(between) and not is_double_spaced:
        raise ValueError(
            f"line {between[0]} is empty, and with no time column it may or may not be a lost "
            "sample; write NaN there or delete the line"
        )


def _channels(columns: list[Column], table: Table, hints: Hints) -> list[_Channel]:
    wanted = frozenset(hints.channels)
    columns = [c for c in columns if c.heading.unit or c.values.is_not_null().any()]
    unclaimed = wanted - {name_key(column.heading.name) for column in columns}
    columns = [_with_short_unit(column, wanted, unclaimed) for column in columns]
    measured = [column for column in columns if find_unit(column.heading.unit)] or columns
    channels, left_out = [], []
    for place, column in enumerate(columns, 1):
        heading = column.heading
        is_only = len(measured) == 1 and column is measured[0]
        own_unit = heading.unit if find_unit(heading.unit) else None
        if own_unit == "%" and "strain" in heading.name.casefold():
            own_unit = "%strain"
        # Brackets that hold no unit, as in "roof (north)", are part of the name.
        names = [heading.name if own_unit else heading.text, heading.text if heading.name else ""]
        names += file_names(table.source) if is_only else []
        name, *aliases = dict.fromkeys(filter(None, names)) or [f"column {place}"]
        keys = [name_key(text) for text in (name, *aliases)]

        is_unusable = not own_unit and is_foreign(heading.unit)
        if heading.unit and not own_unit and name_key(heading.name) in wanted:
            raise ValueError(_unknown_unit(column))
        if is_unusable or not (own_unit or not wanted or wanted.intersection(keys)):
            left_out.append(column)
            continue
        if doubt := table.stated.scale or (None if own_unit else table.stated.raw_unit):
            raise ValueError(
                f"its title says {cells.shown(doubt)}, which is not applied; convert the "
                "values, remove that line, and head each column with its unit, as in 'roof (g)'"
            )
        saved_unit = next((hints.channels[k].unit for k in keys if k in wanted), None)
        unit = own_unit or table.stated.unit or saved_unit or hints.unit
        if heading.unit and heading.name == heading.text and not own_unit:
            raise ValueError(_unknown_unit(column))
        channels.append(_Channel(column, name, tuple(aliases), unit))

    if channels:
        return channels
    if not left_out:
        raise ValueError("has no column of measurements")
    if foreign := [column for column in left_out if is_foreign(column.heading.unit)]:
        raise ValueError(_unknown_unit(foreign[0]))
    names = [column.heading.text or file_names(table.source)[0] for column in left_out]
    cause = f"has no column that is named as one of the structure's channels: {_listed(names)}"
    raise NeedsInput(table.source, cause, ("channels",))


def _with_short_unit(column: Column, wanted: frozenset[str], unclaimed: frozenset[str]) -> Column:
    """Alone, "roof_g" may be a place. It is "roof" in g if that channel has no other column."""
    text = column.heading.text
    match = re.fullmatch(r"(.+?)[ _]+(m?g)", text, re.IGNORECASE)
    if not match or column.heading.unit or name_key(text) in wanted:
        return column
    is_channel = name_key(match[1]) in unclaimed
    return Column(Heading(text, match[1], match[2]), column.values) if is_channel else column


def _unknown_unit(column: Column) -> str:
    return (
        f"column {column.heading.name} is in '{column.heading.unit}', which cannot be converted; "
        "use a unit such as g, m/s2, cm/s2, mm or microstrain"
    )


def _ask_for_what_lacks(
    source: str, channels: list[_Channel], clock: Clock | None, rate_hz: float | None
) -> None:
    lacks: dict[Lack, str] = {}
    if names := [channel.name for channel in channels if not channel.unit]:
        lacks["unit"] = f"the unit of {_listed(names)}"
    if rate_hz is None and not (clock and clock.is_seconds):
        why = "its times have no unit" if clock else "it has no time column"
        lacks["rate"] = f"the sample rate ({why})"
    lacks |= clock.lacks if clock else {}
    if lacks:
        raise NeedsInput(source, "needs " + "; and ".join(lacks.values()), tuple(lacks))


def _listed(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _without_codes(values: Samples) -> Samples:
    """NaN for a logger's "no reading", unless the signal was really passing through that value."""
    if max(np.fmax.reduce(values), -np.fmin.reduce(values)) < np.abs(_LOGGER_CODES).min():
        return values
    is_code = np.isin(values, _LOGGER_CODES)
    others = np.pad(np.where(is_code, np.nan, values), 1, constant_values=np.nan)
    nearest = np.fmin(np.abs(others[:-2] - values), np.abs(others[2:] - values))
    is_code &= ~(nearest < 0.1 * np.abs(values))
    return np.where(is_code | (np.abs(values) > _OVERFLOW), np.nan, values)


def _placed(values: Samples, placing: grid.Grid | None) -> Samples:
    if placing is None:
        return values
    if placing.places is None:
        return values[placing.rows]
    spread = np.full(placing.length, np.nan)
    spread[placing.places] = values[placing.rows]
    return spread
