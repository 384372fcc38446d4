"""USGS SMC: 11 lines of text, 48 integers, 50 reals, comments, then one channel in cm/s2."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from domain.trace import Header, Samples
from ingest import fixed_width, limits
from ingest.formats.seismic import film
from ingest.formats.seismic.directions import pointing, printable
from ingest.formats.seismic.files import each_file
from ingest.names import file_names
from ingest.reading import Reading
from ingest.source import Hints, SourceFile

_FIRST_LINE = re.compile(rb"(\xef\xbb\xbf)?[12] (un)?corrected accelerogram", re.I)
_EVENT_TIME = re.compile(rb"(\d{4}) +(\d\d?) +(\d\d?) +(\d\d)(\d\d)")
_COMPONENT = re.compile(r"component *=(.*)", re.I)
_PLACE = re.compile(r"<loclbl=?>([^<\n]*)")
_STREAM = re.compile(r"<SCNL> *(\w+)\.(\w+)\.(\w+)\.([\w-]*)", re.A)
_HEADER_LINES = 27
_WIDTH = 10
_PER_LINE = 8
_UNSET_INTEGER = -32768
_UNSET_REAL = 1e38


def recognises(file: SourceFile) -> bool:
    return _FIRST_LINE.match(file.head) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    return each_file(files, _channel)


def _channel(file: SourceFile) -> Iterator[Reading]:
    *header, rest = file.content.split(b"\n", _HEADER_LINES)
    if len(header) < _HEADER_LINES:
        raise ValueError("was cut short inside its header")
    integers = [int(n) for n in fixed_width.parse(b"\n".join(header[11:17]), 48, 10)]
    rate_hz = float(fixed_width.parse(b"\n".join(header[17:]), 50, 15)[1])
    is_uneven = rate_hz > _UNSET_REAL
    *comments, data = rest.split(b"\n", min(max(integers[15], 0), 1000))
    text = b"\n".join(line[:200] for line in (header[5], *comments)).decode(errors="replace")
    limits.check_size(file.name, 1, integers[16])
    values = _pairs(data, integers[16]) if is_uneven else _values(data, integers[16])
    reading = Reading(
        name=file_names(file.name)[0],
        values=values,
        source=file.name,
        unit="cm/s2",
        rate_hz=rate_hz,
        start=_start(integers[1:7], event_line=header[3][:200]),
        aliases=tuple(
            f"{network}.{station}.{location.strip('-')}.{code}"
            for station, code, network, location in _STREAM.findall(text)[:1]
        ),
        header=_header(text, serial_number=integers[7]),
        is_uncorrected=b"uncorrected" in header[0].lower(),
    )
    yield film.from_pairs(reading) if is_uneven else reading


def _values(data: bytes, count: int) -> Samples:
    values = fixed_width.parse(data, count, _WIDTH)
    values[np.abs(values) > _UNSET_REAL] = np.nan
    return values


def _pairs(data: bytes, count: int) -> Samples:
    """The count is of times and values together, and in published files may be a line short."""
    try:
        return _values(data, count)
    except ValueError:
        with suppress(ValueError):
            return _values(data, count + _PER_LINE)
        raise


def _header(text: str, serial_number: int) -> Header:
    component, place = _COMPONENT.search(text), _PLACE.search(text)
    return replace(
        pointing(component[1] if component else ""),
        place=printable(place[1]) if place else "",
        logger=f"s/n {serial_number}" if serial_number > 0 else "",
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
    readings = [start for start in readings if start.year < 9000]
    return min(readings, key=lambda start: abs(start - (event or start)), default=None)
