"""The lines above a table's samples: column names and units."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from domain.units import FACTOR, find_unit, holds_unit
from ingest.tables import cells, titles
from ingest.tables.cells import SPACES, WIDE_BRACKETS, bare, is_unit
from ingest.tables.layout import Layout
from ingest.tables.table import Heading, Stated

_BRACKETED = re.compile(
    r"(.*?)[\s_,]*(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\]|\{([^{}]*)\}|<([^<>]*)>)"
)
_WORD_WITH_UNIT = re.compile(r'"[^"]*"|[(\[][^)\]]*[)\]]|[^\s(\[]+(?: ?[(\[][^)\]]*[)\]])?')
# A name cannot always hold a slash.
_NO_SLASH = re.compile(r"^([cmun]?m|ft|in)(?=s\^?[2²]$)", re.I)
_SETTING = re.compile(r"(: | ?= ?)\d|time ?zone", re.I)
_LONGEST_HEADING = 200
# The quote that keeps a spreadsheet from running a name as a formula.
_FORMULA_GUARD = re.compile(r"""(^|;)'(?=[ "]*[=+\-@'＝＋－＠])""")
_UNITS_LABEL = re.compile(r"(?:eng\w*\.? |data )?units?:?", re.I)
_NAMES_LABEL = re.compile(r"(?:ch|channel|sensor|signal)?[ _]?(?:s|names?)?:?", re.I)
_Line = tuple[str, list[str]]  # as written, and its cells


@dataclass(frozen=True)
class Header:
    headings: tuple[Heading, ...] | None  # None when the columns have no names
    stated: Stated
    lines: frozenset[str]  # as written, to know them when a logger repeats them


def read_header(lines: list[str], layout: Layout) -> Header:
    """`lines` are all those above the first row. The ValueError names the line at fault."""
    filled = [
        (place, line[: _LONGEST_HEADING * (len(layout.kinds) + 1)])
        for place, line in _unwrapped(lines)
        if re.search(r"[^\W_]|[%°]", line.replace("%", "", line.startswith("%")))
    ]
    fitting = [(line, row) for _, line in filled if (row := _row(line, layout))]
    fitting = [pair for pair in fitting if not titles.says_when(pair[0])]
    if len(layout.kinds) == 1:  # any line fits one column, a setting too
        fitting = [pair for pair in fitting if not _SETTING.search(pair[0])]
    # A comment may stand between the header and the rows, and may be the header itself.
    plain = [pair for pair in fitting if not cells.is_comment(pair[0]) or _has_units(pair[1])]
    fitting = plain or fitting
    last_plain = next((pair for pair in reversed(filled) if not cells.is_comment(pair[1])), None)
    if last_plain and (fault := _fault(last_plain[1], layout, is_alone=not fitting)):
        raise ValueError(f"line {last_plain[0]} {fault}")

    used = _names_and_units(fitting)
    used_lines = frozenset(line for line, _ in used)
    above = [line for _, line in filled if line not in used_lines]
    stated = titles.stated(above)
    if not used:
        return Header(None, stated, frozenset())
    names = used[0][1]
    if len(used) == 1 and _is_units_row(names) and all(map(is_unit, names[1:])) and names[1:]:
        used, names = used * 2, [""] * len(names)
    units = [bare(cell) for cell in used[1][1]] if len(used) == 2 else [""] * len(names)
    if len(used) == 1 and not _has_units(names[1:]):
        units = titles.listed_units(above, len(names)) or units
    headings = tuple(heading(name, unit) for name, unit in zip(names, units, strict=True))
    return Header(headings, stated, frozenset(line.strip() for line in lines))


def _names_and_units(fitting: list[_Line]) -> list[_Line]:
    """Of the lines that have a cell for each column: that of names, then any of units."""
    # Loggers label each line of a block of settings in its first cell.
    labelled = [pair for pair in fitting if _UNITS_LABEL.fullmatch(pair[1][0])]
    others = [pair for pair in fitting if pair not in labelled]
    if labelled and others and _is_units_row(labelled[-1][1][1:]):
        line, (_, *units) = labelled[-1]
        named = [pair for pair in others if pair[1][0] and _NAMES_LABEL.fullmatch(pair[1][0])]
        names_line, (first, *names) = (named or others)[-1]
        if named or labelled[-1] is fitting[-1] or first.casefold().startswith(("t", "date")):
            return [(names_line, ["" if named else first, *names]), (line, ["", *units])]
    if len(fitting) > 1 and all(map(is_unit, fitting[-2][1])) and not _has_units(fitting[-1][1]):
        return [fitting[-1], fitting[-2]] if len(fitting) == 2 else fitting[-3:-1]
    # A row of remarks under the header must not displace the units above it.
    for count in (1, 2):
        if len(fitting) > count and not any(_has_units(row) for _, row in fitting[-count:]):
            line, row = fitting[-count - 1]
            has_numbers = "number" in map(cells.kind, row)
            is_title = titles.STATED_UNIT.search(line) or (
                "" in row[1:] and titles.STATED_BESIDE.search(line)
            )
            if _has_units(row) and not has_numbers and not is_title:
                fitting = fitting[:-count]
                break
    count = 2 if len(fitting) > 1 and _is_units_row(fitting[-1][1]) else 1
    above, used = fitting[:-count], fitting[-count:]
    if above and _repeats(used[0][1]):  # a header in two rows: the place, then the quantity
        joined = [f"{a} {b}".strip() for a, b in zip(above[-1][1], used[0][1], strict=True)]
        if not _repeats(joined) and all(above[-1][1][1:]):
            used[0] = used[0][0], [used[0][1][0] or joined[0], *joined[1:]]
    return used


def _repeats(names: list[str]) -> bool:
    return len({*names[1:]}) < len(names[1:])


def _unwrapped(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Numbered lines, joined where a spreadsheet broke one inside a quoted heading."""
    joined = ""
    for place, line in enumerate(lines, 1):
        joined = f"{joined} {line.strip()}" if joined else line
        is_open = joined.count('"') % 2 and re.search(r'(^|[,;\t|])"[^"]*$', joined)
        if not is_open or place == len(lines):
            yield place, joined
            joined = ""


def _row(line: str, layout: Layout) -> list[str] | None:
    """The line as one cell for each column, if it can be that."""
    width = len(layout.kinds)
    needed = max(n for n, kind in enumerate(layout.kinds, 1) if kind != "missing")
    line = re.sub(r"^\s*(#+|%|//|!)(?![,;\t|])\s?", "", line)
    if layout.separator != SPACES:
        splits = [cells.split(line, layout.separator)]
        splits += [list(filter(None, splits[0]))] if layout.separator == "\t" else []
    elif width == 1:
        splits = [[line.strip().strip('"')]]
    else:
        words = [word.strip('"') for word in _WORD_WITH_UNIT.findall(line)]
        splits = [re.split(gap, line.strip()) for gap in (r"\s{2,}|\t", r"(?<=[)\]])\s+")]
        splits += [words, line.split()]
        splits = [[cell.rstrip(",") for cell in row] for row in splits]
        if layout.kinds[:2] == ("stamp", "stamp"):
            splits += [row[:1] + row for row in splits]
    for row in splits:
        if len(row) < needed or any(row[width:]):
            continue
        # A spreadsheet pads a title with separators; a header names most of its columns.
        if needed == 1 or any(row[1:]):
            return (row + [""] * width)[:width]
    return None


def _fault(line: str, layout: Layout, is_alone: bool) -> str | None:
    row = cells.split(line, layout.separator)
    decimals = [cell for cell in row if cells.kind(cell) == "number" and not cell.isdigit()]
    if len(row) == len(layout.kinds) and 2 * len(decimals) >= len(row) and not _stated_any(line):
        return f"is neither a header nor a row of samples: {cells.shown(line)}"
    if is_alone and _has_units(re.findall(r"[(\[][^()\[\]]*[)\]]", line)):
        columns = len(layout.kinds)
        return f"looks like a header, but does not match the {columns} columns of the rows below"
    return None


def _has_units(row: list[str]) -> bool:
    return any(is_unit(heading(cell).unit or cell) for cell in row)


def _is_units_row(row: list[str]) -> bool:
    filled = [cell for cell in row if cells.kind(bare(cell)) != "missing"]
    units = [cell for cell in filled if is_unit(cell) or cell[0] in "(["]
    return bool(units) and 2 * len(units) >= len(filled)


def heading(text: str, unit: str = "") -> Heading:
    text = " ".join(text[:_LONGEST_HEADING].translate(WIDE_BRACKETS).split())
    text = _FORMULA_GUARD.sub(r"\1", text)
    unit = "" if cells.kind(unit) == "missing" else unit
    for inner in re.finditer(r" ?[(\[]([^()\[\]]+)[)\]](?=.)", text):
        if find_unit(inner[1]) and FACTOR.match(text, inner.end()):
            return Heading(text, text[: inner.start()], inner[1] + text[inner.end() :])
        is_own = is_unit(inner[1]) if find_unit(inner[1]) else not unit and holds_unit(inner[1])
        if is_own and text[inner.end()] not in ")]" and not _has_units([text[inner.end() :]]):
            return Heading(text, text.replace(inner[0], "", 1).strip(), inner[1])
    if match := _BRACKETED.fullmatch(text):
        inside = next(group for group in match.groups()[1:] if group is not None).strip()
        if not unit or (is_unit(inside) and inside != "V"):
            is_blank = cells.kind(inside) == "missing"
            return Heading(text, match[1], "" if is_blank else _NO_SLASH.sub(r"\1/", inside))
    if not unit:
        # Without brackets, "roof_g" may be a place; only a unit that is no such label counts.
        for gap in re.finditer(r" in | / |[ _,]+", text):
            tail = _NO_SLASH.sub(r"\1/", text[gap.end() :])
            is_clear = (
                len(tail) > 2 or tail in ("mg", "ug", "µg") or gap[0] in (" in ", " / ", ", ")
            )
            found = find_unit(tail.replace("_", "/")) if is_clear else None
            if found and (found.quantity == "acceleration" or len(gap[0]) > 1):
                return Heading(text, text[: gap.start()], tail.replace("_", "/"))
    return Heading(text, text, unit)


def _stated_any(line: str) -> bool:
    return bool(re.match(r'\s*"?[^\W\d][\w ()\[\]/]+[:=,;\t|][^,;\t|]*$', line))
