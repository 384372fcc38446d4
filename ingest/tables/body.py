"""A text table's rows: polars reads each clean stretch, and an untidy one is read line by line."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from domain.errors import InputError
from ingest import limits
from ingest.source import SourceFile
from ingest.tables import cells, ending
from ingest.tables.cells import SPACES
from ingest.tables.header import Header, read_header
from ingest.tables.layout import HEAD_BYTES, Layout, candidates, head_lines
from ingest.tables.table import Column, Heading, Table

_STRETCH_BYTES = 1 << 22
_LINE = "line"


def read_table(file: SourceFile) -> Table:
    content = file.content.rstrip(b"\0\x1a")
    if b"\n" not in content[:HEAD_BYTES]:
        content = content.replace(b"\r", b"\n")
    try:
        reader, first_line = _plan(content)
        limits.check_size(file.name, len(reader.schema) - 2, 0)
        return reader.read(file.name, content, first_line)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, content.find(error.object) + error.start) + 1
        raise InputError(
            file.name, f"is not UTF-8 text (see line {line}); save it as CSV UTF-8"
        ) from error
    except ValueError as error:
        raise InputError(file.name, str(error)) from error


def _plan(content: bytes) -> tuple["_RowReader", int]:
    """The reader for the first layout that has a header, else for the one that needs none."""
    lines = head_lines(content)
    fits: list[tuple[Layout, Header, int]] = []
    fault = ValueError("holds no rows of samples")
    for layout in candidates(content):
        if (first := layout.first_data_line(lines)) is not None:
            try:
                fits.append((layout, read_header(lines[:first], layout), first))
            except ValueError as error:
                fault = error
    if not fits:
        raise fault
    layout, header, first = next((fit for fit in fits if fit[1].headings), fits[0])
    numbers = [cell for row in layout.sample for cell in row if cells.kind(cell) == "number"]
    decimal_mark = cells.decimal_mark(numbers, layout.separator)
    if decimal_mark is None or (len(fits) > 1 and not header.headings):
        example = next((cell for cell in numbers if "," in cell), lines[first].strip())
        raise ValueError(
            f"the comma in {cells.shown(example)} may or may not be a decimal comma; "
            "save the file with decimal points, a header and no thousands separator"
        )
    return _RowReader(layout, header, decimal_mark), first


@dataclass
class _RowReader:
    layout: Layout
    header: Header
    decimal_mark: str
    footer_fault: str = ""  # words under the last row are a footer; with rows after them, a fault

    def __post_init__(self) -> None:
        kinds = self.layout.kinds
        self.headings = self.header.headings or (Heading("", "", ""),) * len(kinds)
        self.schema: dict[str, type[pl.DataType]] = {}
        for place, (kind, heading) in enumerate(zip(kinds, self.headings, strict=True)):
            if kind == "stamp":
                self.schema[str(place)] = pl.String
            elif kind == "number" or heading.has_unit or (kind == "missing" and heading.text):
                self.schema[str(place)] = pl.Float64
        self.places = [int(place) for place in self.schema]
        # A column that is empty in the sample and has no unit may be one of rare remarks.
        self.lenient = {
            n for n in self.places if kinds[n] == "missing" and not self.headings[n].unit
        }

    def read(self, source: str, content: bytes, first_line: int) -> Table:
        start = 0 if first_line else len(content) - len(content.removeprefix(b"\xef\xbb\xbf"))
        for _ in range(first_line):
            start = content.index(b"\n", start) + 1
        end, is_truncated = ending.last_whole_row(content, start, self.layout, self.decimal_mark)
        frames, line = [], first_line + 1
        for stretch in _stretches(content, start, end):
            if len(stretch) > 2 * _STRETCH_BYTES:
                raise ValueError(f"has a line far too long to be a row, after line {line}")
            line_count = int(np.count_nonzero(np.frombuffer(stretch, np.uint8) == ord("\n")))
            limits.check_size(source, len(self.schema) - 1, line + line_count - first_line - 1)
            frame = self._clean(stretch, line, line_count)
            frames.append(self._untidy(stretch, line) if frame is None else frame)
            line += line_count
        if sum(map(len, frames)) < 2:
            raise ValueError("holds fewer than two whole rows of samples")
        rows = pl.concat(frames, rechunk=False)
        columns = tuple(Column(self.headings[place], rows[str(place)]) for place in self.places)
        return Table(source, columns, rows[_LINE].to_numpy(), self.header.stated, is_truncated)

    def _clean(self, stretch: bytes, line: int, line_count: int) -> pl.DataFrame | None:
        """None unless every line is a full row of plain values."""
        separator, width = self.layout.separator, len(self.layout.kinds)
        if separator == SPACES:
            stretch = _single_spaced(stretch)
        separators = np.count_nonzero(np.frombuffer(stretch, np.uint8) == ord(separator))
        if self.footer_fault or separators != line_count * (width - 1):
            return None
        try:
            frame = pl.read_csv(
                stretch,
                has_header=False,
                separator=separator,
                decimal_comma=self.decimal_mark == ",",
                schema={str(n): self.schema.get(str(n), pl.String) for n in range(width)},
            ).select(list(self.schema))
        except pl.exceptions.PolarsError:
            return None
        for stamps in frame.select(pl.col(pl.String)):
            if not stamps.str.contains(r"^[^#%]*\d").all():
                return None
            frame = frame.with_columns(stamps.str.strip_chars())
        if len(frame) != line_count or (self.decimal_mark == "," and self._has_point(stretch)):
            return None
        return frame.with_columns(pl.Series(_LINE, np.arange(line, line + line_count)))

    def _has_point(self, stretch: bytes) -> bool:
        """polars takes a point for a decimal mark even beside decimal commas."""
        has_stamps = "stamp" in self.layout.kinds
        if not has_stamps:
            return b"." in stretch
        return re.search(rb"\.\d{3}(?<![:.]\d\d\.\d{3})(?<!\.\d\.\d{3})", stretch) is not None

    def _untidy(self, stretch: bytes, first_line: int) -> pl.DataFrame:
        width = len(self.layout.kinds)
        columns: list[list[float | str | None]] = [[] for _ in self.places]
        lines = []
        for line, text in enumerate(stretch.decode().split("\n")[:-1], first_line):
            bare = text.strip()
            if (not bare and width > 1) or (bare and bare in self.header.lines):
                continue
            if cells.is_comment(bare):
                continue
            row = cells.split(text, self.layout.separator)
            if not any(row):
                row = [""] * width
            try:
                values = self._values(row)
            except ValueError as error:
                if not bare.lstrip('"*-=[<( ')[:1].isdigit() and not self.layout.is_data(row):
                    self.footer_fault = self.footer_fault or f"line {line} {error}"
                    continue
                raise ValueError(self.footer_fault or f"line {line} {error}") from None
            if self.footer_fault and any(row):
                raise ValueError(self.footer_fault)
            for column, value in zip(columns, values, strict=True):
                column.append(value)
            lines.append(line)
        frame = pl.DataFrame(columns, schema=self.schema, orient="col")
        return frame.with_columns(pl.Series(_LINE, lines, pl.Int64))

    def _values(self, row: list[str]) -> list[float | str | None]:
        width = len(self.layout.kinds)
        if len(row) != width:
            needed = max(n for n in self.places if n not in self.lenient) + 1
            is_shifted = len(row) < width and self.layout.separator == SPACES
            if len(row) < needed or any(row[width:]) or is_shifted:
                raise ValueError(f"has {len(row)} cells where the other rows have {width}")
            row = row + [""] * width
        values: list[float | str | None] = []
        for place in self.places:
            cell = row[place]
            if self.layout.kinds[place] == "stamp":
                if cell and cells.kind(cell) == "words":
                    raise ValueError(f"has {cells.shown(cell)} where a time should be")
                values.append(cell or None)
                continue
            value = cells.number(cell, self.decimal_mark)
            if value is None and cell and place not in self.lenient:
                if cell.casefold() not in cells.MISSING:
                    raise ValueError(f"has {cells.shown(cell)} where a number should be")
                value = math.nan
            values.append(value)
        return values


def _stretches(content: bytes, start: int, end: int) -> Iterator[bytes]:
    """Runs of whole lines, so that one untidy line slows only its own stretch."""
    while start < end:
        stop = content.find(b"\n", start + _STRETCH_BYTES, end) + 1 or end
        stretch = content[start:stop]
        yield stretch if stretch.endswith(b"\n") else stretch + b"\n"
        start = stop


def _single_spaced(stretch: bytes) -> bytes:
    """Aligned columns with one space between cells and none at a line's ends."""
    codes = np.frombuffer(stretch.translate(bytes.maketrans(b"\t\r", b"  ")), np.uint8)
    before_blank = np.append(codes[1:] <= ord(" "), True)
    codes = codes[(codes != ord(" ")) | ~before_blank]
    return codes.tobytes().replace(b"\n ", b"\n").removeprefix(b" ")
