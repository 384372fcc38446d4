"""The only writer of a structure's state."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import cast
from uuid import UUID

from django.db import transaction
from django.utils import timezone

import domain.structure
from domain.damage import DamageClass
from domain.state import Outcome, state
from domain.windows import Kind
from shm_portal.agencies.models import Agency
from shm_portal.assessments.models import Assessment
from shm_portal.records.models import Record, Window
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage.models import StructureState

_WHY_UNKNOWN: dict[str, str] = {
    Record.Status.QUEUED: "A record is being assessed.",
    Record.Status.RUNNING: "A record is being assessed.",
    Record.Status.NEEDS_INPUT: "A record is waiting for input.",
    Record.Status.FAILED: "A record could not be assessed.",
}


def refresh(structure: Structure) -> None:
    """Call with the structure locked, in the transaction that changed something about it."""
    counting = Window.objects.filter(
        record__structure=structure, record__withdrawn_at=None, superseded=False
    )
    assessments = (
        Assessment.objects.filter(
            window__in=counting.filter(kind=Kind.EARTHQUAKE), superseded=False
        )
        .select_related("window")
        .defer("result", "description", "files", "hints")
    )
    unfinished = structure.records.filter(withdrawn_at=None).exclude(status=Record.Status.DONE)
    outcomes = [_outcome(assessment) for assessment in assessments] + [
        Outcome(
            DamageClass.UNKNOWN, f"{_WHY_UNKNOWN[row.status]} {row.message}".strip(), key=row.pk
        )
        for row in unfinished
    ]
    times = (
        counting.exclude(kind=Kind.OUTAGE)
        .exclude(kind=Kind.KNOCK, assessments=None)
        .values_list("start", "duration_s", "record__uploaded_at")
    )
    last_data_at = max((_data_time(*row) for row in times), default=None)
    _state_row(structure, structure.describe(), outcomes, last_data_at).save()


def refresh_unrecorded(pairs: Sequence[store.Described]) -> None:
    """As `refresh`, in one query, for many structures that have no record."""
    fields = [field.name for field in StructureState._meta.fields if not field.primary_key]
    StructureState.objects.bulk_create(
        [_state_row(structure, description, [], None) for structure, description in pairs],
        store.BATCH_ROWS,
        update_conflicts=True,
        unique_fields=["structure"],
        update_fields=fields,
    )


def _state_row(
    structure: Structure,
    description: domain.structure.Structure,
    outcomes: Sequence[Outcome],
    last_data_at: datetime | None,
) -> StructureState:
    present = state(description, outcomes, last_data_at, timezone.now())

    due_at = None
    if last_data_at and description.reporting_interval_s and not present.overdue:
        due_at = last_data_at + timedelta(seconds=description.reporting_interval_s)
    structure.state = StructureState(
        damage_class=present.damage_class,
        reason=present.reason,
        priority_weight=present.priority.weight,
        damage=present.priority.damage,
        consequence=present.priority.consequence,
        consequence_data_missing=present.priority.consequence_data_missing,
        urgency=present.urgency,
        score=present.score,
        overdue=present.overdue,
        last_data_at=last_data_at,
        due_at=due_at,
        deciding_record_id=cast(UUID | None, present.deciding.key),
    )
    return structure.state


def mark_overdue(agency: Agency | None = None) -> None:
    """One query, unless a station has gone silent since the last call."""
    late = StructureState.objects.filter(due_at__lt=timezone.now())
    if agency:
        late = late.filter(structure__agency=agency)
    for structure_id in late.values_list("pk", flat=True):
        with transaction.atomic():
            refresh(store.locked(structure_id))


def _outcome(assessment: Assessment) -> Outcome:
    return Outcome(
        damage_class=DamageClass(assessment.damage_class),
        reason=assessment.reason,
        damage=assessment.damage,
        shaking_m_s2=assessment.shaking_m_s2,
        signal_lost=assessment.signal_lost,
        doubtful=assessment.doubtful,
        key=assessment.window.record_id,
    )


def _data_time(start: datetime | None, duration_s: float, uploaded_at: datetime) -> datetime:
    """When the data ends. An undated or future record counts as of its upload, and ages from it."""
    if start is None or (uploaded_at - start).total_seconds() < duration_s:
        return uploaded_at
    return start + timedelta(seconds=duration_s)
