"""A structure's history by what happened: each earthquake once, however often it was sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Min, QuerySet
from django.db.models.functions import Coalesce

from domain.damage import DamageClass, worst
from domain.windows import Kind
from shm_portal.assessments.models import Assessment
from shm_portal.records.models import Record, Window
from shm_portal.structures.models import Structure


@dataclass(frozen=True)
class Event:
    id: UUID
    copies: list[Assessment]  # the current one of each window that holds it, the first sent first

    @property
    def counted(self) -> list[Assessment]:
        return [copy for copy in self.copies if not copy.window.record.withdrawn_at]

    @property
    def deciding(self) -> Assessment:
        """The worst copy: one that lacks a channel or is cut short never hides another's damage."""
        copies = self.counted or self.copies
        damage_class = worst(*(DamageClass(copy.damage_class) for copy in copies))
        alike = (copy for copy in copies if copy.damage_class == damage_class)
        return max(alike, key=lambda copy: copy.damage or 0)

    @property
    def damage_class(self) -> DamageClass:
        return worst(*map(class_of, self.counted or self.copies))

    @property
    def start(self) -> datetime | None:
        return min((copy.window.start for copy in self.copies if copy.window.start), default=None)

    @property
    def records(self) -> list[Record]:
        return list(dict.fromkeys(copy.window.record for copy in self.copies))


def class_of(assessment: Assessment) -> DamageClass:
    """Damage stands while its record waits to be assessed again, and `none` does not."""
    is_done = assessment.window.record.status == Record.Status.DONE
    return worst(DamageClass(assessment.damage_class), *[DamageClass.UNKNOWN] * (not is_done))


def latest_first(structure: Structure) -> QuerySet[Window, Any]:
    """Each earthquake as (event, time). An undated one goes by its upload."""
    windows = _earthquakes(structure)
    at = Coalesce(Min("start"), Min("record__uploaded_at"))
    return (
        windows.values("event").annotate(at=at).order_by("-at", "event").values_list("event", "at")
    )


def without_earthquake(structure: Structure) -> QuerySet[Any]:
    """With the time `at`: those not yet assessed, and those that hold only other things."""
    records = structure.records.exclude(pk__in=_earthquakes(structure).values("record"))
    return records.annotate(at=Coalesce(Min("windows__start"), "uploaded_at"))


def _earthquakes(structure: Structure) -> QuerySet[Window]:
    return Window.objects.filter(
        record__structure=structure, record__drill=None, kind=Kind.EARTHQUAKE, superseded=False
    )


def load(ids: Sequence[UUID]) -> dict[UUID, Event]:
    rows = (
        Assessment.objects.filter(window__event__in=ids, superseded=False)
        .select_related("window__record")
        .prefetch_related("window__record__files")
        .defer("result", "description", "files", "hints")
        .order_by("window__record__uploaded_at", "window__offset_s")
    )
    events = {event_id: Event(event_id, []) for event_id in ids}
    for row in rows:
        events[row.window.event].copies.append(row)
    # One may have been assessed again since its id was listed.
    return {event_id: event for event_id, event in events.items() if event.copies}
