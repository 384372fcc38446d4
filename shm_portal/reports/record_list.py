"""An agency's records, the latest upload first."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import F, FilteredRelation, Q, QuerySet
from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from pydantic import Field

from domain.damage import DamageClass, Value, worst
from domain.windows import Kind
from shm_portal.agencies.models import Agency
from shm_portal.records.models import Record, RecordFile
from shm_portal.reports import lists
from shm_portal.triage import queries

_READ = (
    *("pk", "structure", "uploaded_at", "uploaded_by"),
    *("status", "message", "withdrawn_at", "size_bytes"),
    *("kind", "start", "found", "drift"),  # of a window and its current assessment
)


class RecordListFilter(Value):
    structure: str = Field(default="", pattern="^[a-z0-9_-]*$", description="Its slug.")
    status: Record.Status | None = None


class Entry(NamedTuple):
    record: Any  # its columns of _READ
    windows: list[Any]  # each with its current assessment's columns, if it has one
    files: list[Any]

    @property
    def earthquakes(self) -> list[Any]:
        return [window for window in self.windows if window.kind == Kind.EARTHQUAKE]

    @property
    def damage_class(self) -> DamageClass | None:
        """None if it holds no earthquake. Until it is done, it is never `none`."""
        classes = [DamageClass(w.found or DamageClass.UNKNOWN) for w in self.earthquakes]
        classes += [DamageClass.UNKNOWN] * (self.record.status != Record.Status.DONE)
        return worst(*classes) if classes else None

    @property
    def start(self) -> datetime | None:
        return min((window.start for window in self.windows if window.start), default=None)

    @property
    def drift_percent(self) -> float | None:
        return max((100 * w.drift for w in self.earthquakes if w.drift is not None), default=None)


COLUMNS: lists.Columns[Entry] = {
    "record_id": lambda entry: entry.record.pk,
    "name": lambda entry: entry.record.structure.name,
    "slug": lambda entry: entry.record.structure.slug,
    "simulated": lambda entry: bool(entry.record.structure.settings.get("simulated")),
    "latitude": lambda entry: entry.record.structure.latitude,
    "longitude": lambda entry: entry.record.structure.longitude,
    "recorded_at": lambda entry: entry.start,
    "uploaded_at": lambda entry: entry.record.uploaded_at,
    "uploaded_by": lambda entry: entry.record.uploaded_by and entry.record.uploaded_by.display_name,
    "status": lambda entry: entry.record.status,
    "message": lambda entry: entry.record.message,
    "withdrawn_at": lambda entry: entry.record.withdrawn_at,
    "holds": lambda entry: ", ".join(dict.fromkeys(window.kind for window in entry.windows)),
    "damage_class": lambda entry: entry.damage_class,
    "measured_drift_percent": lambda entry: entry.drift_percent,
    "size_bytes": lambda entry: entry.record.size_bytes,
    "files": lambda entry: ", ".join(file.name for file in entry.files),
    "sha256": lambda entry: ", ".join(file.sha256 for file in entry.files),
}


def download(agency: Agency, wanted: RecordListFilter, form: str) -> StreamingHttpResponse:
    records = queries.records(agency)
    if wanted.structure:
        structure = get_object_or_404(agency.structures, slug=wanted.structure)
        records = records.filter(structure=structure)
    if wanted.status:
        records = records.filter(status=wanted.status)
    parts = ("records", wanted.structure, wanted.status, f"{timezone.now():%Y%m%dT%H%MZ}")
    rows = _entries(records)
    return lists.download("-".join(filter(None, parts)), form, COLUMNS, rows)


def _entries(records: QuerySet[Record]) -> Iterator[Entry]:
    for batch in lists.batches(_with_windows(records)):
        entries = {entry.record.pk: entry for entry in batch}
        files = RecordFile.objects.filter(record__in=entries)
        for file in files.values_list("record", "name", "sha256", named=True):
            entries[file.record].files.append(file)
        yield from batch


def _with_windows(records: QuerySet[Record]) -> Iterator[Entry]:
    """From one query, which has a row for each window, and one for a record that has none."""
    joined = records.alias(
        span=FilteredRelation("windows", condition=Q(windows__superseded=False)),
        current=FilteredRelation(
            "span__assessments", condition=Q(span__assessments__superseded=False)
        ),
    ).annotate(
        kind=F("span__kind"),
        start=F("span__start"),
        found=F("current__damage_class"),
        drift=F("current__peak_drift"),
    )
    ordered = joined.order_by("-uploaded_at", "id", "span__offset_s", "span__id")
    for _, group in groupby(lists.lean(ordered, *_READ), attrgetter("pk")):
        rows = list(group)
        yield Entry(rows[0], rows if rows[0].kind else [], [])
