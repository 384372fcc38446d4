"""Dates as people type them, in an order that is beyond doubt."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from dateutil import parser

from ingest.tables.cells import shown

# What a cell leaves out comes from these, and so shows as a difference.
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-02"))
_NUMERIC = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?\d{4}")


def is_day_first(cells: Iterable[str]) -> bool | None:
    """What the dates with a day past the 12th show, if they agree."""
    pairs = [(int(date[1]), int(date[2])) for cell in cells if (date := _NUMERIC.match(cell))]
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def moment(cell: str, day_first: bool | None) -> datetime:
    """It must give a day, a month and a year of four digits."""
    orders = (False, True) if day_first is None else (day_first,)
    first, *others = (_whole(cell, order and not cell[:4].isdigit()) for order in orders)
    if others and first != others[0]:
        raise ValueError(
            f"{shown(cell)} could be {first:%Y-%m-%d} or {others[0]:%Y-%m-%d}; write it that way"
        )
    return first


def _whole(cell: str, day_first: bool) -> datetime:
    with suppress(ValueError, OverflowError):
        first, other = (
            parser.parse(cell[:80], default=default, dayfirst=day_first, tzinfos=_offset_s)
            for default in _DEFAULTS
        )
        if first == other and 1000 < first.year < 9000 and str(first.year) in cell:
            return first
    raise ValueError(f"{shown(cell)} is not a date such as 2026-03-31")


def _offset_s(zone_name: str | None, offset_s: int | None) -> int | None:
    """An abbreviation such as CST names several zones."""
    if (zone_name and offset_s is None) or abs(offset_s or 0) >= 24 * 3600:
        raise ValueError(zone_name)
    return offset_s
