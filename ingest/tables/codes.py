"""The numbers that loggers write for "no reading"."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_NINES = np.array([999.9, 999.99, 999.999, 6999, 7999, 9999, 9999.9, 9999.99, 9999.999])
_NINES = np.append(_NINES, [99999, 99999.9, 99999.99, 999999, 9999999, 9.99e9])
_LOGGER_CODES = np.concatenate([_NINES, -_NINES, [-999, -999.25, -8888]])
# The ends of the integer types, at which a digitiser also clips.
_RAILS = np.array([32767, -32767, -32768, 65535, 2**31 - 1, 1 - 2**31, -(2**31), 2**32 - 1])
_SMALLEST_CODE = 999
_OVERFLOW = 9.9e19  # instruments write 1e20, 9.9e37 or 1.7e38 for "no reading"
_NEARBY = 64  # samples
_WIDEST_STEP = 6  # times the mean step


def without_codes(values: NDArray[Any]) -> NDArray[Any]:
    """NaN for each, unless the signal was really passing through that value or clipped at it."""
    if not len(values):
        return values
    largest = max(float(np.fmax.reduce(values)), -float(np.fmin.reduce(values)))
    if not largest >= _SMALLEST_CODE:
        return values
    known = np.append(_LOGGER_CODES, _RAILS)
    known = known[np.abs(known) <= 1.001 * largest]
    is_code = np.zeros(len(values), bool)
    for code in known.tolist():
        if values.dtype.kind == "f" or code % 1 == 0:
            is_code |= values == (code if values.dtype.kind == "f" else int(code))
    if is_code.any():
        is_code[_readings_among(values, is_code)] = False
    if largest > _OVERFLOW:
        is_code |= np.abs(values) > _OVERFLOW
    return np.where(is_code, np.nan, values) if is_code.any() else values


def _readings_among(values: NDArray[Any], is_code: NDArray[np.bool_]) -> NDArray[np.intp]:
    places = np.flatnonzero(is_code)
    codes, others = values[places].astype(np.float64), np.where(is_code, np.nan, values)
    reach = 0.1 * np.abs(codes)
    some = others[:: len(others) // 1000 | 1]
    if len(others) >= _NEARBY and not (some % 1 > 0).any():
        # Whole numbers meet a code by chance, in a step like those around it.
        steps, firsts = np.abs(np.diff(others)), np.arange(0, len(others) - 1, _NEARBY)
        counts = np.add.reduceat(~np.isnan(steps), firsts, dtype=np.int32)
        usual = np.add.reduceat(np.nan_to_num(steps, copy=False), firsts) / counts.clip(1)
        for side in (-1, 0, 1):
            block = (places // _NEARBY + side).clip(0, len(usual) - 1)
            reach = np.maximum(reach, _WIDEST_STEP * usual[block])
    is_reading = np.zeros(len(places), bool)
    for side in (-1, 1):
        is_reading |= np.abs(others[(places + side).clip(0, len(others) - 1)] - codes) < reach
    is_rail = np.isin(codes, _RAILS)
    swings = np.count_nonzero(np.diff(np.sign(codes[is_rail])))
    if swings > 3 or is_reading[is_rail].any():
        is_reading |= is_rail
    return places[is_reading]
