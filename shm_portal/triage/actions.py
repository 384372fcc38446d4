"""Every write that the pages and the API can ask for.

Each locks the structure, makes its change and commits the new state with it. Bad input raises
InputError. The caller has already checked that the user may edit.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.core.files import File
from django.db import transaction
from django.utils import timezone

import domain.structure
from domain.trace import name_key
from ingest.names import file_names
from ingest.source import Hints
from shm_portal.agencies.models import Agency, User
from shm_portal.assessments import history
from shm_portal.jobs.models import Queue
from shm_portal.jobs.queue import enqueue
from shm_portal.records import originals
from shm_portal.records.hints import RecordHints, given
from shm_portal.records.models import Record, RecordFile
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import states

BULK_BYTES = 32 << 20  # larger records wait in a queue of their own
NEW_RECORD_PRIORITY = 1  # ahead of re-assessments


@transaction.atomic
def save_structure(
    agency: Agency,
    description: domain.structure.Structure,
    existing: Structure | None = None,
    user: User | None = None,
) -> Structure:
    """Re-assesses the records if their verdicts could change. Raises `store.SlugTaken`."""
    structure = store.locked(existing.pk) if existing else Structure(agency=agency)
    outdated = existing and not history.assess_alike(structure.describe(), description)
    store.write(structure, description, user)
    if outdated:
        _assess(list(structure.records.filter(withdrawn_at=None)))
    states.refresh(structure)
    return structure


def upload(
    structure: Structure,
    uploaded_files: Sequence[File],
    hints: Hints | RecordHints,
    user: User | None,
) -> Record:
    """The same bytes again give the same record, which takes any new hints or better names."""
    supplied = given(hints)
    files = originals.keep(uploaded_files)
    with transaction.atomic():
        structure = store.locked(structure.pk)
        record, is_new = structure.records.get_or_create(
            digest=originals.digest(files),
            defaults={
                "size_bytes": sum(file.size_bytes for file in files),
                "hints": supplied,
                "uploaded_by": user,
            },
        )
        if is_new:
            for file in files:
                file.record = record
            RecordFile.objects.bulk_create(files)
            _assess([record], NEW_RECORD_PRIORITY)
        else:
            renamed = _has_corrected_names(record, files)
            if renamed:
                originals.rename(record, files)
            _take_hints(record, supplied, changed=renamed)
        states.refresh(structure)
    if not is_new:
        originals.discard(files)
    return record


def supply(record: Record, hints: Hints | RecordHints) -> Record:
    """Adds to the record's hints. One that failed or waits for input is tried again."""
    with _changing(record):
        _take_hints(record, given(hints))
    return record


def withdraw(record: Record, user: User | None) -> Record:
    """It stops counting towards the state; its files and assessments stay."""
    with _changing(record):
        if not record.withdrawn_at:
            record.withdrawn_at, record.withdrawn_by = timezone.now(), user
            record.save()
    return record


def restore(record: Record, user: User | None) -> Record:
    with _changing(record) as structure:
        if record.withdrawn_at:
            record.withdrawn_at = record.withdrawn_by = None
            record.save()
            description = structure.describe()
            used = [assessment.described() for assessment in history.current(record)]
            outdated = not all(history.assess_alike(old, description) for old in used)
            if outdated or record.status != Record.Status.DONE:
                _assess([record])
    return record


@contextmanager
def _changing(record: Record) -> Iterator[Structure]:
    with transaction.atomic():
        structure = store.locked(record.structure_id)
        record.refresh_from_db()
        yield structure
        states.refresh(structure)


def _assess(records: Sequence[Record], priority: float = 0) -> None:
    keys: dict[Queue, list[str]] = defaultdict(list)
    for record in records:
        record.status, record.message, record.lacks = Record.Status.QUEUED, "", []
        keys[Queue.BULK if record.size_bytes > BULK_BYTES else Queue.VERDICT].append(str(record.pk))
    for queue, queued in keys.items():
        Record.objects.filter(pk__in=queued).update(
            status=Record.Status.QUEUED, message="", lacks=[]
        )
        enqueue("assess", queued, queue, priority)


def _take_hints(record: Record, supplied: dict[str, Any], changed: bool = False) -> None:
    hints = record.hints | supplied
    if changed or hints != record.hints or _is_stuck(record):
        record.hints = hints
        record.save()
        _assess([record], NEW_RECORD_PRIORITY)


def _is_stuck(record: Record) -> bool:
    return record.status in (Record.Status.NEEDS_INPUT, Record.Status.FAILED)


def _has_corrected_names(record: Record, resent: Sequence[RecordFile]) -> bool:
    """One-channel files are matched by name, so a stray "roof (1).smc" must not undo a verdict."""
    kept = list(record.files.all())
    if {(f.name, f.sha256) for f in kept} == {(f.name, f.sha256) for f in resent}:
        return False
    channels = {name_key(channel.name) for channel in record.structure.channels.all()}

    def named_channels(files: Sequence[RecordFile]) -> int:
        names = {name_key(name) for file in files for name in file_names(file.name)}
        return len(names & channels)

    needed = named_channels(kept) or (0 if _is_stuck(record) else 1)
    return named_channels(resent) >= needed
