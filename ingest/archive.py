"""Zips, opened in memory and within the limits."""

import io
import zipfile
import zlib
from collections.abc import Sequence

from domain.errors import InputError
from ingest import limits
from ingest.source import SourceFile

_ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
_DIRECTORY_ENTRY = b"PK\x01\x02"
# Only these two are unpacked in bounded steps, whatever size the zip declares.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_MAX_DEPTH = 2
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError)


def unpack(files: Sequence[SourceFile]) -> list[SourceFile]:
    """Replaces each zip with its members, named `zip/member`."""
    unpacked: list[SourceFile] = []
    waiting = [(file, 0) for file in reversed(files)]
    unzipped_bytes = seen = 0
    while waiting:
        file, depth = waiting.pop()
        if not file.content.startswith(_ZIP_MARKS):
            unpacked.append(file)
            continue
        if depth == _MAX_DEPTH:
            raise InputError(file.name, "lies too deep inside other zips; unzip it first")
        members = _members(file, unzipped_bytes)
        unzipped_bytes += sum(len(member.content) for member in members)
        seen += len(members)
        limits.check_file_count(file.name, seen + len(files) - 1)
        waiting += [(member, depth + 1) for member in reversed(members)]
    return unpacked


def _members(file: SourceFile, unzipped_bytes: int) -> list[SourceFile]:
    # Counted before zipfile builds an object for each entry. Half may be folders and litter.
    limits.check_file_count(file.name, file.content.count(_DIRECTORY_ENTRY) // 2)
    try:
        with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
            entries = [entry for entry in archive.infolist() if _is_content(entry.filename)]
            _check(file.name, entries)
            limits.check_unzipped(file.name, unzipped_bytes + sum(e.file_size for e in entries))
            members = []
            for entry in entries:
                with archive.open(entry) as member:
                    content = member.read(entry.file_size + 1)
                members.append(SourceFile(f"{file.name}/{entry.filename}", content))
            return members
    except (*_DAMAGE, NotImplementedError) as error:
        raise InputError(file.name, "is a damaged zip, or was cut short") from error


def _is_content(path: str) -> bool:
    name = path.rpartition("/")[2]
    return bool(name) and not name.startswith(".") and "__MACOSX/" not in path


def _check(source: str, entries: Sequence[zipfile.ZipInfo]) -> None:
    if not entries:
        raise InputError(source, "is an empty zip")
    if any(entry.filename in ("xl/workbook.xml", "content.xml") for entry in entries):
        raise InputError(source, "is a spreadsheet, which is not read; save it as CSV UTF-8")
    if any(entry.flag_bits & 1 for entry in entries):
        raise InputError(source, "is locked with a password; zip it again without one")
    if any(entry.compress_type not in _METHODS for entry in entries):
        raise InputError(source, "is compressed in an unusual way; zip it again with Deflate")
