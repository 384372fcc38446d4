"""Where a library's process puts the arrays that it had to unpack."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domain.errors import InputError
from ingest import limits
from ingest.formats.laboratory.arrays.stored import SMALL, Contents, Place, Stored
from ingest.source import SourceFile

MAX_ITEMS = 20_000  # arrays, groups and cells in one file
MAX_DEPTH = 16


class Scratch:
    def __init__(self, original: SourceFile, path: Path) -> None:
        self._original = original
        self._file = SourceFile(original.name, path)
        self._stream = path.open("wb", buffering=0)
        self._end = self._promised_bytes = self._items = 0

    def count(self, depth: int, items: int = 1) -> None:
        self._items += items
        if self._items > MAX_ITEMS or depth > MAX_DEPTH:
            raise InputError(
                self._file.name,
                f"is past the limit of {MAX_ITEMS:,} variables, nested {MAX_DEPTH} deep; "
                "save the signals in a file of their own",
            )

    def promise(self, size_bytes: int) -> None:
        """Before anything is unpacked."""
        self._promised_bytes += size_bytes
        limits.check_unzipped(self._file.name, self._promised_bytes, self._original.size_bytes)

    def keep(self, array: NDArray[Any]) -> Stored:
        array = array.T if array.flags.f_contiguous else array
        if array.size <= SMALL:
            return Stored.of(self._file.name, array)
        stored = self.reserve(array.shape, array.dtype)
        self.write(stored.offset, array)
        return stored

    def gather(self, contents: Contents, place: Place, cells: list[Place]) -> None:
        """A cell array of single words or numbers becomes one list of them."""
        found = [contents.arrays.get(cell) for cell in cells]
        kinds = {array.dtype.kind for array in found if array}
        if kinds and all(array.size == 1 if array else kinds == {"U"} for array in found):
            items = [array.load()[0] if array else "" for array in found]
            for cell in cells:
                contents.arrays.pop(cell, None)
            contents.arrays[place] = self.keep(np.array(items))

    def reserve(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Stored:
        stored = Stored(self._file, self._end, shape, dtype)
        self._end += stored.size * dtype.itemsize
        return stored

    def write(self, offset: int, array: NDArray[Any]) -> None:
        self._stream.seek(offset)
        rest = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        while len(rest):
            rest = rest[self._stream.write(rest) :]

    def close(self) -> None:
        self._stream.close()
