"""What a structure has to train on. It reads no record, so a request can wait for it."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Max
from django.utils import timezone

import domain.structure
from domain.damage import GRADES, DamageClass
from domain.resting import FirstMode
from domain.training import MOST_RECORDS, shortfall
from domain.windows import Kind
from inference.card import shipped_card
from shm_portal.assessments.models import Assessment
from shm_portal.records.models import Record, Window
from shm_portal.structures.models import Structure
from shm_portal.training import labels
from shm_portal.triage.onboarding import latest_ambient


@dataclass(frozen=True)
class Shaking:
    """One earthquake window."""

    assessment: Assessment
    label: DamageClass | None

    @property
    def window(self) -> Window:
        return self.assessment.window

    @property
    def earthquake(self) -> str:
        """A main shock and the aftershocks grouped with it share one."""
        return str(self.window.earthquake_id or self.window.event)


@dataclass(frozen=True)
class UnusedLabel:
    assessment: Assessment
    cause: str


@dataclass(frozen=True)
class Material:
    description: domain.structure.Structure  # with the channels now in service
    ambient: tuple[FirstMode, ...]
    usable: tuple[Shaking, ...]  # the most useful first
    unused_labels: tuple[UnusedLabel, ...]

    @property
    def chosen(self) -> list[Shaking]:
        """The newest first."""
        return sorted(self.usable[:MOST_RECORDS], key=lambda s: s.window.ended_by, reverse=True)

    @property
    def labelled(self) -> int:
        return sum(shaking.label is not None for shaking in self.chosen)

    @property
    def ambient_hz(self) -> tuple[float, ...]:
        return tuple(sorted({mode.frequency_hz for mode in self.ambient if mode.frequency_hz}))

    @property
    def lacks(self) -> list[str]:
        """A sentence for each. Empty when training can start."""
        measured = {"frequencies_hz": self.description.frequencies_hz or self.ambient_hz}
        earthquakes = len({shaking.earthquake for shaking in self.chosen})
        lacks = list(shortfall(self.description.model_copy(update=measured), earthquakes))
        if not lacks and not shipped_card(self.description).knows(self.description):
            return ["Training starts from a shipped model, and none knows such a structure."]
        return lacks

    def digest(self, *weights_sha256s: str) -> str:
        """A checkpoint holds only for as long as this stays the same."""
        given = [(str(shaking.assessment.pk), shaking.label) for shaking in self.chosen]
        facts = (self.description.model_dump_json(), self.ambient, given, weights_sha256s)
        return hashlib.sha256(repr(facts).encode()).hexdigest()


def labels_by_window(shakings: Iterable[Shaking]) -> dict[str, DamageClass | None]:
    return {str(shaking.window.pk): shaking.label for shaking in shakings}


def gather(structure: Structure) -> Material:
    repaired_at = structure.repairs.filter(voided_at=None).aggregate(at=Max("repaired_at"))["at"]
    current = _current(structure)
    faults = {window: _fault(row, repaired_at) for window, row in current.items()}
    found, unused = {}, []
    for label, fault in labels.faults(structure, current).items():
        if cause := faults[label.window_id] or fault:
            unused.append(UnusedLabel(current[label.window_id], cause))
        else:
            found[label.window_id] = DamageClass(label.damage_class)

    sound = [
        Shaking(row, found.get(window)) for window, row in current.items() if not faults[window]
    ]
    sound.sort(key=lambda s: (s.label is None, -s.assessment.shaking_m_s2, s.window.pk))
    copies: dict[object, Shaking] = {}
    for shaking in sound:
        copies.setdefault(shaking.window.event, shaking)
    return Material(
        description=structure.describe().at(timezone.now()),
        ambient=_ambient(structure, repaired_at),
        usable=tuple(copies.values()),
        unused_labels=tuple(unused),
    )


def _current(structure: Structure) -> dict[int, Assessment]:
    rows = Assessment.objects.filter(
        window__record__structure=structure,
        window__record__drill=None,
        window__record__withdrawn_at=None,
        window__kind=Kind.EARTHQUAKE,
        window__superseded=False,
        superseded=False,
    )
    rows = rows.select_related("window__record").defer("result", "description")
    return {row.window_id: row for row in rows}


def _fault(row: Assessment, repaired_at: datetime | None) -> str:
    if row.doubtful or row.signal_lost or row.damage_class == DamageClass.UNKNOWN:
        return "its data are in doubt"
    if row.window.record.status != Record.Status.DONE:
        return "its record is waiting to be assessed again"
    if repaired_at and row.window.ended_by < repaired_at:
        return "the structure has been repaired since"
    return ""


def _ambient(structure: Structure, repaired_at: datetime | None) -> tuple[FirstMode, ...]:
    """A twin tuned to a damaged structure would take that damage for normal."""
    latest = latest_ambient(structure)
    if not latest or structure.state.damage_class in GRADES[1:]:
        return ()
    is_outdated = repaired_at and latest.at < repaired_at
    return () if is_outdated else tuple(m for m in latest.resting.modes if m.frequency_hz)
