"""Faults of gauges that show only beside the accelerometers, or beside each other."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from domain.structure import Structure
from domain.trace import Samples
from inference.evidence.agreement import unexplained
from inference.evidence.axis import AxisEvidence
from inference.evidence.gauges import Gauge, per_si_unit, smallest_limit
from inference.evidence.layout import SAME_LEVEL_M, crosses_isolators
from inference.signals import peak, runs, without_gaps

LARGEST_STRAIN = 0.05  # no bonded gauge survives more
LARGEST_YIELDS = {"timber-hall": 8.0}  # timber breaks long before
LARGEST_DRIFT = 0.25
SWAYING_SHARES = (0.06, 0.3)
STIRRING_M_S2 = 0.1  # weaker shaking may not lift a sound gauge out of its noise
# How far a reading may stand from what the accelerometers suggest. Damage is local, so these
# are wide; a wrong unit is a hundredfold or more.
LARGEST_EXCESS, LARGEST_SHORTFALL, LARGEST_DRIFT_MISMATCH = 30.0, 250.0, 5.0
# Field gauges are noisier than this, so a faint reading that is also so clean has a wrong unit.
FINEST_NOISE = {"strain": 2e-8, "displacement": 1e-7}


def left_out_for(structure: Structure, gauge: Gauge, axes: Sequence[AxisEvidence]) -> str | None:
    """The flag of a gauge that cannot be used. `axes` are those that it belongs to."""
    channel = gauge.channel
    if channel.quantity == "strain":
        largest = min(
            LARGEST_STRAIN * per_si_unit(channel), LARGEST_YIELDS.get(structure.kind, np.inf)
        )
    else:
        is_travel = crosses_isolators(structure, channel)
        largest = 3.0 if is_travel else LARGEST_DRIFT * (channel.span_m or structure.height_m)
    if gauge.peak > largest:
        return "implausible"
    if not (axes := [axis for axis in axes if axis.sensors]):
        return None
    shaking_m_s2 = max(axis.peak_top_m_s2 or axis.peak_base_m_s2 or 0.0 for axis in axes)
    if shaking_m_s2 > STIRRING_M_S2 and _is_still(gauge):
        return "dead"
    return "scale" if _is_off_scale(structure, gauge, axes) else None


def _is_still(gauge: Gauge) -> bool:
    swings = without_gaps(gauge.swings)
    usual = max(float(np.median(swings)) if len(swings) else 0.0, gauge.noise)
    quietest = max(swings.min(initial=np.inf), gauge.noise)
    return peak(swings) < min(1.6 * usual, 2.5 * quietest)


def _is_off_scale(structure: Structure, gauge: Gauge, axes: Sequence[AxisEvidence]) -> bool:
    channel = gauge.channel
    if crosses_isolators(structure, channel):
        travel_m = max((axis.isolator.peak_m for axis in axes if axis.isolator), default=None)
        return travel_m is not None and _mismatched(gauge, travel_m, travel_m, least=0.01)
    minor = min(axis.thresholds.minor for axis in axes)
    measured = max(axis.peak_drift or 0.0 for axis in axes)
    # From one level alone, the drift of a structure that has softened to half its frequency.
    possible = measured or max(
        (axis.peak_top_m_s2 or 3 * (axis.peak_base_m_s2 or 0.0)) * (axis.period_s / np.pi) ** 2
        for axis in axes
    ) / structure.height_m  # fmt: skip
    possible *= max((structure.storeys or 1) / 10, 1.0)  # a tower's may gather in one storey
    if channel.quantity == "strain":
        per_drift = smallest_limit(structure, channel) / minor
    else:
        per_drift = channel.span_m or structure.height_m / (structure.storeys or 1)
    proven = max(axis.floor_drift or 0.0 for axis in axes)
    is_too_clean = gauge.noise < FINEST_NOISE[channel.quantity] * per_si_unit(channel)
    if is_too_clean and gauge.peak < possible * per_drift / LARGEST_EXCESS:
        return True
    if channel.from_height_m is not None and (alike := _drifts_over(gauge, axes)):
        largest, least = (size * per_drift for size in alike)
        return _mismatched(gauge, largest, least, 0.1 * minor * per_drift)
    if gauge.peak > max(LARGEST_EXCESS * possible * per_drift, smallest_limit(structure, channel)):
        return True
    # A sensor across a crack or a joint rightly sees little of the sway.
    sees_sway = channel.quantity == "strain" or channel.span_m is not None
    return sees_sway and gauge.peak < proven * per_drift / LARGEST_SHORTFALL


def _drifts_over(gauge: Gauge, axes: Sequence[AxisEvidence]) -> tuple[float, float] | None:
    """The most and the least that the accelerometers allow of the drift where the gauge spans."""
    lower_m, upper_m = gauge.channel.from_height_m or 0.0, gauge.channel.height_m
    spans = [
        span
        for axis in axes
        for span in axis.spans
        if span.drift.lower_m < lower_m + SAME_LEVEL_M
        and span.drift.upper_m > upper_m - SAME_LEVEL_M
    ]
    if not spans:
        return None
    shares = [min((upper_m - lower_m) / (s.drift.upper_m - s.drift.lower_m), 1) for s in spans]
    return (
        max(s.drift.peak_drift / share for s, share in zip(spans, shares, strict=True)),
        min((s.drift.floor_drift or 0.0) * share for s, share in zip(spans, shares, strict=True)),
    )


def _mismatched(gauge: Gauge, largest_m: float, smallest_m: float, least: float) -> bool:
    """A lean counts for half, since accelerometers see only the swinging that made it."""
    swing_m = max(gauge.peak - abs(gauge.residual) / 2 - 4 * gauge.noise, 0.0)
    is_large = swing_m > max(LARGEST_DRIFT_MISMATCH * largest_m, least)
    return is_large or (smallest_m > least and gauge.peak < smallest_m / LARGEST_DRIFT_MISMATCH)


def stops_responding(gauge: Gauge, swaying: Samples, period_s: float) -> bool:
    """Whether it falls still, as a debonded gauge does, while the structure sways on.

    `swaying` is the top level's in each second, as a share of its strongest.
    """
    channel, swings = gauge.channel, gauge.swings
    # A sensor across a crack or a joint may rightly stick in gentler swaying.
    may_stick = channel.quantity == "displacement" and channel.span_m is None
    is_swaying = swaying > SWAYING_SHARES[may_stick]
    is_alive = is_swaying & (swings > 2 * gauge.noise)
    if not is_alive.any():
        return False
    expected = swaying * np.median(swings[is_alive] / swaying[is_alive])
    is_still = swings < np.maximum(1.4 * gauge.noise, 0.05 * expected)
    is_still &= is_swaying & (expected > 5 * gauge.noise)
    is_still[: int(np.argmax(swings > 0.25 * peak(swings)))] = False
    return any(stop - start >= max(2, period_s) for start, stop in runs(is_still))


def copies(gauges: Sequence[Gauge]) -> set[str]:
    """The names of those that repeat an earlier one, as no two sensors' noise does."""
    if len(gauges) < 2:
        return set()
    left = unexplained([gauge.history[::2] for gauge in gauges])
    pairs = combinations(range(len(gauges)), 2)
    return {gauges[second].channel.name for first, second in pairs if left[first, second] < 1e-6}
