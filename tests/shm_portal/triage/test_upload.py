"""The same bytes are one record, and bad input loses nothing."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from django.db import connection

from domain.errors import InputError
from ingest import limits
from ingest.source import Hints
from shm_portal.assessments import history
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job
from shm_portal.records import originals
from shm_portal.records.models import Record
from shm_portal.triage import actions
from tests.support.shaking import SEVERE, accelerations, building, one_channel_at2, record_csv


@pytest.fixture(autouse=True)
def stored_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return lambda: [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.fixture(scope="module")
def base_and_roof():
    return [one_channel_at2(values) for values in accelerations(building(), SEVERE).values()]


def test_the_same_bytes_in_any_order_are_one_record(send, stored_files):
    first = send({"a.csv": b"first", "b.csv": b"second"})
    assert send({"b.csv": b"second", "a.csv": b"first"}) == first
    assert send({"y.csv": b"second", "z.csv": b"first"}) == first
    assert (len(stored_files()), Job.objects.count()) == (2, 1)
    assert send({"a.csv": b"first"}) != first


def test_another_structure_gets_its_own_record(send, agency):
    assert send(b"same") != send(b"same", to=actions.save_structure(agency, building("annex")))


def test_sending_an_assessed_record_again_changes_nothing(assessed, send):
    content = record_csv(SEVERE)
    assessed(content)
    assert send({"record (1).csv": content}).status == "done"
    assert not queue.waiting().exists()


@pytest.mark.django_db(transaction=True)
def test_racing_uploads_make_one_record(send, stored_files):
    together = Barrier(6)

    def race(_):
        together.wait()
        try:
            return send(b"the same bytes").pk
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(race, range(6)))) == 1
    assert (Record.objects.count(), Job.objects.count(), len(stored_files())) == (1, 1, 1)


def test_a_waiting_record_is_completed_by_sending_it_again_with_hints(assessed):
    content = record_csv(SEVERE, unit=None)
    waiting = assessed(content)
    assert (waiting.status, waiting.lacks) == ("needs_input", ["unit"])
    assert "record.csv" in waiting.message

    done = assessed(content, unit="m/s2")
    assert (done.pk, done.status, done.lacks, done.message) == (waiting.pk, "done", [], "")


def test_a_wrong_hint_can_be_corrected(assessed, run_jobs, state):
    record = assessed(record_csv(SEVERE, unit=None), unit="cm/s2")
    assert state().damage_class != "severe"
    actions.supply(record, Hints(unit="m/s2"))
    run_jobs()
    assert state().damage_class == "severe"


@pytest.mark.parametrize(
    "names", [("a.at2", "b.at2"), ("base.at2", "b.at2"), ("roof.at2", "base.at2")]
)
def test_corrected_file_names_are_taken(assessed, base_and_roof, names):
    first = assessed(dict(zip(names, base_and_roof, strict=True)))
    again = assessed(dict(zip(("base.at2", "roof.at2"), base_and_roof, strict=True)))
    assert (again.pk, again.status) == (first.pk, "done")
    assert {file.name: originals.load(file).content for file in again.files.all()} == {
        "base.at2": base_and_roof[0],
        "roof.at2": base_and_roof[1],
    }
    assert history.worst_current(again).outcome().measured.damage_class == "severe"


def test_worse_file_names_do_not_undo_a_verdict(assessed, base_and_roof):
    base, roof = base_and_roof
    assessed({"base.at2": base, "roof.at2": roof})
    again = assessed({"base.at2": base, "roof (1).at2": roof})
    assert [row.damage_class for row in history.of_record(again)] == ["severe"]


@pytest.mark.parametrize(
    "content",
    [b"", b"\x00\xff" * 500, b"time (s),ro\x00of (g)\n0,1\n0.01,2\n0.02,1\n", b"PK\x03\x04cut"],
    ids=["empty", "binary", "nul", "zip"],
)
def test_bad_input_is_kept_and_named(assessed, content):
    record = assessed({"odd.dat": content})
    assert record.status in ("failed", "needs_input")
    assert record.message
    assert originals.load(record.files.get()).content == content


def test_a_file_name_is_never_a_path(send, stored_files):
    record = send({"../../outside.csv": b"bytes"})
    assert stored_files() == [Path(record.files.get().content.path)]
    assert "outside" not in record.files.get().content.name


def test_a_damaged_original_is_not_assessed(send, run_jobs, stored_files):
    record = send(record_csv(SEVERE))
    stored_files()[0].write_bytes(record_csv(SEVERE / 100))
    run_jobs()
    record.refresh_from_db()
    assert record.status == "failed"
    assert "checksum" in record.message


@pytest.mark.parametrize("limit", ["MAX_RECORD_BYTES", "MAX_FILES"])
def test_limits_refuse_before_anything_is_stored(send, monkeypatch, stored_files, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError):
        send({"a": b"12", "b": b"34"})
    assert (stored_files(), Record.objects.count()) == ([], 0)


def test_a_large_record_waits_in_the_bulk_queue(send, monkeypatch):
    monkeypatch.setattr(actions, "BULK_BYTES", 5)
    large, small = send(b"123456"), send(b"12345")
    queues = dict(Job.objects.values_list("key", "queue"))
    assert queues == {str(large.pk): "bulk", str(small.pk): "verdict"}
