"""Writing a round's turns. Cursor, state, output, events and alerts commit together."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from domain.spans import joined
from shm_portal.consumer import backlogs, events, outages
from shm_portal.consumer.following import Turn
from shm_portal.live.models import Cursor, Output
from shm_portal.structures.models import Structure
from shm_portal.triage import states

_CURSOR_FIELDS = [field.name for field in Cursor._meta.concrete_fields if not field.primary_key]


@transaction.atomic
def commit(turns: Sequence[Turn]) -> None:
    """Leaves out a turn that another consumer took first, or whose structure someone is changing.

    That one's cursor has not moved, so the next round takes its turn again.
    """
    eventful = Structure.objects.filter(pk__in=[t.cursor.pk for t in turns if t.is_eventful])
    locked = {s.pk: s for s in eventful.select_for_update(no_key=True, skip_locked=True)}
    cursors = Cursor.objects.filter(pk__in=[turn.cursor.pk for turn in turns])
    stored = dict(cursors.select_for_update(skip_locked=True).values_list("pk", "turn"))
    turns = [
        turn
        for turn in turns
        if stored.get(turn.cursor.pk) == turn.cursor.turn - 1
        and (turn.cursor.pk in locked or not turn.is_eventful)
    ]
    changed = [
        locked[t.cursor.pk] for t in turns if t.is_eventful and _note(locked[t.cursor.pk], t)
    ]
    if changed:
        states.refresh_locked(changed)
    Cursor.objects.bulk_create(
        [turn.cursor for turn in turns],
        update_conflicts=True,
        unique_fields=["structure"],
        update_fields=_CURSOR_FIELDS,
    )
    outputs, now = [turn.output for turn in turns if turn.output], timezone.now()
    for output in outputs:
        output.pk, output.created_at = None, now
    Output.objects.bulk_create(outputs)


def _note(structure: Structure, turn: Turn) -> bool:
    changes = []
    if turn.dropped_at_tick:
        changes.append(events.close_open(structure, turn.dropped_at_tick))
    if turn.output and turn.dropped_at_tick:  # the new state makes them again
        Output.objects.filter(structure=structure, first_tick__gte=turn.output.first_tick).delete()
    # A made-up structure has no earthquakes but those that are sent.
    if turn.outages and not structure.settings["simulated"]:
        changes.append(outages.note(structure, turn.outages))
    changes += [outages.fill(structure, *span) for span in joined(turn.unsearched)]
    changes += [events.complete(structure, *span) for span in joined(turn.late)]
    changes += [events.note(structure, found) for found in turn.events]
    backlogs.add(structure, turn.unsearched)
    return any(changes)
