from datetime import UTC, datetime

from django.core.files.uploadedfile import SimpleUploadedFile

from shm_portal.records.models import Record
from shm_portal.triage import actions
from tests.support.shaking import QUIET, SEVERE, building, record_csv

UPLOAD = "/structures/town-hall/upload/"


def files(content, name="record.csv"):
    return {"files": SimpleUploadedFile(name, content)}


def test_an_upload_waits_and_then_leads_to_the_verdict(engineer, read, assessed, run_jobs):
    url = engineer.post(UPLOAD, files(record_csv(SEVERE))).url
    assert "Waiting for a worker" in read(url)
    assert 'http-equiv="refresh"' in engineer.get(url).text
    run_jobs()
    assert "Severe damage" in read(url)


def test_a_downloaded_original_uploads_as_the_same_record(engineer, assessed):
    content = record_csv(QUIET)
    record = assessed(content)
    url = f"/records/{record.pk}/files/{record.files.get().pk}/"
    assert url in engineer.get("/structures/town-hall/").text
    download = engineer.get(url)
    assert download["Content-Disposition"].startswith("attachment")
    assert download.getvalue() == content

    again = engineer.post(UPLOAD, files(content, "record (1).csv"), follow=True)
    assert "This is the same record" in again.text and "No damage found" in again.text
    assert Record.objects.count() == 1


def test_faults_in_an_upload_are_named_for_the_script_too(engineer, structure):
    assert "has no files" in engineer.post(UPLOAD).text
    scripted = {"headers": {"Accept": "application/json"}}
    answer = engineer.post(UPLOAD, files(b"1") | {"timezone": "Mars"}, **scripted).json()
    assert answer["errors"][0].startswith("Time zone: Mars is not a time zone")
    assert not Record.objects.exists()
    answer = engineer.post(UPLOAD, files(b"1"), **scripted).json()
    assert answer == {"location": f"/records/{Record.objects.get().pk}/"}


def test_a_missing_unit_is_asked_for(engineer, read, assessed, run_jobs):
    url = f"/records/{assessed(record_csv(SEVERE, unit=None)).pk}/"
    assert "needs more information" in read(url) and "No unit" in read(url)
    assert "Record not assessed" in read("/")
    assert "This field is required" in engineer.post(f"{url}supply/").text
    engineer.post(f"{url}supply/", {"unit": "m/s2"})
    run_jobs()
    assert "Severe damage" in read(url) and "unit = m/s2" in read(url)

    again = engineer.post(UPLOAD, files(record_csv(SEVERE, unit=None)) | {"unit": "g"}, follow=True)
    assert "with the unit m/s2, not g, and that verdict stands" in again.text


def test_copies_of_an_earthquake_are_listed_once_and_name_each_other(read, assessed):
    content = record_csv(SEVERE, start=datetime(2024, 3, 1, tzinfo=UTC))
    first = assessed({"first.csv": content})
    assessed({"second.csv": content.replace(b",", b";")})
    listed = read("/structures/town-hall/").partition("Original files")[2]
    assert listed.count("2024-03-01") == 1 and "Also sent as" in listed
    assert "Also sent as second.csv" in read(f"/records/{first.pk}/overview/")


def test_a_record_with_no_earthquake_is_listed_as_what_it_is(read, assessed):
    record = assessed(record_csv(0, duration_s=300))
    listed = read("/structures/town-hall/").partition("Original files")[2]
    assert "No earthquake Ambient vibration" in listed and "Unknown" not in listed
    assert "No earthquake: ambient vibration" in read(f"/records/{record.pk}/")
    assert "Doubtful data" not in read("/")


def test_brown_roads_clocks_are_aligned_on_request_and_back(
    real_data, agency, engineer, read, assessed, run_jobs
):
    channels = [
        {"name": name, "height_m": height_m, "azimuth_deg": 0}
        for name, height_m in (("4", 0), ("6", 7), ("7", 7), ("9", 7))
    ]
    described = {"kind": "bridge", "system": "conventional", "code_level": None}
    bridge = actions.save_structure(agency, building("span", 2, channels, **described))
    path = real_data / "ridgecrest-brown-road-bridge" / "ci38443183_ce33742p.zip"
    url = f"/records/{assessed({path.name: path.read_bytes()}, to=bridge).pk}/"
    for button, words in (("align", "were aligned on request"), ("undo", "clocks disagree")):
        engineer.post(f"{url}clocks/", {button: ""})
        engineer.post(f"{url}supply/", {"timezone": "UTC"})
        run_jobs()
        page = read(f"{url}overview/")
        assert words in page and " min " in page and "no measured floor" in page


def test_a_failed_record_says_why_and_keeps_its_file(read, assessed):
    record = assessed({"photo.jpg": b"\xff\xd8\xff\xe0\0\0" * 50})
    page = read(f"/records/{record.pk}/")
    assert "could not be assessed photo.jpg: " in page
    assert record.files.get().sha256 in page


def test_records_are_listed_by_their_own_time(read, assessed):
    for year in (2019, 2024, 2021):
        assessed(record_csv(QUIET, start=datetime(year, 5, 1, tzinfo=UTC)))
    listed = read("/structures/town-hall/").partition("Original files")[2]
    assert listed.index("2024-05-01") < listed.index("2021-05-01") < listed.index("2019-05-01")


def test_withdraw_and_restore(engineer, read, assessed):
    assessed(record_csv(QUIET))
    url = f"/records/{assessed(record_csv(SEVERE)).pk}/"
    engineer.post(f"{url}withdraw/")
    assert "Withdrawn just now by owner" in read(url)
    assert "Severe 0" in read("/")
    engineer.post(f"{url}restore/")
    assert "Withdrawn" not in read(url)
    assert "Severe 1" in read("/")


def test_a_record_dated_in_the_future_is_marked(read, assessed):
    pages = ["/structures/town-hall/"]
    pages.append(f"/records/{assessed(record_csv(QUIET, start=datetime.now(UTC))).pk}/")
    assert not any("Dated in the future" in read(page) for page in pages)
    ahead = assessed(record_csv(QUIET, start=datetime(2226, 3, 4, tzinfo=UTC)))
    pages[1] = f"/records/{ahead.pk}/"
    for page in pages:
        assert "Dated in the future" in read(page)
