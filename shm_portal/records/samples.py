"""A record's stored traces: `stage`, `publish` and `prune` write them, and the rest read."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import cast

from django.db.models import QuerySet

from domain.timing import begins_s, cut
from domain.trace import Samples, Trace
from shm_portal.records import chunks
from shm_portal.records.models import Record, StoredTrace
from shm_portal.records.staging import prune, publish, stage

__all__ = ["current", "load_traces", "prune", "publish", "stage", "unchanged_since"]


def current(record: Record) -> QuerySet[StoredTrace]:
    return StoredTrace.objects.filter(trace_set__record=record, trace_set__published=True)


def unchanged_since(record: Record, moment: datetime) -> bool:
    """Whether the stored traces are those that an assessment made at that moment used."""
    return record.trace_sets.filter(published=True, unchanged_since__lte=moment).exists()


def load_traces(record: Record, from_s: float = 0, to_s: float = math.inf) -> list[Trace]:
    """What `domain.timing.cut` gives, without reading the rest of the record."""
    rows = list(current(record).defer("preview"))
    # Row and sample numbers stand in for names and values, so that `cut` says what to fetch.
    numbered = [
        replace(row.as_trace(cast(Samples, range(row.samples))), name=str(number))
        for number, row in enumerate(rows)
    ]
    parts = [(rows[int(p.name)], p) for p in cut(numbered, from_s, min(to_s, duration_s(rows)))]
    runs = [chunks.Run(r.series_id, 1, int(p.values[0]), int(p.values[-1]) + 1) for r, p in parts]
    return [
        replace(part, name=row.name, values=values)
        for (row, part), values in zip(parts, chunks.fetch(runs), strict=True)
    ]


def duration_s(rows: Sequence[StoredTrace]) -> float:
    ends_s = (begin_s + row.duration_s for row, begin_s in zip(rows, begins_s(rows), strict=True))
    return max(ends_s, default=0.0)
