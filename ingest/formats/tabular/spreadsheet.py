"""Workbooks: xlsx, and the other kinds that python-calamine reads."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from domain.errors import InputError
from ingest import limits
from ingest.formats.tabular import phyphox
from ingest.reading import Reading
from ingest.source import Hints, SourceFile
from ingest.tables import sheets
from ingest.tables.table import Table, faults_reported

_SUMMARY_ROWS = 50  # beside a longer table, a sheet this short that cannot be read holds notes


def recognises(file: SourceFile) -> bool:
    return sheets.is_workbook(file)


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    from ingest.tables import traces

    for file in files:
        tables, meta_rows = _tables(file)
        longest = max(len(table.lines) for table in tables)
        for table in tables:
            source = table.source if len(tables) > 1 else file.name
            described = phyphox.described(replace(table, source=source), meta_rows)
            try:
                yield from traces.from_table(described, hints)
            except InputError:
                if not len(table.lines) <= _SUMMARY_ROWS < longest:
                    raise


def _tables(file: SourceFile) -> tuple[list[Table], list[list[str]]]:
    from ingest.tables.sheet_rows import read_sheet

    tables: list[Table] = []
    meta_rows, faults = [], []
    for name, rows in sheets.sheets(file):
        source = f"{file.name}/{name}"
        if name in phyphox.META_SHEETS:
            meta_rows += [list(map(sheets.cell_text, row)) for row in rows]
            continue
        try:
            with faults_reported(source):
                tables += filter(None, [read_sheet(source, rows)])
        except InputError as fault:
            if len(rows) > _SUMMARY_ROWS:
                raise
            faults.append(fault)
        limits.check_file_count(source, len(tables))
    if faults and all(len(table.lines) <= _SUMMARY_ROWS for table in tables):
        raise faults[0]
    if not tables:
        raise InputError(file.name, "has no sheet with rows of samples")
    return tables, meta_rows
