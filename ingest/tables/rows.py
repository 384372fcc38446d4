"""A run of a text table's lines to its cells: by polars where it can be, else line by line."""

import math
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from ingest.tables import cells
from ingest.tables.cells import SPACES
from ingest.tables.plan import Plan
from ingest.tables.table import Indexes
from ingest.tables.text import count

_LINE_BY_LINE_BYTES = 1 << 15
_WRAPPED_LINES = 10
_MARKS = "|".join(re.escape(mark) for mark in sorted(cells.MISSING) if mark)
_STAMP = r"^[^#%\n\d]*\d[^#%\n]*$"
_COMMENT = rf'^[ \t"]*(?:{"|".join(cells.COMMENT_MARKS)})'
_COMPRESSED = (b"\x1f\x8b", b"x\x01", b"x^", b"x\x9c", b"x\xda", b"(\xb5")  # polars would unpack it

Rows = tuple[pl.DataFrame, Indexes]  # with the line that each came from


class RowReader:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.separator, self.width = plan.layout.separator, len(plan.layout.kinds)
        self.schema = {
            str(place): pl.Float64 if kind == "number" else pl.String
            for place, kind in plan.kinds.items()
        }
        self.line = plan.first_line + 1
        self._footer_fault = ""  # words under the last row are a footer; with rows after, a fault

    @property
    def has_passed_footer(self) -> bool:
        return bool(self._footer_fault)

    def read(self, stretch: bytes) -> list[Rows]:
        """Splits a stretch that polars cannot read, so that an odd line slows only its own part."""
        if (frame := self._clean(stretch)) is not None:
            self.line += len(frame)
            return [(frame, np.arange(self.line - len(frame), self.line, dtype=np.int32))]
        rows = self._tidied(stretch)
        if rows is None and len(stretch) > _LINE_BY_LINE_BYTES:
            step = len(stretch) // 16
            ends = sorted(
                {stretch.find(b"\n", step * n) + 1 for n in range(1, 16)} | {len(stretch)}
            )
            if len(ends) > 1:
                parts = (stretch[start:end] for start, end in zip([0, *ends], ends, strict=False))
                return [rows for part in parts for rows in self.read(part)]
        rows = rows or self._line_by_line(stretch)
        self.line += count(stretch, "\n")
        return [rows]

    def _clean(self, stretch: bytes) -> pl.DataFrame | None:
        """None unless every line is a full row of plain values."""
        if self._footer_fault or stretch.startswith(_COMPRESSED):
            return None
        if self.separator == SPACES:
            stretch = _single_spaced(stretch)
        try:
            frame = pl.read_csv(
                stretch,
                has_header=False,
                separator=self.separator,
                decimal_comma=self.plan.decimal_mark == ",",
                schema={str(n): self.schema.get(str(n), pl.String) for n in range(self.width)},
            )
        except (pl.exceptions.PolarsError, OSError):
            return None
        # polars fills a short line with nulls, and lets an open quote swallow the lines below.
        last = frame.to_series(-1)
        may_swallow = "words" in self.plan.kinds.values() or len(self.schema) < self.width
        if last.null_count() or may_swallow:
            separators = len(frame) * (self.width - 1)
            if count(stretch, "\n") != len(frame):
                return None
            if last.null_count() and count(stretch, self.separator) != separators:
                return None
        frame = frame[list(self.schema)] if len(self.schema) < self.width else frame
        for place, kind in self.plan.kinds.items():
            if kind == "stamp" and not frame[str(place)].str.contains(_STAMP).all():
                return None
        if self.plan.decimal_mark == "," and self._has_point(stretch):
            return None
        return frame

    def _has_point(self, stretch: bytes) -> bool:
        """polars takes a point for a decimal mark even beside decimal commas."""
        if "stamp" not in self.plan.layout.kinds:
            return b"." in stretch
        return re.search(rb"\.\d{3}(?<![:.]\d\d\.\d{3})(?<!\.\d\.\d{3})", stretch) is not None

    def _tidied(self, stretch: bytes) -> Rows | None:
        """Without empty lines, comments, repeated headers, padding and words for "missing"."""
        if len(stretch) <= _LINE_BY_LINE_BYTES or self.width == 1:
            return None
        lines = pl.Series(stretch.decode().split("\n")[:-1])
        gap = re.escape(self.separator)
        lines = lines.str.replace_all(rf"^ +|[ \r]+$| *({gap}) *", "${1}")
        for _ in range(2):  # neighbours share a separator
            lines = lines.str.replace_all(rf'(?i)(^|{gap})"?(?:{_MARKS})"?({gap}|$)', "${1}NaN${2}")
        is_row = (lines != "") & ~lines.str.contains(_COMMENT)
        is_row &= ~lines.is_in(list(self.plan.header.lines))
        frame = self._clean(f"{lines.filter(is_row).str.join(chr(10)).item()}\n".encode())
        if frame is None or len(frame) != is_row.sum():
            return None
        return frame, self.line + is_row.arg_true().to_numpy().astype(np.int32)

    def _line_by_line(self, stretch: bytes) -> Rows:
        columns: list[list[float | str | None]] = [[] for _ in self.schema]
        lines = []
        for line, text in self._unwrapped(stretch.decode().split("\n")[:-1]):
            bare = text.strip()
            if (not bare and self.width > 1) or (bare and bare in self.plan.header.lines):
                continue
            if cells.is_comment(bare):
                continue
            row = cells.split(text, self.separator)
            if not any(row):
                row = [""] * self.width
            try:
                values = self._values(row)
            except ValueError as error:
                is_words = not bare.lstrip('"*-=[<( ')[:1].isdigit()
                if is_words and not self.plan.layout.is_data(row):
                    self._footer_fault = self._footer_fault or f"line {line} {error}"
                    continue
                raise ValueError(self._footer_fault or f"line {line} {error}") from None
            if self._footer_fault and any(row):
                raise ValueError(self._footer_fault)
            for column, value in zip(columns, values, strict=True):
                column.append(value)
            lines.append(line)
        return pl.DataFrame(columns, schema=self.schema, orient="col"), np.array(lines, np.int32)

    def _unwrapped(self, texts: list[str]) -> Iterator[tuple[int, str]]:
        """Numbered lines, joined where a remark was broken inside its quotes."""
        place = 0
        while place < len(texts):
            last = place
            if texts[place].count('"') % 2:
                for below, text in enumerate(texts[place + 1 : place + _WRAPPED_LINES], place + 1):
                    if text.strip() and self.plan.layout.is_data(cells.split(text, self.separator)):
                        break
                    if text.count('"') % 2:
                        last = below
                        break
            yield self.line + place, " ".join(text.rstrip("\r") for text in texts[place : last + 1])
            place = last + 1

    def _values(self, row: list[str]) -> list[float | str | None]:
        kinds, lenient = self.plan.kinds, self.plan.lenient
        if len(row) != self.width:
            needed = max(place for place in kinds if place not in lenient) + 1
            is_shifted = len(row) < self.width and self.separator == SPACES
            if len(row) < needed or any(row[self.width :]) or is_shifted:
                raise ValueError(f"has {len(row)} cells where the other rows have {self.width}")
            row = row + [""] * self.width
        values: list[float | str | None] = []
        for place, kind in kinds.items():
            cell = row[place]
            if kind == "stamp" and cells.kind(cell) == "words":
                raise ValueError(f"has {cells.shown(cell)} where a time should be")
            if kind != "number":
                values.append(cell or None)
                continue
            value = cells.number(cell, self.plan.decimal_mark)
            if value is None and cell and place not in lenient:
                if cell.casefold() not in cells.MISSING:
                    raise ValueError(f"has {cells.shown(cell)} where a number should be")
                value = math.nan
            values.append(value)
        return values


def _single_spaced(stretch: bytes) -> bytes:
    """Aligned columns with one space between cells and none at a line's ends."""
    codes = np.frombuffer(stretch.translate(bytes.maketrans(b"\t\r", b"  ")), np.uint8)
    before_blank = np.append(codes[1:] <= ord(" "), True)
    codes = codes[(codes != ord(" ")) | ~before_blank]
    return codes.tobytes().replace(b"\n ", b"\n").removeprefix(b" ")
