"""PEER AT2: four lines of text, then one channel with no clock time."""

import re
from collections.abc import Iterator, Sequence

from domain.trace import Header
from domain.units import find_unit
from ingest import fixed_width, limits
from ingest.formats.seismic import spaced
from ingest.formats.seismic.directions import pointing
from ingest.formats.seismic.files import each_file
from ingest.names import file_names
from ingest.reading import Reading
from ingest.source import Hints, SourceFile

_MARK = re.compile(
    rb"(\xef\xbb\xbf)?PEER .*STRONG MOTION DATABASE RECORD.*\n.*\n *ACCEL"
    rb"|.*\n.*\n *ACCELERATION TIME (SERIES|HISTORY) IN UNITS",
    re.I,
)
_UNIT = re.compile(rb"UNITS OF +([A-Z/2^*]+)", re.I)
_STEP = rb"(\d*\.\d+(?:E[+-]?\d\d?)?)"
_SIZES = re.compile(rb"NPTS *= *(\d{1,9})[ ,]+DT *= *" + _STEP, re.I)
_SIZES_BEFORE_NAMES = re.compile(rb" *(\d{1,9}) +" + _STEP + rb" +NPTS", re.I)
_COMPONENT = re.compile(rb", *([\w-]{1,6})\s*(\([^()]*\)\s*)?$")
_USUAL_WIDTH = 15


def recognises(file: SourceFile) -> bool:
    return _MARK.match(file.head, 0, 1000) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    return each_file(files, _channel)


def _channel(file: SourceFile) -> Iterator[Reading]:
    *header, data = file.content.split(b"\n", 4)
    if len(header) < 4:
        raise ValueError("was cut short inside its header")
    sizes = _SIZES.search(header[3], 0, 200) or _SIZES_BEFORE_NAMES.match(header[3], 0, 200)
    spelling = match[1].decode().lower() if (match := _UNIT.search(header[2])) else ""
    unit = find_unit(spelling)
    if not sizes or not float(sizes[2]) or not unit or unit.quantity != "acceleration":
        raise ValueError("is damaged: its header lacks the unit, NPTS or DT")
    count = int(sizes[1])
    limits.check_size(file.name, 1, count)
    try:
        values = fixed_width.parse(data, count, _USUAL_WIDTH)
    except ValueError:  # other tools write the format with any spacing
        values = spaced.parse(data, count)
    component = _COMPONENT.search(header[1])
    yield Reading(
        name=file_names(file.name)[0],
        values=values,
        source=file.name,
        unit=spelling,
        rate_hz=1 / float(sizes[2]),
        header=pointing(component[1].decode()) if component else Header(),
    )
