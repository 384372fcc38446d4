"""Arrays that lie flat in a file, and are read one column at a time."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ingest import spool
from ingest.source import SourceFile

Place = tuple[str, ...]  # the names of the groups or structs around an array, then its own
SMALL = 1024  # items; what is larger cannot be a list of names or settings
_TILE_BYTES = 1 << 19  # turned round within the processor's cache
_BLOCK_BYTES = 32 << 20


@dataclass(frozen=True)
class Strand:
    """One column of an array."""

    offset: int
    dtype: np.dtype[Any]
    stride: int
    length: int
    label: str = ""


@dataclass(frozen=True)
class Stored:
    """In C order. A Fortran array is its transpose, which serves as well."""

    file: SourceFile
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, name: str, array: NDArray[Any]) -> "Stored":
        return cls(SourceFile(name, array.tobytes()), 0, array.shape, array.dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def sides(self) -> tuple[int, ...]:
        return tuple(side for side in self.shape if side != 1)

    def load(self) -> NDArray[Any]:
        """Flat."""
        whole = Strand(self.offset, self.dtype, self.dtype.itemsize, self.size)
        return next(self.read([whole])) if self.dtype.itemsize else np.empty(0)

    def strands(self, length: int) -> list[Strand]:
        """The columns that run along its side of that length."""
        size, count = self.dtype.itemsize, self.size // length
        if self.dtype.names:
            fields = _fields(self.dtype, "", self.offset)
            return [Strand(offset, dtype, size, length, label) for label, dtype, offset in fields]
        apart, stride = (length * size, size) if self.sides[-1] == length else (size, count * size)
        return [Strand(self.offset + n * apart, self.dtype, stride, length) for n in range(count)]

    def peek(self, strand: Strand, count: int) -> NDArray[Any]:
        return next(self.read([replace(strand, length=min(strand.length, count))]))

    def read(self, strands: Sequence[Strand]) -> Iterator[NDArray[Any]]:
        with self.file.open() as stream:
            if strands[0].stride != strands[0].dtype.itemsize:
                yield from _interleaved(stream, self.offset, strands)
                return
            for strand in strands:
                stream.seek(strand.offset)
                yield _filled(stream, np.empty(strand.length, strand.dtype))


@dataclass
class Contents:
    source: str
    arrays: dict[Place, Stored] = field(default_factory=dict)
    attributes: dict[Place, dict[str, NDArray[Any]]] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)  # such as "tbl is a MATLAB object"
    truncated: set[Place] = field(default_factory=set)


def _fields(dtype: np.dtype[Any], name: str, offset: int) -> Iterator[tuple[str, Any, int]]:
    if dtype.names and dtype.fields:
        for inner in dtype.names:
            kind, at = dtype.fields[inner][:2]
            yield from _fields(kind, f"{name}/{inner}" if name else inner, offset + at)
    elif dtype.subdtype:
        for n in range(min(math.prod(dtype.shape), SMALL)):
            yield from _fields(dtype.base, f"{name} {n + 1}", offset + n * dtype.base.itemsize)
    else:
        yield name, dtype, offset


def _filled(stream: BinaryIO, array: NDArray[Any]) -> NDArray[Any]:
    if stream.readinto(array.view(np.uint8)) != array.nbytes:  # type: ignore[attr-defined]
        raise EOFError
    return array


def _interleaved(stream: BinaryIO, start: int, strands: Sequence[Strand]) -> Iterator[NDArray[Any]]:
    stride, length = strands[0].stride, strands[0].length
    tile_rows = max(_TILE_BYTES // stride, 1)
    fits = length * stride <= spool.IN_MEMORY_BYTES
    block_rows = length if fits else max(_BLOCK_BYTES // stride, 1)
    tile = np.empty((min(tile_rows, length), stride), np.uint8)
    views = [np.ndarray(len(tile), s.dtype, tile, s.offset - start, (stride,)) for s in strands]
    stream.seek(start)
    with closing(spool.Columns()) as columns:
        for first in range(0, length, block_rows):
            rows = min(block_rows, length - first)
            parts = [np.empty(rows, strand.dtype) for strand in strands]
            for at in range(0, rows, tile_rows):
                count = len(_filled(stream, tile[: rows - at]))
                for part, view in zip(parts, views, strict=True):
                    part[at : at + count] = view[:count]
            for number in range(len(parts)):
                columns.append(number, parts.pop(0))
        for number in range(len(strands)):
            yield columns.pop(number)
