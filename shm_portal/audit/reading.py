"""The history as one user may read it, for the page, the API and the download."""

from collections.abc import Callable
from datetime import date, datetime, time
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet
from pydantic import Field

from domain.channel import Text
from domain.damage import Value
from shm_portal.audit import wording
from shm_portal.audit.models import Entry

if TYPE_CHECKING:
    from shm_portal.agencies.models import User

# Any other subject is for admins, so that a new one is private until it is listed here.
SUBJECTS = {
    "state": "States",
    "structure": "Structures, thresholds and channels",
    "record": "Records",
    "model": "Models and their training",
    "baseline": "Baselines",
    "alarm": "Alarms of everyday monitoring",
    "twins": "Competing twins",
    "inspection": "Inspections",
    "repair": "Repairs",
    "earthquake": "Earthquakes",
    "shakemap": "ShakeMaps",
    "alert": "Alerts",
    "maintenance": "Maintenance windows",
    "drill": "Drills",
}
ADMIN_SUBJECTS = {
    "member": "Members",
    "invitation": "Invitations",
    "token": "Tokens",
    "recipient": "Alert recipients and webhooks",
    "agency": "Agency settings",
}
Day = Annotated[date, Field(ge=date(1900, 1, 1), le=date(2999, 1, 1))]


class HistoryFilter(Value):
    structure: Text | None = Field(default=None, description="A slug.")
    person: Text | None = Field(default=None, description="A username.")
    action: Text | None = Field(
        default=None,
        description="A subject, as `inspection`, or an action, as `inspection.signed`.",
    )
    target: Text | None = Field(default=None, description="The id of what was changed.")
    first_day: Day | None = Field(default=None, description="In the agency's time zone.")
    last_day: Day | None = None


def entries(user: "User", wanted: HistoryFilter) -> QuerySet[Entry]:
    """The latest first."""
    rows = Entry.objects.filter(agency=user.agency_id)
    if not user.is_admin:
        rows = rows.filter(Q.create([_about(subject) for subject in SUBJECTS], Q.OR))
    # Looked up first, so that the database can choose the index of the structure or the person.
    if wanted.structure:
        rows = rows.filter(structure__in=_ids(user.agency.structures.filter(slug=wanted.structure)))
    if wanted.person:
        rows = rows.filter(user__in=_ids(user.agency.users.filter(username=wanted.person)))
    if wanted.action:
        rows = rows.filter(
            Q(action=wanted.action) if "." in wanted.action else _about(wanted.action)
        )
    if wanted.target:
        rows = rows.filter(target=wanted.target)
    zone = ZoneInfo(user.agency.timezone)
    if wanted.first_day:
        rows = rows.filter(at__gte=datetime.combine(wanted.first_day, time.min, zone))
    if wanted.last_day:
        rows = rows.filter(at__lte=datetime.combine(wanted.last_day, time.max, zone))
    return rows.select_related("user", "structure").order_by("-id")


def author(entry: Entry) -> str:
    if entry.user:
        return entry.user.display_name
    is_of_accounts = entry.action.startswith(("member.", "invitation.", "token.", "agency."))
    return "The command line" if is_of_accounts else "The portal"


def _about(subject: str) -> Q:
    return Q(action__startswith=f"{subject}.")


def _ids(rows: QuerySet) -> list[int]:
    return list(rows.values_list("pk", flat=True))


COLUMNS: dict[str, Callable[[Entry], object]] = {
    "id": lambda entry: entry.pk,
    "at": lambda entry: entry.at,
    "person": author,
    "username": lambda entry: entry.user and entry.user.username,
    "structure": lambda entry: entry.structure and entry.structure.slug,
    "action": lambda entry: entry.action,
    "summary": lambda entry: entry.summary,
    "changes": lambda entry: wording.text(entry.changes),
    "target": lambda entry: entry.target,
    "drill": lambda entry: entry.is_drill,
}
