"""Where a direction's drifts fall among its thresholds, as percentages of a bar's width.

Each class takes a quarter of the bar, so that close thresholds stay readable on a phone.
"""

from dataclasses import dataclass

import numpy as np

from domain.assessment import DirectionResult
from domain.damage import GRADES
from shm_portal.display.looks import LOOKS, Look

BAND_WIDTH = 100 / len(GRADES)


@dataclass(frozen=True)
class DriftScale:
    bands: list[Look]
    ticks: list[tuple[float, float]]  # place, and the threshold there
    peak: float | None
    floor: float | None
    estimate: list[float]  # low, median and high


def drift_scale(direction: DirectionResult) -> DriftScale:
    thresholds, estimate = direction.thresholds, direction.estimated_peak_drift
    largest = max(direction.peak_drift or 0, estimate.high if estimate else 0)
    end = max(thresholds.complete or 2 * thresholds.severe, 1.05 * largest)

    def place(drift: float) -> float:
        edges = np.arange(len(GRADES) + 1) * BAND_WIDTH
        return round(float(np.interp(drift, (0, *thresholds.limits, end), edges)), 2)

    return DriftScale(
        bands=[LOOKS[grade] for grade in GRADES],
        ticks=[(place(limit), limit) for limit in thresholds.limits],
        peak=None if direction.peak_drift is None else place(direction.peak_drift),
        floor=None if direction.floor_drift is None else place(direction.floor_drift),
        estimate=[*map(place, (estimate.low, estimate.median, estimate.high))] if estimate else [],
    )
