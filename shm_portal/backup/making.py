"""Writing a backup while the portal runs."""

import hashlib
import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from django.utils import timezone

from domain.errors import InputError
from shm_portal import migrating
from shm_portal.assessments.history import portal_version
from shm_portal.backup import archive, database, schema
from shm_portal.backup.references import Names, Reference, is_lost, names, references
from shm_portal.datadir import flush_to_disk
from shm_portal.records.storage import on_disk


@dataclass
class Made:
    as_of: str = ""
    rows: int = 0
    files: int = 0
    missing: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """Readable by its owner alone. It gets its name only once it is whole and on the disk."""
    if os.path.lexists(path):
        raise InputError(str(path), "it exists already, and a backup replaces nothing")
    handle, name = tempfile.mkstemp(".partial", f".{path.name}.", path.parent)
    try:
        with os.fdopen(handle, "wb") as out:
            yield out
            out.flush()
            os.fsync(handle)
        Path(name).rename(path)
        flush_to_disk(path)
    finally:
        Path(name).unlink(missing_ok=True)


def make(out: IO[bytes]) -> Made:
    """Never migrates, so that it can come before an upgrade."""
    migrations = migrating.applied()
    schema.require_data()
    if later := migrating.unknown(migrations):
        raise InputError("the database", f"a later version has migrated it ({later[0]})")
    tables = [t for t in schema.tables_after(migrations).values() if t.name not in schema.LEFT_OUT]
    columns = {table.name: table.columns for table in tables}
    head = {"version": portal_version(), "migrations": sorted(migrations), "tables": columns}
    writer, made = archive.Writer(out, head), Made()

    # Files are written before their rows commit, deleted after, and never altered. So one that is
    # missing and that a later snapshot still names is lost, and was not just being deleted.
    with names() as seen:
        is_first, missing = True, set[str]()
        while True:
            with database.snapshot():
                if migrating.applied() != migrations:
                    raise InputError("the database", "it was migrated during the backup")
                made.as_of = timezone.now().isoformat(timespec="seconds")
                missed_before, missing = missing, _copy_files(tables, seen, writer, made)
                # The first round is the long one: the second gives rows that are fresher.
                if not is_first and missing <= missed_before:
                    made.missing = sorted(missing)
                    _copy_rows(tables, writer, made)
                    return made
            is_first = False


def _copy_files(
    tables: Collection[schema.Table], seen: Names, writer: archive.Writer, made: Made
) -> set[str]:
    """Those not yet copied. Returns the names of the missing."""
    missing = set()
    for reference in references(table.model for table in tables):
        if reference.name in seen:
            continue
        if _copy_file(reference, writer, made):
            seen.add(reference.name)
        else:
            missing.add(reference.name)
    return missing


def _copy_file(reference: Reference, writer: archive.Writer, made: Made) -> bool:
    def naming(sha256: str) -> str:
        if reference.is_met_by(sha256):
            return f"{archive.FILES}/{reference.name}"
        made.changed.append(reference.name)
        return f"{archive.CHANGED}/{reference.name}"

    with ExitStack() as held:
        try:
            file = held.enter_context(held.enter_context(on_disk(reference.name)).open("rb"))
            is_small = os.fstat(file.fileno()).st_size <= archive.PART_BYTES
            content = file.read() if is_small else b""
            sha256 = "" if is_small else hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            if is_lost(error):
                return False
            raise
        if is_small:
            writer.add_as(naming, content)
        else:
            writer.add_file(naming(sha256), file, sha256)
    made.files += 1
    return True


def _copy_rows(tables: Collection[schema.Table], writer: archive.Writer, made: Made) -> None:
    rows = {}
    for table in tables:
        with writer.parts(f"{archive.TABLES}/{table.name}") as out:
            rows[table.name] = database.dump(table, out)
    made.rows = sum(rows.values())
    writer.flush()  # so that every changed file is known
    writer.end(
        {
            "as_of": made.as_of,
            "rows": rows,
            "serials": database.last_serials(tables),
            "files": made.files,
            "missing": len(made.missing),
            "changed": len(made.changed),
        }
    )
