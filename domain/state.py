"""A structure's present state, from everything that has happened to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from typing import Self

from domain.assessment import Assessment, Priority
from domain.damage import DamageClass, worst
from domain.priority import priority
from domain.structure import Structure


class Urgency(IntEnum):
    """Inspection order: the lowest goes first."""

    SEVERE = 0
    SIGNAL_LOST = 1
    MODERATE = 2
    UNKNOWN = 3
    MINOR = 4
    NONE = 5


@dataclass(frozen=True)
class Outcome:
    """What one record says: its current assessment, or why it has none."""

    damage_class: DamageClass
    reason: str
    damage: float | None = None
    shaking_m_s2: float = 0.0
    signal_lost: bool = False
    doubtful: bool = False
    key: object = None  # the caller's own handle, given back in State.deciding

    @classmethod
    def of(cls, assessment: Assessment, key: object = None) -> Self:
        measured = assessment.measured
        return cls(
            damage_class=assessment.damage_class,
            reason=assessment.reason,
            damage=assessment.priority.damage,
            shaking_m_s2=measured.peak_base_acceleration_m_s2
            or measured.peak_acceleration_m_s2
            or 0.0,
            signal_lost=assessment.signal_lost,
            doubtful=bool(assessment.doubts),
            key=key,
        )

    @property
    def urgency(self) -> Urgency:
        return min(
            Urgency[self.damage_class.name],
            Urgency.SIGNAL_LOST if self.signal_lost else Urgency.NONE,
            Urgency.UNKNOWN if self.doubtful else Urgency.NONE,
        )


@dataclass(frozen=True)
class State:
    damage_class: DamageClass
    reason: str
    priority: Priority
    urgency: Urgency
    score: float  # within one urgency, the highest goes first
    overdue: bool
    deciding: Outcome


def deciding_outcome(outcomes: Sequence[Outcome]) -> Outcome:
    damage_class = worst(*(outcome.damage_class for outcome in outcomes))
    return max(
        (outcome for outcome in outcomes if outcome.damage_class == damage_class),
        key=lambda outcome: (outcome.damage or 0.0, outcome.shaking_m_s2),
    )


def state(
    structure: Structure, outcomes: Sequence[Outcome], last_data: datetime | None, now: datetime
) -> State:
    """The worst outcome stands, in whatever order they came: structures do not heal.

    A record that failed, waits for input or is not yet assessed is an `unknown` outcome.
    """
    interval_s = structure.reporting_interval_s
    overdue = bool(interval_s and last_data and (now - last_data).total_seconds() > interval_s)
    nothing = "No earthquake has been recorded yet." if last_data else "No record has arrived yet."
    counted = list(outcomes) or [Outcome(DamageClass.UNKNOWN, nothing)]
    if overdue:
        counted.append(Outcome(DamageClass.UNKNOWN, "The station is overdue."))

    deciding = deciding_outcome(counted)
    # The consequence is today's, since occupancy can change after a record was assessed.
    weights = priority(structure, None).model_copy(update={"damage": deciding.damage})
    urgency = min(outcome.urgency for outcome in counted)
    score = weights.weight or 0.0
    if urgency in (Urgency.UNKNOWN, Urgency.SIGNAL_LOST):
        score = max(outcome.shaking_m_s2 for outcome in counted if outcome.urgency == urgency)
    return State(deciding.damage_class, deciding.reason, weights, urgency, score, overdue, deciding)
