"""The named quantities by which a structure and its record are compared with training."""

from typing import Literal, NamedTuple

import numpy as np

from domain.period import formula_period_s
from domain.structure import Structure
from domain.thresholds import BUILDING_SYSTEMS, HALL_LIMITS, default_thresholds
from domain.trace import STANDARD_GRAVITY_M_S2, Samples
from inference.card import Bounds
from inference.evidence.axis import AxisEvidence
from inference.evidence.frequency import LEAST_EXPLAINED
from inference.hybrid.features import SIGNAL_RATE_HZ
from inference.signals import blocks, peak, runs, widen

RARE_SHARE = 0.0005  # of the cases at each end of a range, which taught the model nothing
BLOCK_S = 2.0
STRONG_SHARE = 0.3  # of the strongest block


class Condition(NamedTuple):
    words: str  # with a place for the value
    unit: str = ""
    side: Literal["both", "high", "low"] = "both"  # where a value can be too far out
    factor: float = 1.25  # past the range by no more than this factor and step, it is still inside
    step: float = 0.0
    rare_high_share: float = RARE_SHARE
    enough: float = np.inf  # no value is too low from here up

    def bounds(self, values: Samples) -> Bounds:
        shares = [RARE_SHARE, 1 - self.rare_high_share]
        low, high = (float(f"{v:.4g}") for v in np.quantile(values, shares, method="inverted_cdf"))
        return Bounds(low=low, high=high)

    def clause(self, value: float, bounds: Bounds) -> str | None:
        """None for a value that is inside the range, or was not measured."""
        least = min(bounds.low, self.enough) / self.factor - self.step
        is_low = self.side != "high" and value < least
        is_high = self.side != "low" and value > bounds.high * self.factor + self.step
        if not (is_low or is_high):
            return None
        low, high = map(_rounded, (bounds.low, bounds.high))
        seen = {"high": f"up to {high}", "low": f"at least {low}"}.get(
            self.side, f"only {low}" if low == high else f"{low} to {high}"
        )
        return f"{self.words.format(_rounded(value) + self.unit)} (trained on {seen}{self.unit})"


OF_STRUCTURE = {
    **{
        f"storeys_{system}": Condition(
            f"the building has {{}} storeys of {words.lower().replace(',', ' with')}", side="high"
        )
        for system, words in BUILDING_SYSTEMS.items()
    },
    "storey_height_m": Condition("the average storey is {} high", " m"),
    "tallest_storey": Condition("the tallest storey is {} the average one", " times", "high"),
    "column_height_m": Condition("the column is {} high", " m"),
    "hall_height_m": Condition("the hall is {} high", " m"),
    "hall_storeys": Condition("the hall has {} storeys", side="high"),
    "stated_period": Condition("the stated period is {} the usual for its type", " times"),
    "minor_threshold": Condition("the minor drift threshold is {} the usual one", " times"),
    "severe_threshold": Condition("the severe drift threshold is {} the minor one", " times"),
    **{
        f"{measure}_limit": Condition(f"the minor {measure} limit is {{}} the usual one", " times")
        for measure in HALL_LIMITS
    },
}
OF_RECORD = {
    # The longest periods in training are those of structures that were already wrecked.
    "measured_period": Condition(
        "the measured period is {} the usual for its type", " times", rare_high_share=0.005
    ),
    "base_peak_g": Condition("the base's acceleration reached {}", " g", "high"),
    "top_peak_g": Condition("the top's acceleration reached {}", " g", "high"),
    "amplification": Condition("the top shook {} as hard as the base", " times", "high"),
    "peak_drift": Condition("the measured drift is {} the minor threshold", " times", "high"),
    # The model reads one window at a time, and so hardly notices a longer record.
    "strong_shaking_s": Condition("strong shaking lasted {}", " s", "high", factor=2),
    "crest_factor": Condition(
        "the base moved as evenly as under a machine or a test signal, peaking at {} its RMS",
        " times",
        "low",
        factor=1.1,
    ),
    # The network reads signals at a lower rate still, so faster ones all look the same to it.
    "rate_hz": Condition("the record is sampled at {}", " Hz", "low", enough=2 * SIGNAL_RATE_HZ),
    "temperature_c": Condition("the air was at {}", " °C", factor=1, step=5),
    "humidity_percent": Condition("the relative humidity was {}", " %", factor=1, step=10),
}
CONDITIONS = OF_STRUCTURE | OF_RECORD


def conditions_of(structure: Structure, axis: AxisEvidence, rate_hz: float) -> Samples:
    """In the order of CONDITIONS; NaN for what does not apply or was not measured."""
    usual_s = formula_period_s(
        structure.kind, structure.system_along(axis.azimuth_deg)[0], structure.height_m
    )
    found = _of_structure(structure, axis, usual_s) | _of_record(axis, rate_hz, usual_s)
    return np.array([found.get(name) for name in CONDITIONS], dtype=float)


def _of_structure(
    structure: Structure, axis: AxisEvidence, usual_s: float
) -> dict[str, float | None]:
    system, code_level = structure.system_along(axis.azimuth_deg)
    minor, _, severe = axis.thresholds.limits
    found = {
        "stated_period": axis.period_s / usual_s if structure.frequencies_hz else None,
        "minor_threshold": minor / default_thresholds(structure.kind, system, code_level).minor,
        # A hall's network does not read it.
        "severe_threshold": None if structure.kind == "timber-hall" else severe / minor,
    }
    storeys = structure.storeys or 1
    if structure.kind == "bridge":
        return found | {"column_height_m": structure.height_m}
    if structure.kind == "timber-hall":
        for measure, usual in HALL_LIMITS.items():
            own = structure.limits_of(measure, axis.azimuth_deg) or usual
            found[f"{measure}_limit"] = own[0] / usual[0]
        return found | {"hall_height_m": structure.height_m, "hall_storeys": storeys}
    storey_m = structure.height_m / storeys
    return found | {
        f"storeys_{system}": storeys,
        "storey_height_m": storey_m,
        "tallest_storey": max(structure.storey_heights_m, default=storey_m) / storey_m,
    }


def _of_record(axis: AxisEvidence, rate_hz: float, usual_s: float) -> dict[str, float | None]:
    driver = axis.base or axis.top
    assert driver is not None
    parts = blocks(driver.acceleration(axis.high_pass_hz), round(BLOCK_S * rate_hz))
    levels = np.sqrt(np.mean(parts**2, axis=1)) + 1e-12
    strong = levels >= STRONG_SHARE * levels.max()
    # Each shock of a sequence counts by itself, but a short lull does not end one.
    longest = max(strong[start:stop].sum() for start, stop in runs(widen(strong, 2)))
    crest_factor = peak(parts.ravel()) / np.sqrt(np.mean(levels[strong] ** 2))
    base, top, sound_hz = axis.peak_base_m_s2, axis.peak_top_m_s2, _sound_hz(axis)
    return {
        "measured_period": sound_hz and 1 / sound_hz / usual_s,
        "base_peak_g": base and base / STANDARD_GRAVITY_M_S2,
        "top_peak_g": top and top / STANDARD_GRAVITY_M_S2,
        "amplification": top / base if top and base else None,
        "peak_drift": axis.peak_drift and axis.peak_drift / axis.thresholds.minor,
        "strong_shaking_s": longest * BLOCK_S,
        "crest_factor": crest_factor if axis.base else None,
        "rate_hz": rate_hz,
        "temperature_c": axis.climate.temperature_c,
        "humidity_percent": axis.climate.humidity_percent,
    }


def _sound_hz(axis: AxisEvidence) -> float | None:
    """The first frequency before any damage, which would lengthen the period without limit."""
    if not (axis.base and axis.mode and axis.peak_drift) or axis.mode.fit < LEAST_EXPLAINED:
        return None
    if axis.peak_drift >= axis.thresholds.minor:
        return axis.mode.spans.before_hz and axis.mode.outset_hz
    return axis.mode.outset_hz


def _rounded(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 10 else f"{value:.2g}"
