"""Counts to a physical unit, by a figure that a file gives."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from domain.units import find_unit, parse_sensitivity
from ingest.reading import Reading


def converted(counts: Reading, counts_per_unit: float, unit: str) -> Reading:
    """A figure or unit that cannot be used leaves the counts, so that somebody is asked."""
    if not (1e-20 < abs(counts_per_unit) < 1e20 and find_unit(unit)):
        return counts
    header = counts.header
    with suppress(ValueError):  # it is offered only in a form that a channel can keep
        spelling = f"{counts_per_unit:.9g} counts/({unit})"
        parse_sensitivity(spelling)
        header = replace(header, sensitivity=spelling)
    with np.errstate(all="ignore"):
        values = np.multiply(counts.values, 1 / counts_per_unit, dtype=np.float64)
    return replace(counts, values=values, unit=unit, header=header, is_counts=False)
