"""What the API takes and gives. The same models validate, serialise and make the schema."""

from datetime import datetime
from typing import Literal, Self
from uuid import UUID

from django.urls import reverse
from pydantic import BaseModel, Field, RootModel

import domain.assessment
import domain.structure
from domain.damage import DamageClass, Value
from domain.errors import Lack
from domain.state import Urgency
from shm_portal.assessments import history
from shm_portal.assessments.models import Assessment
from shm_portal.records.hints import RecordHints
from shm_portal.records.models import Record
from shm_portal.structures.models import Structure


class State(Value):
    damage_class: DamageClass
    reason: str
    priority_weight: float | None = Field(description="Damage times consequence.")
    priority: domain.assessment.Priority
    urgency: Literal["severe", "signal_lost", "moderate", "unknown", "minor", "none"]
    overdue: bool
    last_data_at: datetime | None
    deciding_record: UUID | None


def _state(structure: Structure) -> dict[str, object]:
    state = structure.state
    return {
        "damage_class": state.damage_class,
        "reason": state.reason,
        "priority_weight": state.priority_weight,
        "priority": {
            name: getattr(state, name) for name in domain.assessment.Priority.model_fields
        },
        "urgency": Urgency(state.urgency).name.lower(),
        "overdue": state.overdue,
        "last_data_at": state.last_data_at,
        "deciding_record": state.deciding_record_id,
    }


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
        return cls.model_validate(dict(row.outcome()) | stored | {"structure": row.described()})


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
    files: tuple[OriginalFile, ...]
    damage_class: DamageClass = Field(description="Never `none` unless the status is `done`.")
    assessment: StoredAssessment | None = Field(description="The worst current one.")

    @classmethod
    def of(cls, record: Record) -> Self:
        columns = ("id", "status", "message", "lacks", "hints", "uploaded_at", "withdrawn_at")
        assessment = history.worst_current(record)
        return cls(
            **{name: getattr(record, name) for name in columns},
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
        )


class Refusal(BaseModel):
    detail: str


class FieldErrors(RootModel[dict[str, list[str]]]):
    """Messages by dotted field name; `non_field_errors` when several fields are involved."""
