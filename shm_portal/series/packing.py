"""One stretch of hours to bytes and back."""

import numpy as np

from domain.trace import Samples

DAYS = 128
HOURS = 24 * DAYS
MAX_ROUNDING = 1e-4  # of the stretch's range, or it is stored in double precision
_MASK_BYTES = HOURS // 8


def firsts(first_hour: int, stop_hour: int) -> range:
    """Of the stretches that hold those hours."""
    return range(first_hour - first_hour % HOURS, stop_hour, HOURS)


def in_single(values: Samples) -> Samples:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


def packed(values: Samples) -> tuple[str, bytes, bytes]:
    """The type; each day's mean, low and high; a bit for each hour, and then the readings."""
    is_read = ~np.isnan(values)
    readings, by_day = values[is_read], values.reshape(DAYS, 24)
    is_spoilt = np.abs(in_single(readings) - readings).max() > MAX_ROUNDING * np.ptp(readings)
    dtype = "<f8" if is_spoilt else "<f4"
    with np.errstate(invalid="ignore"):
        means = np.nansum(by_day, axis=1) / is_read.reshape(DAYS, 24).sum(axis=1)
    days = np.array([means, np.fmin.reduce(by_day, axis=1), np.fmax.reduce(by_day, axis=1)], dtype)
    return dtype, days.tobytes(), np.packbits(is_read).tobytes() + readings.astype(dtype).tobytes()


def hours_in(dtype: str, packed: bytes) -> Samples:
    values = np.full(HOURS, np.nan)
    is_read = np.unpackbits(np.frombuffer(packed, np.uint8, _MASK_BYTES)).view(bool)
    values[is_read] = np.frombuffer(packed, dtype, offset=_MASK_BYTES)
    return values


def days_in(dtype: str, packed: bytes) -> Samples:
    return np.frombuffer(packed, dtype).reshape(3, DAYS)
