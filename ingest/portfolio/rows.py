"""A spreadsheet's rows as field values, each with the place that it came from."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from domain.errors import InputError
from ingest import limits
from ingest.portfolio import dates, values
from ingest.portfolio.columns import NOTES_SHEET, Part
from ingest.portfolio.faults import Fault, letter
from ingest.portfolio.headings import Header, Heading, find_header
from ingest.source import SourceFile
from ingest.tables.cells import shown
from ingest.tables.sheets import text_cells

MAX_BYTES = 10 << 20
MAX_STRUCTURES = 5_000
MAX_ROWS = 60_000
IDENTITY = ("slug", "name", "reference")

Cells = Sequence[Sequence[str]]


@dataclass
class Row:
    """What one row says of one structure, channel or other part."""

    sheet: str
    number: int
    places: dict[str, str]  # of the sheet's columns, by field
    values: dict[str, Any] = field(default_factory=dict)  # by dotted field
    unread: set[str] = field(default_factory=set)  # fields whose fault is listed already

    def fault(self, name: str, message: str) -> Fault:
        return Fault(self.sheet, self.number, self.places.get(name, ""), message)


@dataclass
class Sheet:
    part: Part
    describes_structures: bool
    rows: list[tuple[Row, Row]]  # of the structure, and of the sheet's own part


@dataclass
class Book:
    source: str
    sheets: list[Sheet] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)


def check_size(source: str, size_bytes: int) -> None:
    if size_bytes > MAX_BYTES:
        raise InputError(source, f"is larger than the limit of {limits.size(MAX_BYTES)}; split it")


def read_book(file: SourceFile) -> Book:
    """Faults in cells are kept, to be listed with those that only validation finds."""
    check_size(file.name, file.size_bytes)
    sheets = text_cells(file)
    if sum(any(row) for rows in sheets.values() for row in rows) > MAX_ROWS:
        raise InputError(file.name, f"has more than the limit of {MAX_ROWS:,} rows; split it")
    book = Book(file.name)
    for name, raw in sheets.items():
        cells = [[cell.strip() for cell in row] for row in raw]
        of_sheet = f" of sheet {name}" if name else ""
        if name == NOTES_SHEET:
            continue
        if header := find_header(name, cells):
            book.faults += header.faults
            book.unused += [f"column {place}{of_sheet}" for place in header.unused]
            if not header.faults:
                rows = list(_rows(name, cells, header, book.faults))
                book.sheets.append(Sheet(header.part, header.describes_structures, rows))
        elif name and any(map(any, cells)):
            book.unused.append(f"sheet {name}")
    if not book.faults and not any(sheet.rows for sheet in book.sheets):
        raise InputError(
            file.name,
            "has no rows under headings such as Name, Kind and Height (m); see the template",
        )
    return book


def _with_units_row(header: Header, row: Sequence[str]) -> list[Heading] | None:
    """The headings with their units, if this row holds units and no structure."""
    units = {h.index: row[h.index].strip("()[] -") for h in header.headings if h.index < len(row)}
    given = [(h.column.kind, unit) for h in header.headings if (unit := units.get(h.index))]
    if any(kind == "key" or unit[0].isdigit() for kind, unit in given) or not any(
        kind in values.USUAL_UNITS for kind, _ in given
    ):
        return None
    if any(h.unit and units.get(h.index) not in (None, "", h.unit) for h in header.headings):
        return None
    return [replace(h, unit=h.unit or units.get(h.index) or None) for h in header.headings]


def _unit_fault(heading: Heading, cells: Sequence[str]) -> str | None:
    kind, example = heading.column.kind, heading.column.heading
    if kind == "moment" and heading.unit and heading.unit.upper() != "UTC":
        return "its times must be in UTC, or carry their own offset"
    if kind not in values.USUAL_UNITS or not cells:
        return None
    if heading.unit and values.scale_of(kind, heading.unit) is None:
        return f"{shown(heading.unit)} is not a unit that suits it; head it as in '{example}'"
    if not heading.unit and values.USUAL_UNITS[kind] is None:
        return None if any(map(values.has_unit, cells)) else f"needs its unit, as in '{example}'"
    return None


def _rows(
    sheet: str, cells: Cells, header: Header, faults: list[Fault]
) -> Iterator[tuple[Row, Row]]:
    titles = cells[header.row]
    width = max((index + 1 for index, cell in enumerate(titles) if cell), default=0)
    body = [
        (index + 1, [*row, *[""] * (width - len(row))])
        for index, row in enumerate(cells)
        if index > header.row and any(row) and row != titles and not _is_comment(row)
    ]
    headings = header.headings
    if body and (with_units := _with_units_row(header, body[0][1])):
        headings, body = with_units, body[1:]
    filled = {h: [row[h.index] for _, row in body if row[h.index]] for h in headings}

    def of_kinds(kinds: Container[str]) -> set[str]:
        return {cell for h in headings if h.column.kind in kinds for cell in filled[h]}

    # A list's commas may part its items.
    mark = values.decimal_mark(of_kinds(values.USUAL_UNITS.keys() - {"lengths", "frequencies"}))
    style = mark, dates.is_day_first(of_kinds(("day", "moment"))), bool(sheet)
    readers = []
    for heading in headings:
        read = cache(values.CellReader(heading.column, heading.unit, *style).read)
        if message := _unit_fault(heading, filled[heading]):
            faults.append(Fault(sheet, header.row + 1, heading.place, message))
        readers.append((heading, heading.part == "structures", None if message else read))
    places = [
        {h.column.field: h.place for h in headings if (h.part == "structures") == is_structure}
        for is_structure in (True, False)
    ]
    if "reference" in places[0]:
        places[0].setdefault("name", places[0]["reference"])

    above: dict[str, Any] = {}
    for number, row in body:
        structure, own = (Row(sheet, number, each) for each in places)
        if not sheet and any(row[width:]):
            message = "has more cells than there are headings; is a decimal comma left unquoted?"
            faults.append(Fault(sheet, number, letter(len(row) - 1), message))
            continue
        for heading, is_structure, reader in readers:
            if cell := row[heading.index]:
                target, name = structure if is_structure else own, heading.column.field
                try:
                    if reader is None:
                        target.unread.add(name)
                    elif (value := reader(cell)) is not None:
                        target.values[name] = value
                except ValueError as error:
                    target.unread.add(name)
                    faults.append(target.fault(name, str(error)))
        if structure.values or structure.unread:
            above = {name: structure.values[name] for name in IDENTITY if name in structure.values}
        elif own.values or own.unread:
            structure.values = dict(above)  # as under a merged cell
        else:
            continue
        yield structure, own


def _is_comment(row: Sequence[str]) -> bool:
    return row[0].startswith("#") and not any(row[1:])
