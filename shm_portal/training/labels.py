"""Whether an inspector's class is the truth about one earthquake."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache

from domain.damage import GRADES, DamageClass
from domain.shaking import HARMFUL_M_S2
from domain.state import Outcome
from shm_portal.assessments.models import Assessment
from shm_portal.inspections import rulings
from shm_portal.inspections.models import Label
from shm_portal.structures.models import Structure
from shm_portal.triage import judging

RIVAL_SHARE = 0.5  # shaking this strong, beside the labelled one's, may have done the damage


def faults(structure: Structure, current: Mapping[int, Assessment]) -> dict[Label, str]:
    """Each of the structure's labels with why it cannot be used, or "" if it can.

    `current` has the assessment of each real earthquake window that counts, by the window's id.
    """
    labels = Label.objects.filter(inspection__structure=structure, window__in=current)
    judged_by = cache(judging.judged)
    ruled = rulings.of([structure.pk], None)[structure.pk]
    events = {row.pk: row.window.event for row in current.values()}

    def fault(label: Label) -> str:
        inspection, own = label.inspection, current[label.window_id]
        if cause := judging.why_not_a_label(inspection):
            return cause
        judged = judged_by(inspection)
        if own.pk not in {outcome.assessment_id for outcome in judged}:
            return "a repair or another inspection came between it and its inspection"
        if label.damage_class == DamageClass.NONE:
            return ""  # which is then true of every earthquake before
        earlier = _last_before(ruled, own.window.ended_by)
        if earlier and earlier.damage_class != DamageClass.NONE:
            return "the structure was already damaged before it"
        others = [
            o for o in judged if o.assessment_id and events[o.assessment_id] != events[own.pk]
        ]
        missed = structure.exposures.filter(
            earthquake__is_drill=False,
            earthquake__start__lt=inspection.seen_at,
            earthquake__start__gt=earlier.counts_at if earlier else structure.created_at,
            estimate_m_s2__gte=max(RIVAL_SHARE * own.shaking_m_s2, HARMFUL_M_S2),
        )
        if any(_may_have_done_it(other, own) for other in others) or missed.exists():
            return "another earthquake before the inspection may have done the damage"
        return ""

    return {label: fault(label) for label in labels.select_related("inspection")}


def _last_before(ruled: list[Outcome], moment: datetime) -> Outcome | None:
    graded = {o.counts_at: o for o in ruled if o.counts_at and o.damage_class in GRADES}
    return graded.get(max((at for at in graded if at < moment), default=moment))


def _may_have_done_it(other: Outcome, own: Assessment) -> bool:
    is_cleared = other.damage_class == DamageClass.NONE
    return not is_cleared or other.shaking_m_s2 >= RIVAL_SHARE * own.shaking_m_s2
