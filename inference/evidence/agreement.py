"""Faults that show only when channels are compared with each other."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, compress

import numpy as np

from domain.period import expected_period_s
from domain.shaking import NOTICEABLE_M_S2
from domain.structure import Structure
from domain.trace import Samples
from inference.evidence.layout import (
    SAME_LEVEL_M,
    Sensor,
    height_of,
    is_base,
    is_under_isolators,
    levels_of,
    motion_of,
    pairs_of,
)
from inference.signals import Mask, Motion, envelope, peak, zero_in_gaps

COMPARED_S = 120.0  # around the strongest shaking
LASTING_S = 3  # longer than a knock


def disagreements(
    structure: Structure, axes: dict[float, list[Sensor]], rate_hz: float
) -> dict[Sensor, str]:
    """The sensors to leave out, each with its flag."""
    everyone = [sensor for sensors in axes.values() for sensor in sensors]
    if len(everyone) < 2:
        return {}
    levels = np.array([envelope(sensor.values, round(rate_hz)) for sensor in everyone])
    dead = _lifeless(levels) | _unmoved(levels)
    faults = dict.fromkeys(compress(everyone, dead), "dead")
    faults |= dict.fromkeys(compress(compress(everyone, ~dead), _slept(levels[~dead])), "dropout")
    span = _strongest_span(everyone, rate_hz)
    faults |= dict.fromkeys(_identical([s for s in everyone if s not in faults], span), "copy")
    for axis, sensors in axes.items():
        period_s = expected_period_s(structure, axis)
        above = [
            s for s in sensors if s not in faults and not is_under_isolators(structure, s.channel)
        ]
        faults |= dict.fromkeys(_too_rigid(structure, above, span, rate_hz, period_s), "copy")
        faults |= _out_of_step([s for s in above if s not in faults], span, rate_hz, period_s)
        # Leaving one out makes new pairs, and shows whether the right one was blamed.
        while wrong := _miscalibrated(
            structure, axis, [s for s in above if s not in faults], span, rate_hz
        ):
            faults |= dict.fromkeys(wrong, "gain")
    return faults


def _strongest_span(sensors: Sequence[Sensor], rate_hz: float) -> slice:
    energy = sum(zero_in_gaps(sensor.values) ** 2 for sensor in sensors)
    start = max(int(np.argmax(energy)) - round(COMPARED_S * rate_hz / 2), 0)
    return slice(start, start + round(COMPARED_S * rate_hz))


def _lifeless(levels: Samples) -> Mask:
    """Steady noise, or next to nothing, while the others shake."""
    strongest = np.array([peak(level) for level in levels])
    rise = strongest / _usual(levels)
    shaken = rise > 2.5
    typical = np.median(strongest[shaken]) if shaken.any() else 0.0
    # In a record cut to its strong part, a resonating floor never rises far over its usual level.
    # It calms down when the others do, though. One that was calm only before may have failed.
    others = np.nansum(levels[shaken], axis=0)
    later = slice(int(others.argmax()), None)
    calm = _usual(levels[:, later][:, others[later] <= np.quantile(others[later], 0.25)])
    resonates = (strongest > 0.25 * typical) & (strongest > 2.5 * calm)
    is_steady: Mask = (rise < 1.4) & shaken.any() & ~resonates
    return is_steady | (strongest <= 0.005 * typical)


def _unmoved(levels: Samples) -> Mask:
    """Faint and much as usual while another shakes. Ambient sway is not steady."""
    lasting = np.sort(np.nan_to_num(levels), axis=1)[:, -LASTING_S:][:, 0]
    leader = lasting.argmax()
    shaking = np.nan_to_num(levels[:, levels[leader] > 0.25 * lasting[leader]])
    usual = _usual(levels)
    answer = shaking.sum(axis=1) / np.maximum(np.count_nonzero(shaking, axis=1), 1) / usual
    is_faint = lasting < min(0.1 * lasting[leader], NOTICEABLE_M_S2)
    return is_faint & (answer > 0) & (answer < min(4, 0.1 * answer[leader]))


def _usual(levels: Samples) -> Samples:
    return np.array([np.median(level[level > 0]) if peak(level) else np.inf for level in levels])


def _slept(levels: Samples) -> Mask:
    """Steady noise for seconds after another channel rose to strong shaking, and awake later."""
    strong = levels > 0.25 * np.fmax.reduce(levels, axis=1, keepdims=True)
    early = levels[:, : strong.argmax(axis=1).min(initial=levels.shape[1]) + 4]
    highest, lowest = np.fmax.reduce(early, axis=1), np.fmin.reduce(early, axis=1)
    return (highest < 1.6 * lowest) & (highest > 8 * lowest).any()


def unexplained(signals: Sequence[Samples]) -> Samples:
    """For each two signals, the share of one that a multiple of the other leaves over."""
    rows = zero_in_gaps(np.array(signals))
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30
    return np.sqrt(np.maximum(1 - (rows @ rows.T) ** 2, 0))


def _identical(sensors: Sequence[Sensor], span: slice) -> set[Sensor]:
    if len(sensors) < 2:
        return set()
    ordered = sorted(sensors, key=lambda sensor: sensor.height_m)
    left = unexplained([sensor.values[span] for sensor in ordered])
    return {
        second
        for (i, first), (j, second) in combinations(enumerate(ordered), 2)
        # Two sensors on one stiff floor may rightly agree very closely.
        if left[i, j] < (1e-3 if second.height_m - first.height_m >= SAME_LEVEL_M else 1e-5)
    }


def _too_rigid(
    structure: Structure, sensors: Sequence[Sensor], span: slice, rate_hz: float, period_s: float
) -> list[Sensor]:
    """Upper sensors that follow the base more closely than a far stiffer structure would."""
    levels = levels_of(sensors)
    if len(levels) < 2 or not is_base(structure, levels[0]):
        return []
    base = levels[0][0].values[span]
    upper = [s for _, s in pairs_of(structure, levels) if s.height_m > structure.height_m / 2]
    left = unexplained([base, *(sensor.values[span] for sensor in upper)])[0, 1:]
    if not (left < 0.1).any():
        return []
    stiffest = Motion(base, rate_hz).oscillator(period_s / 5, low_hz=0.05)
    limit = min(0.1, 0.3 * unexplained([base, stiffest])[0, 1])
    return [sensor for sensor, share in zip(upper, left, strict=True) if share < limit]


def _out_of_step(
    sensors: Sequence[Sensor], span: slice, rate_hz: float, period_s: float
) -> dict[Sensor, str]:
    """Well under its first mode a structure moves as one, so every sensor must read the same."""
    if len(sensors) < 2:
        return {}
    # Records hold little under 0.15 Hz, so a tall building is compared nearer its first mode.
    corner_hz = float(np.clip(0.25 / period_s, min(0.15, 0.45 / period_s), 1.0))
    ordered = sorted(sensors, key=lambda sensor: -sensor.height_m)
    slow = np.array(
        [Motion(s.values[span], rate_hz).velocity(corner_hz / 2, corner_hz) for s in ordered]
    )
    products = slow @ slow.T
    sizes = np.sqrt(products.diagonal()) + 1e-30
    correlation = products / np.outer(sizes, sizes)
    ratio = np.abs(np.log(np.outer(sizes, 1 / sizes)))
    reversed_ = (correlation < -0.9) & (ratio < np.log(1.8))
    off_scale = (np.abs(correlation) > 0.9) & (ratio > np.log(3.5))
    apart = np.array([[a.clock != b.clock for a in ordered] for b in ordered])
    mistimed = apart & (correlation < 0.5) & ~reversed_
    odds = (reversed_ | off_scale | mistimed).sum(axis=1)
    if not odds.any():
        return {}
    # Trust the majority; in a tie, the larger reading of two scales, or else the upper sensor.
    tied = np.flatnonzero(odds == odds.min())
    trusted = tied[sizes[tied].argmax()] if off_scale.any() else tied[0]
    return {
        sensor: flag
        for flag, at_odds in (("clock", mistimed), ("gain", off_scale), ("reversed", reversed_))
        for sensor in compress(ordered, at_odds[trusted])
    }


def _miscalibrated(
    structure: Structure, axis_deg: float, sensors: Sequence[Sensor], span: slice, rate_hz: float
) -> list[Sensor]:
    """Sensors whose drift is large, and is the level below leaking through a wrong gain or clock.

    Real drift follows the force that the storey carries. A leak follows the ground.
    """
    high_pass_hz = min(0.15, 0.25 / expected_period_s(structure, axis_deg))
    minor = structure.thresholds_along(axis_deg).minor
    levels = levels_of(sensors)
    leaking = []
    for lower, upper in pairs_of(structure, levels):
        below = motion_of(lower)[span]
        drift_m = Motion(upper.values[span] - below, rate_hz).displacement(high_pass_hz)
        if peak(drift_m) < minor / 2 * (upper.height_m - height_of(lower)):
            continue
        ground = Motion(below, rate_hz)
        leaks = [ground.displacement(high_pass_hz), ground.velocity(high_pass_hz)]
        forces = [zero_in_gaps(motion_of(level)[span]) for level in (lower, [upper], levels[-1])]
        by_forces, by_all = (
            drift_m - columns @ np.linalg.lstsq(columns, drift_m)[0]
            for columns in (np.column_stack(forces), np.column_stack(forces + leaks))
        )
        size, left, rest = map(np.linalg.norm, (drift_m, by_forces, by_all))
        # A structure far softer than its shaking stays behind, and then its drift is the ground's.
        stays_behind = np.linalg.norm(drift_m + leaks[0]) < 0.35 * size
        beyond_tolerance = peak(drift_m) > 0.12 * peak(leaks[0])
        if left > 0.6 * size and rest < 0.2 * left and beyond_tolerance and not stays_behind:
            leaking.append([upper, *lower])
    # The sensor that the most leaking pairs share is the likeliest to be wrong.
    blame = Counter(sensor for pair in leaking for sensor in pair)
    return [max(pair, key=blame.__getitem__) for pair in leaking]
