"""A record's stored channels beside its structure's, for an engineer to confirm."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

import domain.structure
from domain.channel import Channel
from domain.sightings import Past, Sighting
from domain.suggestions import Found, free_channels, suggest
from domain.timing import origin, shifted
from domain.trace import Header, Trace
from ingest.miniseed_writer import seed_ids
from shm_portal.records import samples
from shm_portal.records.models import Record, StoredTrace

# A page looks this far back, so that it is as quick in a structure's tenth year as in its first.
RECENT_RECORDS = 10
RECENT_TRACES = 3000
_NO_VALUES = np.empty(0)
_SEEN = (
    "name",
    "aliases",
    "rate_hz",
    "quantity",
    "start",
    "clock_shift_s",
    "source_unit",
    "header",
)


@dataclass(frozen=True)
class Preview:
    structure: domain.structure.Structure
    rows: list[StoredTrace]
    found: list[Found]  # one for each row
    past: Past

    @property
    def open_count(self) -> int:
        return sum(one.is_open for one in self.found)

    @property
    def disputed_count(self) -> int:
        return sum(one.is_disputed for one in self.found)

    @property
    def free(self) -> list[Channel]:
        return free_channels(self.structure, [one.trace for one in self.found], self.past)


def of(record: Record, whole_past: bool = False) -> Preview:
    description = record.structure.describe()
    rows = list(samples.current(record).defer("preview"))
    traces = [row.as_trace(_NO_VALUES) for row in rows]
    most = None if whole_past else min(RECENT_RECORDS, RECENT_TRACES // max(len(rows), 1) + 1)
    past = Past(
        moment=_moment(record, traces),
        sightings=_sightings(record, most) if rows else (),
        is_confirmed=record.confirmed_at is not None,
        given_unit=record.hints.get("unit"),
        given_rate_hz=record.hints.get("rate_hz"),
    )
    return Preview(description, rows, suggest(description, traces, past), past)


def _moment(record: Record, traces: list[Trace]) -> datetime:
    """No later than its start, whether or not its clocks stay aligned."""
    as_sent = (shifted(trace, -trace.clock_shift_s) for trace in traces if trace.clock_shift_s)
    return origin([*traces, *as_sent]) or record.uploaded_at


def _sightings(record: Record, most: int | None) -> list[Sighting]:
    others = record.structure.records.filter(withdrawn_at=None).exclude(pk=record.pk)
    confirmed = others.exclude(confirmed_at=None).order_by("-confirmed_at")
    records = {other.pk: other for other in (*others[:most], *confirmed[:most])}
    rows = StoredTrace.objects.filter(
        trace_set__record__in=list(records) if most else others, trace_set__published=True
    )
    traces: dict[Any, list[Trace]] = {}
    for row in rows.values("trace_set__record", *_SEEN).iterator():
        fields: dict[str, Any] = {name: row[name] for name in _SEEN}
        fields |= {"aliases": tuple(row["aliases"]), "header": Header(**row["header"])}
        traces.setdefault(row["trace_set__record"], []).append(Trace(values=_NO_VALUES, **fields))
    assessed = set(
        others.filter(windows__assessments__superseded=False).values_list("pk", flat=True)
    )
    sightings = []
    for pk, held in traces.items():
        other = records[pk]
        moment, ids = _moment(other, held), seed_ids(held)
        standing = pk in assessed, bool(other.confirmed_at), other.hints.get("unit")
        sightings += [Sighting(pk, t, moment, *standing, ids[t.name]) for t in held]
    return sightings
