"""Which assessments an inspection judged, and the training labels made of them."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from domain.damage import DamageClass
from domain.errors import InputError
from domain.state import Basis, Outcome, deciding_outcome
from shm_portal.agencies.models import User
from shm_portal.assessments.models import Assessment
from shm_portal.audit import log
from shm_portal.inspections import rulings
from shm_portal.inspections.models import Inspection, Label, Status
from shm_portal.structures import store
from shm_portal.triage import outcomes
from shm_portal.triage.models import DrillState, Standing, StructureState

MOST_JUDGES = 5  # shown beside one assessment
NO_VERDICT = Outcome(DamageClass.UNKNOWN, "It had no earthquake to assess.", basis=Basis.NOTHING)
_UNASSESSED = (Basis.UNRECORDED, Basis.STUCK, Basis.PENDING, Basis.PROVISIONAL, Basis.FREQUENCY)


def standing(structure_id: int, drill_id: UUID | None) -> Standing | None:
    if drill_id:
        return DrillState.objects.filter(structure=structure_id, drill=drill_id).first()
    return StructureState.objects.filter(structure=structure_id).first()


def judged(inspection: Inspection) -> list[Outcome]:
    """The earthquakes before it, back to when the structure was last repaired or found sound.

    One found sound again with no shaking between judges the same ones. Records that arrive after
    the signature are among them.
    """
    return judged_among(inspection, *known_of(inspection.structure_id, inspection.drill_id))


def known_of(structure_id: int, drill_id: UUID | None) -> tuple[list[Outcome], list[Outcome]]:
    """Its earthquakes, and its rulings."""
    shown = [row.outcome for row in outcomes.shown_by([structure_id], drill_id)]
    return shown, rulings.of([structure_id], drill_id)[structure_id]


def judged_among(
    inspection: Inspection, shown: Sequence[Outcome], ruled: Sequence[Outcome]
) -> list[Outcome]:
    """`judged` with no query, for many inspections of one structure."""
    seen_at = inspection.seen_at or timezone.now()
    before = [outcome for outcome in shown if _time(outcome) < seen_at]
    starts = [r for r in ruled if r.basis == Basis.REPAIR or r.damage_class == DamageClass.NONE]
    for start in sorted(starts, key=_time, reverse=True):
        since = [outcome for outcome in before if _time(outcome) >= _time(start)]
        if _time(start) < seen_at and (since or start.basis == Basis.REPAIR):
            return since
    return before


def verdict(inspection: Inspection) -> Outcome:
    """What the portal would say without any inspector."""
    found = judged(inspection)
    state = standing(inspection.structure_id, inspection.drill_id)
    if state and state.basis in _UNASSESSED:
        damage_class = DamageClass(state.damage_class)
        found.append(Outcome(damage_class, state.reason, basis=Basis(state.basis)))
    return deciding_outcome(found or [NO_VERDICT])


def judges(assessment: Assessment, among: QuerySet[Inspection]) -> list[Inspection]:
    """The signed inspections that judged its window, the latest first."""
    window, record = assessment.window, assessment.window.record
    rows = among.filter(structure=record.structure_id, drill=record.drill_id, status=Status.SIGNED)
    later = list(rows.filter(seen_at__gt=window.ended_by).order_by("seen_at")[:MOST_JUDGES])
    ids = set(window.assessments.values_list("pk", flat=True)) if later else set()
    return [
        row
        for row in reversed(later)
        if ids & {row.assessment_id, *(outcome.assessment_id for outcome in judged(row))}
    ]


def usual_labels(inspection: Inspection, found: Sequence[Outcome]) -> list[Outcome]:
    """No damage is true of every earthquake before. Damage is put down to the worst one."""
    if not found or inspection.damage_class == DamageClass.NONE:
        return list(found)
    return [deciding_outcome(found)]


@transaction.atomic
def label(inspection: Inspection, assessment_ids: Sequence[UUID] | None, user: User) -> None:
    """Replaces the inspection's labels. Without ids, it takes the usual ones."""
    structure = store.locked(inspection.structure_id)
    inspection.refresh_from_db()
    if cause := why_not_a_label(inspection):
        raise InputError("label", cause)
    found = judged(inspection)
    wanted = set(assessment_ids or ())
    if assessment_ids is None:
        wanted = {o.assessment_id for o in usual_labels(inspection, found) if o.assessment_id}
        if not wanted:
            raise InputError("label", "this inspection judged no assessment")
    if wanted - {outcome.assessment_id for outcome in found}:
        raise InputError("label", "this inspection did not judge that assessment")
    windows = dict(Assessment.objects.filter(pk__in=wanted).values_list("window", "pk"))
    if set(inspection.labels.values_list("window", flat=True)) == set(windows):
        return
    (inspection.labels.all() | Label.objects.filter(window__in=windows)).delete()
    Label.objects.bulk_create(
        Label(
            window_id=window_id,
            assessment_id=assessment_id,
            inspection=inspection,
            damage_class=inspection.damage_class,
            labelled_by=user,
        )
        for window_id, assessment_id in windows.items()
    )
    Inspection.objects.filter(pk=inspection.pk).update(updated_at=timezone.now())
    count = f"{len(windows)} assessment{'s' * (len(windows) != 1)}"
    summary = f"Made the finding {inspection.damage_class} the training label of {count}."
    log.entry(
        structure.agency_id,
        user,
        "inspection.labelled",
        summary if windows else "Took back an inspection's training labels.",
        structure_id=structure.pk,
        target=inspection.pk,
    ).save()


def drop_contradicted_labels(inspection: Inspection) -> None:
    """Those of any inspection that judged the same shaking, and found another class."""
    if why_not_a_label(inspection):
        return
    labelled = Inspection.objects.filter(structure=inspection.structure_id, labels__isnull=False)
    for other in labelled.exclude(damage_class=inspection.damage_class).distinct():
        if set(judged(other)) == set(judged(inspection)):
            other.labels.all().delete()


def why_not_a_label(inspection: Inspection) -> str:
    if inspection.drill_id:
        return "a drill's finding is never a training label"
    if inspection.status != Status.SIGNED:
        return "only a signed inspection that is not void can be a training label"
    if inspection.damage_class == DamageClass.UNKNOWN:
        return "the inspector found no class"
    return ""


def _time(outcome: Outcome) -> datetime:
    return outcome.counts_at or timezone.now()
