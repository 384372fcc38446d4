"""What other pages show of inspections."""

from typing import Any

from django import template
from django.utils.html import format_html

from shm_portal.agencies.models import User
from shm_portal.assessments.models import Assessment
from shm_portal.earthquakes.models import Earthquake
from shm_portal.inspections import queries, words
from shm_portal.inspections.models import OPEN, Inspection
from shm_portal.structures.models import Structure
from shm_portal.triage import judging

register = template.Library()
MOST_SHOWN = 5


@register.filter
def placard(row: Any) -> str:
    """Of a signed row from `queries.with_standing`. Only one that is in force has its colour."""
    shown = format_html(
        '<span class="placard is-{}">{}</span>',
        queries.placard_in_force(row) or "lapsed",
        queries.placard_name(row),
    )
    if not row.lapse:
        return shown
    tone = "alarm" if row.lapse in ("shaken", "worse") else "caution"
    return format_html('{} <span class="mark {}">{}</span>', shown, tone, words.LAPSES[row.lapse])


register.filter("in_force", queries.placard_in_force)


@register.filter
def placard_word(name: str) -> str:
    return words.PLACARDS[name]


@register.filter
def areas_words(name: str) -> str:
    return words.AREAS[name]


@register.simple_tag
def own_inspection_count(user: User) -> int:
    return user.inspections.filter(status__in=OPEN).count() if user.can_inspect else 0


@register.simple_tag
def inspections_of(structure: Structure) -> dict[str, Any]:
    held = structure.inspections.filter(drill=None, status__in=OPEN).select_related("assignee")
    rows = queries.with_standing().filter(structure=structure, drill=None)
    signed = rows.filter(signed_at__isnull=False).order_by("-is_posted", "-seen_at")
    return {
        "open": list(held.order_by("created_at")),
        "signed": list(signed[:MOST_SHOWN]),
        "repairs": list(structure.repairs.order_by("-repaired_at")[:MOST_SHOWN]),
    }


@register.simple_tag
def progress_of(structure: Structure, earthquake: Earthquake | None) -> queries.Progress:
    drill_id = earthquake.drill_id if earthquake else None
    return queries.progress([structure.pk], drill_id)[structure.pk]


@register.simple_tag
def running_drill(structure: Structure) -> Earthquake | None:
    """One that has ended no longer exists."""
    drills = Earthquake.objects.filter(agency=structure.agency_id, is_drill=True)
    return drills.order_by("created_at").last()


@register.simple_tag
def judges_of(assessment: Assessment) -> list[Inspection]:
    return judging.judges(assessment, queries.with_standing())
