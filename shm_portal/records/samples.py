"""Traces to chunks and back."""

from collections.abc import Sequence
from itertools import islice
from typing import cast

import numpy as np

from domain.trace import Quantity, Samples, Trace
from shm_portal.records.models import Chunk, Record, StoredTrace
from shm_portal.records.text import storable

CHUNK_SAMPLES = 1 << 16
MAX_ROUNDING = 1e-6  # of a chunk's range


def store_traces(record: Record, traces: Sequence[Trace]) -> None:
    """Replaces whatever was read from the record before."""
    record.traces.all().delete()
    rows = StoredTrace.objects.bulk_create(
        StoredTrace(
            record=record,
            name=storable(trace.name),
            quantity=trace.quantity,
            rate_hz=trace.rate_hz,
            start=trace.start,
            elapsed_start_s=trace.elapsed_start_s,
            samples=len(trace.values),
            aliases=[storable(alias) for alias in trace.aliases],
            source=storable(trace.source),
            source_unit=storable(trace.source_unit),
            flags=list(trace.flags),
        )
        for trace in traces
    )
    chunks = (
        _chunk(row, first, trace.values[first : first + CHUNK_SAMPLES])
        for row, trace in zip(rows, traces, strict=True)
        for first in range(0, row.samples, CHUNK_SAMPLES)
    )
    while batch := list(islice(chunks, 32)):
        Chunk.objects.bulk_create(batch)


def load_traces(record: Record) -> list[Trace]:
    rows = {row.pk: row for row in record.traces.all()}
    values = {pk: np.full(row.samples, np.nan) for pk, row in rows.items()}
    for chunk in Chunk.objects.filter(trace__in=rows).iterator(chunk_size=32):
        part = np.frombuffer(chunk.values, chunk.dtype)
        values[chunk.trace_id][chunk.first_sample : chunk.first_sample + len(part)] = part
    return [
        Trace(
            name=row.name,
            values=values[pk],
            rate_hz=row.rate_hz,
            quantity=cast(Quantity, row.quantity),
            start=row.start,
            elapsed_start_s=row.elapsed_start_s,
            aliases=tuple(row.aliases),
            source=row.source,
            source_unit=row.source_unit,
            flags=tuple(row.flags),
        )
        for pk, row in rows.items()
    ]


def _chunk(trace: StoredTrace, first_sample: int, values: Samples) -> Chunk:
    dtype = "<f8" if _needs_double(values) else "<f4"
    packed = values.astype(dtype).tobytes()
    return Chunk(trace=trace, first_sample=first_sample, dtype=dtype, values=packed)


def _needs_double(values: Samples) -> bool:
    """True of a small signal on a large offset, such as ambient motion with gravity left in."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return False
    with np.errstate(over="ignore"):
        rounding = np.abs(finite - finite.astype(np.float32)).max()
        return bool(np.isinf(rounding) or rounding > MAX_ROUNDING * np.ptp(finite))
