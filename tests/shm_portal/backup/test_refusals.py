"""What `backup` and `restore` refuse, and that they then leave nothing behind."""

import errno
import gzip
import hashlib
import io
import json
import random
import tarfile
from functools import cache

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from ingest.source import Hints
from shm_portal import migrating
from shm_portal.agencies.accounts import agency_named
from shm_portal.agencies.models import Agency
from shm_portal.backup import archive, cells, database, making, restoring, schema
from shm_portal.records.models import RecordFile
from shm_portal.triage import actions
from tests.support.answers import embedded
from tests.support.shaking import building

SAMPLES = b"time,roof\n" + b"0,0\n" * 50


@pytest.fixture(scope="module", autouse=True)
def _migrations_read_once():
    """It is most of the time of each refusal."""
    unknown, tables_after = cache(migrating.unknown), cache(schema.tables_after)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(migrating, "unknown", lambda keys: unknown(frozenset(keys)))
        patch.setattr(schema, "tables_after", lambda keys: tables_after(frozenset(keys)))
        yield


@pytest.fixture(scope="module")
def small(blank, tmp_path_factory, django_db_blocker):
    """A portal's folder, and its backup."""
    folder = blank(tmp_path_factory.mktemp("small") / "data")
    with django_db_blocker.unblock(), embedded(folder):
        hall = actions.save_structure(agency_named("Harbour"), building())
        actions.upload(hall, [ContentFile(SAMPLES, "a.csv")], Hints(), None)
        making.make(out := io.BytesIO())
    return folder, out.getvalue()


def members_of(backup):
    with tarfile.open(fileobj=io.BytesIO(backup)) as tar:
        return {info.name: tar.extractfile(info).read() for info in tar}


def resealed(backup, head=None, first=None, **changed):
    """With sound hashes, as if the portal had written it so."""
    members = members_of(backup) | changed
    head = json.loads(members.pop(archive.HEAD)) | (head or {})
    end = json.loads(members.pop(archive.END))
    writer = archive.Writer(out := io.BytesIO(), head)
    for name, content in ((first or {}) | members).items():
        writer.add(name, content)
    writer.end({name: fact for name, fact in end.items() if name != "seal"})
    return out.getvalue()


def flipped(backup, place):
    return backup[:place] + bytes([backup[place] ^ 1]) + backup[place + 1 :]


def without(backup, start):
    with tarfile.open(fileobj=io.BytesIO(backup)) as tar:
        infos = tar.getmembers()
    index = next(index for index, info in enumerate(infos) if info.name.startswith(start))
    return backup[: infos[index].offset] + backup[infos[index + 1].offset :]


def with_link(backup):
    link = tarfile.TarInfo("files/originals/link")
    link.type, link.linkname = tarfile.SYMTYPE, "../../elsewhere"
    with tarfile.open(fileobj=io.BytesIO(backup)) as tar:
        second = tar.getmembers()[1].offset
    return backup[:second] + link.tobuf() + backup[second:]


def with_dangling_rows(backup):
    cells.write([], [], empty := io.BytesIO())
    members = members_of(backup)
    end = json.loads(members[archive.END])
    end["rows"]["records_record"] = 0
    changed = {
        "tables/records_record/0000001": empty.getvalue(),
        archive.END: json.dumps(end).encode(),
    }
    return resealed(backup, **changed)


def unfit(backup, outside):
    head = json.loads(members_of(backup)[archive.HEAD])
    later = [*head["migrations"], ["records", "9999_later"]]
    narrower = head["tables"] | {"jobs_job": {"id": "BigAutoField"}}
    yield b"", "not a backup"
    yield SAMPLES * 10, "not a backup"
    yield backup[: len(backup) // 2], "damaged or cut off"
    yield backup[: backup.rindex(b"end.json") - 1024], "damaged or cut off"
    yield gzip.compress(backup, 1)[:-2000], "damaged or cut off"
    yield flipped(backup, backup.index(SAMPLES) + 20), "does not match its hash"
    yield flipped(backup, backup.rindex(b"Town hall") + 1), "does not match its hash"
    yield without(backup, "files/"), "a part is missing"
    yield resealed(backup, {"format": archive.FORMAT + 1}), "later version"
    yield resealed(backup, {"migrations": later}), "later version"
    yield resealed(backup, {"tables": narrower}), "jobs_job is not as"
    yield with_dangling_rows(backup), "cannot take its rows"
    yield with_link(backup), "no plain file"
    for path in ("files/../escaped", f"files/{outside}", str(outside), "files/a\\..\\b", "a/b"):
        yield resealed(backup, first={path: b"x"}), "which no backup would"


@pytest.mark.parametrize("is_embedded", [True, False])
def test_an_unfit_backup_leaves_nothing_and_a_sound_one_then_restores(
    transactional_db, own_files, small, blank, run, tmp_path, request, is_embedded
):
    if is_embedded:
        portal = embedded(blank(tmp_path / "data"))
        portal.__enter__()
        request.addfinalizer(lambda: portal.__exit__(None, None, None))
    file, backup = tmp_path / "night.tar", small[1]
    for content, words in unfit(backup, tmp_path / "escaped"):
        file.write_bytes(content)
        code, out, err = run("restore", file)
        assert (code, out) == (2, "") and words in err and err.count("\n") == 1, err
        assert err.startswith(str(file)) and not Agency.objects.exists()
        assert not list(tmp_path.rglob("originals/*/*"))
    assert not list(tmp_path.rglob("escaped"))

    file.write_bytes(gzip.compress(backup, 1))
    assert run("restore", file, "--check")[0] == 0 and not Agency.objects.exists()
    assert run("restore", file)[0] == 0
    code, _, err = run("restore", file)
    assert code == 2 and "already holds an agency" in err
    assert RecordFile.objects.get().content.read() == SAMPLES
    with connection.cursor() as cursor:
        keys = connection.introspection.get_relations(cursor, "records_recordfile")
    assert "record_id" in keys


def test_members_keep_their_order_and_bytes_whether_hashed_ahead_or_not(monkeypatch):
    monkeypatch.setattr(archive, "PART_BYTES", 600)
    monkeypatch.setattr(archive, "AHEAD_BYTES", 1500)
    chance = random.Random(0)
    sizes = chance.choices([0, 1, 600, 601, 2000], k=60)
    contents = {f"files/{n}": chance.randbytes(size) for n, size in enumerate(sizes)}
    writer = archive.Writer(out := io.BytesIO(), {})
    for name, content in contents.items():
        if len(content) > archive.PART_BYTES:
            writer.add_file(name, io.BytesIO(content), hashlib.sha256(content).hexdigest())
        else:
            writer.add(name, content)
    writer.end({})
    members = archive.Reader(io.BytesIO(out.getvalue())).members()
    assert [(each.name, b"".join(each.blocks())) for each in members] == list(contents.items())


def test_no_flipped_bit_alters_what_a_backup_gives(db, small):
    def read(backup):
        reader = archive.Reader(io.BytesIO(backup))
        parts = [(each.name, b"".join(each.blocks())) for each in reader.members()]
        return reader.head, parts, reader.end

    writer = archive.Writer(out := io.BytesIO(), {"version": "1"})
    writer.add("files/a/b", SAMPLES)
    writer.end({"rows": 1})
    backup, refused = out.getvalue(), 0
    places = [place for place, byte in enumerate(backup) if byte]
    for place in random.Random(0).sample(places, 300):
        try:
            assert read(flipped(backup, place)) == read(backup)
        except archive.Refused:
            refused += 1
    assert refused > 280


def test_a_backup_replaces_nothing_and_a_failed_one_leaves_nothing(
    db, small, blank, run, tmp_path, monkeypatch
):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    (folder := tmp_path / "backups").mkdir()
    with embedded(blank(tmp_path / "data")):
        for command in (["backup", folder / "a.tar"], ["check-files"]):
            code, _, err = run(*command)
            assert code == 2 and "holds no data" in err
        (tmp_path / "b.tar").write_bytes(small[1])
        monkeypatch.setattr(restoring, "_store", full)
        assert run("restore", tmp_path / "b.tar")[2].startswith("the data folder: No space left")

    with embedded(small[0]):
        (kept := tmp_path / "kept").write_text("kept")
        assert run("backup", kept)[0] == 2 and kept.read_text() == "kept"
        monkeypatch.setattr(database, "dump", full)
        code, _, err = run("backup", folder / "a.tar")
        assert code == 2 and "No space left" in err
    assert not list(folder.iterdir())


def test_lost_files_stop_no_backup_and_are_told_of(db, small, blank, run, tmp_path):
    with embedded(blank(tmp_path / "data")):
        hall = actions.save_structure(agency_named("Harbour"), building())
        uploads = [ContentFile(name.encode(), name) for name in ("lost", "spoilt")]
        files = actions.upload(hall, uploads, Hints(), None).files.all()
        lost, spoilt = (file.content.name for file in files)
        default_storage.delete(lost)
        (tmp_path / "data/files" / spoilt).write_bytes(b"rot")
        code, out, err = run("backup", file := tmp_path / "a.tar", "--json")
    assert code == 1 and "1 were missing and 1 had changed" in err
    assert (json.loads(out)["missing"], json.loads(out)["changed"]) == ([lost], [spoilt])
    with embedded(blank(tmp_path / "new")):
        default_storage.save(spoilt, ContentFile(b"spoilt"))
        assert run("restore", file)[0] == 1 and RecordFile.objects.count() == 2
        assert default_storage.open(spoilt).read() == b"spoilt"  # and not the backup's worse copy
