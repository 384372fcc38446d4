"""The numbers that describe a structure, its sensors and what they measured.

Sizes enter as logarithms of ratios, and what was not measured as 0 beside a presence flag.
"""

from math import log

import numpy as np

from domain.structure import Structure
from domain.thresholds import BRIDGE_SYSTEMS, BUILDING_SYSTEMS, default_thresholds
from domain.trace import STANDARD_GRAVITY_M_S2, Samples
from inference.evidence.axis import AxisEvidence
from inference.evidence.layout import foot_m, height_of, storeys_between
from inference.hybrid.transfer import TRANSFER_INPUTS, describe_transfer
from inference.signals import peak

CONTEXT_INPUTS = 100 + TRANSFER_INPUTS
CODE_LEVELS = ("pre", "low", "moderate", "high")
PERIOD_FACTORS = (1 / 3, 0.6, 1.0, 1.4, 2.0)


def log_of(value: float | None, unit: float = 1.0) -> float:
    return 0.0 if value is None else log(max(value / unit, 1e-6))


def _height_m(structure: Structure) -> float:
    return structure.height_m - foot_m(structure)


def _share_of_height(structure: Structure, height_m: float) -> float:
    return min(max((height_m - foot_m(structure)) / _height_m(structure), 0.0), 1.0)


def drift_proxy(structure: Structure, axis: AxisEvidence) -> Samples:
    """A rough drift from one level alone, for the model to correct."""
    if axis.top and axis.mode:
        above_foot_m = max(height_of(axis.levels[-1]) - foot_m(structure), 1.0)
        return axis.top.displacement(axis.mode.frequency_hz / 2) / above_foot_m
    assert axis.base is not None
    return 1.3 * axis.base.oscillator(axis.period_s, axis.high_pass_hz) / _height_m(structure)


def describe_record(structure: Structure, axis: AxisEvidence, peak_drift: float) -> list[float]:
    return [
        *_description(structure, axis),
        *describe_layout(structure, axis),
        *describe_shaking(structure, axis, peak_drift),
        *describe_mode(axis),
        *describe_transfer(axis),
    ]


def _description(structure: Structure, axis: AxisEvidence) -> list[float]:
    system, code_level = structure.system_along(axis.azimuth_deg)
    storeys = storeys_between(structure, foot_m(structure), structure.height_m)
    first_m = structure.storey_heights_m[0] if structure.storey_heights_m else None
    minor, moderate, severe = axis.thresholds.limits
    return [
        *(float(system == known) for known in (*BUILDING_SYSTEMS, *BRIDGE_SYSTEMS)),
        *(float(code_level == known and structure.kind != "bridge") for known in CODE_LEVELS),
        log(storeys),
        1 / storeys,
        log(_height_m(structure)),
        log_of(first_m, structure.height_m / storeys) if storeys > 1 else 0.0,
        float(first_m is not None),
        log(axis.period_s),
        float(bool(structure.frequencies_hz)),
        log(minor / default_thresholds(structure.kind, system, code_level).minor),
        log(moderate / minor),
        log(severe / minor),
    ]


def describe_layout(structure: Structure, axis: AxisEvidence) -> list[float]:
    return [
        float(axis.base is not None),
        float(axis.top is not None),
        float(bool(axis.spans)),
        _share_of_height(structure, height_of(axis.levels[0])),
        _share_of_height(structure, height_of(axis.levels[-1])),
        log(len(axis.levels)),
        log(axis.high_pass_hz * axis.period_s),
    ]


def describe_shaking(structure: Structure, axis: AxisEvidence, peak_drift: float) -> list[float]:
    sway_m = peak_drift * _height_m(structure)
    values = [log(peak_drift / axis.thresholds.minor)]
    for motion in (axis.base, axis.top):
        if motion is None:
            values += [0.0] * 3
            continue
        values += [
            log_of(peak(motion.acceleration(axis.high_pass_hz)), STANDARD_GRAVITY_M_S2),
            log_of(peak(motion.velocity(axis.high_pass_hz)) * axis.period_s, sway_m),
            log_of(peak(motion.displacement(axis.high_pass_hz)), sway_m),
        ]
    driver = axis.base or axis.top
    assert driver is not None
    period_s = 1 / axis.mode.outset_hz if axis.mode and axis.spans else axis.period_s
    return values + [
        log_of(peak(driver.oscillator(factor * period_s, axis.high_pass_hz)), sway_m)
        for factor in PERIOD_FACTORS
    ]


def describe_mode(axis: AxisEvidence) -> list[float]:
    mode = axis.mode
    if mode is None:
        return [0.0] * 15
    spans = (mode.spans.before_hz, mode.spans.during_hz, mode.spans.after_hz)
    values = [log(mode.frequency_hz * axis.period_s), mode.fit]
    values += [log_of(hz, mode.frequency_hz) for hz in spans] + [float(bool(hz)) for hz in spans]
    if (
        mode.force is None
        or mode.displacement_m is None
        or not axis.top
        or axis.overall_drift is None
    ):
        return values + [0.0] * 7
    force, sway_m = peak(mode.force) + 1e-12, peak(mode.displacement_m) + 1e-12
    dissipated = abs(float(mode.force @ np.gradient(mode.displacement_m)))
    span_m = height_of(axis.levels[-1]) - height_of(axis.levels[0])
    unexplained_m = axis.overall_drift * span_m - mode.force / (2 * np.pi * mode.outset_hz) ** 2
    higher_modes = axis.top.acceleration(2 * mode.outset_hz)
    return [
        *values,
        log_of(force, STANDARD_GRAVITY_M_S2),
        log_of(force / sway_m, (2 * np.pi * mode.outset_hz) ** 2),
        log_of(dissipated, force * sway_m),
        min(float(np.ptp(unexplained_m)) / sway_m, 4.0),
        log_of(peak(axis.overall_drift) * span_m, sway_m),
        float(np.ptp(axis.overall_drift)) / (peak(axis.overall_drift) + 1e-12),
        log_of(peak(higher_modes), force),
    ]


def describe_window(
    structure: Structure, axis: AxisEvidence, samples: slice, peaks: Samples, record_peak: float
) -> list[float]:
    """`peaks` holds each span's peak drift in the window."""
    anchor = float(peaks.max())
    values = [log(anchor / axis.thresholds.minor), log(anchor / record_peak)]
    if axis.overall_drift is None:
        return values + [0.0] * 32
    storeys = np.array([span.storeys for span in axis.spans])
    hidden = peaks * np.sqrt(storeys)  # a long span can hide a bad storey
    values += [
        log_of(peak(axis.overall_drift[samples]), anchor),
        log_of(float(hidden.max()), anchor),
        log_of(float((peaks * storeys).max()), anchor),
        log_of(float(peaks.min()), anchor),
    ]
    for index in (int(peaks.argmax()), int(hidden.argmax()), 0, len(peaks) - 1):
        span = axis.spans[index]
        values += [
            log_of(float(peaks[index]), anchor),
            log(span.storeys),
            _share_of_height(structure, span.drift.lower_m),
            log_of(span.noise, anchor),
            min(span.ground_leak / max(span.drift.peak_drift, 1e-9), 3.0),
            *(log_of(wider, max(span.drift.peak_drift, 1e-9)) for wider in span.wider_peaks),
        ]
    return values
