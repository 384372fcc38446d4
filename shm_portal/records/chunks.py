"""A channel's samples and levels to rows of the database, and any run of them back."""

import io
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from uuid import UUID

import numpy as np
from django.db import connection
from django.db.models import Q

from domain.trace import Samples
from shm_portal.records import levels
from shm_portal.records.models import Chunk, StoredTrace

CHUNK_SAMPLES = 1 << 14
CHUNK_ENTRIES = 1 << 12  # of a level
MAX_ROUNDING = 1e-6  # of a chunk's range
_SINGLE = np.finfo(np.float32)
_RUNS_PER_QUERY = 100  # SQLite limits the depth of an expression


class Replaced(Exception):
    """The record was read anew, and its old samples dropped, while they were being fetched."""

    def __str__(self) -> str:
        return "The record has just been read anew. Ask again."


@dataclass(frozen=True)
class Run:
    """Entries of one level, from `first` up to `stop`. A span of 1 means samples."""

    series_id: UUID
    span: int
    first: int
    stop: int


def pack(series_id: UUID, span: int, entries: Samples) -> Iterator[Chunk]:
    length = _length(span)
    for first in range(0, len(entries), length):
        part = entries[first : first + length]
        if dtype := _dtype(part if span == 1 else part[:, : levels.GAP]):
            packed = part.astype(dtype).tobytes()
            yield Chunk(series_id=series_id, span=span, first=first, dtype=dtype, values=packed)


def insert(rows: Sequence[Chunk]) -> None:
    if connection.vendor != "postgresql":
        Chunk.objects.bulk_create(rows)
        return
    # In PostgreSQL's binary COPY format, since an INSERT spells each byte out in hexadecimal.
    parts = [b"PGCOPY\n\xff\r\n\0", struct.pack("!ii", 0, 0)]
    for row in rows:
        sized = (16, row.series_id.bytes, 4, row.span, 8, row.first, 3, row.dtype.encode())
        parts += [struct.pack("!hi16siiiqi3si", 5, *sized, len(row.values)), bytes(row.values)]
    columns = f'{Chunk._meta.db_table} (series_id, span, first, dtype, "values")'
    content = io.BytesIO(b"".join([*parts, struct.pack("!h", -1)]))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.copy_expert(f"COPY {columns} FROM STDIN (FORMAT binary)", content, 1 << 18)


def fetch(runs: Sequence[Run]) -> list[Samples]:
    """At most one run of each series. What is not stored is NaN."""
    arrays = []
    for at in range(0, len(runs), _RUNS_PER_QUERY):
        arrays += _fetch(runs[at : at + _RUNS_PER_QUERY])
    return arrays


def _fetch(runs: Sequence[Run]) -> list[Samples]:
    arrays = {}
    places: dict[tuple[int, int, int], list[UUID]] = {}
    for run in runs:
        count = run.stop - run.first
        arrays[run.series_id] = run, np.full(count if run.span == 1 else (count, 3), np.nan)
        start = run.first - run.first % _length(run.span)
        places.setdefault((run.span, start, run.stop), []).append(run.series_id)
    wanted = (
        Q(series__in=ids, span=span, first__gte=start, first__lt=stop)
        for (span, start, stop), ids in places.items()
    )
    rows = Chunk.objects.filter(reduce(or_, wanted))
    for series_id, first, dtype, packed in rows.values_list("series", "first", "dtype", "values"):
        run, array = arrays[series_id]
        part = np.frombuffer(packed, dtype).reshape(-1, *array.shape[1:])
        part = part[max(run.first - first, 0) : run.stop - first]
        at = max(first - run.first, 0)
        array[at : at + len(part)] = part
    # Chunks that were dropped meanwhile must not pass for gaps.
    alive = StoredTrace.objects.filter(series__in=arrays).values("series").order_by().distinct()
    if alive.count() < len(arrays):
        raise Replaced
    return [array for _, array in arrays.values()]


def _length(span: int) -> int:
    return CHUNK_SAMPLES if span == 1 else CHUNK_ENTRIES


def _dtype(values: Samples) -> str | None:
    """Double for a small signal on a large offset, such as ambient motion with gravity left in."""
    low, high = (float(extreme.reduce(values, axis=None)) for extreme in (np.fmin, np.fmax))
    if np.isnan(low):
        return None
    size, allowed = max(-low, high), MAX_ROUNDING * (high - low)
    if size > float(_SINGLE.max):
        return "<f8"
    if max(size, float(_SINGLE.tiny)) * float(_SINGLE.eps) / 2 <= allowed:
        return "<f4"
    return "<f8" if np.nanmax(np.abs(values - values.astype(np.float32))) > allowed else "<f4"
