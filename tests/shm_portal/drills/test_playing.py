from datetime import timedelta

import pytest
from django.utils import timezone

from domain.errors import InputError
from shm_portal.drills import actions, job, queries
from shm_portal.drills.models import Drill, Station
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job, Queue
from shm_portal.jobs.runner import run_next
from shm_portal.records.models import Record, Window
from shm_portal.triage import previews, ranking, spreading
from shm_portal.triage.actions import save_structure
from tests.support.elaborate import ELABORATE
from tests.support.shaking import MODERATE, building, record_csv


def progress(drill):
    return queries.progress([Drill.objects.get(pk=drill.pk)])[0]


def listed(drill):
    earthquake = drill.earthquake
    return ranking.rows(list(ranking.ranked(earthquake.agency, earthquake)), earthquake)


def test_every_structure_is_ranked_and_the_silent_are_unknown(town, start, play):
    drill = start(silent_share=0.25, magnitude=7.5)
    assert (drill.earthquake.latitude, drill.earthquake.longitude) == (34.075, -118)
    assert progress(drill).status == "running"
    play()
    assert (progress(drill).status, progress(drill).assessed) == ("done", 3)
    rows = listed(drill)
    (silent,) = (row for row in rows if not row.assessment)
    assert silent.structure == drill.stations.get(fate="silent").structure
    assert silent.damage_class == "unknown"
    assert "sent no record" in silent.reason
    assert rows[0].damage_class in ("moderate", "severe")
    for window in Window.objects.all():
        assert window.start + timedelta(seconds=window.duration_s) < drill.earthquake.created_at


def test_the_strongest_goes_first_and_a_retry_makes_the_same_bytes(town, start):
    drill = start()
    stations = list(drill.stations.order_by("-ground_m_s2"))
    while run_next(Queue.BULK):
        pass
    records = list(Record.with_drills.order_by("uploaded_at"))
    assert [record.structure for record in records] == [each.structure for each in stations]
    stored = records[0].files.get()
    assert stored.name.startswith("DRILL-")
    with stored.content.open("rb") as content:
        assert content.read() == job.simulated_file(stations[0]).read()


def test_structures_with_no_position_no_channels_or_odd_names_take_part(
    owner, start, play, measurements_only
):
    names = ["time", "roof (g)", "1", "a'b/c, [m]", "Ünter  Dach"]
    channels = [
        {"name": name, "height_m": 2.6 * level, "azimuth_deg": 0, "unit": "g", "rate_hz": 50}
        for level, name in enumerate(names)
    ]
    bare = building("bare").model_copy(update={"channels": ()})
    elaborate = ELABORATE.model_copy(update={"latitude": None, "longitude": None})
    for description in (building("odd", channels=channels), bare, elaborate):
        save_structure(owner.agency, description)
    drill = start(magnitude=5)
    play()
    assert drill.earthquake.latitude is None
    assert progress(drill).fates == {"sent": 2, "no_sensors": 1}
    assert not Record.with_drills.exclude(status="done")
    odd = next(row for row in listed(drill) if row.structure.slug == "odd")
    assert [channel.used for channel in odd.assessment.outcome().channels] == [True] * 5
    for record in Record.with_drills.all():
        assert not (previews.of(record).open_count or previews.of(record).disputed_count)


def test_a_real_record_goes_first_and_a_real_earthquake_stops_the_drill(
    town, start, send, play, monkeypatch
):
    monkeypatch.setattr(job, "BATCH_STATIONS", 1)
    monkeypatch.setattr(job, "STAND_ASIDE_S", 0)
    drill = start()
    run_next(Queue.BULK)
    real = send(record_csv(MODERATE, start=timezone.now() - timedelta(minutes=1)))
    run_next(Queue.BULK)
    assert progress(drill).fates == {"sent": 1, "waiting": 4}
    run_next(Queue.VERDICT)
    real.refresh_from_db()
    assert (real.status, progress(drill).assessed) == ("done", 0)

    spreading.spread_stale()
    play()
    assert real.windows.get().earthquake == queries.real_earthquake(drill) != drill.earthquake
    assert (progress(drill).status, progress(drill).fates) == ("stopped", {"sent": 1, "skipped": 4})
    assert progress(drill).drill.earthquake.silence_due_at is None


def test_an_old_record_does_not_stop_it(town, start, send, play):
    drill = start()
    send(record_csv(MODERATE, start=timezone.now() - timedelta(days=2)))
    play()
    assert progress(drill).status == "done"


def test_one_structure_that_breaks_the_simulator_does_not_stop_the_rest(town, start, play):
    drill = start()
    Job.objects.filter(kind="drill").update(tries=queue.MAX_TRIES)
    play()
    assert progress(drill).fates == {"failed": 1, "sent": 3}
    assert drill.stations.order_by("-ground_m_s2")[0].fate == Station.Fate.FAILED


def test_an_attempt_that_was_overtaken_by_the_end_sends_nothing(town, start, owner):
    drill = start()
    attempt, station = queue.claim(Queue.BULK), drill.stations.first()
    actions.end(drill, owner)
    with pytest.raises(queue.Overtaken):
        job._play(station, attempt)
    assert not Record.with_drills.exists()


def test_drills_that_cannot_be_run_are_refused(owner, start):
    with pytest.raises(InputError, match="no structure to shake"):
        start()
    save_structure(owner.agency, building(latitude=34, longitude=-118))
    with pytest.raises(InputError, match="no structure would feel it; the nearest is 10,"):
        start(latitude=34, longitude=118)
    drills = [start() for _ in range(actions.MOST_DRILLS)]
    with pytest.raises(InputError, match="end one first"):
        start()
    actions.end(drills[0], owner)
    start()
