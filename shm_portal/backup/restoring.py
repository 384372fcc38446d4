"""Filling an empty portal from a backup: wholly, or not at all."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby
from typing import IO

from django.contrib.contenttypes.models import ContentType
from django.core.files.storage import Storage, default_storage
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.db import DataError, Error, IntegrityError, connection

from domain.errors import InputError
from shm_portal import migrating
from shm_portal.alerts.models import Recipient
from shm_portal.backup import archive, database, schema
from shm_portal.backup.archive import Member, Reader, Refused
from shm_portal.backup.references import Names, names
from shm_portal.datadir import EMBEDDED_DATABASE, data_dir, moved_mark, setup_lock
from shm_portal.records.storage import saving_many, sha256_of

# No part begins with a dot, so none leads upwards.
_PLAIN_PATH = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)+", re.ASCII)


@dataclass(frozen=True)
class Contents:
    version: str
    as_of: str
    rows: int
    files: int
    missing: int  # already when it was made, like the changed
    changed: int


def verify(source: IO[bytes]) -> Contents:
    """Reads it through, and touches neither database nor storage. Raises Refused."""
    reader = _opened(source)
    for member in _members(reader):
        for _ in member.blocks():
            pass
    return _contents(reader)


def restore(source: IO[bytes], pause_alerts: bool = False) -> Contents:
    """Raises Refused for the backup, and InputError for the portal."""
    reader = _opened(source)
    with setup_lock(), names() as added:
        _require_empty()
        try:
            members = _members(reader)
            with saving_many() as storage:
                while (member := next(members, None)) and not _is_table(member):
                    _store(member, storage, added)
            if member is None:
                raise archive.damaged("it has no tables")
            _load_tables(reader, chain([member], members), pause_alerts)
        except BaseException:
            _take_back(added)
            raise
        database.settle()
        if not pause_alerts:  # a rehearsal takes no portal's place
            _mark_if_moved()
        ContentType.objects.clear_cache()
        migrating.migrate()
    return _contents(reader)


def _opened(source: IO[bytes]) -> Reader:
    reader = Reader(source)
    if later := migrating.unknown(_migrations(reader)):
        raise Refused(
            f"it was made by a later version of the portal ({reader.head['version']}, with the "
            f"migration {later[0]}); upgrade this one first"
        )
    return reader


def _migrations(reader: Reader) -> migrating.Migrations:
    return {(app, name) for app, name in reader.head["migrations"]}


def _members(reader: Reader) -> Iterator[Member]:
    for member in reader.members():
        folder = member.name.partition("/")[0]
        is_known = folder in (archive.FILES, archive.CHANGED, archive.TABLES)
        if not (is_known and _PLAIN_PATH.fullmatch(member.name)):
            raise Refused(f"it holds the path {member.name!a}, which no backup would")
        yield member


def _contents(reader: Reader) -> Contents:
    facts = {name: reader.end[name] for name in ("as_of", "files", "missing", "changed")}
    return Contents(reader.head["version"], rows=sum(reader.end["rows"].values()), **facts)


def _require_empty() -> None:
    if schema.holds_data():
        advice = "restore into a new database or data folder, before anything is served from it"
        raise InputError("the database", f"it already holds an agency; {advice}")


def _is_table(member: Member) -> bool:
    return member.name.startswith(f"{archive.TABLES}/")


def _store(member: Member, storage: Storage, added: Names) -> None:
    """The storage may have outlived the database, and then has the file already."""
    folder, _, name = member.name.partition("/")
    is_there = storage.exists(name)
    if is_there and (folder == archive.CHANGED or sha256_of(name) == member.sha256):
        for _ in member.blocks():
            pass
        return
    with TemporaryUploadedFile(name="restored", content_type=None, size=0, charset=None) as file:
        file.writelines(member.blocks())
        file.flush()
        if is_there:
            storage.delete(name)
        else:
            added.add(name)
        storage.save(name, file)


def _mark_if_moved() -> None:
    if connection.vendor != "sqlite" and (data_dir() / EMBEDDED_DATABASE).exists():
        moved_mark().write_text(f"Delete this to use {EMBEDDED_DATABASE} again.\n")


def _take_back(added: Names) -> None:
    """Not if rows may need them, as when the answer to the commit was lost."""
    with suppress(Error, OSError):
        if not schema.holds_data():
            for name in added:
                default_storage.delete(name)


def _load_tables(reader: Reader, members: Iterator[Member], pause_alerts: bool) -> None:
    tables = schema.tables_after(_migrations(reader))
    # In the backup's order of columns.
    held = {
        name: schema.Table(tables[name].model, name, columns)
        for name, columns in reader.head["tables"].items()
        if name in tables and tables[name].columns == columns
    }
    if odd := (tables.keys() | reader.head["tables"].keys()) - {*held, *schema.LEFT_OUT}:
        raise Refused(f"its table {min(odd)} is not as this version's migrations make it")
    _require_empty()
    migrating.migrate_to(_migrations(reader))
    rows, name = {}, ""
    try:
        with database.filling(tables.values()):
            _require_empty()
            for table in tables.values():
                database.clear(table)
            for name, parts in groupby(members, lambda member: member.name.split("/")[1]):
                if name not in held:
                    raise archive.damaged(f"it has no table {name}")
                rows[name] = database.load(held[name], archive.Joined(parts))
            name = ""
            if rows != reader.end["rows"]:
                raise archive.damaged("rows are missing")
            database.set_serials(held.values(), reader.end["serials"])
            if pause_alerts:
                tables[Recipient._meta.db_table].model._base_manager.update(is_paused=True)
    except (DataError, IntegrityError, ValueError) as error:
        what, cause = f"its table {name}" if name else "its rows", str(error).splitlines()[0]
        raise Refused(f"this database cannot take {what}: {cause}") from error
