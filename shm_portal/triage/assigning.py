"""Who is to inspect what. The caller has already checked the user's role."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from domain.errors import InputError
from domain.inspection import FindingError
from shm_portal.agencies.models import User
from shm_portal.audit.models import Entry
from shm_portal.earthquakes.models import Earthquake
from shm_portal.inspections import call_out
from shm_portal.inspections.models import OPEN, Inspection, Status
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import inspecting

MAX_ASSIGNED = 1000  # structures in one go


@transaction.atomic
def assign(
    structures: Sequence[Structure],
    assignee: User,
    user: User,
    earthquake: Earthquake | None = None,
    instructions: str = "",
) -> list[Inspection]:
    """One for each structure. Another's assignment moves, unless they have begun it."""
    _check_assignee(assignee, user)
    if len(structures) > MAX_ASSIGNED:
        raise InputError("structures", f"assign {MAX_ASSIGNED:,} at most at a time")
    locked = store.all_locked(structure.pk for structure in structures)
    drill_id = earthquake.drill_id if earthquake else None
    held = list(Inspection.objects.filter(structure__in=locked, drill=drill_id, status__in=OPEN))
    own = {row.structure_id: row for row in held if row.assignee_id == assignee.pk}
    waiting = {row.structure_id: row for row in held if row.status == Status.ASSIGNED}
    names = {person.pk: person.display_name for person in user.agency.users.all()}
    rows, changed, entries = [], [], []
    for structure in locked:
        row = own.get(structure.pk) or waiting.get(structure.pk)
        rows.append(row := row or Inspection(structure=structure, drill_id=drill_id))
        before, occasion = _said(row, names), row.earthquake_id
        row.assignee, row.assigned_by = assignee, user
        row.instructions = instructions or row.instructions
        row.earthquake_id = earthquake.pk if earthquake else occasion
        after = _said(row, names)
        if structure.pk not in own or (before, occasion) != (after, row.earthquake_id):
            changed.append(row)
            summary = f"Assigned an inspection to {assignee.display_name}."
            before["assignee"] = before["assignee"] or after["assignee"]  # the summary says it
            entries.append(inspecting.entry(row, user, "assigned", summary, before, after))
    Inspection.objects.bulk_create(
        changed,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["assignee", "assigned_by", "instructions", "earthquake", "updated_at"],
    )
    Entry.objects.bulk_create(entries)
    if changed and assignee != user:
        call_out.ask(assignee, drill_id)
    return rows


def reassign(inspection: Inspection, assignee: User, user: User) -> Inspection:
    """No one inherits a draft: it is cancelled, and the new inspector gets a blank form."""
    _check_assignee(assignee, user)
    with inspecting.locked(inspection) as structure:
        inspecting.check_open(inspection)
        if inspection.assignee_id == assignee.pk:
            return inspection
        own = inspecting.open_of(assignee, structure, inspection.drill_id)
        if inspection.status == Status.DRAFT or own:
            cancel(inspection, user)
        occasion, instructions = inspection.earthquake, inspection.instructions
        return assign([structure], assignee, user, occasion, instructions)[0]


def cancel(inspection: Inspection, user: User) -> None:
    with inspecting.locked(inspection):
        if inspection.status != Status.CANCELLED:
            inspecting.check_open(inspection)
            inspection.status = Status.CANCELLED
            inspection.save()
            summary = f"Cancelled the inspection by {inspection.assignee.display_name}."
            inspecting.entry(inspection, user, "cancelled", summary).save()


def may_cancel(inspection: Inspection, user: User) -> bool:
    """An inspector may drop only what they took on themselves."""
    is_own = inspection.assignee_id == inspection.assigned_by_id == user.pk
    return user.can_edit or (is_own and user.can_inspect)


def _check_assignee(assignee: User, user: User) -> None:
    is_colleague = assignee.agency_id == user.agency_id and not assignee.is_token
    if not (assignee.is_active and assignee.can_inspect and (is_colleague or assignee == user)):
        raise FindingError({"assignee": "choose an inspector, engineer or admin of this agency"})


def _said(row: Inspection, names: dict[int, str]) -> dict[str, Any]:
    return {"assignee": names.get(row.assignee_id), "instructions": row.instructions or None}
