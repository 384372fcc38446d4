"""Which row heads a sheet, what the sheet lists, and which field each column fills."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

from ingest.portfolio.columns import COLUMNS, REFERENCE, SLUG, Column, Part
from ingest.portfolio.faults import Fault, letter
from ingest.portfolio.values import USUAL_UNITS, scale_of, squeezed
from ingest.tables.cells import shown

SEARCHED_ROWS = 50
_OWNERS: dict[str, tuple[Part, ...]] = {
    **dict.fromkeys(("structure", "building", "bridge"), ("structures",)),
    **dict.fromkeys(("channel", "sensor"), ("channels", "changes")),
}
_DESCRIBING = ("kind", "system", "code_level", "storeys")
_NO_TYPOS = ("channels", "sensors", "storey", "floor", "notes", "date", "location", "status")
_BRACKETS = re.compile(r"[(\[]([^)\]]*)[)\]]")


@dataclass(frozen=True)
class Heading:
    part: Part
    column: Column
    unit: str | None = None
    index: int = 0
    place: str = ""  # its letter and its words


@dataclass
class Header:
    part: Part
    row: int  # counted from 0
    headings: list[Heading] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)

    @property
    def describes_structures(self) -> bool:
        return self.part == "structures" or any(map(_describes, self.headings))


def _describes(heading: Heading) -> bool:
    return heading.part == "structures" and heading.column.field in _DESCRIBING


def _words(text: str) -> list[str]:
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text)).casefold()
    words = re.findall(r"[^\W_]+(?:/\w+)?|[%°']", apart)
    return [{"story": "storey", "stories": "storeys"}.get(word, word) for word in words]


@cache
def _spellings(part: Part) -> dict[str, Column]:
    known = {}
    for column in COLUMNS[part]:
        bare_field = re.sub(r"_(m|s|hz|deg)$", "", column.field) if column.is_written else ""
        for text in (_BRACKETS.sub("", column.heading), bare_field, *column.spellings.split(",")):
            known[squeezed(text)] = column
    known.pop("", None)
    return known


@lru_cache(maxsize=4096)
def _meanings(cell: str) -> tuple[Heading, ...]:
    """All that a heading could stand for, on any sheet."""
    if len(cell) > 80:
        return ()
    remarks = [text.strip() for text in _BRACKETS.findall(cell)]
    unit = " ".join(t for t in remarks if t.casefold() not in ("optional", "required")) or None
    words = _words(_BRACKETS.sub(" ", cell))
    parts: Sequence[Part] = list(COLUMNS)
    if words and words[0] in _OWNERS:
        parts, words = _OWNERS[words[0]], words[1:]
        if not words:
            if parts == ("structures",):
                return (Heading("structures", REFERENCE),)
            words = ["name"]
    found = (_meaning(part, words, unit) for part in parts)
    return tuple(heading for heading in found if heading)


def _meaning(part: Part, words: Sequence[str], unit: str | None) -> Heading | None:
    known = _spellings(part)
    if column := known.get("".join(words)):
        return Heading(part, column, unit)
    if len(words) < 2 or unit:
        return None
    *name, unit = words
    column = known.get("".join(name)) or known.get("".join(name).removesuffix("in"))
    if column and column.kind in USUAL_UNITS and scale_of(column.kind, unit):
        return Heading(part, column, unit)
    return Heading(part, column, unit) if column and column.kind == "sensitivity" else None


def find_header(sheet: str, rows: Sequence[Sequence[str]]) -> Header | None:
    """None for a sheet of something else, such as notes."""
    filled = [index for index, row in enumerate(rows[: 20 * SEARCHED_ROWS]) if any(row)]
    counts = {
        index: sum(bool(_meanings(cell)) for cell in set(rows[index]))
        for index in filled[:SEARCHED_ROWS]
    }
    at = max(counts, key=counts.__getitem__, default=None)
    if at is None or not counts[at]:
        return None
    cells = {index: cell for index, cell in enumerate(rows[at]) if cell}
    header = Header(_part(sheet, list(cells.values())), at)

    def fault(index: int, message: str) -> None:
        header.faults.append(Fault(sheet, at + 1, _place(index, cells[index]), message))

    options = {index: _options(header.part, cell) for index, cell in cells.items()}
    for index in sorted(options, key=lambda index: len(options[index])):
        place = _place(index, cells[index])
        try:
            chosen = _chosen(options[index], header, cells[index])
        except ValueError as error:
            fault(index, str(error))
            continue
        if chosen is None:
            header.unused.append(place)
        elif twin := _taken(chosen, header.headings):
            fault(index, f"gives the same as column {twin.place}; keep one of them")
        else:
            header.headings.append(replace(chosen, index=index, place=place))
    return header if counts[at] > 1 or header.faults else None


def _place(index: int, cell: str) -> str:
    return f"{letter(index)} {shown(' '.join(cell.split()))}"


def _part(sheet: str, cells: Sequence[str]) -> Part:
    meanings = [{(h.part, h.column.field) for h in _meanings(cell)} for cell in cells]
    if any(("changes", "since") in each for each in meanings):
        return "changes"
    for part in ("directions", "members"):
        if squeezed(sheet) == part:
            return part
    owners = [{part for part, _ in each} for each in meanings]
    of_channels = [
        each
        for each, parts in zip(meanings, owners, strict=True)
        if "channels" in parts and "structures" not in parts
    ]
    describes = any(
        ("structures", name) in each for each in meanings for name in _DESCRIBING if name != "kind"
    )
    names_channel = any(("channels", "name") in each for each in of_channels)
    refers = any(each & {("structures", "reference"), ("structures", "slug")} for each in meanings)
    is_channels = names_channel or (of_channels and refers and not describes)
    return "channels" if is_channels or squeezed(sheet) in ("channels", "sensors") else "structures"


def _options(part: Part, cell: str) -> list[Heading]:
    own = [heading for heading in _meanings(cell) if heading.part == part]
    above = [heading for heading in _meanings(cell) if heading.part == "structures"]
    if part == "structures":
        return own
    if own and above and (part != "channels" or above[0].column is SLUG):
        # A bare "ID" or "No" beside channels may be no more than a row's number.
        return own if part != "channels" else []
    identifying = [h for h in above if h.column.field in ("reference", "slug", "name")]
    if squeezed(cell) in ("no", "number"):
        return []
    return own + (above if part == "channels" else identifying)


def _taken(heading: Heading, headings: Sequence[Heading]) -> Heading | None:
    same = (h for h in headings if (h.part, h.column.field) == (heading.part, heading.column.field))
    return next(same, None)


def _chosen(options: Sequence[Heading], header: Header, cell: str) -> Heading | None:
    """On a sheet of both, a bare "Name" or "Height" is the one that no other column gives."""
    if not options:
        _check_spelling(header.part, cell)
        return None
    if len(options) == 1:
        return options[0]
    own, above = options
    if above.column.field == "name" and _taken(own, header.headings):
        is_named = _taken(Heading("structures", REFERENCE), header.headings)
        has_slug = _taken(Heading("structures", SLUG), header.headings)
        return None if is_named or (has_slug and not header.describes_structures) else above
    if _taken(own, header.headings):
        return above
    if own.column.field == "name" or _taken(above, header.headings):
        return own
    if not header.describes_structures:
        return own
    if above.column.field == "kind":
        return above
    raise ValueError(f"say whose it is, as in 'Structure {cell}' or 'Sensor {cell}'")


def _check_spelling(part: Part, cell: str) -> None:
    """A column that is not known is left unused, but a slip must not drop a setting."""
    words = _words(_BRACKETS.sub(" ", cell))
    key = "".join(words[1:] if words and words[0] in _OWNERS else words)
    if _meanings(cell) or len(key) < 4 or key in _NO_TYPOS:
        return
    known = _spellings("structures") | _spellings(part)
    if close := difflib.get_close_matches(key, known, n=1, cutoff=0.82):
        meant = known[close[0]].heading
        raise ValueError(f"is not a known heading; if it means '{meant}', write that")
