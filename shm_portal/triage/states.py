"""The only writer of a structure's state. The alerts that a change raises commit with it."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import prefetch_related_objects
from django.utils import timezone

import domain.structure
from domain.damage import DamageClass
from domain.departures import Departure, summary
from domain.state import Basis, State, state
from shm_portal.agencies.models import Agency, User
from shm_portal.alerts import outbox
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import changes, liveness, outcomes, state_history
from shm_portal.triage.models import DrillState, Standing, StructureState

BATCH_STRUCTURES = 200  # locked at a time, so that an upload never waits long


def refresh(structure: Structure, drill_id: UUID | None = None, user: User | None = None) -> None:
    """Call with the structure locked, in the transaction that changed something about it."""
    refresh_all([(structure, structure.describe())], drill_id, user)


def refresh_locked(
    structures: Sequence[Structure],
    drill_id: UUID | None = None,
    user: User | None = None,
    only: Collection[UUID] = (),
) -> None:
    prefetch_related_objects(structures, "channels")
    pairs = [(structure, structure.describe()) for structure in structures]
    refresh_all(pairs, drill_id, user, only)


def refresh_all(
    pairs: Sequence[store.Described],
    drill_id: UUID | None = None,
    user: User | None = None,
    only: Collection[UUID] = (),
) -> None:
    """In a fixed number of queries. With a drill, only that drill's states are touched.

    `only` names earthquakes, if nothing has changed but them, their estimates and which of them
    a window is in. The states are the same without it, but their whole history is read.
    """
    structures = [structure for structure, _ in pairs]
    ids = [structure.pk for structure in structures]
    streams = {} if drill_id else liveness.streams(ids)
    found = outcomes.of(structures, drill_id, streams, () if drill_id else only)
    last_data = {} if drill_id else outcomes.last_data(ids, streams)
    departed = {} if drill_id else changes.departures(structures)
    model: Any = DrillState if drill_id else StructureState
    scope = {"drill_id": drill_id} if drill_id else {}
    stored = {row.structure_id: row for row in model.objects.filter(structure__in=ids, **scope)}

    rows, moves = [], []
    for structure, description in pairs:
        if stream := streams.get(structure.pk):
            description = stream.expected_of(description, last_data.get(structure.pk))
        present = state(
            description, found[structure.pk], last_data.get(structure.pk), timezone.now()
        )
        departures = departed.get(structure.pk, [])
        fields = _fields(description, present, last_data.get(structure.pk), departures)
        row = before = stored.get(structure.pk)
        if not before or any(getattr(before, name) != value for name, value in fields.items()):
            rows.append(row := model(structure_id=structure.pk, **scope, **fields))
        if not drill_id:
            structure.state = row
        last_data_at = fields["last_data_at"]
        moves.append(_move(structure, drill_id, before, present, last_data_at, departures, user))
    if rows:
        model.objects.bulk_create(
            rows,
            store.BATCH_ROWS,
            update_conflicts=True,
            unique_fields=["structure", *scope],
            update_fields=[*fields, "updated_at"],
        )
    state_history.write(moves, user)
    outbox.post(moves)


def refresh_by_id(
    structure_ids: Iterable[int], drill_id: UUID | None = None, only: Collection[UUID] = ()
) -> None:
    """For what the passing of time changes. Takes the locks itself, a batch at a time."""
    for batch in batches(structure_ids):
        with transaction.atomic():
            refresh_locked(store.all_locked(batch), drill_id, only=only)


def batches(structure_ids: Iterable[int]) -> list[list[int]]:
    ids = sorted(structure_ids)
    return [ids[at : at + BATCH_STRUCTURES] for at in range(0, len(ids), BATCH_STRUCTURES)]


def mark_overdue(agency: Agency | None = None) -> None:
    """One query, unless a station has gone silent since the last call."""
    late = StructureState.objects.filter(due_at__lt=timezone.now())
    if agency:
        late = late.filter(structure__agency=agency)
    refresh_by_id(late.values_list("pk", flat=True))


def follow_streams() -> None:
    """Blocks refresh no state. `mark_overdue` does when one falls due, and this otherwise."""
    refresh_by_id(liveness.outdated_states())


def _fields(
    description: domain.structure.Structure,
    present: State,
    last_data_at: datetime | None,
    departures: Sequence[Departure],
) -> dict[str, Any]:
    due_at = None
    if last_data_at and description.reporting_interval_s and not present.overdue:
        due_at = last_data_at + timedelta(seconds=description.reporting_interval_s)
    bases = {outcome.basis for outcome in present.counted}
    return {
        "damage_class": present.damage_class,
        "reason": present.reason,
        "basis": present.deciding.basis,
        "priority_weight": present.priority.weight,
        "damage": present.priority.damage,
        "consequence": present.priority.consequence,
        "consequence_data_missing": present.priority.consequence_data_missing,
        "urgency": present.urgency,
        "score": present.score,
        "overdue": present.overdue,
        "unwatched": any(o.basis == Basis.OVERDUE and o.happened_at for o in present.counted),
        "signal_lost": any(outcome.signal_lost for outcome in present.counted),
        "doubtful": any(o.doubtful and not o.signal_lost for o in present.counted),
        "stuck": Basis.STUCK in bases,
        "pending": Basis.PENDING in bases,
        "unrecorded": Basis.UNRECORDED in bases,
        "softened": Basis.FREQUENCY in bases,
        "changed_since": min((one.since for one in departures), default=None),
        "change_reason": summary(departures),
        "ruled_at": present.ruling and present.ruling.counts_at,
        "reopened": present.reopened,
        "last_data_at": last_data_at,
        "due_at": due_at,
        "deciding_record_id": present.deciding.record_id,
        "deciding_assessment_id": present.deciding.assessment_id,
    }


def _move(
    structure: Structure,
    drill_id: UUID | None,
    before: Standing | None,
    present: State,
    last_data_at: datetime | None,
    departures: Sequence[Departure],
    user: User | None,
) -> outbox.Move:
    is_assessed_again = (
        before is not None
        and before.deciding_record_id == present.deciding.record_id
        and before.deciding_assessment_id != present.deciding.assessment_id
    )
    return outbox.Move(
        structure=structure,
        drill_id=drill_id,
        class_before=DamageClass(before.damage_class if before else DamageClass.UNKNOWN),
        was_overdue=bool(before and before.overdue),
        was_in_doubt=bool(before and before.is_in_doubt),
        was_provisional=bool(before and before.provisional),
        was_changed=bool(before and before.changed),
        departures=departures,
        is_revised=user is not None or is_assessed_again,
        state=present,
        last_data_at=last_data_at,
    )
