"""Starting and ending a drill. The caller has checked that the user may edit."""

import secrets
from datetime import timedelta

import numpy as np
from django.db import transaction
from django.utils import timezone
from numpy.random import Generator

from domain.earthquake import SILENCE_GRACE
from domain.errors import InputError
from domain.shaking import NOTICEABLE_M_S2
from domain.trace import Samples
from inference.scenario import middle, site_shaking
from inference.shaking import Places
from shm_portal.agencies.models import Agency, User
from shm_portal.alerts import removal
from shm_portal.audit import log
from shm_portal.display.quantities import distance
from shm_portal.drills.models import Drill, Station
from shm_portal.drills.scenario import Scenario
from shm_portal.earthquakes.models import Earthquake
from shm_portal.jobs.models import Job, Queue
from shm_portal.jobs.queue import enqueue
from shm_portal.records.models import Record
from shm_portal.structures import store
from shm_portal.triage import exposures, turns

MOST_DRILLS = 3  # of one agency; each stores a record for every structure
AGE = timedelta(minutes=4)  # its records have ended, so an inspection signed at once follows them


def default_epicentre(agency: Agency) -> tuple[float, float] | None:
    return middle(_sites(agency)[1])


@transaction.atomic
def start(agency: Agency, scenario: Scenario, user: User | None) -> Drill:
    Agency.objects.select_for_update(no_key=True).get(pk=agency.pk)
    if Drill.objects.filter(earthquake__agency=agency, is_ending=False).count() >= MOST_DRILLS:
        raise InputError("drills", f"an agency may have {MOST_DRILLS} at once; end one first")
    ids, places = _sites(agency)
    if not ids:
        raise InputError("drills", "there is no structure to shake; add one first")
    epicentre = middle(places)
    if scenario.latitude is not None and scenario.longitude is not None:
        epicentre = scenario.latitude, scenario.longitude
    seed = secrets.randbits(31) if scenario.seed is None else scenario.seed
    rng = np.random.default_rng(seed)
    apart_km, peaks_m_s2 = site_shaking(rng, places, scenario.magnitude, epicentre)
    if peaks_m_s2.max() < NOTICEABLE_M_S2:
        cause = f"no structure would feel it; the nearest is {distance(apart_km.min())} away"
        raise InputError("epicentre", cause)

    now = timezone.now()
    earthquake = Earthquake.objects.create(
        agency=agency,
        start=now - AGE,
        name=scenario.name or "",
        magnitude=scenario.magnitude,
        latitude=epicentre[0] if epicentre else None,
        longitude=epicentre[1] if epicentre else None,
        is_drill=True,
        is_dated=True,
        is_described=True,
        silence_due_at=now + SILENCE_GRACE,
        created_by=user,
    )
    drill = Drill.objects.create(
        earthquake=earthquake, silent_share=scenario.silent_share, seed=seed
    )
    fates = _fates(rng, peaks_m_s2, scenario.silent_share)
    stations = (
        Station(drill=drill, structure_id=pk, distance_km=km, ground_m_s2=peak, fate=fate)
        for pk, km, peak, fate in zip(ids, apart_km, peaks_m_s2, fates, strict=True)
    )
    Station.objects.bulk_create(stations, store.BATCH_ROWS)
    exposures.mark_stale([earthquake.pk])
    _log(drill, user, "started", f"Started {earthquake}.")
    carry_on(drill)
    return drill


@transaction.atomic
def end(drill: Drill, user: User | None) -> None:
    """Its assessments and alerts stop at once, and its job removes the rest."""
    if Drill.objects.filter(pk=drill.pk, is_ending=False).update(
        is_ending=True, updated_at=timezone.now()
    ):
        carry_on(drill)
        records = Record.with_drills.filter(drill=drill.pk).values_list("pk", flat=True)
        Job.objects.filter(kind="assess", key__in=[str(pk) for pk in records]).delete()
        Earthquake.objects.filter(pk=drill.pk).update(silence_due_at=None)
        removal.forget_drill(drill.pk)
        _log(drill, user, "ended", f"Ended {drill.earthquake}.")
    drill.is_ending = True


def carry_on(drill: Drill) -> None:
    """Asks for its next batch, behind every real job."""
    enqueue("drill", [str(drill.pk)], Queue.BULK, turns.DRILL)


def _sites(agency: Agency) -> tuple[list[int], Places]:
    rows = list(agency.structures.order_by("pk").values_list("pk", "latitude", "longitude"))
    return [row[0] for row in rows], np.array([row[1:] for row in rows], float).reshape(-1, 2)


def _fates(rng: Generator, peaks_m_s2: Samples, silent_share: float) -> list[Station.Fate]:
    shaken = rng.permutation(np.flatnonzero(peaks_m_s2 >= NOTICEABLE_M_S2))
    silent_count = round(silent_share * len(shaken))
    fates = [Station.Fate.UNTRIGGERED] * len(peaks_m_s2)
    for place, index in enumerate(shaken):
        fates[index] = Station.Fate.SILENT if place < silent_count else Station.Fate.WAITING
    return fates


def _log(drill: Drill, user: User | None, verb: str, summary: str) -> None:
    agency_id = drill.earthquake.agency_id
    log.entry(agency_id, user, f"drill.{verb}", summary, target=drill.pk, is_drill=True).save()
