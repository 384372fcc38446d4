"""PEER AT2: four lines of text, then one channel with no clock time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from domain.errors import InputError
from domain.trace import Samples, Trace
from domain.units import find_unit
from ingest import fixed_width, limits
from ingest.names import file_names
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
_USUAL_WIDTH = 15


def recognises(file: SourceFile) -> bool:
    return _MARK.match(file.head, 0, 1000) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Trace]:
    for file in files:
        try:
            yield _trace(file)
        except ValueError as error:
            raise InputError(file.name, str(error)) from error


def _trace(file: SourceFile) -> Trace:
    *header, data = file.content.split(b"\n", 4)
    if len(header) < 4:
        raise ValueError("was cut short inside its header")
    sizes = _SIZES.search(header[3]) or _SIZES_BEFORE_NAMES.match(header[3])
    spelling = match[1].decode().lower() if (match := _UNIT.search(header[2])) else ""
    unit = find_unit(spelling)
    if not sizes or not float(sizes[2]) or not unit or unit.quantity != "acceleration":
        raise ValueError("is damaged: its header lacks the unit, NPTS or DT")
    limits.check_size(file.name, 1, int(sizes[1]))
    name, *aliases = file_names(file.name)
    return Trace(
        name=name,
        values=unit.to_si(_values(data, int(sizes[1]))),
        rate_hz=1 / float(sizes[2]),
        aliases=tuple(aliases),
        source=file.name,
        source_unit=spelling,
    )


def _values(data: bytes, count: int) -> Samples:
    with suppress(ValueError):
        return fixed_width.parse(data, count, _USUAL_WIDTH)
    # Other tools write the format with any spacing, and may fill the last line with zeros.
    spaced = re.sub(rb"(?<=\d)-", b" -", data.rstrip(b"\0\x1a"))
    try:
        values = np.fromstring(spaced, sep=" ")
    except ValueError:
        raise ValueError("is damaged: one of its values is not a number") from None
    ending = [word.lstrip(b"+-") for word in spaced[-100:].split()[-2:]]
    ends_in_a_number = spaced[-1:].strip() and len(ending[-1]) < len(ending[0])
    if count < 1 or len(values) < count or values[count:].any() or ends_in_a_number:
        raise ValueError(
            f"was cut short or is damaged: its header promises {count:,} values, "
            f"and {len(values) - bool(ends_in_a_number):,} follow"
        )
    if not np.isfinite(values).all():
        raise ValueError("is damaged: one of its values is not a number")
    return values[:count]
