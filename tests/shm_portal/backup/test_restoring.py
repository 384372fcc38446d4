"""Backups that restore whole, between both databases and both storages."""

import io
import json
import math
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta

import pytest
from axes.models import AccessLog
from django.apps import apps
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from ingest.source import Hints
from shm_portal import migrating
from shm_portal.agencies.accounts import agency_named
from shm_portal.agencies.models import Role
from shm_portal.alerts import packing, routing
from shm_portal.alerts.models import Delivery, Recipient
from shm_portal.backup import cells, checking, database, making, restoring, schema
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job, Queue
from shm_portal.jobs.runner import run_next
from shm_portal.records.models import Chunk, Record, RecordFile, Series
from shm_portal.structures.models import PendingImport
from shm_portal.triage import actions
from tests.support.answers import addresses, answers, embedded
from tests.support.members import member
from tests.support.shaking import SEVERE, building, record_csv
from tests.support.world import build_world

AWKWARD_TEXT = "tab\t new\nline \\N \\. '\" %s 地震 🏛"
AWKWARD_JSON = {"é": [AWKWARD_TEXT, 0.1, 1e-300, 2**62 + 1, None, True, {}], "z": 1.0}


def every_row():
    kept = (m for m in apps.get_models(True) if m._meta.db_table not in schema.LEFT_OUT)
    return {
        model._meta.label: {
            row[0]: [bytes(v) if isinstance(v, memoryview) else v for v in row]
            for row in model._base_manager.values_list("pk", *(f.name for f in model._meta.fields))
        }
        for model in kept
    }


def add_awkward_values(world):
    moment = datetime(1906, 4, 18, 13, 12, 21, 1, UTC)
    for address in ("192.0.2.1", "2001:db8::1", None):
        AccessLog.objects.create(ip_address=address, user_agent=AWKWARD_TEXT, logout_time=moment)
    for role, content in ((Role.ADMIN, bytes(range(256))), (Role.VIEWER, b"")):
        PendingImport.objects.create(user=world.people[role], name="", content=content)
    for number, priority in enumerate((math.inf, -math.inf, 5e-324, 0.1 + 0.2)):
        Job.objects.create(key=number, status="done", priority=priority, queued_at=moment)
    Record.with_drills.exclude(drill=None).update(lacks=AWKWARD_JSON)


def test_a_restored_portal_answers_alike_and_carries_on(
    transactional_db, own_files, s3, run, tmp_path, client, measurements_only
):
    world = build_world()
    routing.route()
    packing.pack()
    add_awkward_values(world)
    client.force_login(world.people[Role.ADMIN])
    annex = world.agency.structures.get(slug=world.spare["slug"])
    under_way = actions.upload(annex, [ContentFile(record_csv(SEVERE), "a.csv")], Hints(), None)
    assert queue.claim(Queue.VERDICT)
    gone = Job.objects.create(key="gone", queued_at=timezone.now()).pk
    Job.objects.filter(pk=gone).delete()
    asking = (addresses(world), world.tokens[Role.ADMIN], timezone.now())
    said, rows = answers(*asking), every_row()
    assert len(said) > 80 and {answer["status"] for answer in said.values()} == {200}
    waiting = set(Delivery.objects.filter(status="waiting").values_list("pk", flat=True))
    assert waiting

    code, out, _ = run("backup", file := tmp_path / "night.tar", "--json")
    assert code == 0 and json.loads(out)["rows"] == sum(map(len, rows.values()))
    assert file.stat().st_mode & 0o777 == 0o600
    with embedded(tmp_path / "new"), s3.in_use():
        assert run("restore", file)[0] == 0
        assert every_row() == rows
        assert answers(*asking) == said
        assert not Session.objects.exists()
        with file.open("rb") as source:
            assert making.make(io.BytesIO()).files == restoring.verify(source).files
        report = checking.check()
        assert (report.checked, report.missing, report.changed) == (
            json.loads(out)["files"],
            [],
            [],
        )

        # No message is made again, and those that waited keep their ids.
        routing.route()
        packing.pack()
        assert Delivery.objects.count() == len(rows["alerts.Delivery"])
        assert (
            set(Delivery.objects.filter(status="waiting").values_list("pk", flat=True)) == waiting
        )
        assert Job.objects.create(key="next", queued_at=timezone.now()).pk > gone
        Job.objects.filter(status="running").update(lease_until=timezone.now() - timedelta(hours=1))
        with pytest.MonkeyPatch.context() as patch:  # its thread would find the other database
            patch.setattr("shm_portal.jobs.runner._lease_renewed", nullcontext)
            assert run_next(Queue.VERDICT)
        assert Record.objects.get(pk=under_way.pk).status == "done"
        with pytest.raises(IntegrityError, match="only ever added"), transaction.atomic():
            connection.cursor().execute("DELETE FROM audit_entry")
        back = io.BytesIO()
        making.make(back)
        rows = every_row()

    # And back, into files that are partly there already.
    call_command("flush", interactive=False)
    spoilt, lost = (
        rows["records.RecordFile"][pk][-1] for pk in list(rows["records.RecordFile"])[:2]
    )
    (own_files / spoilt).write_bytes(b"cut o")
    (own_files / lost).unlink()
    restoring.restore(io.BytesIO(back.getvalue()), pause_alerts=True)
    assert not Recipient.objects.filter(is_paused=False).exists()
    assert every_row() | {"alerts.Recipient": {}} == rows | {"alerts.Recipient": {}}
    report = checking.check()
    assert not (report.missing or report.changed)
    assert Job.objects.create(key="last", queued_at=timezone.now()).pk > max(rows["jobs.Job"])


@pytest.mark.parametrize("is_embedded", [True, False])
def test_a_backup_is_of_one_moment_and_holds_up_no_writer(
    transactional_db, own_files, blank, tmp_path, monkeypatch, is_embedded
):
    folder = blank(tmp_path / "data")
    portal = (lambda: embedded(folder)) if is_embedded else nullcontext

    def meanwhile(module, name, act):
        """Once, on another connection, just before that function is first called."""
        real = getattr(module, name)

        def apart():
            with portal():
                act()
                connection.close()

        def hook(*arguments):
            monkeypatch.setattr(module, name, real)
            with ThreadPoolExecutor(1) as pool:
                pool.submit(apart).result()
            return real(*arguments)

        monkeypatch.setattr(module, name, hook)

    def upload(content):
        return actions.upload(hall, [ContentFile(content, "a.csv")], Hints(), None)

    def remove_one_and_add_one():
        file = RecordFile.objects.get()
        file.delete()
        default_storage.delete(file.content.name)
        upload(b"during the files")

    with portal():
        hall = actions.save_structure(agency_named("Harbour"), building())
        upload(b"removed")
        meanwhile(making, "on_disk", remove_one_and_add_one)
        meanwhile(database, "dump", lambda: upload(b"during the rows"))
        made = making.make(out := io.BytesIO())
        assert RecordFile.objects.count() == 2
    assert (made.files, made.missing) == (1, [])
    with embedded(blank(tmp_path / "new")):
        restoring.restore(io.BytesIO(out.getvalue()))
        assert RecordFile.objects.get().content.read() == b"during the files"
        assert Record.objects.count() == Job.objects.count() == 2


def test_a_backup_from_before_a_migration_is_loaded_as_it_was_and_migrated_on(db, blank, tmp_path):
    with embedded(blank(tmp_path / "old")):
        latest = migrating.applied()
        queue.enqueue("assess", ["a record"], Queue.VERDICT)
        member(agency_named("Harbour"), "engineer", Role.ENGINEER)
        call_command("migrate", "jobs", "0001", verbosity=0)
        assert migrating.applied() < latest
        making.make(out := io.BytesIO())
    with embedded(blank(tmp_path / "new")):
        restoring.restore(io.BytesIO(out.getvalue()))
        assert migrating.applied() == latest and Job.objects.get().key == "a record"


def test_memory_does_not_grow_with_the_samples(db, blank, tmp_path):
    megabyte, file = bytes(1 << 20), tmp_path / "large.tar"
    with embedded(blank(tmp_path / "old")):
        hall = actions.save_structure(agency_named("Harbour"), building())
        record = actions.upload(hall, [ContentFile(megabyte * 40, "a.csv")], Hints(), None)
        series = Series.objects.create(record=record)
        Chunk.objects.bulk_create(
            Chunk(series=series, span=1, first=first, values=megabyte) for first in range(40)
        )
        tables = schema.tables_after(migrating.applied())
    with pytest.MonkeyPatch.context() as patch:  # tracing would make these take seconds
        patch.setattr(schema, "tables_after", lambda migrations: tables)
        patch.setattr(migrating, "known", migrating.known().copy)
        tracemalloc.start()
        with embedded(tmp_path / "old"), making.new_file(file) as out:
            making.make(out)
        with embedded(blank(tmp_path / "new")), file.open("rb") as source:
            restoring.restore(source)
            assert Chunk.objects.count() == 40
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak_bytes < 30 << 20 and file.stat().st_size > 80 << 20


def test_every_kind_of_column_can_leave_the_embedded_database(db):
    tables = schema.tables_after(migrating.applied()).values()
    assert {kind for table in tables for kind in table.columns.values()} <= cells.CODECS.keys()


def test_a_nan_is_not_turned_into_null():
    cells.write([[math.nan]], ["FloatField"], out := io.BytesIO())
    with pytest.raises(ValueError, match="NaN"):
        list(cells.read(io.BytesIO(out.getvalue()), ["FloatField"]))
