"""Structures as a workbook that imports back unchanged. Of no structures, it is the template."""

import io
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import Any

from pydantic import BaseModel

from domain.structure import Structure
from domain.thresholds import BRIDGE_SYSTEMS, BUILDING_SYSTEMS
from ingest.portfolio.columns import COLUMNS, NOTES_SHEET, REFERENCE, Column, Part
from ingest.portfolio.values import CHOICES

Cell = str | float | None

_ADVICE = (
    "Fill in the first two sheets: a row for each structure, and a row for each channel.",
    "A blank cell leaves a setting as it is, and nothing is removed by leaving its row out.",
    "A heading may name another unit, such as ft. Columns that you do not need may be deleted.",
    "A channel's row holds its first settings. Editing them corrects its whole history;",
    "for a sensor that was replaced or moved, add a row to the Changes sheet.",
)


def cell_of(item: BaseModel, column: Column) -> Cell:
    value: Any = item
    for name in column.field.split("."):
        value = getattr(value, name, None)
    if value is None or isinstance(value, (str, float)):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return "; ".join(map(_list_item, value)) or None
    if isinstance(value, datetime):
        return value.isoformat(sep=" ").removesuffix("+00:00")
    return value.isoformat() if isinstance(value, date) else value


def _list_item(item: str | float) -> str:
    if not isinstance(item, str):
        return repr(item).removesuffix(".0")
    needs_quotes = re.search(r'[;,"]|^\W*$|^n.a.?$', item, re.IGNORECASE)
    return '"{}"'.format(item.replace('"', '""')) if needs_quotes else item


def _columns(part: Part) -> list[Column]:
    own = [column for column in COLUMNS[part] if column.is_written]
    return own if part == "structures" else [REFERENCE, *own]


def _items(part: Part, structure: Structure) -> Iterator[tuple[Sequence[Cell], BaseModel]]:
    """Each with the cells that say whose it is."""
    if part == "structures":
        yield [], structure
    elif part == "changes":
        for channel in structure.channels:
            yield from (([structure.slug, channel.name], change) for change in channel.changes)
    else:
        yield from (([structure.slug], item) for item in getattr(structure, part))


def write_workbook(structures: Sequence[Structure]) -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        for part in COLUMNS:
            sheet, columns = book.add_worksheet(part.capitalize()), _columns(part)
            sheet.freeze_panes(1, 1)
            for index, column in enumerate(columns):
                # As text, so that a name typed as 001 or 1-2 is not made a number or a date.
                style = text if column.kind in ("key", "text", "names") else None
                sheet.set_column(index, index, max(len(column.heading) + 3, 16), style)
                sheet.write_string(0, index, column.heading, bold)
                if choices := _choices(column):
                    rule = {"validate": "list", "source": list(choices)}
                    sheet.data_validation(1, index, 60_000, index, rule)
            items = (item for structure in structures for item in _items(part, structure))
            for row, (owners, item) in enumerate(items, start=1):
                cells = [*owners, *(cell_of(item, column) for column in columns[len(owners) :])]
                for index, cell in enumerate(cells):
                    _write(sheet, row, index, cell)
        _write_notes(book.add_worksheet(NOTES_SHEET))
    return content.getvalue()


def _write(sheet: Any, row: int, index: int, cell: Cell) -> None:
    """Text is always written as text, so that no name becomes a formula or a link."""
    if isinstance(cell, str):
        sheet.write_string(row, index, cell)
    elif cell is not None and float(f"{cell:.16g}") == cell:
        sheet.write_number(row, index, cell)
    elif cell is not None:  # a workbook's number would lose its last digit
        sheet.write_string(row, index, repr(cell))


def _choices(column: Column) -> Sequence[str]:
    if column.kind == "system":
        return (*BUILDING_SYSTEMS, *BRIDGE_SYSTEMS)
    return ("yes", "no") if column.kind == "yes-no" else CHOICES.get(column.field, ())


def _write_notes(sheet: Any) -> None:
    lines: list[Sequence[str]] = [[line] for line in _ADVICE]
    for part in COLUMNS:
        lines += [[], [f"On the {part.capitalize()} sheet"]]
        for column in _columns(part):
            choices = ", ".join(CHOICES.get(column.field, ()))
            if note := " ".join(filter(None, (column.note, choices and f"One of {choices}."))):
                lines.append([column.heading, note])
    sheet.set_column(0, 0, 28)
    for row, line in enumerate(lines):
        for index, words in enumerate(line):
            sheet.write_string(row, index, words)
