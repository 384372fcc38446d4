"""The consumer's chores, none of which is in a hurry."""

from datetime import timedelta

from django.db.models import Exists, F, Min, OuterRef
from django.db.models.functions import Coalesce
from django.utils import timezone

from domain.ticks import moment_of
from shm_portal.consumer.following import FAULT, RETRY_AFTER
from shm_portal.live.models import Backlog, Cursor, Event, Output
from shm_portal.streams import blocks

QUIET_OUTPUTS_FOR = timedelta(minutes=12)  # the longest event, which is known only at its end
LONGEST_EVENT = timedelta(minutes=12)
BATCH_OUTPUTS = 5000


def drop_quiet_outputs() -> None:
    uncut = Event.objects.filter(structure=OuterRef("structure"), is_cut=False)
    old = Output.objects.filter(is_kept=False, created_at__lt=timezone.now() - QUIET_OUTPUTS_FOR)
    ids = old.exclude(Exists(uncut.exclude(end=None))).values("pk")[:BATCH_OUTPUTS]
    Output.objects.filter(pk__in=ids, is_kept=False).delete()


def mark_scanned() -> None:
    """Tells retention which data can no longer become part of an event."""
    # In this order, as data passes from each to the next.
    cursors = list(Cursor.objects.values_list("pk", "serial", "tick"))
    backlogs = dict(Backlog.objects.values_list("structure").annotate(Min("first_tick")))
    uncut = Event.objects.filter(is_cut=False).order_by().values_list("structure")
    starts = dict(uncut.annotate(Min("start")))
    reached = {}
    for pk, serial, tick in cursors:
        # A stream of slow gauges alone has no tick, and no event.
        moment = moment_of(min(tick, backlogs.get(pk, tick))) if tick else timezone.now()
        reached[pk] = serial, min(moment - LONGEST_EVENT, starts.get(pk, moment))
    blocks.mark_scanned(reached)


def note_fault(structure_id: int) -> None:
    """Its cursor stays where it is, and is tried again."""
    now = timezone.now()
    Cursor.objects.filter(pk=structure_id).update(
        turn=F("turn") + 1,
        fault=FAULT,
        faulty_since=Coalesce("faulty_since", now),
        wake_at=now + RETRY_AFTER,
    )
