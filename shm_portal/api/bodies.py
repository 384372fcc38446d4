"""What the API takes and gives. The same models validate, serialise and make the schema."""

from datetime import datetime
from typing import Literal, Self
from uuid import UUID

from django.urls import reverse
from pydantic import Field

import domain.assessment
import domain.structure
from domain.damage import DamageClass, Value
from domain.errors import Lack
from domain.state import Urgency
from domain.windows import Kind
from shm_portal.api.errors import Refusal
from shm_portal.assessments import history
from shm_portal.assessments.models import Assessment
from shm_portal.records.hints import RecordHints
from shm_portal.records.models import Record, Window
from shm_portal.structures.models import Structure
from shm_portal.triage import events


class State(Value):
    damage_class: DamageClass
    reason: str
    priority_weight: float | None = Field(description="Damage times consequence; null if unknown.")
    priority: domain.assessment.Priority
    urgency: Literal["severe", "signal_lost", "moderate", "unknown", "minor", "none"]
    overdue: bool
    last_data_at: datetime | None
    deciding_record: UUID | None


def _state(structure: Structure) -> dict[str, object]:
    state = structure.state
    priority = domain.assessment.Priority.model_validate(state, from_attributes=True)
    shown = {
        "damage_class": state.damage_class,
        "reason": state.reason,
        "priority_weight": state.priority_weight,
        "priority": priority,
        "urgency": Urgency(state.urgency).name.lower(),
        "overdue": state.overdue,
        "last_data_at": state.last_data_at,
        "deciding_record": state.deciding_record_id,
    }
    return shown | _withheld(state.damage_class, priority)


def _withheld(damage_class: str, priority: domain.assessment.Priority) -> dict[str, object]:
    """Beside an unknown class, a small damage figure would read as reassurance."""
    if damage_class != DamageClass.UNKNOWN:
        return {}
    return {"priority_weight": None, "priority": priority.model_copy(update={"damage": None})}


class StructureWithState(State, domain.structure.Structure):
    """A structure's description and its present state."""

    @classmethod
    def of(cls, structure: Structure) -> Self:
        return cls.model_validate(dict(structure.describe()) | _state(structure))


class RankedStructure(State):
    slug: str
    name: str
    kind: domain.structure.Kind
    simulated: bool

    @classmethod
    def of(cls, structure: Structure) -> Self:
        names = {"slug": structure.slug, "name": structure.name, "kind": structure.kind}
        simulated = {"simulated": structure.settings["simulated"]}
        return cls.model_validate(names | simulated | _state(structure))


class FileHash(Value):
    name: str
    sha256: str


class StoredAssessment(domain.assessment.Assessment):
    """A verdict, with all that went into it."""

    id: UUID
    created_at: datetime
    superseded: bool
    structure: domain.structure.Structure = Field(description="As it was described at the time.")
    files: tuple[FileHash, ...]
    hints: RecordHints
    portal_version: str

    @classmethod
    def of(cls, row: Assessment) -> Self:
        columns = ("id", "created_at", "superseded", "files", "hints", "portal_version")
        stored = {name: getattr(row, name) for name in columns}
        result = row.outcome()
        if withheld := _withheld(result.damage_class, result.priority):
            stored |= withheld | {"probabilities": None}
        return cls.model_validate(dict(result) | stored | {"structure": row.described()})


class StoredWindow(Value):
    """A span of a record. Only an earthquake's class counts towards the structure's state."""

    kind: Kind
    grounds: str = Field(description="Why it is of that kind.")
    offset_s: float = Field(description="From the record's earliest sample.")
    duration_s: float
    start: datetime | None
    event: UUID | None = Field(description="Of an earthquake; its copies share it.")
    assessment_id: UUID | None = Field(description="Of its current assessment.")
    damage_class: DamageClass | None

    @classmethod
    def of(cls, window: Window) -> Self:
        columns = ("kind", "grounds", "offset_s", "duration_s", "start")
        current = next((row for row in window.assessments.all() if not row.superseded), None)
        return cls(
            **{name: getattr(window, name) for name in columns},
            event=window.event if window.kind == Kind.EARTHQUAKE else None,
            assessment_id=current.pk if current else None,
            damage_class=events.class_of(current) if current else None,
        )


class Copy(Value):
    record: UUID
    assessment_id: UUID
    damage_class: DamageClass
    withdrawn: bool


class StoredEvent(Value):
    """One earthquake. The class and reason are those of its worst copy that is not withdrawn."""

    id: UUID
    start: datetime | None
    damage_class: DamageClass
    reason: str
    assessment_id: UUID
    withdrawn: bool = Field(description="Every copy is, so it does not count.")
    records: tuple[Copy, ...]

    @classmethod
    def of(cls, event: events.Event) -> Self:
        return cls(
            id=event.id,
            start=event.start,
            damage_class=event.damage_class,
            reason=event.deciding.reason,
            assessment_id=event.deciding.pk,
            withdrawn=not event.counted,
            records=tuple(
                Copy(
                    record=copy.window.record_id,
                    assessment_id=copy.pk,
                    damage_class=events.class_of(copy),
                    withdrawn=copy.window.record.withdrawn_at is not None,
                )
                for copy in event.copies
            ),
        )


class OriginalFile(FileHash):
    size_bytes: int
    url: str


class StoredRecord(Value):
    id: UUID
    structure: str = Field(description="Its slug.")
    status: Literal["queued", "running", "needs_input", "done", "failed"]
    message: str = Field(description="Why it failed or what it waits for.")
    lacks: tuple[Lack, ...]
    hints: RecordHints
    uploaded_at: datetime
    withdrawn_at: datetime | None
    confirmed_at: datetime | None = Field(description="When its mapping was last confirmed.")
    files: tuple[OriginalFile, ...]
    damage_class: DamageClass = Field(description="Never `none` unless the status is `done`.")
    assessment: StoredAssessment | None = Field(description="The worst current one.")
    windows: tuple[StoredWindow, ...]

    @classmethod
    def of(cls, record: Record) -> Self:
        columns = ("id", "status", "message", "lacks", "hints", "uploaded_at", "withdrawn_at")
        assessment = history.worst_current(record)
        return cls(
            **{name: getattr(record, name) for name in columns},
            confirmed_at=record.confirmed_at,
            structure=record.structure.slug,
            files=tuple(
                OriginalFile(
                    name=file.name,
                    sha256=file.sha256,
                    size_bytes=file.size_bytes,
                    url=reverse("api:file", args=[record.pk, file.pk]),
                )
                for file in record.files.all()
            ),
            damage_class=history.record_class(record),
            assessment=StoredAssessment.of(assessment) if assessment else None,
            windows=tuple(StoredWindow.of(w) for w in record.windows.all() if not w.superseded),
        )


class AlreadyARecord(Refusal):
    id: UUID = Field(description="Of the record that these files already are.")
