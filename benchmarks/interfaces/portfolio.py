"""An agency on the night of an earthquake, with years of quieter ones behind it.

The tests' world gives it one of everything. A few records go through the shipped model, and the
database copies their rows to every other structure.
"""

from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.utils import timezone

from benchmarks.triage_copies import SILENT_EVERY, analyse, copy_record, copy_row, new_id
from benchmarks.triage_storm import site
from ingest.source import Hints
from shm_portal.agencies import tokens
from shm_portal.agencies.models import Role
from shm_portal.alerts.models import Alert
from shm_portal.assessments import history
from shm_portal.assessments.models import Assessment
from shm_portal.audit.models import Entry
from shm_portal.earthquakes.models import Earthquake
from shm_portal.explanations import asking
from shm_portal.jobs.models import Job, Queue
from shm_portal.jobs.runner import run_next
from shm_portal.streams.models import Station
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import actions, assigning, spreading, states
from tests.support.inspecting import signed
from tests.support.shaking import MODERATE, QUIET, SEVERE, STOREY_M, building, record_csv
from tests.support.world import PLACE, World, build_world

DRIFTS = (QUIET, QUIET, 0.006, MODERATE, SEVERE)
STOREYS = 6
ASSIGNED_EVERY = 4
ENTRIES_EACH = 4  # of the history, for each structure and past earthquake


def build(structures: int, earthquakes: int) -> World:
    """Its record and assessment are of 14 channels, and its `town-hall` has all else."""
    world = build_world()
    originals = [_assessed(world, number, drift) for number, drift in enumerate(DRIFTS)]
    shown = originals[DRIFTS.index(MODERATE)]
    Job.objects.all().delete()
    asking.ask(shown)
    assert run_next(Queue.BULK)
    record = shown.window.record
    world.spare["hall_ids"] = world.ids.copy()
    world.ids |= {"record_id": record.pk, "file_id": record.files.get().pk}
    world.ids["assessment_id"] = shown.pk

    added = _add_structures(world, structures)
    latest = Earthquake.objects.get(pk=world.ids["earthquake_id"])
    sending = [structure.pk for structure in added if structure.pk % SILENT_EVERY]
    for index, original in enumerate(originals):
        copy_record(original, latest, sending[index :: len(originals)], days_ago=0)
    _add_past(world, originals[0], latest, earthquakes)
    analyse()
    states.refresh_by_id(world.agency.structures.values_list("pk", flat=True))
    spreading.spread_stale()
    inspector, engineer = world.people[Role.INSPECTOR], world.people[Role.ENGINEER]
    with transaction.atomic():
        assigning.assign(added[::ASSIGNED_EVERY], inspector, engineer, latest)
        copy_row(Station.objects.get(), [structure.pk for structure in added], days_ago=0)
        for structure in added:
            tokens.issue(world.agency, engineer, "Logger", structure=structure)
    analyse()
    return world


def _assessed(world: World, number: int, drift: float) -> Assessment:
    channels = [
        {"name": f"level{level}_{azimuth}", "height_m": level * STOREY_M, "azimuth_deg": azimuth}
        for azimuth in (0, 90)
        for level in range(STOREYS + 1)
    ]
    described = building(f"tower-{number}", STOREYS, channels, **PLACE)
    structure = actions.save_structure(world.agency, described)
    content = record_csv(drift, described, number, duration_s=60, start=world.spare["start"])
    record = actions.upload(structure, [SimpleUploadedFile("record.csv", content)], Hints(), None)
    while run_next(Queue.VERDICT):
        pass
    record.refresh_from_db()  # or its copies would all be queued
    assessment = history.worst_current(record)
    assert assessment and assessment.weights_sha256
    return assessment


def _add_structures(world: World, count: int) -> list[Structure]:
    place = {"latitude": PLACE["latitude"] - 34, "longitude": PLACE["longitude"] + 118}
    added = []
    for number in range(world.agency.structures.count(), count):
        described = site(number)
        moved = {name: getattr(described, name) + by for name, by in place.items()}
        added.append((Structure(agency=world.agency), described.model_copy(update=moved)))
    with transaction.atomic():
        store.write_all(added, None)
        states.refresh_all(added)
    return [structure for structure, _ in added]


def _add_past(world: World, harmless: Assessment, latest: Earthquake, count: int) -> None:
    """A month apart. Each left every structure a record, an alert and a signed inspection."""
    everyone = list(world.agency.structures.values_list("pk", flat=True))
    inspection = signed(harmless.window.record.structure, "none", world.people[Role.INSPECTOR])
    inspection.refresh_from_db()
    alert = Alert.objects.get(pk=world.ids["alert_id"])
    entries = list(Entry.objects.filter(structure__slug=world.ids["slug"])[:ENTRIES_EACH])
    for days_ago in range(30 * count, 0, -30):
        start = latest.start - timedelta(days=days_ago)
        earthquake = Earthquake.objects.create(
            agency=world.agency, start=start, is_dated=True, recorded_count=len(everyone)
        )
        copy_record(harmless, earthquake, everyone, days_ago)
        its = {"earthquake_id": earthquake.pk, "assessment_id": new_id("verdict", days_ago)}
        visit = {"id": new_id("inspection", days_ago), "is_posted": days_ago == 30}
        told = {"id": new_id("alert", days_ago), "record_id": new_id("record", days_ago)}
        with transaction.atomic():
            copy_row(inspection, everyone, days_ago, **its, **visit)
            copy_row(alert, everyone, days_ago, **its, **told, ended_at=timezone.now())
            for entry in entries:
                copy_row(entry, everyone, days_ago)
