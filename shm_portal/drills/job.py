"""The job that plays a drill, or removes it, a batch at a time. Only workers import it."""

import time
from datetime import timedelta
from uuid import UUID

import numpy as np
from django.core.files.base import ContentFile
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from domain.earthquake import SILENCE_GRACE
from inference.simulation.drill import can_record, record
from ingest.source import Hints
from ingest.tdms_writer import write_tdms
from shm_portal.drills import queries, removal
from shm_portal.drills.actions import carry_on
from shm_portal.drills.models import Drill, Station
from shm_portal.earthquakes.models import Earthquake
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job, Queue
from shm_portal.records.drill_mark import MARK
from shm_portal.structures import store
from shm_portal.triage import actions, turns

BATCH_STATIONS = 20
BATCH_S = 1.0  # about as long as a real job on the bulk queue can be kept waiting
STAND_ASIDE_S = 1.0
P_WAVE_KM_S = 6.0
LATEST_ARRIVAL_S = 90.0  # with the longest record, still within actions.AGE


def run(job: Job) -> None:
    drill = _drill(job)
    if drill.is_ending:
        if removal.remove_some(drill, job):
            return
    elif queries.real_earthquake(drill):
        return _stop(drill, job)
    elif _has_real_work():
        time.sleep(STAND_ASIDE_S)
    else:
        until = time.monotonic() + BATCH_S
        for station in _waiting(drill).select_related("structure")[:BATCH_STATIONS]:
            _play(station, job)
            if time.monotonic() > until:
                break
    _finish_batch(drill, job)


def give_up(job: Job) -> None:
    """One structure that breaks the simulator does not stop the others."""
    drill = _drill(job)
    with transaction.atomic():
        queue.confirm(job)
        first = _waiting(drill).values("pk")[:1]
        Station.objects.filter(pk__in=first).update(fate=Station.Fate.FAILED)
    _finish_batch(drill, job)


def simulated_file(station: Station) -> ContentFile | None:
    """The same bytes each time. None if it has no accelerometer in service."""
    earthquake, description = station.drill.earthquake, station.structure.describe()
    assert earthquake.magnitude is not None
    arrival_s = min(station.distance_km / P_WAVE_KM_S, LATEST_ARRIVAL_S)
    start = earthquake.start + timedelta(seconds=arrival_s)
    if not can_record(description.at(start)):
        return None
    rng = np.random.default_rng([station.drill.seed, *description.slug.encode()])
    traces = record(rng, description, earthquake.magnitude, station.ground_m_s2, start)
    return ContentFile(write_tdms(traces, MARK), f"DRILL-{description.slug}-simulated.tdms")


def _play(station: Station, job: Job) -> None:
    file = simulated_file(station)
    with transaction.atomic():
        structure = store.locked(station.structure_id)  # before the job's lock, as everywhere
        queue.confirm(job)
        if file:
            actions.upload(structure, [file], Hints(), None, drill_id=station.drill_id)
        station.fate = Station.Fate.SENT if file else Station.Fate.NO_SENSORS
        station.save(update_fields=["fate"])


@transaction.atomic
def _finish_batch(drill: Drill, job: Job) -> None:
    queue.confirm(job, Job.Status.DONE)
    if drill.is_ending or _waiting(drill).exists():
        carry_on(drill)
    if not drill.is_ending:  # a station is not silent while its turn is still to come
        _touch(drill, silence_due_at=timezone.now() + SILENCE_GRACE)


@transaction.atomic
def _stop(drill: Drill, job: Job) -> None:
    queue.confirm(job, Job.Status.DONE)
    _waiting(drill).update(fate=Station.Fate.SKIPPED)
    _touch(drill, silence_due_at=None)


def _touch(drill: Drill, **fields: object) -> None:
    Earthquake.objects.filter(pk=drill.pk).update(**fields, updated_at=timezone.now())


def _has_real_work() -> bool:
    """Any agency's: the simulator would take a core from its verdicts."""
    return queue.waiting().filter(queue=Queue.VERDICT, priority__gt=turns.DRILL).exists()


def _waiting(drill: Drill) -> QuerySet[Station]:
    return drill.stations.filter(fate=Station.Fate.WAITING).order_by("-ground_m_s2", "pk")


def _drill(job: Job) -> Drill:
    return Drill.objects.select_related("earthquake").get(pk=UUID(job.key))
