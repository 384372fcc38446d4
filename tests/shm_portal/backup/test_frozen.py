"""What each version stored, which every later one must open. `tests.support.freezing` makes it."""

import csv
import io
import json
import shutil
from datetime import datetime

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from shm_portal import migrating
from shm_portal.backup import checking, making, restoring
from shm_portal.backup.reproducing import differences
from shm_portal.datadir import moved_mark
from shm_portal.monitoring import weights
from shm_portal.monitoring.models import Baseline
from shm_portal.registry import loading
from shm_portal.registry.models import Method, Version
from tests.support.answers import answers, embedded
from tests.support.freezing import FROZEN, TOKEN

STORED_AS_SENT = ("application/octet-stream", "application/zip", "image/jpeg")


@pytest.fixture(params=sorted(FROZEN.glob("*.tar.xz")), ids=lambda path: path.name)
def frozen(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path / "frozen")
    return tmp_path / "frozen"


def lasting(answer):
    """What a later version may not change. It may lay a report out anew, and ship other weights."""
    kind, body = answer["type"], answer["body"]
    if kind == "text/csv":
        body = list(csv.DictReader(io.StringIO(body)))
    elif isinstance(body, dict) and "results" in body:
        own = [row for row in body["results"] if not ("card" in row and row["id"] is None)]
        body = body | {"results": own}
    elif not (kind.endswith("json") or kind in STORED_AS_SENT):
        body = None
    return answer | {"body": body}


def assert_answers_as_then(folder):
    then = json.loads((folder / "answers.json").read_text())
    now = answers(then["answers"], TOKEN, datetime.fromisoformat(then["at"]))
    stored, given = ({k: lasting(v) for k, v in each.items()} for each in (then["answers"], now))
    assert list(differences(stored, given)) == []
    report = checking.check()
    assert report.checked and not (report.missing or report.changed)


def layout():
    """Indexes and triggers by name, and every column."""
    with connection.cursor() as cursor:
        cursor.execute(
            'SELECT m.type, m.name, c.name, c.type, c."notnull" FROM sqlite_master m '
            "LEFT JOIN pragma_table_info(m.name) c"
        )
        return set(cursor.fetchall())


def test_its_data_folder_migrates_opens_and_moves_to_the_other_database(
    transactional_db, own_files, frozen, blank, tmp_path, monkeypatch
):
    with embedded(blank(tmp_path / "new")):
        expected = layout()
    with embedded(frozen):
        assert not migrating.unknown(migrating.applied()), "a migration was removed or renamed"
        call_command("migrate", verbosity=0)
        assert layout() == expected, "a migration was edited: add a new one"
        assert_answers_as_then(frozen)
        assert weights.load(Baseline.objects.get())
        assert loading.weights_of(Version.objects.filter(method=Method.HYBRID).first())
        making.make(out := io.BytesIO())
    monkeypatch.setenv("SHM_DATA_DIR", str(frozen))
    restoring.restore(io.BytesIO(out.getvalue()))
    assert_answers_as_then(frozen)
    assert moved_mark().exists() == (connection.vendor == "postgresql")


def test_its_backup_restores(db, frozen, blank, tmp_path):
    with embedded(blank(tmp_path / "new")), (frozen / "backup.tar").open("rb") as source:
        restoring.restore(source)
        assert_answers_as_then(frozen)


def test_there_is_one_and_a_later_field_is_no_difference():
    assert list(FROZEN.glob("*.tar.xz"))
    then = {"results": [{"class": "severe"}]}
    assert not list(differences(then, {"results": [{"class": "severe", "new": 1}], "more": 2}))
    for now in ({"results": [{"class": "none"}]}, {"results": [{}]}, {"results": []}, {}):
        assert list(differences(then, now))


def test_every_migration_can_be_undone():
    """`restore` takes an empty database back to the backup's state."""
    for key, migration in MigrationLoader(None).graph.nodes.items():
        assert all(operation.reversible for operation in migration.operations), key
