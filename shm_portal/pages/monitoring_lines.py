"""Hourly values as lines: every peak and gap kept, and weekly readings still joined."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from domain.trace import Samples
from shm_portal.display.thinning import kept_indices

NEIGHBOURS = 4  # on each side of a step, which tell how often the series is read there


def line(values: Samples, buckets: int) -> tuple[Samples, Samples]:
    """The hours from the first value, and the values there. NaN breaks the line at a gap."""
    read = np.flatnonzero(np.isfinite(values))
    if len(read) <= 2 * buckets:
        kept = read
    else:
        kept = np.union1d(kept_indices(values, buckets), read[[0, -1]])
        kept = kept[np.isfinite(values[kept])]
    pixel_hours = len(values) / buckets / 2  # a narrower gap could not be seen
    gaps_before = np.searchsorted(read[:-1][_gaps(np.diff(read), pixel_hours)], kept)
    breaks = np.flatnonzero(np.diff(gaps_before)) + 1
    return np.insert(kept + 0.5, breaks, np.nan), np.insert(values[kept], breaks, np.nan)


def _gaps(steps: NDArray[np.intp], least: float) -> NDArray[np.intp]:
    """The steps in which a reading was missed."""
    long = np.flatnonzero(steps > max(least, 1))
    if not len(long):
        return long
    around = sliding_window_view(np.pad(steps, NEIGHBOURS, "reflect"), 2 * NEIGHBOURS + 1)
    return long[steps[long] > 1.75 * np.median(around[long], axis=1)]


def alone(values: Samples) -> NDArray[np.bool_]:
    """The points of a line that are joined to no other, and so need a dot."""
    is_drawn = np.pad(np.isfinite(values), 1)
    return is_drawn[1:-1] & ~is_drawn[:-2] & ~is_drawn[2:]
