"""A table once its cells are read, whatever kind of file held it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from domain.errors import InputError
from domain.units import find_unit, seconds_in

if TYPE_CHECKING:
    import polars as pl

Indexes = NDArray[np.integer[Any]]
HEAD_ROWS = 1000  # enough to tell what a column is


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
    """What the file says outside its columns."""

    unit: str | None = None
    rate_hz: float | None = None
    timezone: str | None = None
    start: tuple[str, str, str] | None = None  # the date, time and any zone, as written
    scale: str | None = None  # such as "g x 0.001", which may or may not have been applied
    raw_unit: str | None = None  # such as "2.5 V/g"; a column's own unit overrules it
    logger: str = ""
    # Each elapsed time at which recording began or went on, with its seconds since 1970.
    starts_s: tuple[tuple[float, float], ...] = ()


class Stored(Protocol):
    """A column that is not in memory."""

    def blocks(self) -> Iterator["pl.Series"]:
        """Numbers come in one block; text comes in the same blocks for each of its columns."""


@dataclass(frozen=True, eq=False)
class Column:
    heading: Heading
    # Float64, Datetime, or String for dates and times; null where a cell is empty.
    values: "pl.Series"  # only the first rows, when the column is `stored`
    stored: Stored | None = None

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.is_float()

    @property
    def head(self) -> NDArray[Any]:
        return self.values.drop_nulls().head(HEAD_ROWS).to_numpy()

    def blocks(self) -> Iterator["pl.Series"]:
        return self.stored.blocks() if self.stored else iter([self.values])

    def numbers(self) -> "pl.Series":
        return next(self.stored.blocks()) if self.stored else self.values


@dataclass(frozen=True)
class Table:
    source: str
    columns: tuple[Column, ...]
    lines: Indexes  # each row's line in the file, for messages
    stated: Stated
    is_truncated: bool
    labels: tuple[Column, ...] = ()  # columns of words, which may say whose row it is


@contextmanager
def faults_reported(source: str) -> Iterator[None]:
    """This package's parts raise ValueError, in words that follow the name of a file."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(source, "is not UTF-8 text; save it as CSV UTF-8") from error
    except ArithmeticError as error:
        raise InputError(source, "has a time that is too large or too small to be real") from error
    except ValueError as error:
        raise InputError(source, str(error)) from error
