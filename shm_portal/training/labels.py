"""Whether an inspector's class is the truth about one earthquake."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from uuid import UUID

from domain.damage import GRADES, DamageClass
from domain.shaking import HARMFUL_M_S2
from domain.state import Outcome
from shm_portal.assessments.models import Assessment
from shm_portal.inspections.models import Inspection, Label
from shm_portal.structures.models import Structure
from shm_portal.triage import judging

RIVAL_SHARE = 0.5  # shaking this strong, beside the labelled one's, may have done the damage


def faults(structure: Structure, current: Mapping[int, Assessment]) -> dict[Label, str]:
    """Each of the structure's labels with why it cannot be used, or "" if it can.

    `current` has the assessment of each real earthquake window that counts, by the window's id.
    """
    rows = Label.objects.filter(inspection__structure=structure).prefetch_related("inspection")
    if not (labels := [label for label in rows if label.window_id in current]):
        return {}
    shown, ruled = judging.known_of(structure.pk, None)
    events: dict[UUID | None, UUID] = {row.pk: row.window.event for row in current.values()}

    @cache
    def judged_by(inspection: Inspection) -> dict[UUID | None, Outcome]:
        return {o.assessment_id: o for o in judging.judged_among(inspection, shown, ruled)}

    def fault(label: Label) -> str:
        inspection, own = label.inspection, current[label.window_id]
        if cause := judging.why_not_a_label(inspection):
            return cause
        judged = judged_by(inspection)
        if own.pk not in judged:
            return "a repair or another inspection came between it and its inspection"
        if label.damage_class == DamageClass.NONE:
            return ""  # which is then true of every earthquake before
        earlier = _last_before(ruled, own.window.ended_by)
        if earlier and earlier.damage_class != DamageClass.NONE:
            return "the structure was already damaged before it"
        others = [o for pk, o in judged.items() if events.get(pk) != events[own.pk]]
        missed = structure.exposures.filter(
            earthquake__is_drill=False,
            earthquake__start__lt=inspection.seen_at,
            earthquake__start__gt=earlier.counts_at if earlier else structure.created_at,
            estimate_m_s2__gte=max(RIVAL_SHARE * own.shaking_m_s2, HARMFUL_M_S2),
        )
        if any(_may_have_done_it(other, own) for other in others) or missed.exists():
            return "another earthquake before the inspection may have done the damage"
        return ""

    return {label: fault(label) for label in labels}


def _last_before(ruled: list[Outcome], moment: datetime) -> Outcome | None:
    graded = {o.counts_at: o for o in ruled if o.counts_at and o.damage_class in GRADES}
    return graded.get(max((at for at in graded if at < moment), default=moment))


def _may_have_done_it(other: Outcome, own: Assessment) -> bool:
    is_cleared = other.damage_class == DamageClass.NONE
    return not is_cleared or other.shaking_m_s2 >= RIVAL_SHARE * own.shaking_m_s2
