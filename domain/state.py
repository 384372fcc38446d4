"""A structure's present state, from everything that has happened to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Self
from uuid import UUID

from domain.assessment import Assessment, Priority
from domain.damage import DamageClass, worst
from domain.priority import REPAIR_COST_RATIOS, priority
from domain.shaking import HARMFUL_M_S2
from domain.structure import Structure


class Urgency(IntEnum):
    """Inspection order: the lowest goes first."""

    SEVERE = 0
    SIGNAL_LOST = 1
    MODERATE = 2
    UNKNOWN = 3
    MINOR = 4
    NONE = 5


class Basis(StrEnum):
    """What an outcome rests on."""

    ASSESSMENT = "assessment"
    PROVISIONAL = "provisional"  # shaking in a stream that no final verdict has replaced
    PENDING = "pending"  # a record that is queued or running
    STUCK = "stuck"  # a record that failed or waits for input
    UNRECORDED = "unrecorded"  # an earthquake that the structure must have felt
    FREQUENCY = "frequency"  # one that stays down after an earthquake
    OVERDUE = "overdue"
    NOTHING = "nothing"
    INSPECTION = "inspection"
    REPAIR = "repair"
    MONITORING = "monitoring"  # of an alert only: everyday monitoring sets no class


RULINGS = (Basis.INSPECTION, Basis.REPAIR)


@dataclass(frozen=True)
class Outcome:
    """One thing that is known of a structure: a verdict, the lack of one, or a person's ruling."""

    damage_class: DamageClass
    reason: str
    damage: float | None = None
    shaking_m_s2: float = 0.0
    signal_lost: bool = False
    doubtful: bool = False
    basis: Basis = Basis.ASSESSMENT
    happened_at: datetime | None = None  # its own time, or its arrival if that cannot be trusted
    is_undated: bool = False  # so `happened_at` is its arrival
    counts_at: datetime | None = None  # only a ruling made after this settles it
    awaited_until: datetime | None = None  # a missing record may still be on its way
    record_id: UUID | None = None
    assessment_id: UUID | None = None
    earthquake_id: UUID | None = None
    ruling_id: UUID | None = None

    @classmethod
    def of(cls, assessment: Assessment) -> Self:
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
        )

    @classmethod
    def ruled(
        cls, basis: Basis, damage_class: DamageClass, reason: str, at: datetime, ruling_id: UUID
    ) -> Self:
        """What an inspector found, or what a repair left, when the structure was seen."""
        damage = REPAIR_COST_RATIOS.get(damage_class)
        return cls(
            damage_class,
            reason,
            damage,
            basis=basis,
            happened_at=at,
            counts_at=at,
            ruling_id=ruling_id,
        )

    @property
    def urgency(self) -> Urgency:
        return min(
            Urgency[self.damage_class.name],
            Urgency.SIGNAL_LOST if self.signal_lost else Urgency.NONE,
            Urgency.UNKNOWN if self.doubtful else Urgency.NONE,
        )

    @property
    def is_strong(self) -> bool:
        return self.shaking_m_s2 >= HARMFUL_M_S2


@dataclass(frozen=True)
class State:
    damage_class: DamageClass
    reason: str
    priority: Priority
    urgency: Urgency
    score: float  # within one urgency, the highest goes first
    overdue: bool
    deciding: Outcome
    counted: tuple[Outcome, ...]  # the ruling in force, and all that it does not settle
    ruling: Outcome | None

    @property
    def is_provisional(self) -> bool:
        return self.deciding.basis == Basis.PROVISIONAL

    @property
    def reopened(self) -> bool:
        """It has been shaken strongly since a person last saw it."""
        shocks = (outcome for outcome in self.counted if outcome.basis != Basis.FREQUENCY)
        return self.ruling is not None and any(outcome.is_strong for outcome in shocks)


def deciding_outcome(outcomes: Sequence[Outcome]) -> Outcome:
    damage_class = worst(*(outcome.damage_class for outcome in outcomes))
    alike = [outcome for outcome in outcomes if outcome.damage_class == damage_class]
    if damage_class != DamageClass.UNKNOWN:  # a class that anything final shows is not provisional
        alike = [outcome for outcome in alike if outcome.basis != Basis.PROVISIONAL] or alike
    return max(alike, key=lambda outcome: (outcome.damage or 0.0, outcome.shaking_m_s2))


def state(
    structure: Structure, outcomes: Sequence[Outcome], last_data: datetime | None, now: datetime
) -> State:
    """The worst outcome since the last ruling stands, that one included: structures do not heal."""
    interval_s = structure.reporting_interval_s
    overdue = bool(interval_s and last_data and (now - last_data).total_seconds() > interval_s)
    nothing = "No earthquake has been recorded yet." if last_data else "No record has arrived yet."
    if not last_data and len({c.quantity == "acceleration" for c in structure.channels}) > 1:
        nothing = "No record of its accelerometers has arrived yet."  # slow ones may have
    ruling, counted = _since_last_ruling(outcomes, now)
    counted = counted or [Outcome(DamageClass.UNKNOWN, nothing, basis=Basis.NOTHING)]
    if any(outcome.basis == Basis.OVERDUE for outcome in counted):  # its stream is not followed
        overdue = True
    elif overdue:
        counted.append(Outcome(DamageClass.UNKNOWN, "The station is overdue.", basis=Basis.OVERDUE))

    deciding = deciding_outcome(counted)
    # The consequence is today's, since occupancy can change after a record was assessed.
    weights = priority(structure, None).model_copy(update={"damage": deciding.damage})
    urgency = min(outcome.urgency for outcome in counted)
    score = weights.weight or 0.0
    if urgency in (Urgency.UNKNOWN, Urgency.SIGNAL_LOST):
        score = max(outcome.shaking_m_s2 for outcome in counted if outcome.urgency == urgency)
    return State(
        damage_class=deciding.damage_class,
        reason=deciding.reason,
        priority=weights,
        urgency=urgency,
        score=score,
        overdue=overdue,
        deciding=deciding,
        counted=tuple(counted),
        ruling=ruling,
    )


def _since_last_ruling(
    outcomes: Sequence[Outcome], now: datetime
) -> tuple[Outcome | None, list[Outcome]]:
    def time_of(outcome: Outcome) -> datetime:
        return outcome.counts_at or now

    rulings = [outcome for outcome in outcomes if outcome.basis in RULINGS]
    others = [outcome for outcome in outcomes if outcome.basis not in RULINGS]
    # An inspector who could not tell settles nothing, but the structure is not green either.
    graded = [ruling for ruling in rulings if ruling.damage_class != DamageClass.UNKNOWN]
    if not graded:
        return None, rulings + others
    seen_at = max(map(time_of, graded))
    counted = [outcome for outcome in rulings + others if time_of(outcome) >= seen_at]
    return deciding_outcome([ruling for ruling in graded if time_of(ruling) == seen_at]), counted
