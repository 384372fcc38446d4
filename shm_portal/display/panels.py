"""What a plot of an assessment's signals shows, on a page and on paper alike."""

from collections.abc import Sequence

import numpy as np

from domain.assessment import Assessment, DirectionResult, Reading, StoreyDrift
from domain.damage import GRADES, DamageClass
from domain.trace import STANDARD_GRAVITY_M_S2
from inference.evidence.timeline import Series
from inference.verdict.wording import axis_name
from shm_portal.display import units
from shm_portal.display.quantities import figure, length, percent

KINDS = ("acceleration", "drift", "strain", "displacement")
HEADROOM = 1.15


def unit_of(kind: str) -> tuple[float, str]:
    """The factor on a series' values, and the unit that they are then in."""
    length = units.small_length()
    return {
        "acceleration": (1 / STANDARD_GRAVITY_M_S2, "g"),
        "drift": (100.0, "%"),
        "strain": (1.0, "× yield"),
        "displacement": (1 / length.size_m, length.symbol),
    }[kind]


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
    words = f"{kind.capitalize()} {axis_name(direction.azimuth_deg)} ({unit_of(kind)[1]})"
    if (limits := _limits(kind, direction)) and not near_thresholds(kind, direction, reach):
        words += f"; minor is at {percent(limits[0]) if kind == 'drift' else figure(limits[0])}"
    return words


def label(one: Series, direction: DirectionResult) -> str:
    if one.kind != "drift":
        return f"{one.label}, {length(one.height_m)}"
    return next((place(d) for d in direction.drifts if d.place == one.label), one.label)


def place(drift: StoreyDrift) -> str:
    """`StoreyDrift.place` in the reader's units."""
    unit = units.length()
    lower, upper = (f"{round(unit.from_m(m), 1):g}" for m in (drift.lower_m, drift.upper_m))
    return ", ".join(filter(None, (f"{lower} to {upper} {unit.symbol}", drift.line)))


def _limits(kind: str, direction: DirectionResult) -> tuple[float, ...]:
    """Those on a history's peak. A displacement's are on where it ends."""
    if kind == "drift":
        return direction.thresholds.limits
    return next((m.limits.limits for m in direction.measures if m.measure == kind), ())


def near_thresholds(
    kind: str, direction: DirectionResult, reach: float
) -> dict[DamageClass, float]:
    """In the panel's unit, those within twice its reach: one further off would flatten it."""
    limits = (unit_of(kind)[0] * limit for limit in _limits(kind, direction))
    return {g: limit for g, limit in zip(GRADES[1:], limits, strict=False) if limit <= 2 * reach}


def readings(directions: Sequence[DirectionResult]) -> list[Reading]:
    """Each once, though a gauge with no azimuth is on every axis; the nearest to damage first."""
    found = {(r.channel, r.measure): r for d in reversed(directions) for r in d.readings}
    return sorted(found.values(), key=lambda reading: -reading.value / reading.limits.minor)


def axis_limit(reach: float, thresholds: dict[DamageClass, float]) -> float:
    return HEADROOM * max([reach, *(HEADROOM * limit for limit in thresholds.values())]) or 1.0


def spectrum(directions: list[DirectionResult]) -> list[tuple[str, list[float | None]]]:
    """Each period, with every direction's spectral acceleration."""
    periods = {period for d in directions for period in d.spectral_acceleration_m_s2}
    return [
        (period, [d.spectral_acceleration_m_s2.get(period) for d in directions])
        for period in sorted(periods, key=float)
    ]
