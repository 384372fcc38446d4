"""An agency's inspections as a list, for the page, the API and the downloads."""

from typing import Any, Literal
from uuid import UUID

from django.db.models import F, Q, QuerySet
from pydantic import Field

from domain.channel import Text
from domain.damage import Value
from domain.inspection import Placard
from shm_portal.agencies.models import User
from shm_portal.inspections import queries
from shm_portal.inspections.models import OPEN

URGENT_FIRST = ("rank_urgency", "-rank_score", "-rank_consequence", "slug", "created_at")
LATEST_FIRST = ("-created_at", "id")


class InspectionFilter(Value):
    status: (
        Literal["open", "posted", "reopened", "assigned", "draft", "signed", "cancelled", "voided"]
        | None
    ) = Field(
        default=None,
        description="`open` is assigned or draft. `posted` is each structure's placard, and "
        "`reopened` those of them that need another visit.",
    )
    assignee: Text | None = Field(default=None, description="A username.")
    mine: bool = False
    structure: Text | None = Field(default=None, description="A slug.")
    earthquake: UUID | None = Field(
        default=None, description="Its occasion. A drill's inspections are listed only under it."
    )
    placard: Placard | None = None

    @property
    def is_to_do(self) -> bool:
        """Such a list is in inspection order."""
        return self.status in ("open", "reopened", *OPEN)


def listed(user: User, wanted: InspectionFilter, with_drills: bool = False) -> QuerySet[Any]:
    rows = queries.inspections(user.agency)
    if wanted.earthquake:
        rows = rows.filter(
            Q(earthquake=wanted.earthquake) | Q(earthquake__merged_into=wanted.earthquake)
        )
    elif not with_drills:
        rows = rows.filter(drill=None)
    if wanted.status:
        rows = rows.filter(_STATUSES.get(wanted.status, Q(status=wanted.status)))
    if wanted.assignee:
        rows = rows.filter(assignee__username=wanted.assignee)
    if wanted.mine:
        rows = rows.filter(assignee=user)
    if wanted.structure:
        rows = rows.filter(structure__slug=wanted.structure)
    if wanted.placard:
        rows = rows.filter(placard=wanted.placard, signed_at__isnull=False)
    if not wanted.is_to_do:
        return rows.order_by(*LATEST_FIRST)
    return rows.order_by(F("drill").asc(nulls_first=True), *URGENT_FIRST)


_STATUSES = {
    "open": Q(status__in=OPEN),
    "posted": Q(is_posted=True),
    "reopened": Q(is_posted=True, lapse__in=queries.REOPENING),
}
