"""The files of a record, from upload to storage and back."""

import hashlib
import uuid
from collections.abc import Iterable, Sequence
from operator import attrgetter
from pathlib import Path

from django.core.files import File
from django.core.files.storage import default_storage
from django.http import FileResponse

from domain.errors import InputError
from ingest import limits
from ingest.source import SourceFile
from shm_portal.records.models import Record, RecordFile
from shm_portal.records.text import storable


def keep(uploads: Sequence[File]) -> list[RecordFile]:
    """Stores the bytes and returns rows, not yet saved, that point at them."""
    limits.check_files([str(file.name) for file in uploads], [file.size for file in uploads])
    kept: dict[tuple[str, str], RecordFile] = {}
    try:
        for upload in uploads:
            name, sha256 = storable(upload.name or "file")[-255:], _sha256(upload.chunks())
            if (name, sha256) not in kept:
                place = uuid.uuid4().hex
                path = default_storage.save(f"originals/{place[:2]}/{place}", upload)
                kept[name, sha256] = RecordFile(
                    name=name, sha256=sha256, size_bytes=upload.size, content=path
                )
    except OSError:
        discard(kept.values())
        raise
    return [kept[key] for key in sorted(kept)]


def discard(files: Iterable[RecordFile]) -> None:
    for file in files:
        file.content.delete(save=False)


def digest(files: Iterable[RecordFile]) -> str:
    return _sha256(sha256.encode() for sha256 in sorted(file.sha256 for file in files))


def rename(record: Record, resent: Sequence[RecordFile]) -> None:
    """Takes the names under which the same bytes were sent again."""
    by_content = attrgetter("sha256")
    files = sorted(record.files.all(), key=by_content)
    for file, twin in zip(files, sorted(resent, key=by_content), strict=True):
        file.name = twin.name
    RecordFile.objects.bulk_update(files, ["name"])


def load(file: RecordFile) -> SourceFile:
    path = Path(file.content.path)
    with path.open("rb") as stored:
        if hashlib.file_digest(stored, "sha256").hexdigest() != file.sha256:
            raise InputError(file.name, "the stored copy no longer matches its checksum")
    return SourceFile(file.name, path)


def download(file: RecordFile) -> FileResponse:
    """Always an attachment: a browser must never show an upload as a page."""
    return FileResponse(
        file.content.open("rb"),
        as_attachment=True,
        filename=file.name,
        content_type="application/octet-stream",
    )


def _sha256(parts: Iterable[bytes]) -> str:
    checksum = hashlib.sha256()
    for part in parts:
        checksum.update(part)
    return checksum.hexdigest()
