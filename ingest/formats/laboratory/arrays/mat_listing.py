"""The arrays of a MAT v5 file, as MATLAB's -v6 and -v7 write it. Runs apart: see apart.py."""

import io
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy.io import matlab

from domain.errors import InputError
from ingest import limits
from ingest.formats.laboratory import labels
from ingest.formats.laboratory.arrays.apart import allow_for
from ingest.formats.laboratory.arrays.scratch import Scratch
from ingest.formats.laboratory.arrays.stored import Contents, Place, Stored
from ingest.source import SourceFile

_HEADER_BYTES = 128
_COMPRESSED = 15
_COMPLEX = 0x800
_OPENING_BYTES = 4096
_LARGE_BYTES = 1 << 14
_STEP_BYTES = 1 << 19
# By MATLAB class: the code of a data element that holds it as it is, and its type.
_CLASSES = {6: (9, "f8"), 7: (7, "f4"), 10: (3, "i2"), 11: (4, "u2"), 12: (5, "i4")}
_OBJECTS = (matlab.MatlabOpaque, matlab.MatlabObject, matlab.MatlabFunction)


@dataclass(frozen=True)
class _Variable:
    start: int
    stop: int
    is_compressed: bool
    size_bytes: int  # once inflated, with its tag
    opening: bytes  # inflated


def list_arrays(file: SourceFile, scratch_path: Path) -> Contents:
    contents, header = Contents(file.name), file.head[:_HEADER_BYTES]
    order = "<" if header.endswith(b"IM") else ">"
    with file.open() as stream, closing(Scratch(file, scratch_path)) as scratch:
        variables = []
        for variable in _variables(stream, file.size_bytes, order):
            scratch.count(0)
            scratch.promise(variable.size_bytes)
            plain = _plain_matrix(file, variable, order)
            if plain:
                limits.check_size(file.name, 1, max(plain[1].shape))
            elif variable.size_bytes > limits.MAX_WHOLE_BYTES:
                raise InputError(
                    file.name,
                    f"has a variable past this format's limit of "
                    f"{limits.size(limits.MAX_WHOLE_BYTES)}; save it with -v7.3",
                )
            variables.append((replace(variable, opening=b""), plain))
        for variable, plain in variables:
            allow_for(variable.size_bytes)
            if plain:
                contents.arrays[(plain[0],)] = _placed(plain[1], variable, stream, scratch)
                continue
            stream.seek(variable.start)
            alone = io.BytesIO(header + stream.read(variable.stop - variable.start))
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


def _variables(stream: BinaryIO, end: int, order: str) -> Iterator[_Variable]:
    start = _HEADER_BYTES
    while start < end:
        allow_for()
        stream.seek(start)
        opening = stream.read(_OPENING_BYTES)
        kind, size_bytes = struct.unpack_from(f"{order}II", opening)
        stop = start + 8 + size_bytes
        if stop > end:
            raise EOFError
        opening = opening[: stop - start]
        if kind == _COMPRESSED:
            opening = zlib.decompressobj().decompress(opening[8:], _OPENING_BYTES)
            size_bytes = struct.unpack_from(f"{order}II", opening)[1]
        yield _Variable(start, stop, kind == _COMPRESSED, 8 + size_bytes, opening)
        start = stop


def _plain_matrix(file: SourceFile, variable: _Variable, order: str) -> tuple[str, Stored] | None:
    """A large real matrix ends with its numbers, so it need not pass through memory whole."""
    opening = variable.opening
    flags = struct.unpack_from(f"{order}5I", opening.ljust(20))[-1]
    if variable.size_bytes < _LARGE_BYTES or flags & _COMPLEX or flags & 0xFF not in _CLASSES:
        return None
    name, shape, _ = matlab.whosmat(io.BytesIO(file.head[:_HEADER_BYTES] + opening))[0]
    code, spelling = _CLASSES[flags & 0xFF]
    stored = Stored(file, 0, tuple(map(int, shape[::-1])), np.dtype(order + spelling))
    size_bytes = stored.size * stored.dtype.itemsize
    offset = variable.size_bytes - size_bytes - -size_bytes % 8
    if not (name and 8 < offset <= len(opening) and min(shape) > 0) or name.startswith("__"):
        return None
    if struct.unpack_from(f"{order}II", opening, offset - 8) != (code, size_bytes):
        return None
    return labels.tidy(name), replace(stored, offset=offset)


def _placed(matrix: Stored, variable: _Variable, stream: BinaryIO, scratch: Scratch) -> Stored:
    """The matrix's offset is from the start of its variable."""
    if not variable.is_compressed:
        return replace(matrix, offset=variable.start + matrix.offset)
    room = scratch.reserve((variable.size_bytes,), np.dtype(np.uint8))
    inflater, written = zlib.decompressobj(), 0
    stream.seek(variable.start + 8)
    while not inflater.eof:
        left = variable.stop - stream.tell()
        packed = inflater.unconsumed_tail or stream.read(min(_STEP_BYTES // 4, left))
        piece = inflater.decompress(packed, _STEP_BYTES)
        if not (packed or piece) or written + len(piece) > variable.size_bytes:
            break
        scratch.write(room.offset + written, np.frombuffer(piece, np.uint8))
        written += len(piece)
    if written != variable.size_bytes or not inflater.eof:
        raise EOFError
    return replace(matrix, file=room.file, offset=room.offset + matrix.offset)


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
