"""COSMOS Volumes 0 to 2: text, integers, reals, comments and samples, each under its count."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from domain.trace import Header, Samples
from ingest import fixed_width, limits
from ingest.formats.seismic import spaced
from ingest.formats.seismic.directions import pointing, pointing_by_code, printable
from ingest.formats.seismic.files import each_file, without_twins
from ingest.formats.seismic.sensitivity import converted
from ingest.names import file_names
from ingest.reading import Reading
from ingest.source import Hints, SourceFile

_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,9}.{0,40}\(format +v ?\d+\.\d+ +with", re.I)
_SPECTRA = re.compile(rb".{0,25}spectr", re.I)
_FORMAT = rb".*format *[=:]? *\( *(?:\dp,?)?\d*[ifeg](?P<width>[1-9]\d?)[.)].*\n"
_INTEGERS = re.compile(rb"\n *(?P<count>\d{2,3}) +integer.header" + _FORMAT, re.I)
_REALS = re.compile(rb"^ *(?P<count>\d{2,3}) +real.header" + _FORMAT, re.I | re.M)
_COMMENTS = re.compile(rb"^ *\d+ +comment", re.I | re.M)
_SAMPLES = re.compile(
    rb"^ *(?P<count>\d{1,9}) [^|\n]{0,80}units *= *(?P<unit>[^(,\n]*)(?:\( *(?P<code>\d\d?)\))?"
    + _FORMAT,
    re.I | re.M,
)
_END_MARK = re.compile(rb"\n *(?:/&|[Ee][Nn][Dd]).*[\s\0\x1a]*")
_HEADER_BYTES = 30_000

_UNSET = re.compile(r"unspecified: *(-?\d+),? +(-?\d+\.?\d*)", re.I)
_CHANNEL = re.compile(r"^Sta Cha[a-z]*:? *(\d{0,4})\??: *(.*?) *(?:\(|Location|$)", re.I | re.M)
_PLACE = re.compile(r"Location:(.*)", re.I)
_RECORDER = re.compile(r"^Recorder: *([^(\n]*?) *s/n *(\w+)", re.I | re.M)
_STREAM = re.compile(r"<SCNL> *(\w+)\.(\w+)\.(\w+)\.([\w-]*)", re.A)
_UNITS = {2: "g", 4: "cm/s2", 5: "cm/s", 6: "cm", 7: "in/s2", 8: "in/s", 9: "in", 10: "gal"}
_UNITS |= {11: "mg", 12: "ug", 25: "deg", 50: "counts", 51: "V", 60: "psi", 80: "microstrain"}
_TIME_AND_G = 3

# Places in the headers, counted from 1 as the standard counts them.
_VOLUME, _QUANTITY, _YEAR, _DAY_OF_YEAR, _HOUR, _MINUTE, _STATION_CHANNEL = 1, 2, 40, 41, 44, 45, 50
_MICROVOLTS_PER_COUNT, _SECOND, _RAW_STEP_S, _VOLTS_PER_G, _GAIN, _STEP_MS = 22, 30, 34, 42, 47, 62
_ACCELERATION = 1


@dataclass(frozen=True)
class _Headers:
    text: str  # with the comments
    integers: dict[int, float]  # only those that are set
    reals: dict[int, float]
    unset_real: float


def recognises(file: SourceFile) -> bool:
    return _FIRST_LINE.match(file.head) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> list[Reading]:
    series = [file for file in files if not _SPECTRA.match(file.head)]
    return without_twins(each_file(series, _channels))


def _channels(file: SourceFile) -> Iterator[Reading]:
    content, position = file.content, 0
    unnamed: dict[float | None, int] = {}
    while position < len(content):
        opening = content[position : position + _HEADER_BYTES]
        opening = opening[: samples.end()] if (samples := _SAMPLES.search(opening)) else b""
        end = _END_MARK.search(content, position + len(opening) - 1)
        if not (samples and end and _FIRST_LINE.match(opening)):
            raise ValueError("was cut short or is damaged: a channel is not complete")
        headers = _headers(opening[: samples.start()])
        limits.check_size(file.name, 1, int(samples["count"]))
        values = _numbers(content[position + len(opening) : end.start() + 1], samples)
        name, *aliases = _names(headers) or [""]
        if not name:  # by its place among the file's series of one kind
            kind = headers.integers.get(_QUANTITY)
            unnamed[kind] = unnamed.get(kind, 0) + 1
            name = file_names(file.name)[0]
            if unnamed[kind] > 1 or end.end() < len(content) or position:
                name += f"/{unnamed[kind]}"
        reading = Reading(name, values, file.name, _unit(samples), aliases=tuple(aliases))
        yield _described(reading, headers)
        position = end.end()


def _headers(opening: bytes) -> _Headers:
    integers = _INTEGERS.search(opening)
    reals = integers and _REALS.search(opening, integers.end())
    comments = reals and _COMMENTS.search(opening, reals.end())
    if not (integers and reals and comments):
        raise ValueError("is damaged: a channel's header is not complete")
    lines = (opening[: integers.start() + 1] + opening[comments.start() :]).splitlines()
    text = b"\n".join(line[:200] for line in lines).decode(errors="replace")
    unset = [float(n) for n in match.groups()] if (match := _UNSET.search(text)) else [-999.0] * 2
    tables = (
        _numbers(opening[integers.end() : reals.start()], integers),
        _numbers(opening[reals.end() : comments.start()], reals),
    )
    set_integers, set_reals = (
        {place: value for place, value in enumerate(table.tolist(), 1) if value != blank}
        for table, blank in zip(tables, unset, strict=True)
    )
    return _Headers(text, set_integers, set_reals, unset[1])


def _numbers(data: bytes, heading: re.Match[bytes]) -> Samples:
    try:
        return fixed_width.parse(data, int(heading["count"]), int(heading["width"]))
    except ValueError:  # not every writer keeps to the format that it names
        return spaced.parse(data, int(heading["count"]))


def _names(headers: _Headers) -> list[str]:
    """The station's number for the channel, then its SEED id."""
    line = _CHANNEL.search(headers.text)
    number = int(line[1] if line and line[1] else headers.integers.get(_STATION_CHANNEL, 0))
    names = [str(number)] if number > 0 else []
    for station, code, network, location in _STREAM.findall(headers.text)[:1]:
        names.append(f"{network}.{station}.{location.strip('-')}.{code}")
    return names


def _unit(samples: re.Match[bytes]) -> str:
    code = int(samples["code"] or 0)
    if code == _TIME_AND_G:
        raise ValueError("holds times among its samples; send the corrected Volume 2 file")
    return _UNITS.get(code) or printable(samples["unit"].decode(errors="replace"))


def _described(reading: Reading, headers: _Headers) -> Reading:
    integers, reals = headers.integers, headers.reals
    is_uncorrected = integers.get(_VOLUME) in (0, 1)
    # Processing may have changed the raw record's step.
    raw_step_ms = 1000 * reals.get(_RAW_STEP_S, 0) if integers.get(_VOLUME) == 0 else 0
    step_ms = reals.get(_STEP_MS, raw_step_ms)
    reading = replace(
        reading,
        rate_hz=1000 / step_ms if step_ms else None,
        start=_start(headers),
        header=_header(headers.text),
        is_uncorrected=is_uncorrected,
    )
    if reading.unit != "counts":
        reading.values[reading.values == (headers.unset_real or np.nan)] = np.nan
        return reading
    volts_per_g = reals.get(_VOLTS_PER_G, 0) * reals.get(_GAIN, 1)
    volts_per_count = reals.get(_MICROVOLTS_PER_COUNT, 0) * 1e-6
    if integers.get(_QUANTITY) == _ACCELERATION and volts_per_count > 0:
        return converted(reading, volts_per_g / volts_per_count, "g")
    return reading


def _start(headers: _Headers) -> datetime | None:
    with suppress(KeyError, ValueError, OverflowError):
        year, day, hour, minute = (
            int(headers.integers[place]) for place in (_YEAR, _DAY_OF_YEAR, _HOUR, _MINUTE)
        )
        second = round(headers.reals.get(_SECOND, 0), 3)
        elapsed = timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second)
        return datetime(year, 1, 1, tzinfo=UTC) + elapsed
    return None


def _header(text: str) -> Header:
    line, stream = _CHANNEL.search(text), _STREAM.search(text)
    place, recorder = _PLACE.search(text), _RECORDER.search(text)
    header = pointing(line[2] if line else "")
    if header == Header() and stream:
        header = pointing_by_code(stream[2])
    return replace(
        header,
        place=printable(place[1]) if place else "",
        logger=printable(f"{recorder[1]} s/n {recorder[2]}") if recorder else "",
    )
