from datetime import UTC, datetime

from django.core.files.uploadedfile import SimpleUploadedFile

from shm_portal.records.models import Record
from tests.support.shaking import QUIET, SEVERE, record_csv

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
    assert "a record takes 1 to" in engineer.post(UPLOAD).text
    scripted = {"headers": {"Accept": "application/json"}}
    answer = engineer.post(UPLOAD, files(b"1") | {"timezone": "Mars"}, **scripted).json()
    assert answer["errors"][0].startswith("Time zone: Mars is not a time zone")
    assert not Record.objects.exists()
    answer = engineer.post(UPLOAD, files(b"1"), **scripted).json()
    assert answer == {"location": f"/records/{Record.objects.get().pk}/"}


def test_a_missing_unit_is_asked_for(engineer, read, assessed, run_jobs):
    url = f"/records/{assessed(record_csv(SEVERE, unit=None)).pk}/"
    assert "needs more information" in read(url) and "Unit (needed)" in read(url)
    assert "Record not assessed" in read("/")
    assert "This field is required" in engineer.post(f"{url}supply/").text
    engineer.post(f"{url}supply/", {"unit": "m/s2"})
    run_jobs()
    assert "Severe damage" in read(url) and "unit = m/s2" in read(url)


def test_unmatched_channels_are_listed(read, assessed):
    content = record_csv(QUIET).replace(b"base", b"<i>x</i>").replace(b"roof", b"y")
    page = read(f"/records/{assessed(content).pk}/")
    assert "The files hold: <i>x</i>, y." in page and "Add a channel" in page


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
    assert all("Dated in the future" in read(page) for page in pages)
