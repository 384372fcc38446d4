"""Alerts are written in the transaction that changes a state, and sent afterwards."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from domain.damage import DamageClass
from domain.departures import Departure, news
from domain.notices import VERDICT_KINDS, Change, Kind, Notice, grade_of
from domain.state import State
from shm_portal.alerts.models import Alert
from shm_portal.structures.models import Structure

REMEMBERED_FOR = timedelta(days=30)  # by then, the cause of one that has ended is no longer news
_NEVER_FORGOTTEN = (*VERDICT_KINDS, Kind.CHANGED)
_FIELDS = [field.name for field in fields(Notice)]


@dataclass(frozen=True)
class Move:
    """A structure's state before and after a refresh, whether or not it has changed."""

    structure: Structure
    drill_id: UUID | None
    class_before: DamageClass
    was_overdue: bool
    state: State
    last_data_at: datetime | None
    was_in_doubt: bool  # a record was stuck, missing or inconclusive
    is_revised: bool = False  # by a person, or by assessing the deciding record again
    was_provisional: bool = False
    was_changed: bool = False
    departures: Sequence[Departure] = ()

    @property
    def concerns_alarms(self) -> bool:
        return self.was_changed or bool(self.departures)


def post(moves: Sequence[Move]) -> None:
    """All of one drill, or all real, in a fixed number of queries."""
    now = timezone.now()
    eventful = [(move, change) for move in moves if (change := _change(move, now)).is_eventful]
    endings = _mere_endings(eventful, now)
    rows = [_row(n, move, now) for move in moves for n in endings.get(move.structure.pk, ())]
    eventful = [(move, change) for move, change in eventful if move.structure.pk not in endings]
    alarmed = [move for move in moves if move.concerns_alarms]
    ids = {move.structure.pk for move in (*alarmed, *(move for move, _ in eventful))}
    if not (ids or rows):
        return
    told = _told(ids, moves[0].drill_id, now, _NEVER_FORGOTTEN) if ids else {}
    rows += [
        _row(notice, move, now)
        for move, change in eventful
        for notice in change.news(told[move.structure.pk])
    ]
    for move in alarmed:
        own = [notice for notice in told[move.structure.pk] if notice.kind == Kind.CHANGED]
        notices = news(move.departures, own, move.state.damage_class, now)
        rows += [_row(notice, move, now) for notice in notices]
    _hand_on_acknowledgements(rows)
    Alert.objects.bulk_create(
        sorted(rows, key=lambda row: row.pk),  # the order in which everyone locks them
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["ended_at", "ended_by", "alarm_id", "updated_at"],
    )


def _mere_endings(
    eventful: Sequence[tuple[Move, Change]], now: datetime
) -> dict[int, list[Notice]]:
    """The news of those that have no new notice. It needs no verdict that ended long ago,
    since those only number a new notice or hold one back.
    """
    steady = {
        move.structure.pk: change
        for move, change in eventful
        if grade_of(move.class_before) == grade_of(move.state.damage_class)
    }
    lately = _told(set(steady), eventful[0][0].drill_id, now) if steady else {}
    found = {pk: change.news(lately[pk]) for pk, change in steady.items()}
    return {pk: notices for pk, notices in found.items() if all(n.ended_at for n in notices)}


def _hand_on_acknowledgements(rows: Sequence[Alert]) -> None:
    """Whoever has a provisional class in hand has its confirmation in hand too."""
    confirmed = {row.pk: row for row in rows if row.kind == Kind.CONFIRMED}
    heirs = {row.pk: confirmed[row.ended_by_id] for row in rows if row.ended_by_id in confirmed}
    for old in Alert.objects.filter(pk__in=heirs).exclude(acknowledged_at=None):
        heir = heirs[old.pk]
        if grade_of(old.damage_class) >= grade_of(heir.damage_class):
            heir.acknowledged_at = old.acknowledged_at
            heir.acknowledged_by_id = old.acknowledged_by_id


def _change(move: Move, now: datetime) -> Change:
    interval_s = move.structure.settings.get("reporting_interval_s")
    return Change(
        subject=f"{move.structure.pk}/{move.drill_id}",
        class_before=move.class_before,
        was_overdue=move.was_overdue,
        was_in_doubt=move.was_in_doubt,
        state=move.state,
        due_at=move.last_data_at and move.last_data_at + timedelta(seconds=interval_s or 0),
        now=now,
        is_revised=move.is_revised,
        was_provisional=move.was_provisional,
    )


def _told(
    structure_ids: set[int], drill_id: UUID | None, now: datetime, of_any_age: Sequence[Kind] = ()
) -> dict[int, list[Notice]]:
    rows = Alert.objects.filter(
        Q(earthquake=drill_id) if drill_id else Q(is_drill=False),
        Q(ended_at=None) | Q(kind__in=of_any_age) | Q(raised_at__gt=now - REMEMBERED_FOR),
        structure__in=structure_ids,
    ).annotate(merged=Coalesce("earthquake__merged_into", "earthquake"))
    told = defaultdict(list)
    for row in rows.values("structure", "merged", *_FIELDS):
        row["earthquake_id"] = row["merged"]
        told[row["structure"]].append(Notice(**{name: row[name] for name in _FIELDS}))
    return told


def _row(notice: Notice, move: Move, now: datetime) -> Alert:
    return Alert(
        **vars(notice) | {"earthquake_id": move.drill_id or notice.earthquake_id},
        agency_id=move.structure.agency_id,
        structure_id=move.structure.pk,
        is_drill=move.drill_id is not None,
        raised_at=now,
        published_at=now,
        is_unrouted=notice.wakes,
    )
