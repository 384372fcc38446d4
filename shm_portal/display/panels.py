"""What a plot of an assessment's signals shows, on a page and on paper alike."""

from collections.abc import Sequence

import numpy as np

from domain.assessment import Assessment, DirectionResult, StoreyDrift
from domain.damage import GRADES, DamageClass, Thresholds
from domain.trace import STANDARD_GRAVITY_M_S2
from inference.evidence.timeline import Series
from inference.verdict.wording import axis_name
from shm_portal.display import units
from shm_portal.display.quantities import length, percent

UNITS = {"acceleration": (1 / STANDARD_GRAVITY_M_S2, "g"), "drift": (100.0, "%")}
HEADROOM = 1.15


def deciding_first(assessment: Assessment) -> list[DirectionResult]:
    return sorted(
        assessment.directions, key=lambda d: d.azimuth_deg != assessment.deciding_azimuth_deg
    )


def peak(values: np.ndarray) -> float:
    return float(np.fmax.reduce(np.abs(values), initial=0.0))


def ranked(series: Sequence[Series], kind: str, azimuth_deg: float) -> list[int]:
    """Drifts from the largest down; accelerations as the top, the base, then the rest."""
    indices = [i for i, s in enumerate(series) if (s.kind, s.azimuth_deg) == (kind, azimuth_deg)]
    indices.sort(key=lambda i: -peak(series[i].values))
    if kind == "acceleration" and indices:
        top = max(indices, key=lambda i: series[i].height_m)
        base = min(indices, key=lambda i: series[i].height_m)
        return list(dict.fromkeys([top, base, *sorted(indices, key=lambda i: -series[i].height_m)]))
    return indices


def most_telling(series: Sequence[Series]) -> set[int]:
    panels = {(s.kind, s.azimuth_deg) for s in series}
    return {index for panel in panels for index in ranked(series, *panel)[:2]}


def title(kind: str, direction: DirectionResult, reach: float) -> str:
    """`reach` is the largest size drawn, in the panel's unit."""
    words = f"{kind.capitalize()} {axis_name(direction.azimuth_deg)} ({UNITS[kind][1]})"
    if kind == "drift" and not near_thresholds(direction.thresholds, reach):
        words += f"; minor is at {percent(direction.thresholds.minor)}"
    return words


def label(one: Series, direction: DirectionResult) -> str:
    if one.kind == "acceleration":
        return f"{one.label}, {length(one.height_m)}"
    return next((place(d) for d in direction.drifts if d.place == one.label), one.label)


def place(drift: StoreyDrift) -> str:
    """`StoreyDrift.place` in the reader's units."""
    unit = units.length()
    lower, upper = (f"{round(unit.from_m(m), 1):g}" for m in (drift.lower_m, drift.upper_m))
    return ", ".join(filter(None, (f"{lower} to {upper} {unit.symbol}", drift.line)))


def near_thresholds(thresholds: Thresholds, reach_percent: float) -> dict[DamageClass, float]:
    """In per cent, those within twice the drift: one further off would flatten it."""
    limits = zip(GRADES[1:], thresholds.limits, strict=True)
    return {grade: 100 * limit for grade, limit in limits if 100 * limit <= 2 * reach_percent}


def axis_limit(reach: float, thresholds: dict[DamageClass, float]) -> float:
    return HEADROOM * max([reach, *(HEADROOM * limit for limit in thresholds.values())]) or 1.0


def spectrum(directions: list[DirectionResult]) -> list[tuple[str, list[float | None]]]:
    """Each period, with every direction's spectral acceleration."""
    periods = {period for d in directions for period in d.spectral_acceleration_m_s2}
    return [
        (period, [d.spectral_acceleration_m_s2.get(period) for d in directions])
        for period in sorted(periods, key=float)
    ]
