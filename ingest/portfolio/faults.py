"""What is wrong with a spreadsheet, and where."""

from collections.abc import Sequence
from typing import NamedTuple

from domain.errors import InputError

MOST_LISTED = 500


class Fault(NamedTuple):
    sheet: str  # empty in a CSV file
    row: int
    column: str  # its letter and heading; empty when the row as a whole is at fault
    message: str

    def __str__(self) -> str:
        parts = (
            self.sheet and f"sheet {self.sheet}",
            f"row {self.row}",
            self.column and f"column {self.column}",
        )
        return f"{', '.join(filter(None, parts))}: {self.message}"


class SheetFaults(InputError):
    def __init__(self, source: str, faults: Sequence[Fault]) -> None:
        sheets = list(dict.fromkeys(fault.sheet for fault in faults))
        ordered = sorted(dict.fromkeys(faults), key=lambda f: (sheets.index(f.sheet), f.row))
        self.count, self.faults = len(ordered), ordered[:MOST_LISTED]
        more = f" (and {self.count - 1:,} more)" if self.count > 1 else ""
        super().__init__(source, f"{ordered[0]}{more}")


def letter(index: int) -> str:
    """A column's, counting from 0."""
    return (letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
