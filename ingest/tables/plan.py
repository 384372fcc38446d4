"""From a text table's first lines and a sample of the rest, how its rows are to be read."""

import re
from dataclasses import dataclass
from functools import cached_property

from ingest import limits
from ingest.tables import cells
from ingest.tables.header import Header, read_header
from ingest.tables.layout import Layout, candidates, head_lines, widest
from ingest.tables.table import Heading

# 20240321105950, with or without milliseconds: too long to be read as a number.
_PACKED_STAMP = re.compile(r"(19|20)\d\d[01]\d[0-3]\d[0-2]\d([0-5]\d){2}(\d{3}|\.\d+)?")


@dataclass(frozen=True)
class Plan:
    layout: Layout
    header: Header
    decimal_mark: str
    first_line: int  # how many lines stand above the rows

    @cached_property
    def headings(self) -> tuple[Heading, ...]:
        return self.header.headings or (Heading("", "", ""),) * len(self.layout.kinds)

    @cached_property
    def kinds(self) -> dict[int, cells.Kind]:
        """What is read from each column, by its place. One with no heading or cell is left out."""
        kinds: dict[int, cells.Kind] = {}
        for place, (kind, heading) in enumerate(zip(self.layout.kinds, self.headings, strict=True)):
            is_number = heading.has_unit or (kind == "missing" and heading.text)
            packed = [_PACKED_STAMP.fullmatch(row[place]) for row in self.layout.sample]
            if packed and all(packed) and not is_number:
                kinds[place] = "stamp"
            elif kind != "stamp" and is_number:
                kinds[place] = "number"
            elif kind != "missing":
                kinds[place] = kind
        return kinds

    @cached_property
    def lenient(self) -> frozenset[int]:
        """A column that is empty in the sample and has no unit may be one of rare remarks."""
        return frozenset(
            place
            for place, kind in self.kinds.items()
            if kind == "words"
            or (self.layout.kinds[place] == "missing" and not self.headings[place].unit)
        )


def make_plan(source: str, head: bytes, digest: bytes, decimal_mark: str | None = None) -> Plan:
    """Takes the first layout that has a header, else the one that needs none."""
    limits.check_size(source, widest(head) // 4, 0)  # spares a hopeless file the exact count
    lines = head_lines(head)
    fits: list[tuple[Layout, Header, int]] = []
    fault = ValueError("holds no rows of samples")
    for layout in candidates(digest):
        if (first := layout.first_data_line(lines)) is not None:
            try:
                fits.append((layout, read_header(lines[:first], layout), first))
            except ValueError as error:
                fault = error
    if not fits:
        raise fault
    layout, header, first = next((fit for fit in fits if fit[1].headings), fits[0])
    sample = [cell for row in layout.sample for cell in row]
    has_comma = "," in "".join(sample)
    numbers = [cell for cell in sample if has_comma and cells.kind(cell) == "number"]
    decimal_mark = decimal_mark or cells.decimal_mark(numbers, layout.separator)
    if decimal_mark is None or (len(fits) > 1 and not header.headings):
        example = next((cell for cell in numbers if "," in cell), lines[first].strip())
        raise ValueError(
            f"the comma in {cells.shown(example)} may or may not be a decimal comma; "
            "save the file with decimal points, a header and no thousands separator"
        )
    return Plan(layout, header, decimal_mark, first)
