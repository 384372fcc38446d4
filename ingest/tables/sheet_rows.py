"""A sheet's table. Its titles, headings and odd rows are read as those of a text table are."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from ingest import limits
from ingest.tables import body, cells
from ingest.tables.layout import looks_like_table
from ingest.tables.plan import Plan, make_plan
from ingest.tables.rows import RowReader, Rows
from ingest.tables.sheets import cell_text
from ingest.tables.table import Table

_HEAD_ROWS = 100
_SAMPLE_ROWS = 100
_BLOCK_CELLS = 50_000

Sheet = Sequence[Sequence[Any]]


def read_sheet(source: str, sheet: Sheet) -> Table | None:
    """None for a sheet of notes."""
    filled = len(sheet)
    while filled and all(cell == "" for cell in sheet[filled - 1]):
        filled -= 1
    if not filled:
        return None
    limits.check_size(source, len(sheet[0]) // 4, 0)
    sample = [
        sheet[n]
        for n in sorted({n * (filled - 1) // _SAMPLE_ROWS for n in range(_SAMPLE_ROWS + 1)})
    ]
    mark = _decimal_mark(sample)
    digest = _text(sample, mark)
    if not looks_like_table(digest):
        return None
    # Cells hold their numbers, so the mark is open only where one column holds whole lines of text.
    given_mark = mark if len(sheet[0]) > 1 else None
    plan = make_plan(source, _text(sheet[:_HEAD_ROWS], mark), digest, given_mark)
    return body.gathered(source, plan, _blocks(sheet[:filled], plan, mark), is_truncated=False)


def _decimal_mark(sample: Sheet) -> str:
    """Of the numbers that are stored as text."""
    texts = [c for row in sample for c in row if isinstance(c, str) and cells.kind(c) == "number"]
    if mark := cells.decimal_mark(texts, "\t"):
        return mark
    example = next(text for text in texts if "," in text)
    raise ValueError(
        f"the comma in {cells.shown(example)} may or may not be a decimal comma; "
        "store the cells as numbers, not as text"
    )


def _text(rows: Sheet, mark: str) -> bytes:
    lines = ("\t".join([cell_text(cell, mark) for cell in row]) + "\n" for row in rows)
    return "".join(lines).replace('"', "″").encode(errors="replace")


def _blocks(sheet: Sheet, plan: Plan, mark: str) -> Iterator[Rows]:
    reader, step = RowReader(plan), _BLOCK_CELLS // len(sheet[0]) + 1
    is_plain = len(plan.layout.kinds) == len(sheet[0]) and mark == "."
    for first in range(plan.first_line, len(sheet), step):
        rows = sheet[first : first + step]
        frame = _typed(rows, plan) if is_plain and not reader.has_passed_footer else None
        if frame is None:
            reader.line = first + 1
            yield from reader.read(_text(rows, mark))
        else:
            yield frame, np.arange(first + 1, first + 1 + len(rows), dtype=np.int32)


def _typed(rows: Sheet, plan: Plan) -> pl.DataFrame | None:
    """None unless every cell is of its column's kind."""
    read: dict[str, Any] = {}
    for place, kind in plan.kinds.items():
        cell_of = itemgetter(place)
        if kind == "stamp" and any(
            isinstance(c, str) and cells.kind(c) == "words" for c in map(cell_of, rows)
        ):
            return None
        if kind != "number":
            read[str(place)] = pl.Series(
                [cell_text(c) or None for c in map(cell_of, rows)], dtype=pl.String
            )
            continue
        try:
            read[str(place)] = np.fromiter(map(cell_of, rows), np.float64, len(rows))
        except (TypeError, ValueError):
            return None
    return pl.DataFrame(read)
