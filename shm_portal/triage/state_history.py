"""The lines of history that changes of state leave."""

from collections.abc import Sequence

from django.db.models import OuterRef, Subquery

from domain.damage import DamageClass
from domain.departures import summary
from domain.state import Basis
from shm_portal.agencies.models import User
from shm_portal.alerts.outbox import Move
from shm_portal.audit import log
from shm_portal.audit.models import Entry
from shm_portal.structures.models import Structure

_CHANGED = "state.changed"
_PASSING = (Basis.PENDING, Basis.PROVISIONAL)


def write(moves: Sequence[Move], user: User | None) -> None:
    """Nothing is said twice running, as it would be after each upload that held no earthquake."""
    said = _last_said([move.structure.pk for move in moves if _turns_green(move)])
    entries = (entry(move, user) for move in moves for entry in (_class_entry, _mark_entry))
    Entry.objects.bulk_create(
        entry for entry in entries if entry and (entry.structure_id, entry.summary) not in said
    )


def _turns_green(move: Move) -> bool:
    classes = move.class_before, move.state.damage_class
    return classes == (DamageClass.UNKNOWN, DamageClass.NONE) and not move.drill_id


def _last_said(structure_ids: Sequence[int]) -> set[tuple[int, str]]:
    if not structure_ids:
        return set()
    own = Entry.objects.filter(structure=OuterRef("pk"), action=_CHANGED).order_by("-id")
    last = Subquery(own.values("summary")[:1])
    return set(Structure.objects.filter(pk__in=structure_ids).values_list("pk", last))


def _mark_entry(move: Move, user: User | None) -> Entry | None:
    if move.was_changed == bool(move.departures):
        return None
    action, words = "state.marked", f"Marked changed. {summary(move.departures)}"
    if move.was_changed:
        action, words = "state.unmarked", "No longer marked changed."
    structure = move.structure
    return log.entry(structure.agency_id, user, action, words, structure_id=structure.pk)


def _class_entry(move: Move, user: User | None) -> Entry | None:
    """Every upload, and every knock in a stream, is `unknown` for a moment: not worth a line."""
    before, after, deciding = move.class_before, move.state.damage_class, move.state.deciding
    was_green = before == DamageClass.NONE
    is_passing = after == DamageClass.UNKNOWN and deciding.basis in _PASSING
    has_passed = move.was_provisional and _turns_green(move)
    if before == after or (was_green and is_passing) or has_passed or move.drill_id:
        return None
    return log.entry(
        move.structure.agency_id,
        user,
        _CHANGED,
        f"The state became {after}. {move.state.reason}",
        structure_id=move.structure.pk,
        target=deciding.assessment_id or deciding.ruling_id or deciding.record_id or "",
        changes=log.differences({"damage_class": before}, {"damage_class": after}),
    )
