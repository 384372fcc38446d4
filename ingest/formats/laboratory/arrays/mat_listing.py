"""The arrays of a MAT v5 file, as MATLAB's -v6 and -v7 write it. Runs apart: see apart.py."""

import io
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy.io import matlab

from domain.errors import InputError
from ingest import limits
from ingest.formats.laboratory import labels
from ingest.formats.laboratory.arrays.apart import allow_for
from ingest.formats.laboratory.arrays.scratch import Scratch
from ingest.formats.laboratory.arrays.stored import SMALL, Contents, Place, Stored
from ingest.source import SourceFile

_HEADER_BYTES = 128
_COMPRESSED = 15
_COMPLEX = 0x800
_FLOATS = {"double": (9, "f8"), "single": (7, "f4")}  # with the code of their data element
_OBJECTS = (matlab.MatlabOpaque, matlab.MatlabObject, matlab.MatlabFunction)


def list_arrays(file: SourceFile, scratch_path: Path) -> Contents:
    contents, header = Contents(file.name), file.head[:_HEADER_BYTES]
    order = "<" if header.endswith(b"IM") else ">"
    with file.open() as stream, closing(Scratch(file, scratch_path)) as scratch:
        variables = []
        for start, stop, size_bytes in _variables(stream, file.size_bytes, order):
            scratch.count(0)
            scratch.promise(size_bytes)
            flat = _lying_flat(file, stream, start, stop, order)
            if not flat and size_bytes > limits.MAX_WHOLE_BYTES:
                raise InputError(
                    file.name,
                    f"has a variable past this format's limit of "
                    f"{limits.size(limits.MAX_WHOLE_BYTES)}; save it with -v7.3",
                )
            variables.append((start, stop, size_bytes, flat))
        for start, stop, size_bytes, flat in variables:
            if flat:
                contents.arrays[(flat[0],)] = flat[1]
                continue
            allow_for(size_bytes)
            stream.seek(start)
            alone = io.BytesIO(header + stream.read(stop - start))
            for name, value in _loaded(alone).items():
                if not name.startswith("__"):
                    _add(contents, scratch, (labels.tidy(name),), value)
    return contents


def _loaded(variable: BinaryIO) -> dict[str, Any]:
    """MATLAB packs whole doubles as integers, and `mat_dtype` restores them.

    It would also drop imaginary parts, so a variable that has any is loaded without it.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        try:
            return matlab.loadmat(variable, mat_dtype=True)
        except np.exceptions.ComplexWarning:
            return matlab.loadmat(variable)


def _variables(stream: BinaryIO, end: int, order: str) -> Iterator[tuple[int, int, int]]:
    """Where each starts and stops, and its size once inflated."""
    start = _HEADER_BYTES
    while start < end:
        stream.seek(start)
        kind, size_bytes = struct.unpack(f"{order}II", stream.read(8))
        stop = start + 8 + size_bytes
        if stop > end:
            raise EOFError
        if kind == _COMPRESSED:
            tag = zlib.decompressobj().decompress(stream.read(min(size_bytes, 4096)), 8)
            size_bytes = struct.unpack(f"{order}II", tag)[1]
        yield start, stop, size_bytes
        start = stop


def _lying_flat(
    file: SourceFile, stream: BinaryIO, start: int, stop: int, order: str
) -> tuple[str, Stored] | None:
    """An uncompressed real matrix ends with its numbers, which need no copy."""
    stream.seek(start)
    opening = stream.read(min(stop - start, 4096))
    kind, _, _, _, flags = struct.unpack_from(f"{order}5I", opening.ljust(20))
    if kind == _COMPRESSED or flags & _COMPLEX or flags & 0xFF not in (6, 7):
        return None
    name, shape, class_name = matlab.whosmat(io.BytesIO(file.head[:_HEADER_BYTES] + opening))[0]
    code, spelling = _FLOATS.get(class_name, (0, "u1"))
    stored = Stored(file, 0, tuple(map(int, shape[::-1])), np.dtype(order + spelling))
    size_bytes = stored.size * stored.dtype.itemsize
    offset = stop - size_bytes - -size_bytes % 8
    if stored.size <= SMALL or not 8 < offset - start <= len(opening):
        return None
    if struct.unpack_from(f"{order}II", opening, offset - start - 8) != (code, size_bytes):
        return None
    return labels.tidy(name), Stored(file, offset, stored.shape, stored.dtype)


def _add(contents: Contents, scratch: Scratch, place: Place, value: Any) -> None:
    if isinstance(value, _OBJECTS):
        contents.unread.append("a variable is a MATLAB object, such as a table or a timeseries")
    if isinstance(value, _OBJECTS) or not isinstance(value, np.ndarray) or not value.size:
        return
    if not value.dtype.hasobject:
        is_text = value.dtype.kind == "U"
        contents.arrays[place] = scratch.keep(np.strings.rstrip(value) if is_text else value)
        return
    scratch.count(len(place), value.size * len(value.dtype.names or "."))
    items = value.ravel("F")
    cells = [(*place, str(n)) for n in range(1, len(items) + 1)]
    for cell, item in zip(cells, items, strict=True):
        for name in value.dtype.names or ():
            inner = (*(cell if len(items) > 1 else place), labels.tidy(name))
            _add(contents, scratch, inner, item[name])
        if not value.dtype.names:
            _add(contents, scratch, cell, item)
    if not value.dtype.names:
        scratch.gather(contents, place, cells)
