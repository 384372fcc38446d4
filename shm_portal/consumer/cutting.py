"""The job that cuts a closed event out of its stream and uploads it as a record."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import cast

import numpy as np
from django.core.files.base import ContentFile
from django.db import transaction
from django.db.models.functions import Coalesce
from django.utils import timezone

import domain.live
import domain.structure
from domain.damage import DamageClass
from domain.matching import candidates
from domain.ticks import tick_at
from domain.trace import StreamEnd, Trace
from inference.evidence.alignment import follows_shaking
from inference.live.sifting import is_worth_a_record
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job, Queue
from shm_portal.live.models import Event, Output
from shm_portal.streams import blocks
from shm_portal.structures import store
from shm_portal.triage import states, stream_spans, turns

KIND = "cut"
LEAST_COVERED = 0.95  # of an asked span; a gap in it may be the very shaking
RETRY_AFTER = timedelta(minutes=5)


def queue_due() -> None:
    due = Event.objects.filter(cut_due_at__lte=timezone.now())
    if not due.exists():  # on SQLite, even a write of nothing waits for its turn
        return
    with transaction.atomic():
        rows = list(due.select_for_update(skip_locked=True).values_list("pk", "is_felt"))
        Event.objects.filter(pk__in=[pk for pk, _ in rows]).update(cut_due_at=None)
        for is_felt, priority in ((True, turns.UNSEEN + 1), (False, turns.SEEN)):
            if keys := [str(pk) for pk, felt in rows if felt == is_felt]:
                queue.enqueue(KIND, keys, Queue.VERDICT, priority)


def run(job: Job) -> None:
    waiting = Event.objects.filter(pk=job.key, is_cut=False, cut_due_at=None).exclude(end=None)
    event, file = waiting.select_related("structure").first(), None
    if event is None or event.end is None:  # joined to another, or due to be cut later
        queue.confirm(job, Job.Status.DONE)
        return
    end, traces = event.end, blocks.read(event.structure, event.start, event.end)
    if event.structure.outages.filter(start__lte=event.start, end__gt=event.start).exists():
        traces = [_from(event.start, trace) for trace in traces]
    if _is_worth_it(event, end, event.structure.describe(), traces):
        file = stream_spans.file_of(event.structure, event.start, traces)
    with transaction.atomic():
        structure = store.locked(event.structure_id)  # before the job's lock, as everywhere
        event = waiting.select_for_update().first()
        queue.confirm(job, Job.Status.DONE)
        if event is None:
            return
        event.is_cut, event.faulty_since = True, None
        if file:
            _take(event, end, file)
        if event.record_id or event.is_standing or event.ending == Event.Ending.ASKED:
            event.save()
        else:
            event.delete()
            Job.objects.filter(pk=job.pk).delete()  # or every knock would leave a row
        if event.is_felt or file:
            states.refresh(structure)


@transaction.atomic
def give_up(job: Job) -> None:
    """For now. Meanwhile its shaking counts as not assessed, and its stream as not followed."""
    Event.objects.filter(pk=job.key).exclude(end=None).update(
        cut_due_at=timezone.now() + RETRY_AFTER,
        faulty_since=Coalesce("faulty_since", timezone.now()),
    )
    queue.confirm(job, Job.Status.FAILED)


def _from(start: datetime, trace: Trace) -> Trace:
    """With the outage before it, or a coda would pass for a record that began on its trigger."""
    if trace.start is None or not follows_shaking(trace.rate_hz):
        return trace
    count = max(int((trace.start - start).total_seconds() * trace.rate_hz), 0)
    values = np.pad(trace.values, (count, 0), constant_values=np.nan)
    return replace(
        trace, values=values, start=trace.start - timedelta(seconds=count / trace.rate_hz)
    )


def _is_worth_it(
    event: Event, end: datetime, description: domain.structure.Structure, traces: Sequence[Trace]
) -> bool:
    if event.ending == Event.Ending.ASKED:
        channels = [
            c for c in description.at(event.start).channels if c.is_horizontal_accelerometer
        ]
        found = [trace for alike in candidates(channels, traces).values() for trace in alike]
        covered_s = np.max([trace.recorded / trace.rate_hz for trace in found], initial=0)
        return bool(covered_s >= LEAST_COVERED * (end - event.start).total_seconds())
    if event.record_id:  # whatever it proves to be, it replaces the partial record
        return bool(traces)
    trigger = domain.live.Event(
        tick_at(end),
        tick_at(event.onset),
        tick_at(event.start),
        tick_at(end),
        cast(StreamEnd, event.ending),
        event.is_felt,
        DamageClass(event.damage_class) if event.is_standing else None,
        event.signal_lost,
        event.shaking_m_s2,
    )
    return is_worth_a_record(description, traces, trigger)


def _take(event: Event, end: datetime, file: ContentFile) -> None:
    # Read as a triggered record, an asked span shows up even a very faint earthquake.
    is_asked = event.ending == Event.Ending.ASKED
    stream_end = None if is_asked else cast(StreamEnd, event.ending)
    record = stream_spans.upload(event.structure, file, event.start, end, stream_end)
    if event.record_id and event.record_id != record.pk:
        event.partial_records.append(str(event.record_id))
    event.record = record
    outputs = Output.objects.filter(structure=event.structure_id, is_kept=False)
    outputs.filter(last_tick__gte=tick_at(event.start), first_tick__lte=tick_at(end)).update(
        is_kept=True
    )
