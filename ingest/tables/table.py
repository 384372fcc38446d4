"""A table once its cells are read, whatever kind of file held it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from domain.units import find_unit, seconds_in

if TYPE_CHECKING:
    import polars as pl

Indexes = NDArray[np.int64]


@dataclass(frozen=True)
class Heading:
    text: str  # as written, such as "roof (g)"
    name: str
    unit: str  # empty when there is none; not always a known unit

    @property
    def has_unit(self) -> bool:
        return bool(find_unit(self.unit) or seconds_in(self.unit))


@dataclass(frozen=True)
class Stated:
    """What the title rows say."""

    unit: str | None = None
    rate_hz: float | None = None
    timezone: str | None = None
    scale: str | None = None  # such as "g x 0.001", which may or may not have been applied
    raw_unit: str | None = None  # such as "counts"; a column's own unit overrules it


@dataclass(frozen=True)
class Column:
    heading: Heading
    values: "pl.Series"  # Float64, or String for dates and times; null where a cell is missing

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.is_float()


@dataclass(frozen=True)
class Table:
    source: str
    columns: tuple[Column, ...]
    lines: Indexes  # each row's line in the file, for messages
    stated: Stated
    is_truncated: bool
