"""The scheduler's duty: estimating the shaking at structures that did not record an earthquake."""

from collections.abc import Sequence, Set
from datetime import datetime, timedelta
from math import isclose
from threading import Lock
from typing import NamedTuple

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from domain.shaking import HARMFUL_M_S2, NOTICEABLE_M_S2, SITE_SPREAD, is_missed
from inference.shaking import Origin, estimates
from shm_portal.agencies.models import Agency
from shm_portal.earthquakes.models import Earthquake, ShakeMap
from shm_portal.series import asking
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import exposures, states
from shm_portal.triage.models import IS_FEARED, Exposure, StaleEstimates

CLOSE_ENOUGH = 0.1  # each new record moves every estimate a little, and rewriting all would be slow
SCHEDULER_LATE = timedelta(seconds=30)
_CATCHING_UP = Lock()
Estimate = tuple[float | None, str]
NO_ESTIMATE: Estimate = (None, "")


class Site(NamedTuple):
    pk: int
    latitude: float | None
    longitude: float | None
    created_at: datetime
    is_simulated: bool
    unrecorded: bool  # of its real state, as is the next
    ruled_at: datetime | None


def catch_up(agency: Agency) -> None:
    """One query, unless the scheduler has stopped. Readers then take turns to do its work."""
    own = StaleEstimates.objects.filter(earthquake__agency=agency)
    if own.filter(asked_at__lt=timezone.now() - SCHEDULER_LATE).exists():
        with _CATCHING_UP:
            _spread_all(own)


def spread_stale() -> None:
    _spread_all(StaleEstimates.objects.all())


def _spread_all(stale: QuerySet[StaleEstimates]) -> None:
    asked = dict(stale.values_list("pk", "earthquake"))
    for earthquake in Earthquake.objects.filter(pk__in=set(asked.values())).order_by("-start"):
        spread(earthquake)
        done = [pk for pk, earthquake_id in asked.items() if earthquake_id == earthquake.pk]
        for batch in states.batches(done):
            StaleEstimates.objects.filter(pk__in=batch).delete()


def report_silence() -> None:
    """Once records have had time to arrive, a refresh raises alerts for those that have not."""
    for earthquake in Earthquake.objects.filter(silence_due_at__lte=timezone.now()):
        shaken = earthquake.exposures.filter(IS_FEARED)
        ids = shaken.values_list("structure", flat=True)
        states.refresh_by_id(ids, earthquake.drill_id, only=[earthquake.pk])
        unchanged = Earthquake.objects.filter(silence_due_at=earthquake.silence_due_at)
        unchanged.filter(pk=earthquake.pk).update(silence_due_at=None)


def spread(earthquake: Earthquake) -> None:
    rows = {row.structure_id: row for row in earthquake.exposures.all()}
    stored = Structure.objects.filter(agency=earthquake.agency_id).values_list(
        *("pk", "latitude", "longitude", "created_at", "settings__simulated"),
        *("state__unrecorded", "state__ruled_at"),
    )
    sites = [Site(*columns) for columns in stored]
    made_up = {site.pk for site in sites if site.is_simulated}
    known_end = exposures.ended_by(earthquake)
    _sum_up(earthquake, [row for row in rows.values() if row.recorded_m_s2 is not None], made_up)
    has_moved = exposures.ended_by(earthquake) != known_end  # perhaps past an inspection
    # Made-up shaking says nothing of a real structure.
    real = [site for site in sites if not site.is_simulated]
    estimated: dict[Site, Estimate] = {}
    for among in ([sites] if made_up else []) + ([real] if real else []):
        estimated |= dict(zip(among, _wanted(earthquake, among, rows), strict=True))

    changed: dict[int, Estimate] = {}
    owing, shaken = set(), set()
    for site, wanted in estimated.items():
        row = rows.get(site.pk)
        held = (row.estimate_m_s2, row.source) if row else NO_ESTIMATE
        if not _alike(held, wanted):
            changed[site.pk] = wanted
        is_harmful = max(held[0] or 0, wanted[0] or 0) >= HARMFUL_M_S2
        if is_harmful and site.pk in changed and not earthquake.is_drill:
            shaken.add(site.pk)
        owes = is_harmful and exposures.owes_a_record(site.created_at, earthquake)
        if owes and (site.pk in changed or has_moved or _is_unaware(site, earthquake)):
            owing.add(site.pk)
    for batch in states.batches(changed):
        with transaction.atomic():
            structures = store.all_locked(batch)
            exposures.write(
                [
                    Exposure(earthquake=earthquake, structure_id=pk, estimate_m_s2=peak, source=how)
                    for pk in batch
                    for peak, how in [changed[pk]]
                ],
                ["estimate_m_s2", "source"],
            )
            owed = [structure for structure in structures if structure.pk in owing]
            states.refresh_locked(owed, earthquake.drill_id, only=[earthquake.pk])
            asking.ask(shaken.intersection(batch))  # it freezes their baselines
    states.refresh_by_id(owing - changed.keys(), earthquake.drill_id, only=[earthquake.pk])
    if changed:
        Earthquake.objects.filter(pk=earthquake.pk).update(updated_at=timezone.now())


def _is_unaware(site: Site, earthquake: Earthquake) -> bool:
    """Its state may have been written before the earthquake got its date, or a later peak."""
    is_settled = site.ruled_at is not None and site.ruled_at > exposures.ended_by(earthquake)
    return not (earthquake.is_drill or site.unrecorded or is_settled)


def _sum_up(earthquake: Earthquake, recorded: Sequence[Exposure], made_up: Set[int]) -> None:
    dated = [row for row in recorded if row.strongest_at]
    dated = [row for row in dated if row.structure_id not in made_up] or dated
    strongest = max(dated, key=lambda row: row.recorded_m_s2 or 0, default=None)
    summary = (
        len(recorded),
        max((row.recorded_m_s2 or 0 for row in recorded), default=None),
        strongest.strongest_at if strongest else None,
    )
    if summary != (earthquake.recorded_count, earthquake.strongest_m_s2, earthquake.strongest_at):
        earthquake.recorded_count, earthquake.strongest_m_s2, earthquake.strongest_at = summary
        Earthquake.objects.filter(pk=earthquake.pk).update(
            recorded_count=earthquake.recorded_count,
            strongest_m_s2=earthquake.strongest_m_s2,
            strongest_at=earthquake.strongest_at,
            updated_at=timezone.now(),
        )


def _wanted(
    earthquake: Earthquake, sites: Sequence[Site], rows: dict[int, Exposure]
) -> list[Estimate]:
    """For each site in turn; none where its own record will do, or the shaking is too faint."""
    if earthquake.merged_into_id:
        return [NO_ESTIMATE] * len(sites)
    places = np.array([(site.latitude, site.longitude) for site in sites], float).reshape(-1, 2)
    own = [rows.get(site.pk) for site in sites]
    # An undated earthquake has no peak to miss.
    whole = [
        bool(row and (not earthquake.is_dated or exposures.spans_the_peak(row, earthquake)))
        for row in own
    ]
    # One that may have missed the peak speaks for its neighbours only if it is among the strongest.
    recorded_m_s2 = np.array([(row and row.recorded_m_s2) or 0.0 for row in own])
    is_strong = recorded_m_s2 * SITE_SPREAD >= recorded_m_s2.max(initial=0)
    witnesses = (recorded_m_s2 > 0) & (np.array(whole, bool) | is_strong)

    origin = None
    latitude, longitude, magnitude = earthquake.latitude, earthquake.longitude, earthquake.magnitude
    if latitude is not None and longitude is not None and magnitude is not None:
        origin = Origin(magnitude, latitude, longitude)
    shakemap = ShakeMap.objects.filter(earthquake=earthquake).first()
    grid = shakemap.grid() if shakemap else None
    found = estimates(places, places[witnesses], recorded_m_s2[witnesses], origin, grid)
    return [
        estimate
        if estimate
        and estimate[0] >= NOTICEABLE_M_S2
        and is_missed(row.recorded_m_s2 if row else None, estimate[0], spans)
        else NO_ESTIMATE
        for estimate, row, spans in zip(found, own, whole, strict=True)
    ]


def _alike(held: Estimate, wanted: Estimate) -> bool:
    if held[0] is None or wanted[0] is None:
        return held[0] == wanted[0]
    same_side = (held[0] >= HARMFUL_M_S2) == (wanted[0] >= HARMFUL_M_S2)
    return same_side and held[1] == wanted[1] and isclose(held[0], wanted[0], rel_tol=CLOSE_ENOUGH)
