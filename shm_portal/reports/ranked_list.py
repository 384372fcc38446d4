"""Structures in inspection order, with how far their inspections have come."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from django.http import StreamingHttpResponse
from django.utils import timezone

from domain.damage import DamageClass
from domain.sequence import Loss
from domain.trace import STANDARD_GRAVITY_M_S2
from shm_portal.agencies.models import Agency
from shm_portal.assessments.models import Assessment
from shm_portal.earthquakes.models import Earthquake
from shm_portal.inspections.queries import Progress, progress
from shm_portal.reports import lists
from shm_portal.triage import ranking, sequences


@dataclass(frozen=True)
class Entry:
    position: int  # in this list, from 1
    row: ranking.Row
    progress: Progress
    loss: Loss | None  # of frequency, through the earthquake's sequence
    earthquake: Earthquake | None

    @property
    def assessment(self) -> Assessment | None:
        """The one whose measurements are shown."""
        return self.row.assessment if self.earthquake else self.row.deciding

    @property
    def confidence(self) -> float | None:
        return None if self.row.damage_class == DamageClass.UNKNOWN else self.row.confidence

    @property
    def is_simulated(self) -> bool:
        return bool(self.row.structure.settings.get("simulated"))

    @property
    def warnings(self) -> list[str]:
        undated = ["Undated record"] * self.row.is_placed_by_upload
        provisional = ["Provisional"] * self.row.provisional
        return provisional + [mark.words for mark in self.row.marks] + undated


def entries(structures: Iterable[Any], earthquake: Earthquake | None) -> Iterator[Entry]:
    """Of what `ranking.ranked` gave."""
    sequence, position = sequences.around(earthquake) if earthquake else [], 0
    for batch in lists.batches(structures):
        ids = [structure.pk for structure in batch]
        inspections = progress(ids, earthquake.drill_id if earthquake else None)
        losses = sequences.frequency_lost(ids, sequence)
        for pk, row in zip(ids, ranking.rows(batch, earthquake), strict=True):
            position += 1
            yield Entry(position, row, inspections[pk], losses.get(pk), earthquake)


def structures(
    agency: Agency, earthquake: Earthquake | None, wanted: ranking.Filter
) -> Iterator[Any]:
    """From one query, so that none is lost or doubled when the order changes meanwhile."""
    narrowed = ranking.narrowed(ranking.ranked(agency, earthquake), wanted, earthquake)
    return narrowed.iterator(lists.BATCH_ROWS)


def download(
    agency: Agency, earthquake: Earthquake | None, wanted: ranking.Filter, form: str
) -> StreamingHttpResponse:
    name = file_name(earthquake) if earthquake else f"portfolio-{timezone.now():%Y%m%dT%H%MZ}"
    columns = {**_STATE, **(_EARTHQUAKE if earthquake else {}), **_INSPECTION}
    rows = entries(structures(agency, earthquake, wanted), earthquake)
    return lists.download(name + "-filtered" * bool(wanted.words()), form, columns, rows)


def file_name(earthquake: Earthquake) -> str:
    return f"{'drill' if earthquake.is_drill else 'earthquake'}-{earthquake.start:%Y%m%dT%H%MZ}"


def _at(path: str, factor: float | None = None) -> Callable[[Entry], object]:
    """Follows a dotted path, and gives None if anything on the way is."""
    steps = [attrgetter(name) for name in path.split(".")]

    def read(found: Any) -> object:
        for step in steps:
            if (found := step(found)) is None:
                return None
        return found * factor if factor else found

    return read


_STATE: lists.Columns[Entry] = {
    "position": _at("position"),
    "drill": lambda entry: bool(entry.earthquake and entry.earthquake.is_drill),
    "name": _at("row.structure.name"),
    "slug": _at("row.structure.slug"),
    "kind": _at("row.structure.kind"),
    "simulated": _at("is_simulated"),
    "latitude": _at("row.structure.latitude"),
    "longitude": _at("row.structure.longitude"),
    "damage_class": _at("row.damage_class"),
    "provisional": _at("row.provisional"),
    "reason": _at("row.reason"),
    "warnings": lambda entry: ", ".join(entry.warnings),
    "changed_since": _at("row.standing.changed_since"),
    "change_reason": _at("row.standing.change_reason"),
    "confidence_percent": _at("confidence", 100),
    "priority_weight": _at("row.priority_weight"),
    "damage_factor": _at("row.damage"),
    "consequence_factor": _at("row.consequence"),
    "consequence_data_missing": _at("row.structure.state.consequence_data_missing"),
    "last_data_at": _at("row.standing.last_data_at"),
    "assessment_id": _at("assessment.pk"),
    "assessment_class": _at("assessment.damage_class"),
    "measured_drift_percent": _at("assessment.peak_drift", 100),
}
_EARTHQUAKE: lists.Columns[Entry] = {
    "earthquake": _at("earthquake"),
    "earthquake_start": _at("earthquake.start"),
    "shaking_g": _at("row.shaking_m_s2", 1 / STANDARD_GRAVITY_M_S2),
    "shaking_source": _at("row.shaking_source"),
    "frequency_lost_percent": _at("loss.share", 100),
    "frequency_lost_may_be_more": _at("loss.is_partial"),
}
_INSPECTION: lists.Columns[Entry] = {
    "inspection": _at("progress.status"),
    "assignee": _at("progress.assignee_name"),
    "placard": _at("progress.placard"),
    "placard_note": lambda entry: entry.progress.lapse and entry.progress.placard_words,
    "class_found": _at("progress.signed.damage_class"),
    "inspected_by": _at("progress.signed.signed_name"),
    "inspected_at": _at("progress.signed.seen_at"),
}
