"""Zips, opened within the limits."""

import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from domain.errors import InputError
from ingest import limits
from ingest.source import SourceFile

_ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
_SPREADSHEET_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
# Only these two are unpacked in bounded steps, whatever size the zip declares.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_MAX_DEPTH = 2
_MAX_DIRECTORY_BYTES = 2 << 20
_IN_MEMORY_BYTES = 64 << 20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


def unpack(files: Sequence[SourceFile], folder: Path) -> list[SourceFile]:
    """Replaces each zip with its members, named `zip/member`. Large ones go into the folder."""
    unpacked: list[SourceFile] = []
    waiting = [(file, 0) for file in reversed(files)]
    zipped_bytes = sum(file.size_bytes for file in files)
    unzipped_bytes = seen = 0
    while waiting:
        file, depth = waiting.pop()
        entries = _entries(file) if file.head.startswith(_ZIP_MARKS) else []
        unzipped_bytes += sum(entry.file_size for entry in entries)
        limits.check_unzipped(file.name, unzipped_bytes, zipped_bytes)
        if not entries or any(entry.filename in _SPREADSHEET_PARTS for entry in entries):
            unpacked.append(file)
            continue
        if depth == _MAX_DEPTH:
            raise InputError(file.name, "lies too deep inside other zips; unzip it first")
        seen += len(entries)
        limits.check_file_count(file.name, seen + len(files) - 1)
        place = folder / str(seen) if unzipped_bytes > _IN_MEMORY_BYTES else None
        waiting += [(member, depth + 1) for member in reversed(_members(file, entries, place))]
    return unpacked


def expanded_bytes(file: SourceFile) -> int:
    """What a zip declares, or any other file's own size."""
    is_zip = file.head.startswith(_ZIP_MARKS)
    return sum(entry.file_size for entry in _entries(file)) if is_zip else file.size_bytes


def is_spreadsheet(file: SourceFile) -> bool:
    """Of a file that `unpack` gave, since it leaves no other zip whole."""
    return file.head.startswith(_ZIP_MARKS)


def _entries(file: SourceFile) -> list[zipfile.ZipInfo]:
    try:
        with file.open() as stream:
            # Checked before zipfile builds an object for each entry.
            end = zipfile._EndRecData(stream)  # type: ignore[attr-defined]
            if end and end[zipfile._ECD_SIZE] > _MAX_DIRECTORY_BYTES:  # type: ignore[attr-defined]
                limits.check_file_count(file.name, limits.MAX_FILES + 1)
            with zipfile.ZipFile(stream) as archive:
                entries = [entry for entry in archive.infolist() if _is_content(entry.filename)]
    except _DAMAGE as error:
        raise _damaged(file) from error
    if not entries:
        raise InputError(file.name, "is an empty zip")
    if any(entry.flag_bits & 1 for entry in entries):
        raise InputError(file.name, "is locked with a password; zip it again without one")
    if any(entry.compress_type not in _METHODS for entry in entries):
        raise InputError(file.name, "is compressed in an unusual way; zip it again with Deflate")
    return entries


def _members(
    file: SourceFile, entries: Sequence[zipfile.ZipInfo], place: Path | None
) -> list[SourceFile]:
    members = []
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            for number, entry in enumerate(entries):
                with archive.open(entry) as member:
                    data: bytes | Path
                    if place is None:
                        data = member.read(entry.file_size + 1)
                    else:
                        data = place.with_suffix(f".{number}")
                        with data.open("wb") as copy:
                            shutil.copyfileobj(member, copy, 1 << 20)
                members.append(SourceFile(f"{file.name}/{entry.filename}", data))
    except _DAMAGE as error:
        raise _damaged(file) from error
    return members


def _damaged(file: SourceFile) -> InputError:
    return InputError(file.name, "is a damaged zip or spreadsheet, or was cut short")


def _is_content(path: str) -> bool:
    name = path.rpartition("/")[2]
    return bool(name) and not name.startswith(".") and "__MACOSX/" not in path
