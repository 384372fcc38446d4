"""Matrices whose first six columns are MATLAB's [year month day hour minute second]."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ingest import limits
from ingest.formats.laboratory.arrays.stored import Stored

COLUMNS = 6
_RANGES = ((1900, 2200), (1, 13), (1, 32), (0, 25), (0, 60), (0, 61))
_LENGTHS_US = (86_400e6, 3600e6, 60e6, 1e6)
_FIRST_ROWS = 8


def times_in(matrix: Stored) -> Stored | None:
    sides = matrix.sides
    if matrix.dtype.kind not in "iuf" or len(sides) != 2:
        return None
    if not COLUMNS <= min(sides) <= limits.MAX_CHANNELS + COLUMNS:
        return None
    strands = matrix.strands(max(sides))[:COLUMNS]
    if not all(_fits(matrix.peek(s, _FIRST_ROWS), n).all() for n, s in enumerate(strands)):
        return None
    limits.check_size(matrix.file.name, 1, max(sides))
    is_real = np.ones(max(sides), bool)
    moments = np.zeros(max(sides), "M8[M]")
    for number, column in enumerate(matrix.read(strands)):
        is_real &= _fits(column, number)
        since = np.where(is_real, column, 0).astype(np.float64) - (1970, 1, 1, 0, 0, 0)[number]
        if number < 2:
            moments = moments + (since * (12, 1)[number]).astype("m8[M]")
        else:
            moments = moments + np.rint(since * _LENGTHS_US[number - 2]).astype("m8[us]")
    moments[~is_real] = np.datetime64("NaT", "us")
    return Stored.of(matrix.file.name, moments)


def _fits(column: NDArray[Any], number: int) -> NDArray[np.bool_]:
    low, high = _RANGES[number]
    return (column >= low) & (column < high) & ((np.floor(column) == column) | (number == 5))
