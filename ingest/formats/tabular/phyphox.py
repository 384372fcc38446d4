"""What the phyphox app exports beside its tables: the phone's name, and when it was recording."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from domain.errors import InputError
from ingest.source import SourceFile
from ingest.tables import cells, sheets
from ingest.tables.table import Table

META_SHEETS = ("Metadata Device", "Metadata Time")
_META = re.compile(
    rb'"property"[,;\t]"value"\r?\n|"?event"?[,;\t]"?experiment time"?[,;\t]"?system'
)


def is_meta(file: SourceFile) -> bool:
    return _META.match(file.head) is not None


def rows_about(file: SourceFile, metas: Sequence[SourceFile]) -> list[list[str]]:
    """The rows of the files in the folder `meta` beside this one, or sent loose with it."""
    folder = file.name.rpartition("/")[0]
    own = [m for m in metas if m.name.rpartition("/")[0].removesuffix("meta").rstrip("/") == folder]
    return [row for meta in own for row in sheets.text_cells(meta)[""]]


def described(table: Table, meta_rows: Iterable[Sequence[str]]) -> Table:
    starts_s, logger = [], table.stated.logger
    for row in meta_rows:
        if row[:1] == ["deviceModel"] and row[1:]:
            logger = row[1]
        elif row[:1] == ["START"]:
            times_s = [cells.number(cell.replace(",", "."), ".") for cell in row[1:3]]
            elapsed_s, epoch_s = (*times_s, None, None)[:2]
            if elapsed_s is None or epoch_s is None or not 1e9 < epoch_s < 9e9:
                raise InputError(table.source, "comes with a damaged list of start times")
            starts_s.append((elapsed_s, epoch_s))
    return replace(table, stated=replace(table.stated, starts_s=tuple(starts_s), logger=logger))
