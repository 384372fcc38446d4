"""The trigger's second pass, over data that came late or that the cursor passed over."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from time import monotonic

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from domain.live import Event
from domain.spans import joined
from domain.ticks import RATE_HZ, moment_of
from inference.live.monitor import Models
from shm_portal.consumer import events
from shm_portal.consumer.watching import READ_MARGIN, Watch
from shm_portal.live.models import Backlog, Cursor
from shm_portal.streams import blocks
from shm_portal.structures.models import Structure
from shm_portal.triage import states

LEAD_TICKS = 60 * RATE_HZ  # for the trigger to learn the quiet level, and to meet an onset
TAIL_TICKS = 5 * RATE_HZ
CHUNK_TICKS = 60 * RATE_HZ
GATHERING = timedelta(seconds=3)  # for the blocks that follow a late one
RETRY_AFTER = timedelta(seconds=30)
logger = logging.getLogger(__name__)


def add(structure: Structure, spans: Sequence[tuple[int, int]]) -> None:
    """Call with the structure locked. A pass that has yet to get there goes on over it."""
    for first, stop in joined(spans, LEAD_TICKS):
        before = structure.backlogs.filter(tick__lte=first, stop_tick__gte=first - LEAD_TICKS)
        if backlog := before.only("stop_tick").first():
            stop_tick = max(backlog.stop_tick, stop + TAIL_TICKS)
            Backlog.objects.filter(pk=backlog.pk).update(stop_tick=stop_tick, turn=F("turn") + 1)
        else:
            structure.backlogs.create(
                first_tick=first - LEAD_TICKS,
                tick=first - LEAD_TICKS,
                stop_tick=stop + TAIL_TICKS,
                due_at=timezone.now() + GATHERING,
            )


def search(budget_s: float) -> bool:
    """A chunk of each in turn, until the time is spent. Returns whether there was any."""
    due = Backlog.objects.filter(due_at__lte=timezone.now()).order_by("due_at")
    ids, deadline = list(due.values_list("pk", flat=True)[:50]), monotonic() + budget_s
    for pk in ids:
        try:
            for backlog in Backlog.objects.filter(pk=pk).select_related("structure"):
                _search(backlog)
        except Exception:
            logger.exception("Backlog %d cannot be searched", pk)
            failed = Backlog.objects.filter(pk=pk)
            failed.filter(faulty_since=None).update(faulty_since=timezone.now())
            failed.update(due_at=timezone.now() + RETRY_AFTER)
        if monotonic() > deadline:
            break
    return bool(ids)


def _search(backlog: Backlog) -> None:
    structure = backlog.structure
    watch = Watch(structure.describe(), moment_of(backlog.tick + LEAD_TICKS), Models())
    if backlog.fingerprint != watch.fingerprint and backlog.state:
        backlog.tick, backlog.state = max(backlog.first_tick, backlog.tick - LEAD_TICKS), b""
    cursor = Cursor.objects.only("tick", "is_stopped").get(pk=structure.pk)
    stop_tick = max(min(backlog.tick + CHUNK_TICKS, cursor.tick), backlog.tick)
    start, end = moment_of(backlog.tick) - READ_MARGIN, moment_of(stop_tick) + READ_MARGIN
    block = watch.block(blocks.read(structure, start, end), backlog.tick, stop_tick)
    state, out = watch.monitor.step(watch.state(backlog.state), block)
    backlog.tick, backlog.state = stop_tick, watch.packed(state)
    backlog.fingerprint = watch.fingerprint

    found = [event for event in out.events if event.stop_tick is not None]
    is_done = False
    if stop_tick >= min(backlog.stop_tick, cursor.tick):
        still_open = watch.if_data_stopped(backlog.state, stop_tick)
        has_stopped = stop_tick >= cursor.tick and cursor.is_stopped
        found += still_open if has_stopped else ()
        is_done = has_stopped or not still_open
    backlog.due_at = timezone.now() + GATHERING * (stop_tick >= cursor.tick)
    _commit(backlog, found, is_done)


@transaction.atomic
def _commit(backlog: Backlog, found: Sequence[Event], is_done: bool) -> None:
    free = Structure.objects.select_for_update(no_key=True, skip_locked=True)
    structure = free.filter(pk=backlog.structure_id).first()
    if not (structure and Backlog.objects.filter(pk=backlog.pk, turn=backlog.turn).exists()):
        return
    if is_done:
        backlog.delete()
    else:
        backlog.turn, backlog.faulty_since = backlog.turn + 1, None
        backlog.save()
    changes = [events.note(structure, event, is_second_pass=True) for event in found]
    if any(changes):
        states.refresh(structure)
