"""Writing a record's traces in short transactions, so that a long record holds nobody up."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from domain.trace import Samples, Trace
from ingest.spool import in_turn
from shm_portal.jobs.queue import Overtaken
from shm_portal.records import chunks, levels
from shm_portal.records.models import Chunk, Record, Series, StoredTrace, TraceSet
from shm_portal.records.text import storable

PREVIEW_POINTS = 120
BATCH_BYTES = 4 << 20
BATCH_CHUNKS = 64


def stage(record: Record, traces: Sequence[Trace]) -> TraceSet:
    """Call outside any transaction. Samples that are published already are not written again."""
    staged = TraceSet.objects.create(record=record, unchanged_since=timezone.now())
    published = StoredTrace.objects.filter(trace_set__record=record, trace_set__published=True)
    kept = {(row.checksum, row.name): row for row in published}
    batch, checksum = _Batch(staged), hashlib.sha256()
    for trace in in_turn(traces):
        fields = _fields(trace)
        checksum.update(json.dumps(fields, default=str).encode())
        row = StoredTrace(trace_set=staged, **fields)
        if twin := kept.pop((row.checksum, row.name), None):
            row.series_id, row.recorded = twin.series_id, twin.recorded
            row.peak, row.preview = twin.peak, twin.preview
            batch.traces.append(row)
        else:
            _write(batch, row, trace)
    batch.flush()
    staged.checksum = checksum.hexdigest()
    return staged


def publish(record: Record, staged: TraceSet) -> None:
    """Call in the job's last transaction."""
    before = record.trace_sets.filter(published=True)
    if same := before.filter(checksum=staged.checksum).first():
        staged.unchanged_since = same.unchanged_since
    before.update(published=False)
    staged.published = True
    staged.save(force_update=True)


def prune(record: Record) -> None:
    """Drops the readings that were replaced or abandoned. Call outside any transaction."""
    with transaction.atomic():
        status = Record.with_drills.select_for_update(no_key=True).get(pk=record.pk).status
        stale = record.trace_sets.filter(published=False)
        if status in (
            Record.Status.QUEUED,
            Record.Status.RUNNING,
        ):  # a later attempt may be at work
            stale = stale.filter(Q(pk__lt=record.trace_sets.filter(published=True).values("pk")))
        TraceSet.objects.filter(pk__in=[row.pk for row in stale.select_for_update()]).delete()
    unused = list(Series.objects.filter(record=record, traces=None).values_list("pk", flat=True))
    doomed = Chunk.objects.filter(series__in=unused).values_list("pk", flat=True)
    while batch := list(doomed[:BATCH_CHUNKS]):
        Chunk.objects.filter(pk__in=batch).delete()
    Series.objects.filter(pk__in=unused).delete()


class _Batch:
    """Rows that wait for one transaction."""

    def __init__(self, staged: TraceSet) -> None:
        self.staged = staged
        self.series: list[Series] = []
        self.traces: list[StoredTrace] = []
        self._chunks: list[Chunk] = []
        self._size_bytes = 0

    def add(self, chunk: Chunk) -> None:
        self._chunks.append(chunk)
        self._size_bytes += len(chunk.values)
        if self._size_bytes >= BATCH_BYTES:
            self.flush()

    @transaction.atomic
    def flush(self) -> None:
        if not TraceSet.objects.select_for_update().filter(pk=self.staged.pk).exists():
            raise Overtaken
        Series.objects.bulk_create(self.series)
        StoredTrace.objects.bulk_create(self.traces)
        chunks.insert(self._chunks)
        self.series, self.traces, self._chunks, self._size_bytes = [], [], [], 0


def _write(batch: _Batch, row: StoredTrace, trace: Trace) -> None:
    by_span = {1: trace.values, **levels.build(trace.values)}
    row.series = Series(record_id=batch.staged.record_id)
    row.recorded, row.preview = trace.recorded, _preview(by_span)
    row.peak = max((abs(end) for pair in row.preview if pair for end in pair), default=None)
    batch.series.append(row.series)
    batch.traces.append(row)
    for span, entries in by_span.items():
        if span < len(trace.values) or span == 1:
            for chunk in chunks.pack(row.series_id, span, entries):
                batch.add(chunk)


def _preview(by_span: dict[int, Samples]) -> list[list[float] | None]:
    entries = by_span[levels.span_for(len(by_span[1]) / PREVIEW_POINTS / 8)]
    pairs = levels.merged(entries, math.ceil(len(entries) / PREVIEW_POINTS))[:, : levels.GAP]
    return [pair if math.isfinite(pair[0] - pair[1]) else None for pair in pairs.tolist()]


def _fields(trace: Trace) -> dict[str, Any]:
    header = asdict(trace.header)
    return {
        "checksum": hashlib.sha256(np.ascontiguousarray(trace.values).data).hexdigest(),
        "name": storable(trace.name),
        "quantity": trace.quantity,
        "rate_hz": trace.rate_hz,
        "start": trace.start,
        "elapsed_start_s": trace.elapsed_start_s,
        "clock_shift_s": trace.clock_shift_s,
        "samples": len(trace.values),
        "aliases": [storable(alias) for alias in trace.aliases],
        "source": storable(trace.source),
        "source_unit": storable(trace.source_unit),
        "flags": list(trace.flags),
        "marks": [asdict(mark) for mark in trace.marks],
        "header": {name: _json_value(value) for name, value in header.items()},
        "lacks": {lack: storable(words) for lack, words in trace.lacks.items()},
    }


def _json_value(value: object) -> object:
    """A header is whatever the file said, and JSON has no NaN."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return storable(value) if isinstance(value, str) else value
