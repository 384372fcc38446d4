"""CSMIP Volumes 1 and 2: for each channel a header, its samples and an end mark."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from domain.trace import Samples
from domain.units import find_unit
from ingest import fixed_width, limits
from ingest.formats.seismic import film
from ingest.formats.seismic.csmip_header import describe
from ingest.formats.seismic.files import each_file, gathered
from ingest.reading import Reading
from ingest.source import Hints, SourceFile

_HEADER_BYTES = 6000
_FIRST_LINE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:(?P<v1>uncorrected accelerogram data)|corrected accelerogram.*chan)",
    re.I,
)
_END_MARK = re.compile(rb"\n */(?=&)")
_PADDING = re.compile(rb"[\s\0\x1a]*")
_FORMAT = rb"(?:.*\(\d+[fe](?P<width>[1-9]\d?)\.\d+\))?.*\n"
_V2_SAMPLES = re.compile(
    rb"\n *(?P<count>\d{1,9}) points of (?:accel|veloc|displ) data equally spaced at +"
    rb"(?P<step>\d*\.\d+) +sec[., ]+(?:in|\(units:) +(?P<unit>[a-z/2]+)" + _FORMAT
)
_V1_SAMPLES = re.compile(
    rb"\n *(?P<count>\d{1,9}) accelerogram points at +(?P<rate>\d+\.?\d*) +pts/sec "
    rb"in units of +(?P<unit>[a-z][a-z/\d]*)" + _FORMAT
)
# After the unit come one more line of text, seven of integers and seven of reals.
_V1_PAIRS = re.compile(
    rb"no\. of points *= *(?P<count>\d{1,9}).*\n.* sec and +(?P<unit>[a-z][a-z/\d]*).*\n"
    rb".*\n(?:[-+.\d \r*]*\n){14}"
)
_SAME_EARTHQUAKE = timedelta(seconds=60)
_V1_WIDTH, _V1_PAIR_WIDTH, _V2_WIDTH = 9, 7, 10


def recognises(file: SourceFile) -> bool:
    return _FIRST_LINE.match(file.head, 0, 200) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> list[Reading]:
    origins: dict[tuple[str, str], datetime] = {}
    corrected: set[tuple[str, datetime | None]] = set()

    def channels(file: SourceFile) -> Iterator[Reading]:
        for opening, block in _blocks(file.content):
            about, is_v1 = describe(opening), _is_v1(opening)
            if not is_v1:
                corrected.add((about.name, about.start))
            elif (about.name, about.start) in corrected:
                continue
            if about.origin:
                origins[file.name, about.name] = about.origin
            reading = (_volume_1 if is_v1 else _volume_2)(file.name, opening.lower(), block)
            yield replace(reading, name=about.name, start=about.start, header=about.header)

    readings = gathered(each_file(sorted(files, key=lambda file: _is_v1(file.head)), channels))
    # Film recorders often had no clock. The origin time dates such a record to within a minute,
    # but beside a channel with a real start it would pass for an offset between them.
    if all(not r.start and (r.source, r.name) in origins for r in readings):
        known = sorted(set(origins.values()))
        # Agencies differ by seconds on one earthquake's origin, which must not shift a channel.
        starts = {own: next(o for o in known if own - o < _SAME_EARTHQUAKE) for own in known}
        readings = [replace(r, start=starts[origins[r.source, r.name]]) for r in readings]
    return sorted(readings, key=lambda reading: int(reading.name))


def _is_v1(opening: bytes) -> bool:
    match = _FIRST_LINE.match(opening, 0, 200)
    return bool(match and match["v1"])


def _blocks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each channel's first few thousand bytes, and all of it up to its end mark."""
    position = 0
    while position < len(content):
        end = content.find(b"&", position)
        if not content.endswith(b"\n/", position, end):  # as in a street corner's name
            end = mark.end() if (mark := _END_MARK.search(content, position)) else -1
        if end < 0 or not _FIRST_LINE.match(content, position, position + 200):
            raise ValueError("was cut short or is damaged: a channel is not complete")
        block = content[position : content.rfind(b"\n", position, end) + 1]
        yield block[:_HEADER_BYTES], block
        next_line = content.find(b"\n", end) + 1 or len(content)
        padding = _PADDING.match(content, next_line)
        position = padding.end() if padding else next_line


def _volume_1(source: str, opening: bytes, block: bytes) -> Reading:
    match = _V1_SAMPLES.search(opening) or _V1_PAIRS.search(opening)
    if not match:
        raise ValueError("is damaged: a header lacks its count, unit or rate")
    data, count, spelling = block[match.end() :], int(match["count"]), match["unit"].decode()
    if match.re is _V1_PAIRS:
        values = _values(source, data, 2 * count, _V1_PAIR_WIDTH)
        reading = film.from_pairs(Reading("", values, source))
    else:
        values = _values(source, data, count, int(match["width"] or _V1_WIDTH))
        reading = Reading("", values, source, rate_hz=float(match["rate"]))
    if spelling == "g/10":
        reading, spelling = replace(reading, values=reading.values / 10), "g"
    return replace(reading, unit=_known(spelling), is_uncorrected=True)


def _volume_2(source: str, opening: bytes, block: bytes) -> Reading:
    """Only the first series, which is the sensor's own; its integrals are never parsed."""
    match = _V2_SAMPLES.search(opening)
    # Only headers hold "=": one among the samples means that an end mark is lost.
    if not match or not float(match["step"]) or block.find(b"=", match.end()) >= 0:
        raise ValueError("was cut short or is damaged: a channel is not complete")
    end = len(block)
    for letter in b"Pp":  # of the next "points of"
        if (found := block.find(letter, match.end(), end)) >= 0:
            end = found
    data = block[match.end() : block.rfind(b"\n", 0, end) + 1]
    values = _values(source, data, int(match["count"]), int(match["width"] or _V2_WIDTH))
    return Reading("", values, source, _known(match["unit"].decode()), 1 / float(match["step"]))


def _values(source: str, data: bytes, count: int, width: int) -> Samples:
    limits.check_size(source, 1, count)
    return fixed_width.parse(data, count, width)


def _known(spelling: str) -> str:
    if not find_unit(spelling):
        raise ValueError(f"is damaged: '{spelling[:20]}' in a header is not a unit")
    return spelling
