"""Many structures and their channels, from and to a spreadsheet."""

from ingest.portfolio.faults import Fault, SheetFaults
from ingest.portfolio.plan import Plan, plan_of
from ingest.portfolio.rows import MAX_BYTES, MAX_ROWS, MAX_STRUCTURES, Book, check_size, read_book
from ingest.portfolio.workbook import write_workbook

__all__ = [
    "MAX_BYTES",
    "MAX_ROWS",
    "MAX_STRUCTURES",
    "Book",
    "Fault",
    "Plan",
    "SheetFaults",
    "check_size",
    "plan_of",
    "read_book",
    "write_workbook",
]
