"""The numbers that loggers write for "no reading"."""

import numpy as np

from domain.trace import Samples

_NINES = np.array([999.9, 999.99, 999.999, 6999, 7999, 9999, 9999.9, 9999.99, 9999.999])
_NINES = np.append(_NINES, [99999, 99999.9, 99999.99, 999999, 9999999, 9.99e9])
_LOGGER_CODES = np.concatenate([_NINES, -_NINES, [-999, -999.25, -8888, -32768, -2147483648]])
_OVERFLOW = 9.9e19  # instruments write 1e20, 9.9e37 or 1.7e38 for "no reading"


def without_codes(values: Samples) -> Samples:
    """NaN for each, unless the signal was really passing through that value."""
    if max(np.fmax.reduce(values), -np.fmin.reduce(values)) < np.abs(_LOGGER_CODES).min():
        return values
    is_code = np.isin(values, _LOGGER_CODES)
    codes = np.flatnonzero(is_code)
    for side in (-1, 1):
        beside = (codes + side).clip(0, len(values) - 1)
        is_near = np.abs(values[beside] - values[codes]) < 0.1 * np.abs(values[codes])
        is_code[codes[is_near & ~np.isin(values[beside], _LOGGER_CODES)]] = False
    is_code |= (values > _OVERFLOW) | (values < -_OVERFLOW)
    return np.where(is_code, np.nan, values) if is_code.any() else values
