"""Reading inspections: an agency's list, and how far each structure has come."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal
from uuid import UUID

from django.db.models import Case, Exists, F, FilteredRelation, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce

from domain.damage import GRADES, DamageClass
from domain.inspection import Placard
from domain.state import Basis, Urgency
from shm_portal.agencies.models import Agency
from shm_portal.inspections import words
from shm_portal.inspections.models import OPEN, Inspection, Label, Photo, Repair
from shm_portal.structures.scope import OfAgency

Stage = Literal["unassigned", "assigned", "inspected", "reopened"]
# The lapses that need another visit.
REOPENING = ("undecided", "shaken", "worse", "softened", "repaired")


@dataclass
class Progress:
    open: Inspection | None = None  # the latest, if several inspectors are on it
    signed: Any = None  # the Inspection whose placard is up, from `with_standing`

    @property
    def lapse(self) -> str:
        return self.signed.lapse if self.signed else ""

    @property
    def placard(self) -> str:
        return placard_in_force(self.signed) if self.signed else ""

    @property
    def placard_words(self) -> str:
        if not self.signed:
            return ""
        name = placard_name(self.signed)
        return f"{name} ({words.LAPSES[self.lapse].lower()})" if self.lapse else name

    @property
    def assignee_name(self) -> str:
        return self.open.assignee.display_name if self.open else ""

    @property
    def status(self) -> Stage:
        if self.open:
            return "assigned"
        if not self.signed:
            return "unassigned"
        return "reopened" if self.lapse in REOPENING else "inspected"


def placard_in_force(row: Any) -> str:
    """Of a row from `with_standing`. A warning stays up, but green lapses at the first doubt."""
    has_lapsed = row.lapse and row.placard == Placard.INSPECTED
    return row.placard if row.is_posted and not has_lapsed else ""


def placard_name(row: Any) -> str:
    name = words.PLACARDS[row.placard]
    return name if placard_in_force(row) else f"Was {name.lower()}"


def progress(structure_ids: Sequence[int], drill_id: UUID | None) -> dict[int, Progress]:
    """For each of them, in one query."""
    found = {pk: Progress() for pk in structure_ids}
    rows = with_standing().filter(
        Q(status__in=OPEN) | Q(is_posted=True), structure__in=structure_ids, drill=drill_id
    )
    for row in rows.order_by("created_at"):
        setattr(found[row.structure_id], "open" if row.is_open else "signed", row)
    return found


def with_status(structures: QuerySet[Any], status: str, drill_id: UUID | None) -> QuerySet[Any]:
    """`unassigned` is all that want someone sent: a reopened one too, until it is assigned."""
    rows = Inspection.objects.filter(structure=OuterRef("pk"), drill=drill_id)
    is_assigned = Exists(rows.filter(status__in=OPEN))
    posted = rows.filter(is_posted=True).alias(drilled=_drill_state()).alias(lapse=_LAPSE)
    is_inspected = Exists(posted.exclude(lapse__in=REOPENING))
    wanted = {
        "unassigned": ~is_assigned & ~is_inspected,
        "assigned": is_assigned,
        "inspected": is_inspected,
        "reopened": Exists(posted.filter(lapse__in=REOPENING)),
    }
    return structures.filter(wanted[status])


def with_standing() -> QuerySet[Any]:
    """Each with its `lapse`, and its structure's class and rank, in its drill if it has one."""
    return _with_standing().all()


@cache  # it takes longer to build than to run
def _with_standing() -> QuerySet[Any]:
    rows = Inspection.objects.select_related("assignee")
    return rows.annotate(drilled=_drill_state()).annotate(
        lapse=_LAPSE,
        rank_class=_of_state("damage_class", DamageClass.UNKNOWN.value),
        rank_provisional=Q(drill=None, structure__state__basis=Basis.PROVISIONAL),
        rank_urgency=_of_state("urgency", int(Urgency.UNKNOWN)),
        rank_score=_of_state("score", 0.0),
        rank_consequence=F("structure__state__consequence"),
        slug=F("structure__slug"),
    )


def inspections(agency: Agency) -> QuerySet[Any]:
    """Those of drills too."""
    return with_standing().filter(OfAgency(agency)).select_related("structure")


def photos(agency: Agency) -> QuerySet[Photo]:
    return Photo.objects.filter(inspection__structure__agency=agency)


def repairs(agency: Agency) -> QuerySet[Repair]:
    rows = Repair.objects.filter(structure__agency=agency)
    return rows.select_related("structure", "recorded_by", "voided_by")


def labels(agency: Agency) -> QuerySet[Label]:
    """What training may use. A window that was cut anew still names its span of the record."""
    rows = Label.objects.filter(inspection__structure__agency=agency)
    return rows.filter(window__record__withdrawn_at=None).select_related("window")


def _of_state(name: str, default: object) -> Coalesce:
    own = Case(When(drill=None, then=f"structure__state__{name}"), default=f"drilled__{name}")
    return Coalesce(own, Value(default))


def _state_has(**values: object) -> Q:
    real = Q(drill=None, **{f"structure__state__{name}": value for name, value in values.items()})
    return real | Q(**{f"drilled__{name}": value for name, value in values.items()})


def _drill_state() -> FilteredRelation:
    """A new one for each query, as Django rewrites its condition."""
    own = Q(structure__drill_states__drill=F("drill"))
    return FilteredRelation("structure__drill_states", condition=own)


# Why the placard that is up may no longer describe the structure; a key of words.LAPSES.
_LAPSE = Case(
    When(is_posted=False, then=Value("")),
    When(damage_class=DamageClass.UNKNOWN.value, then=Value("undecided")),
    When(_state_has(reopened=True), then=Value("shaken")),
    *(
        When(
            _state_has(damage_class__in=GRADES[index + 1 :]),
            damage_class=grade,
            is_repaired_since=False,
            then=Value("worse"),
        )
        for index, grade in enumerate(GRADES[:-1])
    ),
    When(_state_has(softened=True), then=Value("softened")),
    When(is_repaired_since=True, then=Value("repaired")),
    When(
        _state_has(stuck=True)
        | _state_has(pending=True)
        | _state_has(signal_lost=True)
        | _state_has(doubtful=True)
        | _state_has(damage_class=DamageClass.UNKNOWN.value),
        then=Value("unconfirmed"),
    ),
    default=Value(""),
)
