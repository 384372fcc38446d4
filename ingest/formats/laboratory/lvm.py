"""LabVIEW's text measurement files."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from domain.errors import InputError
from domain.trace import Samples
from domain.units import seconds_in
from ingest import limits, spool
from ingest.formats.laboratory import clock
from ingest.formats.laboratory.guard import guarded
from ingest.formats.laboratory.lvm_text import MARK, Tags, Text
from ingest.reading import Reading
from ingest.source import Hints, SourceFile
from ingest.tables.codes import without_codes
from ingest.zones import find_zone

if TYPE_CHECKING:
    from ingest.formats.laboratory.lvm_rows import Rows

MAX_SEGMENTS = 100_000
_COLUMN_TAGS = ("Channels", "X_Value", "Y_Unit_Label", "X_Dimension", "X_Unit_Label", "Delta_X")


def recognises(file: SourceFile) -> bool:
    return MARK.match(file.head) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    for file in files:
        yield from guarded(file.name, "LVM", _of_file(file, hints))


def _of_file(file: SourceFile, hints: Hints) -> Iterator[Reading]:
    with closing(spool.Columns()) as columns:
        text = Text(file)
        tables = _tables(file.name, text, columns)
        flags = ("truncated",) if text.is_cut or any(map(_ends_early, tables)) else ()
        timed = [(rows, y) for rows in tables for y in rows.y_columns if _is_history(rows, y)]
        if not timed:
            why = ", and was cut short" if flags else " against time"
            raise InputError(file.name, f"holds no samples{why}")
        for (rows, x), group in groupby(timed, lambda c: (c[0], c[0].x_column.get(c[1]))):
            for reading in _readings(file.name, rows, x, [y for _, y in group], hints):
                yield replace(reading, flags=(*reading.flags, *flags))


def _tables(source: str, text: Text, columns: spool.Columns) -> list["Rows"]:
    from ingest.formats.laboratory.lvm_rows import Rows

    x_columns = text.tags.text("X_Columns").casefold() or "one"
    if x_columns not in ("no", "one", "multi"):
        raise ValueError(x_columns)
    tables: dict[tuple[str | None, ...], Rows] = {}
    rows, segments = None, 0
    for part in text.parts():
        if isinstance(part, bytes):
            if part and rows is None:
                raise ValueError("rows with no header")
            if part and rows:
                rows.add(part)
        elif "Writer_Version" not in part.lines or "Channels" in part.lines:
            key = tuple(map(part.lines.get, _COLUMN_TAGS))
            rows = tables[key] = tables.get(key) or Rows(source, part, x_columns, columns)
            rows.segments.append(part)
            limits.check_size(source, len(tables), 0)
            if (segments := segments + 1) > MAX_SEGMENTS:
                cause = f"has more than {MAX_SEGMENTS:,} headers; save it with one header only"
                raise InputError(source, cause)
    for rows in tables.values():
        rows.parse()
    return list(tables.values())


def _ends_early(rows: "Rows") -> bool:
    """Under one header, "Samples" is the size of each block, so the last must be whole too."""
    y = max(rows.y_columns, key=lambda y: rows.segments[0].number("Samples", y))
    promised = np.array([segment.number("Samples", y) for segment in rows.segments])
    counts = rows.counts(y)
    return bool(((counts < promised) | (counts % np.maximum(promised, 1) > 0)).any())


def _is_history(rows: "Rows", y: int) -> bool:
    is_against_time = rows.segments[0].text("X_Dimension", y).casefold() in ("", "time")
    return is_against_time and bool(rows.counts(y).any())


def _readings(
    source: str, rows: "Rows", x: int | None, y_columns: list[int], hints: Hints
) -> Iterator[Reading]:
    x_values = None if x is None else rows.x_values(x)
    # Channels that share their times are placed together.
    for _, group in groupby(y_columns, lambda y: _timing_key(rows, y)):
        alike = list(group)
        readings = (_reading(source, rows, y) for y in alike)
        yield from _placed(readings, rows, alike[0], x_values, hints)


def _timing_key(rows: "Rows", y: int) -> tuple[Any, ...]:
    tags = ("Date", "Time", "X0", "Delta_X", "X_Unit_Label")
    ends = (rows.segments[0], rows.segments[-1])
    return rows.counts(y).tobytes(), *(end.text(tag, y) for end in ends for tag in tags)


def _reading(source: str, rows: "Rows", y: int) -> Reading:
    (name, *aliases), unit = rows.headings[y]
    return Reading(name, without_codes(rows.pop(y)), source, unit, aliases=tuple(aliases))


def _placed(
    readings: Iterator[Reading], rows: "Rows", y: int, x: Samples | None, hints: Hints
) -> Iterator[Reading]:
    counts = rows.counts(y)
    segments = [segment for segment, count in zip(rows.segments, counts, strict=True) if count]
    counts = counts[counts > 0]
    scale_s = seconds_in(segments[0].text("X_Unit_Label", y) or "s")
    if scale_s is None:
        raise ValueError("a time in no unit of time")
    step = segments[0].number("Delta_X", y)
    firsts = np.cumsum(counts) - counts
    x0 = x[firsts] if x is not None else np.array([tags.number("X0", y) for tags in segments])
    start, begins_s = _begins(_stamps(rows.source, segments, y, hints), x0 * scale_s)
    readings = (replace(reading, start=start) for reading in readings)

    is_stamped = len(counts) > 1 and (counts == 1).all() and bool(np.diff(begins_s).any())
    if is_stamped or (x is not None and len(x) > 1):
        within = 0.0 if x is None else (x - np.repeat(x0, counts)) * scale_s
        times_s = np.repeat(begins_s, counts) + within
        # A step of 1 is what LabVIEW writes for a plain array, whose X only counts rows.
        is_seconds = is_stamped or step != 1 or bool(np.any(within % 1))
        wall = start if is_seconds and start and not start.tzinfo else None
        yield from clock.on_times(readings, clock.Times(times_s, wall, is_seconds), hints)
    elif step == 1:
        yield from (clock.later(reading, begins_s[0]) for reading in readings)
    else:
        step_s, rounding_s = step * scale_s, _rounding(segments[0].text("Delta_X", y)) * scale_s
        runs = clock.unbroken(begins_s.tolist(), counts.tolist(), step_s, rounding_s)
        rate_hz = _rate_hz(step_s, rounding_s, begins_s, counts, runs)
        for reading in readings:
            for first, samples in runs:
                run = replace(reading, values=reading.values[samples], rate_hz=rate_hz)
                yield clock.later(run, begins_s[first])


def _stamps(source: str, segments: Sequence[Tags], y: int, hints: Hints) -> list[datetime | None]:
    """In UTC once the zone is known, so that a change of the clocks is no gap or overlap."""
    from ingest.tables.stamps import to_utc

    stamps = [segment.stamp(y) for segment in segments]
    zone = find_zone(hints.timezone or "")
    if not (zone and all(stamp and not stamp.tzinfo and stamp.year < 2200 for stamp in stamps)):
        return stamps
    try:
        ns = to_utc(np.array(stamps, "M8[ns]").view(np.int64), zone, np.arange(len(stamps)))
    except ValueError:
        cause = f"has a time that does not exist in {hints.timezone}; check the zone"
        raise InputError(source, cause) from None
    if ns is None:
        return stamps
    return [moment.replace(tzinfo=UTC) for moment in (ns // 1000).astype("M8[us]").tolist()]


def _begins(stamps: Sequence[datetime | None], x0_s: Samples) -> tuple[datetime | None, Samples]:
    """The start, and each segment's time from it."""
    if (absolute := clock.moment(float(x0_s[0]))) and x0_s[0] > 2.9e9:
        return absolute, x0_s - x0_s[0]
    if not (start := stamps[0]):
        return None, x0_s
    by_stamp_s = np.diff([((stamp or start) - start).total_seconds() for stamp in stamps])
    by_x_s = np.diff(x0_s)
    # X is the finer clock while it runs on; it starts again when a later run is appended.
    runs_on = (by_x_s > 0) & ((by_stamp_s == 0) | (np.abs(by_x_s - by_stamp_s) < 1))
    return start, np.concatenate([[0], np.cumsum(np.where(runs_on, by_x_s, by_stamp_s))])


def _rounding(written: str) -> float:
    """Half of the last digit."""
    digits, _, exponent = written.upper().replace(",", ".").partition("E")
    return 0.5 * 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))


def _rate_hz(
    step_s: float,
    rounding_s: float,
    begins_s: Samples,
    counts: NDArray[Any],
    runs: Sequence[tuple[int, slice]],
) -> float:
    """Delta_X has six decimals, so the segments' starts may know it better."""
    rate_hz = clock.rate_of(step_s)
    follows = np.ones(len(counts), bool)
    follows[[first for first, _ in runs]] = False
    if rate_hz % 1 == 0 or not follows.any():
        return rate_hz
    finer_s = np.diff(begins_s)[follows[1:]].sum() / counts[:-1][follows[1:]].sum()
    return clock.rate_of(float(finer_s)) if abs(finer_s - step_s) <= rounding_s else rate_hz
