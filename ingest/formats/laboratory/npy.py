"""NumPy's .npy. The members of an .npz, or files sent together, explain one another."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from domain.errors import InputError
from ingest.formats.laboratory import labels
from ingest.formats.laboratory.arrays import signals
from ingest.formats.laboratory.arrays.stored import Contents, Stored
from ingest.formats.laboratory.guard import guarded
from ingest.reading import Reading, damage_reported
from ingest.source import Hints, SourceFile

_UNNAMED = "column"


def recognises(file: SourceFile) -> bool:
    return file.head.startswith(np.lib.format.MAGIC_PREFIX)


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    folders: dict[str, list[SourceFile]] = {}
    for file in files:
        folders.setdefault(file.name.rpartition("/")[0], []).append(file)
    for folder, members in folders.items():
        contents = Contents(folder if folder and len(members) > 1 else members[0].name)
        for file in members:
            with damage_reported(file.name, "NumPy"):
                _add(contents, file, is_alone=len(files) == 1 and not folder)
        yield from guarded(contents.source, "NumPy", signals.readings(contents, hints))


def _add(contents: Contents, file: SourceFile, is_alone: bool) -> None:
    stored, name = _stored(file), labels.tidy(PurePosixPath(file.name).stem)
    if stored.dtype.hasobject:
        contents.unread.append(f"{name} holds pickled Python objects, which are never loaded")
        return
    # A file's name changes from one upload to the next; its columns' numbers do not.
    place = (_UNNAMED if is_alone and len(stored.sides) == 2 else name,)
    held_bytes = file.size_bytes - stored.offset
    if held_bytes > stored.size * stored.dtype.itemsize:
        raise InputError(file.name, "holds more than one array, or is damaged; save one in each")
    if held_bytes < stored.size * stored.dtype.itemsize:
        _, *across = stored.sides or (1,)
        rows = held_bytes // (math.prod(across) * stored.dtype.itemsize)
        if rows < 64 or rows < 2 * math.prod(across) or len(across) > 1:
            raise EOFError
        stored = replace(stored, shape=(rows, *across))
        contents.truncated.add(place)
    contents.arrays[place] = stored


def _stored(file: SourceFile) -> Stored:
    with file.open() as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        major, _ = np.lib.format.read_magic(stream)
        if major not in (1, 2, 3):
            raise ValueError(major)
        read_header = (np.lib.format.read_array_header_2_0, np.lib.format.read_array_header_1_0)
        shape, is_fortran, dtype = read_header[major == 1](stream)
        if major == 3 and dtype.names:  # which differs from 2 only in having UTF-8 names
            dtype.names = tuple(name.encode("latin-1").decode() for name in dtype.names)
        if min(shape, default=0) < 0:
            raise ValueError(shape)
        return Stored(file, stream.tell(), shape[::-1] if is_fortran else shape, dtype)
