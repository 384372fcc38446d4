"""The lines above a table's samples: column names, units, and what its titles state."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from domain.units import FACTOR, find_unit, is_foreign, seconds_in
from ingest.tables import cells
from ingest.tables.cells import SPACES
from ingest.tables.layout import Layout
from ingest.tables.table import Heading, Stated
from ingest.zones import find_zone

_BRACKETED = re.compile(r"(.*?)[\s_,]*(?:\(([^()]*)\)|\[([^\[\]]*)\]|\{([^{}]*)\}|<([^<>]*)>)")
_WORD_WITH_UNIT = re.compile(r'"[^"]*"|[(\[][^)\]]*[)\]]|[^\s(\[]+(?: ?[(\[][^)\]]*[)\]])?')
_WIDE_BRACKETS = str.maketrans("（）［］【】", "()[][]")
_LONGEST_HEADING = 200
# The quote that keeps a spreadsheet from running a name as a formula.
_FORMULA_GUARD = re.compile(r"""(^|;)'(?=[ "]*[=+\-@'])""")
_IS = r'[\s"]*[:=,;\t|][\s",;|]*'
_STATED_UNIT = re.compile(rf'(?:^|[#%,;]) *"?(?:accel\w* |data )?units?{_IS}([^\s,;"|]+)', re.I)
_STATED_IN = re.compile(
    r'\baccel\w* in (?:units of )?(?![a-fh-uw-z]\b(?!/)|v[ -]+\w)([^\s,;"|]+)', re.I
)  # a lone letter other than g is a direction, but for a V that ends the title
_TIMES = re.compile(r"[ (]*(?:[x×*/]|times) ?(?!1\b(?![.,/]))[.,]?\d", re.I)
_STATED_SCALE = re.compile(
    r"\b(?:scal(?:e|ing)[ _]?factor|multiplier|(?:multipl|divid)\w+ (?:\w+ ){0,3}by)"
    r'[\s":=,;|]*(?!1(?:[.,]0*)?(?![.,/]?[\de]))[.,]?\d[\d./]*(?P<rest>[^;"|\t]*)',
    re.I,
)
_STATED_RATE = re.compile(
    rf"\b(?:sampl\w*[ _](?:rate|freq\w*)|fs)( ?[(\[]hz[)\]]|_hz)?{_IS}"
    r"(\d+(?:\.\d+)?)(?![.,]?\d) *(hz|sps|samples/s)?",
    re.I,
)
_STATED_ZONE = re.compile(rf"\btime[ _]?zone{_IS}([\w/+:-]+)", re.I)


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
    # A comment may stand between the header and the rows, and may be the header itself.
    plain = [pair for pair in fitting if not cells.is_comment(pair[0]) or _has_units(pair[1])]
    fitting = plain or fitting
    last_plain = next((pair for pair in reversed(filled) if not cells.is_comment(pair[1])), None)
    if last_plain and (fault := _fault(last_plain[1], layout, is_alone=not fitting)):
        raise ValueError(f"line {last_plain[0]} {fault}")

    # A row of remarks under the header must not displace the units above it.
    for count in (1, 2):
        if len(fitting) > count and not any(_has_units(row) for _, row in fitting[-count:]):
            line, row = fitting[-count - 1]
            has_numbers = "number" in map(cells.kind, row)
            if _has_units(row) and not has_numbers and not _STATED_UNIT.search(line):
                fitting = fitting[:-count]
                break
    used = fitting[-2:] if len(fitting) > 1 and _is_units_row(fitting[-1][1]) else fitting[-1:]
    used_lines = frozenset(line for line, _ in used)
    stated = _stated([line for _, line in filled if line not in used_lines])
    if not used:
        return Header(None, stated, frozenset())
    names = used[0][1]
    if len(used) == 1 and _is_units_row(names) and all(map(_is_unit, names[1:])) and names[1:]:
        used, names = used * 2, [""] * len(names)
    units = [_bare(cell) for cell in used[1][1]] if len(used) == 2 else [""] * len(names)
    headings = tuple(heading(name, unit) for name, unit in zip(names, units, strict=True))
    return Header(headings, stated, frozenset(line.strip() for line in lines))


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


def _bare(cell: str) -> str:
    return cell.translate(_WIDE_BRACKETS).strip("()[]{}<> ")


def _is_unit(cell: str) -> bool:
    text = _bare(cell)
    if len(cell) == 1 and cell not in "gGsSm%°V":
        return False  # columns are called a, c, f or h more often than measured in them
    return bool(find_unit(text) or seconds_in(text) or is_foreign(text))


def _has_units(row: list[str]) -> bool:
    return any(_is_unit(heading(cell).unit or cell) for cell in row)


def _is_units_row(row: list[str]) -> bool:
    filled = [cell for cell in row if cells.kind(_bare(cell)) != "missing"]
    units = [cell for cell in filled if _is_unit(cell) or cell[0] in "(["]
    return bool(units) and 2 * len(units) >= len(filled)


def heading(text: str, unit: str = "") -> Heading:
    text = " ".join(text[:_LONGEST_HEADING].translate(_WIDE_BRACKETS).split())
    text = _FORMULA_GUARD.sub(r"\1", text)
    unit = "" if cells.kind(unit) == "missing" else unit
    for inner in re.finditer(r" ?[(\[]([^()\[\]]+)[)\]](?=.)", text):
        if find_unit(inner[1]) and FACTOR.match(text, inner.end()):
            return Heading(text, text[: inner.start()], inner[1] + text[inner.end() :])
        if find_unit(inner[1]) and _is_unit(inner[1]) and not _has_units([text[inner.end() :]]):
            return Heading(text, text.replace(inner[0], "", 1).strip(), inner[1])
    if match := _BRACKETED.fullmatch(text):
        inside = next(group for group in match.groups()[1:] if group is not None).strip()
        if not unit or (_is_unit(inside) and inside != "V"):
            is_blank = cells.kind(inside) == "missing"
            return Heading(text, match[1], "" if is_blank else inside)
    if not unit:
        # Without brackets, "roof_g" may be a place; only a unit that is no such label counts.
        for gap in re.finditer(r" in | / |[ _,]+", text):
            tail = text[gap.end() :]
            is_clear = len(tail) > 2 or gap[0] in (" in ", " / ", ", ")
            found = find_unit(tail.replace("_", "/")) if is_clear else None
            if found and (found.quantity == "acceleration" or len(gap[0]) > 1):
                return Heading(text, text[: gap.start()], tail.replace("_", "/"))
    return Heading(text, text, unit)


def _stated_any(line: str) -> bool:
    return bool(re.match(r'\s*"?[^\W\d][\w ()\[\]/]+[:=,;\t|][^,;\t|]*$', line))


def _stated(titles: list[str]) -> Stated:
    units, rates_hz, zones = set[str](), set[float](), set[str]()
    for line in titles:
        units.update(filter(None, (_unit_named(line, match) for match in _units_named(line))))
        if (match := _STATED_RATE.search(line)) and (match[1] or match[3]):
            rates_hz.add(float(match[2]))
        if (match := _STATED_ZONE.search(line)) and find_zone(match[1]):
            zones.add(match[1])
    return Stated(
        unit=units.pop() if len(units) == 1 else None,
        rate_hz=rates_hz.pop() if len(rates_hz) == 1 else None,
        timezone=zones.pop() if len(zones) == 1 else None,
        scale=next(filter(None, map(_scale, titles)), None),
        raw_unit=next(filter(None, map(_raw_unit, titles)), None),
    )


def _unit_named(title: str, match: re.Match[str]) -> str | None:
    if match[1] != (whole := _to_cell_end(title, match)) and find_unit(whole):
        return whole  # such as "cm per s2"
    # In "Unit: C", the letter is more likely a logger's name than degrees.
    is_label = len(match[1]) == 1 and not _is_unit(match[1]) and "units" not in match[0].lower()
    return match[1] if find_unit(match[1]) and not is_label else None


def _scale(title: str) -> str | None:
    for match in _units_named(title):
        if find_unit(match[1]) and _TIMES.match(title, match.end()):
            return _to_cell_end(title, match)
    scale = _STATED_SCALE.search(title)
    return scale[0].strip(" ,\r") if scale and "/" not in scale["rest"] else None


def _raw_unit(title: str) -> str | None:
    for match in _units_named(title):
        spelling = _to_cell_end(title, match)
        is_raw = is_foreign(spelling) or is_foreign(spelling.partition(" (")[0])
        if is_raw and not find_unit(match[1]):
            return spelling
    # A factor with a unit of its own, as in "2.5 V/g", is a sensor's sensitivity.
    return scale[0].strip(" ,\r") if (scale := _STATED_SCALE.search(title)) else None


def _units_named(title: str) -> list[re.Match[str]]:
    return [*_STATED_UNIT.finditer(title), *_STATED_IN.finditer(title)]


def _to_cell_end(title: str, unit: re.Match[str]) -> str:
    return re.split(r'[;"|\t]|,(?!\d)', title[unit.start(1) :])[0].strip()
