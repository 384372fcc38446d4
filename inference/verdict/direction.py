"""The class along one axis: the model may raise the measured floor, and never lowers it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from domain.assessment import (
    Attention,
    DirectionResult,
    DriftEstimate,
    Frequencies,
    ModelIdentity,
    Reset,
)
from domain.damage import GRADES, DamageClass, Measure, grade
from domain.structure import Structure
from domain.thresholds import ISOLATOR_LIMITS
from domain.trace import Samples
from inference.evidence.axis import AxisEvidence
from inference.hybrid.distribution import Distribution

SPECTRAL_PERIODS_S = (0.2, 0.3, 0.5, 1.0, 2.0, 3.0)
BORDERLINE_RATIO = 1.15
SEVERE_FROM_CHANCE = 1 / 3  # missing severe damage costs twice as much as overcalling it
TOLERATED_RISK = 0.1  # of moderate damage or worse, under a verdict of none
LASTING_FREQUENCY_LOSS = 0.3  # sound structures lose up to about a fifth, and get it back
LARGEST_CONCENTRATION = 3.0  # of drift in one storey, assumed where there is no model


@dataclass(frozen=True)
class Prediction:
    distributions: Mapping[Measure, Distribution]
    probabilities: Samples  # of the four grades, before any floor
    resets: list[Reset]
    attention: Attention
    outside: Sequence[str] = ()  # clauses: how the case differs from all that the model has seen


class Model(Protocol):
    identity: ModelIdentity

    def predict(self, structure: Structure, axis: AxisEvidence, rate_hz: float) -> Prediction: ...


class Weights(Protocol):
    def model_for(self, structure: Structure) -> Model | None: ...


@dataclass(frozen=True)
class Judgement:
    evidence: AxisEvidence
    prediction: Prediction | None
    estimate: DriftEstimate | None
    probabilities: Samples  # of the four grades
    doubts: Sequence[str]  # why this axis cannot be cleared

    @property
    def grade(self) -> DamageClass:
        """The class of the median drift, or `severe` when that is likely enough."""
        if self.probabilities[-1] >= SEVERE_FROM_CHANCE:
            return DamageClass.SEVERE
        return GRADES[int(np.searchsorted(np.cumsum(self.probabilities), 0.5, side="right"))]

    @property
    def drift(self) -> float:
        return self.estimate.median if self.estimate else self.evidence.peak_drift or 0.0

    @property
    def borderline(self) -> bool:
        ratios = [self.drift / limit for limit in self.evidence.thresholds.limits]
        if isolator := self.evidence.isolator:
            travel = isolator.peak_m / isolator.capacity_m
            by_travel = travel_class(self.evidence) == self.grade != DamageClass.NONE
            ratios = [travel / limit for limit in ISOLATOR_LIMITS] + ([] if by_travel else ratios)
        for_caution = SEVERE_FROM_CHANCE <= self.probabilities[-1] < 0.5
        return bool(for_caution) or any(1 / BORDERLINE_RATIO < r < BORDERLINE_RATIO for r in ratios)

    @property
    def estimate_only(self) -> bool:
        """The largest drift, if one was measured at all, has no floor under it."""
        drifts = (span.drift for span in self.evidence.spans)
        largest = max(drifts, key=lambda drift: drift.peak_drift, default=None)
        unproven = largest is None or largest.floor_drift is None
        return unproven and self.evidence.floor_class != self.grade

    @property
    def possible_collapse(self) -> bool:
        drift = self.estimate.median if self.estimate else self.evidence.floor_drift or 0.0
        return drift >= (self.evidence.thresholds.complete or np.inf)

    def result(self, damage_class: DamageClass) -> DirectionResult:
        axis = self.evidence
        return DirectionResult(
            azimuth_deg=axis.azimuth_deg,
            thresholds=axis.thresholds,
            damage_class=damage_class,
            measured_class=axis.floor_class,
            peak_drift=axis.peak_drift,
            floor_drift=axis.floor_drift,
            estimated_peak_drift=self.estimate,
            drifts=tuple(span.drift for span in axis.spans),
            isolator=axis.isolator,
            frequencies=axis.mode.spans if axis.mode else Frequencies(),
            peak_base_acceleration_m_s2=axis.peak_base_m_s2,
            peak_top_acceleration_m_s2=axis.peak_top_m_s2,
            spectral_acceleration_m_s2={
                f"{period_s:g}": axis.base.spectral_acceleration(period_s, axis.high_pass_hz)
                for period_s in SPECTRAL_PERIODS_S
                if axis.base
            },
            high_pass_hz=axis.high_pass_hz,
        )


def travel_class(axis: AxisEvidence) -> DamageClass:
    """Isolator travel is measured directly, so its reading is also its best estimate."""
    if axis.isolator is None:
        return DamageClass.NONE
    return grade(axis.isolator.peak_m / axis.isolator.capacity_m, ISOLATOR_LIMITS)


def judge(
    structure: Structure, axis: AxisEvidence, rate_hz: float, model: Model | None
) -> Judgement:
    doubts, prediction, estimate = [], None, None
    probabilities = np.array([1.0, 0.0, 0.0, 0.0])
    if structure.isolation and axis.base is None:
        doubts.append("no sensor on the isolation plane tells isolator travel from storey drift")
    elif model:
        prediction = model.predict(structure, axis, rate_hz)
        estimate = prediction.distributions["drift"].estimate(axis.floor_drift)
        probabilities = prediction.probabilities.copy()
        if (risk := probabilities[2:].sum()) > TOLERATED_RISK:
            doubts.append(
                f"these sensors leave a {100 * risk:.0f} % chance of moderate damage or worse"
            )
    elif not _cleared_by_measurement(structure, axis):
        doubts.append("measurements alone do not show that every storey stayed under its threshold")
    if structure.isolation and axis.base and axis.isolator is None:
        doubts.append("no sensor below the isolators shows how far they travelled")
    beyond_gain = (span.drift.peak_drift - span.ground_leak for span in axis.spans)
    if max(beyond_gain, default=0.0) > BORDERLINE_RATIO**2 * axis.thresholds.minor:
        doubts.append("the drift measured is well over the threshold, though noise may explain it")
    if loss := _lasting_frequency_loss(structure, axis):
        doubts.append(loss)

    least = max(GRADES.index(c) for c in (axis.floor_class, travel_class(axis)) if c in GRADES)
    probabilities[least] += probabilities[:least].sum()
    probabilities[:least] = 0
    return Judgement(axis, prediction, estimate, probabilities.clip(0, 1), doubts)


def _lasting_frequency_loss(structure: Structure, axis: AxisEvidence) -> str | None:
    """It needs a driving level: a roof's own spectrum may be the ground's."""
    if not (axis.mode and axis.spans):
        return None
    before_hz, after_hz = axis.mode.spans.before_hz, axis.mode.spans.after_hz
    if structure.frequencies_hz and axis.base and not structure.isolation:
        # The loss may date from an earthquake that was never recorded. Stated frequencies come
        # from fainter motion, and so are higher.
        before_hz = max(before_hz or 0.0, 0.9 * min(structure.frequencies_hz))
    if not (before_hz and after_hz) or after_hz > (1 - LASTING_FREQUENCY_LOSS) * before_hz:
        return None
    return (
        f"the frequency fell from {before_hz:.2f} to {after_hz:.2f} Hz and stayed down, "
        "which so small a drift does not explain"
    )


def _cleared_by_measurement(structure: Structure, axis: AxisEvidence) -> bool:
    whole = axis.base and axis.spans and axis.levels[-1][0].height_m > 0.7 * structure.height_m
    return bool(whole) and all(
        span.drift.peak_drift * min(span.storeys, LARGEST_CONCENTRATION) < axis.thresholds.minor
        for span in axis.spans
    )
