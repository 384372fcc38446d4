"""Slow tables through the page and the API, and what they must leave alone."""

from datetime import UTC, datetime, timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from shm_portal.alerts.models import Alert
from shm_portal.audit.models import Entry
from shm_portal.monitoring.status import status
from shm_portal.series import reading
from shm_portal.triage import actions
from shm_portal.triage.models import StructureState
from tests.pages.test_mapping import Fields
from tests.support.shaking import QUIET, building, record_csv

SERIES = "/api/v1/structures/{}/series/"
START = datetime(2024, 3, 1, tzinfo=UTC)


def class_of(structure):
    return StructureState.objects.get(pk=structure.pk).damage_class


def test_frequencies_found_elsewhere_need_one_press_and_never_grey_a_structure(
    client, owner, structure, send, slow_csv, hours
):
    send(record_csv(QUIET, start=START - timedelta(days=30)))
    record = send(slow_csv(["3.5,5.25,12,0", "3.75,0,13,1"], "f1,f2,Temp,label"))
    assert (hours(structure, 2, "f1"), class_of(structure)) == ([], "none")
    client.force_login(owner)
    url = f"/records/{record.pk}/map/"
    assert client.post(url, Fields(client.get(url).text).values).status_code == 302
    send(slow_csv(["3.25,5,11,0"], "f1,f2,Temp,label", first_hour=-24 * 400))
    assert hours(structure, 2, "f2") == [5.25, None]
    found = [(s.name, s.quantity, s.stop_hour - s.first_hour) for s in reading.listed(structure)]
    assert sorted(found) == [
        ("Temp", "temperature", 9602),
        ("f1", "frequency", 9602),
        ("f2", "frequency", 9601),
    ]
    assert class_of(structure) == "none"


def test_gauges_take_one_answer_and_are_not_missed_in_an_earthquake(
    api, structure, send, slow_csv, hours
):
    content = slow_csv(["1000,20,300", "2000,21,0"], "CG_1,TC_1_Avg,sun (W/m2)")
    sent = {"files": SimpleUploadedFile("log.csv", content)}
    record = api.post("/api/v1/structures/town-hall/records/", sent, format="multipart").json()
    url = f"/api/v1/records/{record['id']}/"
    hours(structure, 0)
    refused = api.post(f"{url}mapping/", {"accept_suggestions": True}, format="json")
    assert "needs a unit" in refused.text and "azimuth" not in refused.text
    sun = {"found": "sun", "action": "new"}
    answers = {"accept_suggestions": True, "unit": "mm", "channels": [sun]}
    assert api.post(f"{url}mapping/", answers, format="json").status_code == 202
    send(record_csv(QUIET))
    assert (hours(structure, 2, "CG_1"), class_of(structure)) == ([1, 2], "none")
    listed = api.get(SERIES.format("town-hall")).json()["results"]
    assert {one["name"]: one["unit"] for one in listed} == {
        "CG_1": "m",
        "TC_1_Avg": "degC",
        "sun": "W/m2",
    }


@pytest.mark.parametrize(("step_min", "expected"), [(60, "none"), (None, "unknown")])
def test_a_described_gauge_is_missed_unless_it_is_known_to_be_slow(
    owner, send, slow_csv, hours, step_min, expected
):
    channels = [*building().model_dump()["channels"], {"name": "crack", "height_m": 3, "unit": "m"}]
    hall = actions.save_structure(owner.agency, building("hall", channels=channels))
    if step_min:
        send(slow_csv([1, 2]), hall)
        hours(hall, 0)
    send(record_csv(QUIET), hall)
    hours(hall, 0)
    assert class_of(hall) == expected


def test_a_slow_log_is_no_sign_of_life_from_accelerometers(owner, send, slow_csv, hours):
    channels = [*building().model_dump()["channels"], {"name": "bar", "height_m": 3, "unit": "ue"}]
    description = building("hall", channels=channels, reporting_interval_s=86_400)
    hall = actions.save_structure(owner.agency, description)
    send(record_csv(QUIET, start=START), hall)
    stray = [10, 12, 6000, 11, 10, 1200, 1201, 1199, 1200]
    record = send(slow_csv(stray, "bar", start=timezone.now() - timedelta(hours=9)), hall)
    hours(hall, 0)
    assert [window.kind for window in record.windows.all()] == ["slow"]
    assert StructureState.objects.get(pk=hall.pk).overdue


def test_series_are_read_and_exported(api, send, tower, slow_csv, hours):
    send(slow_csv(["0.5,10", "NAN,11", "0.25,12"], "crack (m),air (degC)"), tower)
    hours(tower, 0)
    url = SERIES.format("tower") + "hours/"
    body = api.get(url, {"name": "Crack", "start": "2024-03-01T01:30:00Z"}).json()
    crack = {"name": "crack", "unit": "m", "values": [None, 0.25]}
    assert body == {"start": "2024-03-01T01:00:00Z", "series": [crack]}
    assert api.get(url, {"format": "csv", "end": "2024-03-01T01:00:00Z"}).text.splitlines() == [
        "time,crack (m),air (degC)",
        "2024-03-01T00:00:00.000000Z,0.5,10.0",
    ]
    assert api.get(url, {"end": "2001-01-01T00:00:00Z"}).json()["start"] is None
    assert api.get(url, {"name": "tilt"}).status_code == 400


@pytest.mark.parametrize(
    ("rows", "heading"),
    [
        ([10, 11, 12, 10, 11, 2500], "bar"),  # the logger was read out within the hour
        (["10,1", "11,2", "4000,1", "4001,2", "4000,1"], "bar,new gauge (mm)"),  # it waits
    ],
)
def test_strain_that_may_have_yielded_is_never_green(owner, send, slow_csv, hours, rows, heading):
    bar = {"name": "bar", "height_m": 3, "unit": "ue", "rate_hz": 1 / 3600}
    hall = actions.save_structure(
        owner.agency, building("hall", channels=[*building().channels, bar])
    )
    send(record_csv(QUIET, start=START - timedelta(days=30)), hall)
    hours(hall, 0)
    assert class_of(hall) == "none"
    send(slow_csv(rows, heading), hall)
    hours(hall, 0)
    assert class_of(hall) == "unknown"


def test_a_daily_log_leaves_no_trace_in_a_green_structure_s_state(owner, send, slow_csv, hours):
    crack = {"name": "crack", "height_m": 3, "unit": "m", "rate_hz": 1 / 3600}
    hall = actions.save_structure(
        owner.agency, building("hall", channels=[*building().channels, crack])
    )
    for content in (record_csv(QUIET), slow_csv([1, 2]), slow_csv(["1", "2"], "renamed (mm)")):
        send(content, hall)
        hours(hall, 0)
    assert (class_of(hall), Alert.objects.count()) == ("none", 0)
    assert Entry.objects.filter(action="state.changed").count() == 1
    assert status(hall).notes == (
        "Records that failed or wait for input, and so are not monitored: 1.",
    )
