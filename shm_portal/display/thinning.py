"""Fewer points for the browser, with every peak and gap still there."""

import math

import numpy as np
from numpy.typing import NDArray

from domain.trace import Samples


def kept_indices(values: Samples, buckets: int) -> NDArray[np.intp]:
    """Both ends, and each bucket's lowest sample, highest sample and first gap, in order."""
    if len(values) <= 2 * buckets:
        return np.arange(len(values))
    width = math.ceil(len(values) / buckets)
    rows = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    starts = np.arange(len(rows)) * width
    gaps = np.isnan(rows)
    return np.unique(
        np.concatenate(
            [
                [0, len(values) - 1],
                starts + np.where(gaps, np.inf, rows).argmin(axis=1),
                starts + np.where(gaps, -np.inf, rows).argmax(axis=1),
                (starts + gaps.argmax(axis=1))[gaps.any(axis=1)],
            ]
        )
    )
