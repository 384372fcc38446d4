"""An agency's inspections as CSV or GeoJSON."""

from collections.abc import Callable
from typing import Any

from django.http import StreamingHttpResponse

from domain.inspection import Conditions
from shm_portal.agencies.models import User
from shm_portal.inspections import listing, queries
from shm_portal.reports import lists

_SEEN = ("seen_at", "signed_at", "signed_name", "restrictions", "areas")
_NEEDS = ("needs_barricades", "needs_detailed_evaluation", "repairs_needed", "notes", "void_reason")
_READ = (
    *("pk", "structure", "drill_id", "earthquake_id", "status", "assignee", "created_at"),
    *("rank_class", "is_posted", "lapse", "placard", "damage_class", "model_class", "conditions"),
    *_SEEN,
    *_NEEDS,
)


def _signed(name: str) -> Callable[[Any], object]:
    """A draft's choices stay out of a file, where they would read as findings."""
    if name in Conditions.model_fields:
        return lambda row: row.conditions.get(name) if row.signed_at else None
    return lambda row: getattr(row, name) if row.signed_at else None


COLUMNS: lists.Columns[Any] = {
    "id": lambda row: row.pk,
    "structure": lambda row: row.structure.slug,
    "name": lambda row: row.structure.name,
    "latitude": lambda row: row.structure.latitude,
    "longitude": lambda row: row.structure.longitude,
    "drill": lambda row: bool(row.drill_id),
    "earthquake": lambda row: row.earthquake_id,
    "status": lambda row: row.status,
    "assignee": lambda row: row.assignee.display_name,
    "assigned_at": lambda row: row.created_at,
    "present_class": lambda row: row.rank_class,
    "placard_in_force": queries.placard_in_force,
    "lapse": lambda row: row.lapse,
    "placard_signed": _signed("placard"),
    "class_found": _signed("damage_class"),
    "model_class": _signed("model_class"),
    **{name: _signed(name) for name in (*_SEEN, *Conditions.model_fields, *_NEEDS)},
}


def download(user: User, wanted: listing.InspectionFilter, form: str) -> StreamingHttpResponse:
    rows = lists.lean(listing.listed(user, wanted), *_READ)
    return lists.download("inspections", form, COLUMNS, rows)
