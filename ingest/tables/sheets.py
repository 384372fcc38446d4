"""A workbook's cells, by python-calamine, once it is known that they fit in memory."""

import csv
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from typing import Any

from domain.errors import InputError
from ingest import archive, limits
from ingest.reading import damage_reported
from ingest.source import SourceFile
from ingest.tables.table import faults_reported

MAX_CELLS = 10_000_000  # from A1 to the last filled row and column, all of which calamine keeps
_XLS_FILE, _XLS_WORKBOOK = b"\xd0\xcf\x11\xe0", b"\x09\x08\x10\x00\x00\x06\x05\x00"
# Cells outside A1:CV99999, and outside A1:Y399999. A sheet within either needs no exact count.
_OUTSIDE = [
    rf"""r=["'](?:{columns}[0-9]|[A-Za-z]+{rows})"""
    for columns, rows in [
        ("(?:[A-Za-z]{3,}|[D-Za-z][A-Za-z]|[A-C][a-z]|C[W-Z])", "[0-9]{6}"),
        ("(?:[A-Za-z]{2,}|[Za-z])", "(?:[4-9][0-9]{5}|[0-9]{7})"),
    ]
]
_FILLED_CELL = r"""\br=["'][A-Za-z]{1,7}[0-9]{1,12}["'][^>/]*>"""

Rows = list[list[Any]]


def is_workbook(file: SourceFile) -> bool:
    is_xls = file.head.startswith(_XLS_FILE) and _XLS_WORKBOOK in file.head
    return is_xls or archive.is_spreadsheet(file)


def text_cells(file: SourceFile) -> dict[str, list[list[str]]]:
    """Each sheet from its cell A1, by name. A CSV file is one sheet, named ""."""
    if is_workbook(file):
        return {name: [list(map(cell_text, row)) for row in rows] for name, rows in sheets(file)}
    with faults_reported(file.name):
        text = file.content.decode("utf-8-sig")
    with damage_reported(file.name, "CSV"):
        separator = max(",;\t|", key=lambda mark: _agreeing_rows(text, mark))
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        return {"": [[cell.strip() for cell in row] for row in rows]}


def sheets(file: SourceFile) -> Iterator[tuple[str, Rows]]:
    import python_calamine

    content = file.content
    with library_faults(file.name, "spreadsheet"):
        if archive.is_spreadsheet(file):
            _check_fits(file.name, content)
        book = python_calamine.load_workbook(io.BytesIO(content))
    for place, about in enumerate(book.sheets_metadata):
        if about.typ == python_calamine.SheetTypeEnum.WorkSheet:
            with library_faults(file.name, "spreadsheet"):
                sheet = book.get_sheet_by_index(place, load_merged_cells=False)
                _check_cells(file.name, *(last + 1 for last in sheet.end or (0, 0)))
                rows = sheet.to_python(skip_empty_area=False)
                del sheet
            yield about.name, rows


def cell_text(cell: object, decimal_mark: str = ".") -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal_mark)
    if isinstance(cell, datetime | time):
        return cell.isoformat(timespec="microseconds")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return cell.isoformat() if isinstance(cell, date) else " ".join(str(cell).split())


@contextmanager
def library_faults(source: str, format_name: str) -> Iterator[None]:
    """Like `damage_reported`, for a library in Rust, whose panics are no Exception."""
    with damage_reported(source, format_name):
        try:
            yield
        except BaseException as error:
            if type(error).__name__ == "PanicException":
                raise RuntimeError from error
            raise


def _agreeing_rows(text: str, separator: str) -> int:
    """How many separators the first rows have, among those of the commonest width."""
    rows = csv.reader(text[: 1 << 16].splitlines(), delimiter=separator)
    widths = [len(row) - 1 for row in rows]
    return max((width * widths.count(width) ** 2 for width in set(widths)), default=0)


def _check_fits(source: str, content: bytes) -> None:
    import polars as pl

    with zipfile.ZipFile(io.BytesIO(content)) as book:
        parts = book.infolist()
        if sum(part.file_size for part in parts) > limits.MAX_WHOLE_BYTES:
            raise InputError(
                source,
                "unzips to more than a spreadsheet's limit of "
                f"{limits.size(limits.MAX_WHOLE_BYTES)}; save it as CSV",
            )
        if any(
            part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts
        ):
            raise zipfile.BadZipFile
        for part in parts:
            # To its end, where zipfile checks it against the size and checksum that it declared.
            with book.open(part) as stream:
                xml = stream.read(part.file_size + 1)
            if b"sheetData" not in xml:
                continue
            text = pl.Series([xml]).cast(pl.String)
            if all(text.str.contains(outside)[0] for outside in _OUTSIDE):
                filled = text.str.extract_all(_FILLED_CELL)[0].str
                rows = filled.extract(r"([0-9]+)").cast(pl.Int64).to_numpy().max(initial=0)
                letters = filled.extract(r"([A-Za-z]+)[0-9]").unique()
                _check_cells(source, int(rows), max(map(_column_number, letters), default=0))


def _column_number(letters: str) -> int:
    return sum((ord(c) - ord("A") + 1) * 26**n for n, c in enumerate(reversed(letters.upper())))


def _check_cells(source: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            source,
            f"has a sheet of {rows:,} rows by {columns:,} columns, past the limit of "
            f"{MAX_CELLS:,} cells; delete any stray cell far from the table, or save it as CSV",
        )
