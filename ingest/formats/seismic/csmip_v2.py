"""CSMIP Volume 2: for each channel a header, then acceleration, velocity and displacement."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from domain.errors import InputError
from domain.trace import Trace
from domain.units import find_unit
from ingest import fixed_width, limits
from ingest.names import file_names
from ingest.source import Hints, SourceFile
from ingest.zones import fixed_zone

_HEADER_BYTES = 6000
_TEXT_HEADER_LINES = 8
_FIRST_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*corrected accelerogram.*chan", re.I)
_PADDING = re.compile(rb"[\s\0\x1a]*")
_ACCELERATION = re.compile(
    rb"\n *(?P<count>\d{1,9}) points of accel data equally spaced at +(?P<step>\d*\.\d+) +sec"
    rb"[., ]+(?:in|\(units:) +(?P<unit>[a-z/2]+)(?:.*\(\d+[fe](?P<width>[1-9]\d?)\.\d+\))?.*\n"
)
_STATION_CHANNEL = re.compile(r"STA CHN: *(\d+)")
_RECORDER_CHANNEL = re.compile(r"CHAN *(\d+):")
_MOMENT = r" *(\d\d?)/ ?(\d\d?)/ ?(\d{1,4}),? +(\d\d?): ?(\d\d?)(?:: ?(\d\d?\.?\d*))?\*? *([A-Z]*)"
_START = re.compile(r"(?:START|TRIGGER) TIME:" + _MOMENT)
_ORIGIN = re.compile(r"ORIGIN[^:\n]*:" + _MOMENT)
# The first strong-motion record dates from 1933, but CSMIP's own begin in 1971.
_FIRST_TWO_DIGIT_YEAR = 1960


def recognises(file: SourceFile) -> bool:
    return _FIRST_LINE.match(file.head, 0, 200) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> list[Trace]:
    traces: list[Trace] = []
    origins: list[datetime | None] = []
    samples = 0
    for file in files:
        first = len(traces)
        for trace, origin in _channels(file):
            traces.append(trace)
            origins.append(origin)
            samples += len(trace.values)
            limits.check_size(file.name, len(traces), samples)
        if len(traces) == first + 1:
            traces[first] = replace(traces[first], aliases=file_names(file.name))
    # Film recorders often had no clock. The origin time dates such a record to within a minute,
    # but beside a channel with a real start it would pass for an offset between them.
    if not any(trace.start for trace in traces) and len(set(origins)) == 1:
        traces = [replace(trace, start=origins[0]) for trace in traces]
    return sorted(traces, key=lambda trace: int(trace.name))


def _channels(file: SourceFile) -> Iterator[tuple[Trace, datetime | None]]:
    content, position = file.content, 0
    while position < len(content):
        header = content[position : position + _HEADER_BYTES].lower()
        block = _ACCELERATION.search(header)
        first_value = position + (block.end() if block else 0)
        end = content.find(b"&", first_value)
        # Only headers hold "=": one before the end mark means that the mark is the next channel's.
        if not block or end < 0 or content.find(b"=", first_value, end) >= 0:
            raise InputError(file.name, "was cut short or is damaged: a channel is not complete")
        lines = header.upper().decode("ascii", "replace").splitlines()
        text = "\n".join(lines[:_TEXT_HEADER_LINES])
        try:
            trace = _trace(file.name, text, block, _first_block(content, first_value, end))
        except ValueError as error:
            raise InputError(file.name, str(error)) from error
        yield trace, _moment(_ORIGIN, text)
        next_line = content.find(b"\n", end) + 1 or len(content)
        padding = _PADDING.match(content, next_line)
        position = padding.end() if padding else next_line


def _first_block(content: bytes, start: int, end: int) -> bytes:
    """Up to the line "N points of veloc data"; the blocks after it are never parsed."""
    for letter in b"Pp":
        if (found := content.find(letter, start, end)) >= 0:
            end = found
    return content[start : content.rfind(b"\n", start, end) + 1]


def _trace(source: str, text: str, block: re.Match[bytes], data: bytes) -> Trace:
    number = _STATION_CHANNEL.search(text) or _RECORDER_CHANNEL.search(text)
    spelling, step_s = block["unit"].decode(), float(block["step"])
    unit = find_unit(spelling)
    if not number or not unit or unit.quantity != "acceleration" or step_s == 0:
        raise ValueError("is damaged: a header lacks its channel number, unit or time step")
    limits.check_size(source, 1, int(block["count"]))
    values = fixed_width.parse(data, int(block["count"]), int(block["width"] or 10))
    return Trace(
        name=str(int(number[1])),
        values=unit.to_si(values),
        rate_hz=1 / step_s,
        start=_moment(_START, text),
        source=source,
        source_unit=spelling,
    )


def _moment(pattern: re.Pattern[str], text: str) -> datetime | None:
    """None for a time that is absent or unreadable. The format's times are UTC unless marked."""
    match = pattern.search(text)
    zone = match and fixed_zone(match[7] or "UTC")
    if not match or not zone:
        return None
    month, day, year, hour, minute = map(int, match.groups()[:5])
    if year < 100:
        year = _FIRST_TWO_DIGIT_YEAR + (year - _FIRST_TWO_DIGIT_YEAR) % 100
    try:
        moment = datetime(year, month, day, hour, minute, tzinfo=zone)
        return (moment + timedelta(seconds=float(match[6] or 0))).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
