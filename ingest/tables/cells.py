"""What one cell's text is: a number, a date or time, a mark for "missing", a unit, or words."""

import csv
import re
from collections.abc import Iterable
from typing import Literal

from domain.units import find_unit, is_foreign, seconds_in

Kind = Literal["number", "stamp", "missing", "words"]

SPACES = " "
WIDE_BRACKETS = str.maketrans("（）［］【】", "()[][]")
COMMENT_MARKS = ("#", "%", "//", "!")
_SHEET_ERRORS = ("#n/a", "#nv", "#value!", "#div/0!", "#num!", "#ref!")
MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", "?", ".", "na", "n/a", "n.a.", "nan", "-nan"}
    | {"null", "none", "nil", "missing", "inf", "+inf", "-inf", "infinity", "-infinity", "\\n"}
    | {"over", "+over", "-over", "overflow", "overrange", "err", "error", "nan(ind)", "-nan(ind)"}
    | {f"{sign}1.#{word}" for sign in ("", "-") for word in ("qnan", "ind", "inf")}
    | set(_SHEET_ERRORS)
)

_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_PLAIN = {
    mark: re.compile(rf"[+-]?(?:\d+\{mark}?\d*|\{mark}\d+){_EXPONENT}", re.A) for mark in ".,"
}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{group} '’\xa0\u202f]\d{{3}})+(?:\{mark}\d*)?", re.A)
    for mark, group in (".,", ",.")
}
_STAMP = re.compile(
    r"\d{1,2}:\d\d|\d{1,4}([-/.])\d\d?\1\d|\d{8}[T _]\d{4}|\d{4}年\d"
    r"|[a-z]{3} [a-z]{3} +\d\d? \d\d:\d\d"
    r"|(?:[a-z]{3,9},? )?(?:\d\d?\.?[ -][a-z]{3,9}\.?,?[ -]\d\d|[a-z]{3,9}\.? +\d\d?,? \d{4})",
    re.I,
)
# A stamp's commas follow a day or start a fraction; any others part it from further cells.
_ONE_CELL = re.compile(r"[^,]*(?:(?<!\d:\d\d)(?<!\.\d{3}), [^,]*){0,3}(?:(?<=:\d\d),\d+[^,.]*)?")
_LONGEST_CELL = 64
_TYPESET = str.maketrans({"−": "-", "–": "-"})


def split(line: str, separator: str) -> list[str]:
    """A line's cells, without their quotes and padding."""
    if separator == SPACES:
        line = " ".join(line.split())
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in row]


def number(cell: str, decimal_mark: str) -> float | None:
    if len(cell) > _LONGEST_CELL:
        return None
    if not cell.isascii():
        cell = cell.translate(_TYPESET)
    if _PLAIN[decimal_mark].fullmatch(cell):
        return float(cell.replace(",", ".").replace("D", "e").replace("d", "e"))
    if _GROUPED[decimal_mark].fullmatch(cell):
        return float(re.sub(rf"[^\d+\-{decimal_mark}]", "", cell).replace(",", "."))
    return None


def kind(cell: str) -> Kind:
    if len(cell) <= _LONGEST_CELL and _PLAIN["."].fullmatch(cell):
        return "number"
    if number(cell, ".") is not None or number(cell, ",") is not None:
        return "number"
    if cell.casefold() in MISSING:
        return "missing"
    is_stamp = len(cell) <= _LONGEST_CELL and _STAMP.match(cell) and _ONE_CELL.fullmatch(cell)
    return "stamp" if is_stamp else "words"


def decimal_mark(numbers: Iterable[str], separator: str) -> str | None:
    """None when nothing tells whether 1,234 is a thousand or one."""
    only_point = only_comma = 0
    has_comma = False
    for cell in numbers:
        if "," not in cell and cell.startswith(("0.", "-0.")):
            only_point += 1  # the usual case, told without parsing
            continue
        as_point, as_comma = number(cell, "."), number(cell, ",")
        only_point += as_comma is None
        only_comma += as_point is None
        has_comma |= "," in cell
    if only_point or only_comma:
        return "." if only_point >= only_comma else ","
    if has_comma:
        return "," if separator == ";" else None
    return "."


def bare(cell: str) -> str:
    return cell.translate(WIDE_BRACKETS).strip("()[]{}<> ")


def is_unit(cell: str) -> bool:
    text = bare(cell)
    if len(cell) == 1 and cell not in "gGsSm%°V":
        return False  # columns are called a, c, f or h more often than measured in them
    return bool(find_unit(text) or seconds_in(text) or is_foreign(text))


def is_comment(line: str) -> bool:
    line = line.lstrip(' \t"')
    return line.startswith(COMMENT_MARKS) and not line.casefold().startswith(_SHEET_ERRORS)


def shown(cell: str) -> str:
    """Short and printable, for a message."""
    return repr(cell if len(cell) <= 40 else cell[:40] + "…")
