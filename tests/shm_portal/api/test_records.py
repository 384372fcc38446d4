from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.shaking import QUIET, SEVERE, record_csv

pytestmark = pytest.mark.usefixtures("structure", "measurements_only")


@pytest.fixture
def upload(api):
    def upload(*contents, name="record.csv", **fields):
        files = [SimpleUploadedFile(name, content, "text/html") for content in contents]
        path = "/api/v1/structures/town-hall/records/"
        return api.post(path, {"files": files, **fields}, format="multipart")

    return upload


def address(response):
    return f"/api/v1/records/{response.json()['id']}/"


def test_upload_to_verdict(api, upload, run_jobs):
    sent = upload(record_csv(SEVERE))
    assert (sent.status_code, sent.json()["status"]) == (202, "queued")
    assert (sent.json()["damage_class"], sent.json()["assessment"]) == ("unknown", None)

    run_jobs()
    record = api.get(address(sent)).json()
    assert (record["status"], record["assessment"]["damage_class"]) == ("done", "severe")
    assert record["assessment"]["measured"]["peak_drift"] == pytest.approx(SEVERE, rel=0.03)
    assert api.get("/api/v1/structures/town-hall/").json()["damage_class"] == "severe"

    again = upload(record_csv(SEVERE))
    assert (again.status_code, again.json()) == (202, record)


def test_hints_on_upload_and_later(api, upload, run_jobs):
    untimed = b"\n".join(
        row.partition(b",")[2] for row in record_csv(QUIET, unit=None).split(b"\n")
    )
    path = address(upload(untimed, rate="100", timezone="", station="a logger's own field"))
    run_jobs()
    waiting = api.get("/api/v1/records/?status=needs_input").json()["results"]
    assert [record["lacks"] for record in waiting] == [["unit"]]

    assert api.post(f"{path}hints/", {"unit": "m/s2"}).status_code == 202
    run_jobs()
    record = api.get(path).json()
    assert (record["status"], record["damage_class"]) == ("done", "none")
    assert api.post(f"{path}hints/", record["hints"]).json() == record


@pytest.mark.parametrize(
    "hint",
    [
        {"rate": "nan"},
        {"rate": "0"},
        {"unit": "furlongs"},
        {"timezone": "Mars"},
        {"date_order": "sideways"},
    ],
)
def test_bad_hints_are_named(upload, hint):
    response = upload(b"bytes", **hint)
    assert (response.status_code, list(response.json()["errors"])) == (400, list(hint))


def test_sending_again_with_another_unit_does_not_replace_a_verdict(api, upload, run_jobs):
    content = record_csv(SEVERE, unit=None)
    path = address(upload(content, unit="m/s2"))
    run_jobs()
    record = api.get(path).json()
    assert upload(content, unit="m/s^2", rate="200").json() == record
    refused = upload(content, unit="cm/s2")
    assert (refused.status_code, refused.json()["id"]) == (409, record["id"])
    assert "m/s2, not cm/s2" in refused.json()["detail"]
    run_jobs()
    assert api.get(path).json() == record


def test_aligned_clocks_stay_so_until_they_are_undone(api, upload):
    path = address(upload(b"bytes", align_clocks="true"))
    assert api.post(f"{path}hints/", {"unit": "g"}).json()["hints"]["align_clocks"] is True
    assert upload(b"bytes").json()["hints"]["align_clocks"] is True
    assert not api.post(f"{path}hints/", {"align_clocks": False}).json()["hints"]["align_clocks"]


def test_an_earthquake_sent_twice_is_one_event_of_its_worst_copy(api, upload, run_jobs):
    start = datetime(2024, 3, 1, tzinfo=UTC)
    paths = [address(upload(record_csv(drift, start=start))) for drift in (QUIET, SEVERE)]
    upload(record_csv(QUIET, start=start.replace(year=2025)))
    run_jobs()
    later, event = api.get("/api/v1/structures/town-hall/events/").json()["results"]
    assert (later["damage_class"], event["damage_class"]) == ("none", "severe")
    records = [api.get(path).json() for path in paths]
    assert [copy["record"] for copy in event["records"]] == [record["id"] for record in records]
    (window,) = records[1]["windows"]
    assert (window["kind"], window["event"]) == ("earthquake", event["id"])
    assert window["assessment_id"] == event["assessment_id"] == records[1]["assessment"]["id"]

    api.post(f"{paths[1]}withdraw/")
    _, event = api.get("/api/v1/structures/town-hall/events/").json()["results"]
    assert (event["damage_class"], event["withdrawn"]) == ("none", False)


def test_no_files_and_too_many_are_refused(upload, settings):
    settings.DATA_UPLOAD_MAX_NUMBER_FILES = 2
    for response in (upload(), upload(b"1", b"2", b"3")):
        assert (response.status_code, list(response.json()["errors"])) == (400, ["files"])


def test_withdraw_and_restore(api, upload, run_jobs):
    path = address(upload(record_csv(SEVERE)))
    run_jobs()
    for action, withdrawn, expected in (
        ("withdraw", True, "unknown"),
        ("restore", False, "severe"),
    ):
        assert bool(api.post(f"{path}{action}/").json()["withdrawn_at"]) is withdrawn
        assert api.get("/api/v1/structures/town-hall/").json()["damage_class"] == expected


def test_the_history_keeps_superseded_assessments(api, upload, run_jobs):
    path = address(upload(record_csv(QUIET)))
    run_jobs()
    api.patch("/api/v1/structures/town-hall/", {"code_level": "pre"})
    run_jobs()
    rows = api.get(f"{path}assessments/").json()["results"]
    levels = [(row["structure"]["code_level"], row["superseded"]) for row in rows]
    assert levels == [("pre", False), ("low", True)]


def test_an_original_is_only_ever_an_attachment(api, upload):
    content = b"<script>alert(1)</script>"
    url = upload(content, name="page.html").json()["files"][0]["url"]
    response = api.get(url, headers={"Accept": "application/octet-stream"})
    assert response.getvalue() == content
    assert response["Content-Disposition"] == 'attachment; filename="page.html"'
    assert response["Content-Type"] == "application/octet-stream"
    assert response["X-Content-Type-Options"] == "nosniff"
