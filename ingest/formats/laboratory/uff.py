"""Universal files: the time responses in datasets 58 and 58b, with the units of dataset 164."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domain.errors import InputError, listed
from domain.trace import Header
from domain.units import seconds_in
from ingest import fixed_width, limits
from ingest.formats.laboratory import clock, labels
from ingest.formats.laboratory.guard import guarded
from ingest.reading import Reading
from ingest.source import Hints, SourceFile

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*?(    -1 *\r?\n) {1,5}(\d{1,5})(b?)[^\n]*\n")
# The start of a dataset that such files open with, or as much of it as a cut has left.
_MARK = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*?    -1 *\r?\n {2,4}((15|18|55|58|82|1[56]\d|\d{4})(?![\d.])|\d+\Z)"
)
_CLOSING = re.compile(rb"    -1 *(?:\r?\n|\Z)")
_ENDING = re.compile(rb"[\s\0\x1a]*\Z")
_HEADER_LINES = re.compile(rb"(?:[^\n]{0,400}\n){11}")
_DATE = re.compile(r"(\d\d?)-([a-z]{3})-(\d\d|\d{4}) +(\d\d?):(\d\d):(\d\d)(\.\d+)?", re.I)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_OTHER_FUNCTIONS = {4: "frequency response functions", 6: "coherences"}
_OTHER_FUNCTIONS |= dict.fromkeys((2, 3, 9, 10, 12, 24), "spectra")
_GENERAL, _TIME_RESPONSE, _TIME = 0, 1, 17
# By the ordinate's data type: its SI unit, and the powers of length and force in it.
_IN_SI = {
    **{8: ("m", 1, 0), 11: ("m/s", 1, 0), 12: ("m/s2", 1, 0), 3: ("m/m", 0, 0)},
    **{9: ("N", 0, 1), 13: ("N", 0, 1), 2: ("Pa", -2, 1), 15: ("Pa", -2, 1)},
}
_AXES = ("", "X", "Y", "Z", "RX", "RY", "RZ")


@dataclass(frozen=True)
class _Function:
    fields: dict[str, Any]  # as pyuff names them
    body: memoryview
    units: dict[str, Any] | None  # the dataset 164 before it

    @property
    def direction(self) -> str:
        code = self.fields["rsp_dir"]
        return ("+" if code > 0 else "-") + _AXES[abs(code)] if 0 < abs(code) < 7 else ""

    @property
    def point(self) -> str:
        """Such as "12+X"."""
        entity, node = _said(self.fields["rsp_ent_name"]), self.fields["rsp_node"]
        place = ":".join(filter(None, (entity, str(node or ""))))
        return place and place + self.direction


def recognises(file: SourceFile) -> bool:
    return _MARK.match(file.head) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    for file in files:
        yield from guarded(file.name, "UFF", _of_file(file, hints))


def _of_file(file: SourceFile, hints: Hints) -> Iterator[Reading]:
    functions = _time_responses(file)
    for function, names in zip(functions, _names(functions), strict=True):
        yield from _readings(file.name, function, names, hints)


def _time_responses(file: SourceFile) -> list[_Function]:
    """The datasets are found here, as pyuff passes over one that is cut short without a word."""
    from pyuff.datasets.dataset_58 import _extract58
    from pyuff.datasets.dataset_164 import _extract164

    content, at, units = file.content, 0, None
    functions, others = list[_Function](), list[str]()
    while not _ENDING.match(content, at):
        opening = _OPENING.match(content, at)
        if not opening:
            raise ValueError("no dataset starts here")
        number, start, least_bytes = int(opening[2]), opening.end(), 0
        if number == 58:
            start = _found(_HEADER_LINES.match(content, start)).end()
            header = labels.text(content[opening.start(1) : start]).encode()
            fields = _extract58(header, header_only=True)
            least_bytes = max(fields.get("n_bytes", 0), 0)
        closing = _found(_CLOSING.search(content, start + least_bytes))
        # Outside binary data, a delimiter has its line to itself.
        while not opening[3] and content[closing.start() - 1] != ord("\n"):
            closing = _found(_CLOSING.search(content, closing.end()))
        at = closing.end()
        if number == 164:
            units = _extract164(labels.text(content[opening.start(1) : closing.start()]))
        elif number == 58 and _is_time_response(fields):
            # A channel may come as several functions.
            limits.check_size(file.name, len(functions) // 10, fields["num_pts"])
            functions.append(_Function(fields, memoryview(content)[start : closing.start()], units))
        elif number == 58:
            others.append(_OTHER_FUNCTIONS.get(fields["func_type"], "other functions"))
    if not functions:
        held = listed(others) if others else "no dataset 58"
        raise InputError(file.name, f"holds {held}, and no time response; export the time data")
    return functions


def _found(match: re.Match[bytes] | None) -> re.Match[bytes]:
    if not match:
        raise EOFError
    return match


def _is_time_response(fields: dict[str, Any]) -> bool:
    abscissa, unit = fields["abscissa_spec_data_type"], _said(fields["abscissa_axis_units_lab"])
    is_timed = bool(seconds_in(unit)) or (abscissa == _TIME and not unit)
    is_real = fields["ord_data_type"] in (2, 4)
    if fields["func_type"] == _TIME_RESPONSE:
        return is_real and (is_timed or abscissa in (0, 1, _TIME))
    return is_real and is_timed and fields["func_type"] == _GENERAL


def _names(functions: Sequence[_Function]) -> list[tuple[str, ...]]:
    """The description, unless several points share it; then the point and direction."""
    points: dict[str, set[str]] = {}
    for function in functions:
        points.setdefault(_said(function.fields["id1"]), set()).add(function.point)
    named, seen = [], set()
    for place, function in enumerate(functions, 1):
        title = _said(function.fields["id1"])
        name = (title if len(points[title]) == 1 else "") or function.point or "function"
        # Under one name, only what starts at another time is the same channel going on.
        key = (name, function.fields["id3"], function.fields["abscissa_min"])
        if key in seen or name == "function":
            name = f"{name} #{place}"
        seen.add(key)
        named.append(tuple(dict.fromkeys(filter(None, (name, function.point, title)))))
    return named


def _readings(
    source: str, function: _Function, names: tuple[str, ...], hints: Hints
) -> Iterator[Reading]:
    fields = function.fields
    times, values = _binary(function) if fields["binary"] else _written(function)
    unit = labels.unit(fields["ordinate_axis_units_lab"])
    is_translation = abs(fields["rsp_dir"]) <= 3
    if (
        not unit
        and function.units
        and is_translation
        and fields["ordinate_spec_data_type"] in _IN_SI
    ):
        unit, length, force = _IN_SI[fields["ordinate_spec_data_type"]]
        per_si = function.units["length"] ** length * function.units["force"] ** force
        if not 0 < per_si < np.inf:
            raise ValueError("no unit factor")
        values = np.divide(values, per_si, dtype=np.float64)
    if unit and (below := labels.unit(fields["orddenom_axis_units_lab"])):
        unit = f"{unit}/{below}" if fields["orddenom_spec_data_type"] else unit
    scale_s = seconds_in(_said(fields["abscissa_axis_units_lab"])) or 1.0
    place = function.point.removesuffix(function.direction)
    reading = Reading(
        name=names[0],
        values=values,
        source=source,
        unit=unit,
        start=_date(fields["id3"]),
        aliases=names[1:],
        # X, Y and Z are the model's axes, which need not point north, east or up.
        header=Header(direction=function.direction, place=place),
    )
    if times is None:
        rate_hz = (
            clock.rate_of(fields["abscissa_inc"] * scale_s) if fields["abscissa_inc"] else None
        )
        yield clock.later(replace(reading, rate_hz=rate_hz), fields["abscissa_min"] * scale_s)
    elif len(times):
        times_s = times.astype(np.float64) * scale_s
        noise_s = 5e-6 * float(np.abs(times_s).max())  # six digits
        yield from clock.on_times([reading], clock.Times(times_s, noise=noise_s), hints)


def _binary(function: _Function) -> tuple[NDArray[Any] | None, NDArray[Any]]:
    fields, count = function.fields, function.fields["num_pts"]
    if fields["fp_format"] != 2 or fields["byte_ordering"] not in (1, 2):
        raise ValueError("not IEEE numbers")
    order = "<" if fields["byte_ordering"] == 1 else ">"
    value = ("y", f"{order}f{2 * fields['ord_data_type']}")
    # The standard has a single-precision abscissa; some writers give it the ordinate's precision.
    uneven = [[("x", f"{order}f4"), value], [("x", value[1]), value]]
    for layout in map(np.dtype, [[value]] if fields["abscissa_spacing"] else uneven):
        if count >= 0 and len(function.body) - count * layout.itemsize in (0, 1, 2):  # a line end
            rows = np.frombuffer(function.body, layout, count)
            return None if fields["abscissa_spacing"] else rows["x"], rows["y"]
    raise EOFError


def _written(function: _Function) -> tuple[NDArray[Any] | None, NDArray[Any]]:
    fields, count, body = function.fields, function.fields["num_pts"], bytes(function.body)
    width = 13 if fields["ord_data_type"] == 2 else 20
    if fields["abscissa_spacing"]:
        return None, _numbers(body, count, width)
    pairs = b"".join(line.rstrip() for line in body.splitlines())
    rows = np.frombuffer(pairs, [("x", "V13"), ("y", f"V{width}")])
    return _numbers(rows["x"].tobytes(), count, 13), _numbers(rows["y"].tobytes(), count, width)


def _numbers(body: bytes, count: int, width: int) -> NDArray[Any]:
    with suppress(ValueError):
        return fixed_width.parse(body, count, width)
    # Gaps written as NaN, or a last line that was filled up with zeros.
    cells = b"".join(line.rstrip() for line in body.splitlines())
    values = np.frombuffer(cells, f"S{width}").astype(np.float64)
    if not 0 <= len(values) - count < 6 or values[count:].any():
        raise EOFError
    return values[:count]


def _date(line: str) -> datetime | None:
    match = _DATE.search(line)
    if not match or match[2].casefold() not in _MONTHS:
        return None
    day, _, year, hour, minute, second, fraction = match.groups()
    century = "" if len(year) == 4 else "19" if year >= "69" else "20"
    month = _MONTHS.index(match[2].casefold()) + 1
    clock_time = f"{hour:0>2}:{minute}:{second}{fraction or ''}"
    return datetime.fromisoformat(f"{century}{year}-{month:02}-{day:0>2}T{clock_time}")


def _said(field: str) -> str:
    return "" if field.strip().upper() == "NONE" else labels.tidy(field)
