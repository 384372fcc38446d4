"""Records and assessments, as the API gives them. The same models make the schema."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from django.urls import reverse
from pydantic import Field, RootModel, WithJsonSchema

import domain.assessment
import domain.structure
from domain.damage import DamageClass, Value
from domain.errors import Lack
from domain.lasting import LastingChange
from domain.windows import Kind
from shm_portal.api.errors import Refusal
from shm_portal.assessments import history
from shm_portal.assessments.models import Assessment
from shm_portal.records.hints import RecordHints
from shm_portal.records.models import Record, Window
from shm_portal.triage import events

Status = Literal["queued", "running", "needs_input", "done", "failed"]
# Spelt out, as the schema has another Kind.
WindowKind = Annotated[Kind, WithJsonSchema({"type": "string", "enum": [k.value for k in Kind]})]
DRILL = Field(description="It is part of a drill, and was simulated.")
EARTHQUAKE = Field(description="The agency-wide earthquake that it is grouped in.")


class FileHash(Value):
    name: str
    sha256: str


class Filed(Value):
    """Where an assessment belongs, and whether it counts."""

    id: UUID
    created_at: datetime
    superseded: bool = Field(description="A later assessment of its record has replaced it.")
    withdrawn: bool = Field(description="Its record is, so it does not count.")
    record: UUID
    slug: str = Field(description="Of its structure, today.")
    earthquake: UUID | None = EARTHQUAKE
    drill: bool = DRILL

    @staticmethod
    def fields_of(row: Assessment) -> dict[str, Any]:
        record = row.window.record
        return {
            "id": row.pk,
            "created_at": row.created_at,
            "superseded": row.superseded,
            "withdrawn": record.withdrawn_at is not None,
            "record": record.pk,
            "slug": record.structure.slug,
            "earthquake": row.window.earthquake_id,
            "drill": record.drill_id is not None,
        }


class AssessmentSummary(Filed):
    start: datetime | None = Field(description="Of its window; null if the record is undated.")
    damage_class: DamageClass
    reason: str
    confidence: float | None = Field(description="The model's chance of the class.")
    peak_drift: float | None = Field(description="Measured.")
    shaking_m_s2: float
    signal_lost: bool
    doubtful: bool

    @classmethod
    def of(cls, row: Assessment) -> Self:
        columns = ("damage_class", "reason", "peak_drift", "shaking_m_s2", "signal_lost")
        return cls(
            **cls.fields_of(row),
            **{name: getattr(row, name) for name in columns},
            start=row.window.start,
            confidence=row.confidence if row.damage_class != DamageClass.UNKNOWN else None,
            doubtful=row.doubtful,
        )


class StoredAssessment(Filed, domain.assessment.Assessment):
    """A verdict, with all that went into it."""

    structure: domain.structure.Structure = Field(description="As it was described at the time.")
    files: tuple[FileHash, ...]
    hints: RecordHints
    portal_version: str
    lasting_change: LastingChange | None = Field(
        description="Of its frequencies in the weeks after. It is no part of the verdict above, "
        "and changes as readings come. Null without a date or a frequency series."
    )

    @classmethod
    def of(cls, row: Assessment) -> Self:
        columns = ("files", "hints", "portal_version")
        stored = cls.fields_of(row) | {name: getattr(row, name) for name in columns}
        stored["lasting_change"] = row.lasting_change()
        result = row.outcome()
        if result.damage_class == DamageClass.UNKNOWN:
            # Beside an unknown class, a small damage figure would read as reassurance.
            priority = result.priority.model_copy(update={"damage": None})
            stored |= {"priority": priority, "priority_weight": None, "probabilities": None}
        return cls.model_validate(dict(result) | stored | {"structure": row.described()})


class StoredWindow(Value):
    """A span of a record. Only an earthquake's class counts towards the structure's state."""

    kind: WindowKind
    grounds: str = Field(description="Why it is of that kind.")
    offset_s: float = Field(description="From the record's earliest sample.")
    duration_s: float
    start: datetime | None
    event: UUID | None = Field(description="Of an earthquake; its copies share it.")
    earthquake: UUID | None = EARTHQUAKE
    drill: bool = DRILL
    assessment_id: UUID | None = Field(description="Of its current assessment.")
    damage_class: DamageClass | None

    @classmethod
    def of(cls, window: Window) -> Self:
        columns = ("kind", "grounds", "offset_s", "duration_s", "start")
        current = next((row for row in window.assessments.all() if not row.superseded), None)
        return cls(
            **{name: getattr(window, name) for name in columns},
            event=window.event if window.kind == Kind.EARTHQUAKE else None,
            earthquake=window.earthquake_id,
            drill=window.record.drill_id is not None,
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
    earthquake: UUID | None = EARTHQUAKE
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
            earthquake=event.deciding.window.earthquake_id,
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
    status: Status
    message: str = Field(description="Why it failed or what it waits for.")
    lacks: tuple[Lack, ...]
    hints: RecordHints
    drill: bool = DRILL
    earthquake: UUID | None = Field(description="Of its worst current assessment.")
    uploaded_at: datetime
    updated_at: datetime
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
            updated_at=record.updated_at,
            drill=record.drill_id is not None,
            earthquake=assessment.window.earthquake_id if assessment else None,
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


class Receipt(Value):
    """All that a logger's token is told."""

    id: UUID
    status: Status | Literal["duplicate"] = Field(description="`duplicate`: another sent it first.")
    lacks: tuple[Lack, ...]


class RecordOrReceipt(RootModel[StoredRecord | Receipt]):
    pass


class AlreadyARecord(Refusal):
    id: UUID = Field(description="Of the record that these files already are.")
