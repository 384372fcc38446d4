"""USGS SMC: 11 lines of text, 48 integers, 50 reals, comments, then one channel in cm/s2."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np

from domain.errors import InputError
from domain.trace import Trace
from domain.units import parse_unit
from ingest import fixed_width, limits
from ingest.names import file_names
from ingest.source import Hints, SourceFile

_FIRST_LINE = re.compile(rb"(\xef\xbb\xbf)?[12] (un)?corrected accelerogram", re.I)
_EVENT_TIME = re.compile(rb"(\d{4}) +(\d\d?) +(\d\d?) +(\d\d)(\d\d)")
_HEADER_LINES = 27
_UNSET_INTEGER = -32768
_UNSET_REAL = 1e38
_UNIT = "cm/s2"


def recognises(file: SourceFile) -> bool:
    return _FIRST_LINE.match(file.head) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Trace]:
    for file in files:
        try:
            yield _trace(file)
        except ValueError as error:
            raise InputError(file.name, str(error)) from error


def _trace(file: SourceFile) -> Trace:
    *header, rest = file.content.split(b"\n", _HEADER_LINES)
    if len(header) < _HEADER_LINES:
        raise ValueError("was cut short inside its header")
    integers = [int(n) for n in fixed_width.parse(b"\n".join(header[11:17]), 48, 10)]
    rate_hz = float(fixed_width.parse(b"\n".join(header[17:]), 50, 15)[1])
    if rate_hz > _UNSET_REAL:
        raise ValueError(
            "is sampled at uneven steps, which is not read; send the corrected accelerogram"
        )
    comment_lines, count = max(integers[15], 0), integers[16]
    limits.check_size(file.name, 1, count)
    values = fixed_width.parse(rest.split(b"\n", min(comment_lines, 1000))[-1], count, 10)
    values[np.abs(values) > _UNSET_REAL] = np.nan
    name, *aliases = file_names(file.name)
    return Trace(
        name=name,
        values=parse_unit(_UNIT).to_si(values),
        rate_hz=rate_hz,
        start=_start(integers[1:7], event_line=header[3]),
        aliases=tuple(aliases),
        source=file.name,
        source_unit=_UNIT,
    )


def _start(integers: list[int], event_line: bytes) -> datetime | None:
    """The format has year, day of year, h, min, s, ms, but some writers put month and day where
    the day of year belongs. The event's time in the text header tells which."""
    if _UNSET_INTEGER in integers[:4]:
        return None
    year, a, b, c, d, e = (max(n, 0) for n in integers)
    year += 1900 if year < 100 else 0
    readings, event = [], None
    with suppress(ValueError, OverflowError):
        since_new_year = timedelta(days=a - 1, hours=b, minutes=c, seconds=d, milliseconds=e)
        readings.append(datetime(year, 1, 1, tzinfo=UTC) + since_new_year)
    with suppress(ValueError, OverflowError):
        if match := _EVENT_TIME.search(event_line):
            event_year, month, day, hour, minute = map(int, match.groups())
            event = datetime(event_year, month, day, hour, minute, tzinfo=UTC)
            readings.append(datetime(year, a, b, c, d, e, tzinfo=UTC))
    return min(readings, key=lambda start: abs(start - (event or start)), default=None)
