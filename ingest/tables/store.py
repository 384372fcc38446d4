"""Gathers a table's rows, and moves them to disk when they are many."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ingest import spool
from ingest.tables.table import HEAD_ROWS, Column, Heading

IN_MEMORY_BYTES = 128 << 20


class Store:
    def __init__(self) -> None:
        self._frames: list[pl.DataFrame] = []
        self._held_bytes = 0.0
        self._head: pl.DataFrame | None = None
        self._disk = spool.Columns(in_memory_bytes=0)
        self._lengths: list[int] = []
        self._blanks: dict[tuple[str, int], bytes] = {}

    def append(self, frame: pl.DataFrame) -> None:
        self._frames.append(frame)
        self._held_bytes += frame.estimated_size()
        if self._held_bytes <= IN_MEMORY_BYTES:
            return
        if self._head is None:
            rows = pl.concat(self._frames, rechunk=False).head(HEAD_ROWS)
            self._head = pl.read_ipc(_packed(rows).tobytes())  # a slice would keep its whole block
        while self._frames:
            self._put_away(self._frames.pop(0))

    def column(self, name: str, heading: Heading) -> Column:
        if self._head is not None:
            return Column(heading, self._head[name], _OnDisk(self, name))
        if len(self._frames) > 1:
            self._frames = [pl.concat(self._frames, rechunk=False)]
        return Column(heading, self._frames[0][name])

    def blocks(self, name: str) -> Iterator[pl.Series]:
        assert self._head is not None
        if self._head[name].dtype == pl.String:
            for block in range(len(self._lengths)):
                yield pl.read_ipc(self._disk.get((name, block)).tobytes()).to_series()
            return
        numbers = pl.Series(self._disk.get(name))
        firsts = np.cumsum([0, *self._lengths])
        blanks = [
            first + np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8)))
            for block, first in enumerate(firsts)
            if (bits := self._blanks.get((name, block)))
        ]
        yield numbers.scatter(np.concatenate(blanks), None) if blanks else numbers

    def _put_away(self, frame: pl.DataFrame) -> None:
        block = len(self._lengths)
        self._lengths.append(len(frame))
        for series in frame:
            if series.dtype == pl.String:
                self._disk.append((series.name, block), _packed(series.to_frame()))
                continue
            self._disk.append(series.name, series.to_numpy())
            if series.null_count():
                bits = np.packbits(series.is_null().to_numpy())
                self._blanks[series.name, block] = bits.tobytes()


@dataclass(frozen=True)
class _OnDisk:
    store: Store
    name: str

    def blocks(self) -> Iterator[pl.Series]:
        return self.store.blocks(self.name)


def _packed(frame: pl.DataFrame) -> np.ndarray:
    packed = io.BytesIO()
    frame.write_ipc(packed)
    return np.frombuffer(packed.getvalue(), np.uint8)
