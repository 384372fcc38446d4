"""Where a direction's drift, or another measure, falls among its limits, as percentages of a bar.

Each class takes a quarter of the bar, so that close thresholds stay readable on a phone.
"""

from dataclasses import dataclass

import numpy as np

from domain.assessment import DirectionResult, DriftEstimate, MeasureResult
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
    drifts = direction.peak_drift, direction.floor_drift, direction.estimated_peak_drift
    return _scale(direction.thresholds.limits, *drifts, direction.thresholds.complete)


def other_scales(direction: DirectionResult) -> list[tuple[MeasureResult, DriftScale]]:
    return [
        (m, _scale(m.limits.limits, m.measured, m.floor, m.estimate))
        for m in direction.measures
        if m.measure != "drift"
    ]


def _scale(
    limits: tuple[float, float, float],
    peak: float | None,
    floor: float | None,
    estimate: DriftEstimate | None,
    complete: float | None = None,
) -> DriftScale:
    largest = max(peak or 0, estimate.high if estimate else 0)
    end = max(complete or 2 * limits[-1], 1.05 * largest)

    def place(value: float) -> float:
        edges = np.arange(len(GRADES) + 1) * BAND_WIDTH
        return round(float(np.interp(value, (0, *limits, end), edges)), 2)

    return DriftScale(
        bands=[LOOKS[grade] for grade in GRADES],
        ticks=[(place(limit), limit) for limit in limits],
        peak=None if peak is None else place(peak),
        floor=None if floor is None else place(floor),
        estimate=[*map(place, (estimate.low, estimate.median, estimate.high))] if estimate else [],
    )
