"""What the calls about inspections, repairs and labels take and give."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from django.urls import reverse
from pydantic import BaseModel, Field

from domain.channel import Text
from domain.damage import DamageClass, Value
from domain.inspection import Finding, Note, Placard
from shm_portal.inspections import photos, queries
from shm_portal.inspections.models import Label, Photo, Repair, Voidable
from shm_portal.suspects.suspicion import Suspicion
from shm_portal.triage.assigning import MAX_ASSIGNED

Lapse = Literal["shaken", "worse", "softened", "repaired", "undecided", "unconfirmed"]


class Assignment(Value):
    structures: list[Text] = Field(min_length=1, max_length=MAX_ASSIGNED, description="Slugs.")
    assignee: Text | None = Field(default=None, description="A username; by default the caller.")
    earthquake: UUID | None = Field(default=None, description="Its occasion, or its drill.")
    instructions: Note = ""


class Reassignment(Value):
    assignee: Text = Field(description="A username.")


class InspectionStart(Value):
    earthquake: UUID | None = Field(default=None, description="Its occasion, or its drill.")


class Signature(Finding):
    """What is left out stays as in the draft."""

    signed_name: Text | None = Field(
        default=None, description="The person who inspected. A token must give it."
    )


class Voiding(Value):
    reason: Annotated[Note, Field(min_length=1)]


class Labelling(Value):
    assessments: list[UUID] | None = Field(
        default=None,
        max_length=1000,
        description="By default the worst that it judged, or all of them if it found no damage. "
        "An empty list takes the labels back.",
    )


class StoredPhoto(BaseModel):
    id: UUID
    name: str
    sha256: str
    size_bytes: int
    original: str = Field(description="The path of the file as it was sent.")
    preview: str = Field(description="Of an upright JPEG, 1,600 px at most.")
    thumbnail: str = Field(description="Likewise, 400 px.")

    @classmethod
    def of(cls, photo: Photo) -> Self:
        paths = {
            version: reverse("api:photo-file", args=[photo.inspection_id, photo.pk, version])
            for version in photos.VERSIONS
        }
        said = {name: getattr(photo, name) for name in ("id", "name", "sha256", "size_bytes")}
        return cls(**said, **paths)


class Voided(BaseModel):
    at: datetime
    by: str
    reason: str

    @classmethod
    def of(cls, row: Voidable) -> Self | None:
        if not (row.voided_at and row.voided_by):
            return None
        return cls(at=row.voided_at, by=row.voided_by.display_name, reason=row.void_reason)


class ModelVerdict(BaseModel):
    damage_class: DamageClass
    reason: str
    assessment: UUID | None


class StoredInspection(BaseModel):
    id: UUID
    structure: str
    earthquake: UUID | None
    drill: bool
    status: Literal["assigned", "draft", "signed", "cancelled", "voided"]
    assignee: str = Field(description="A username.")
    assignee_name: str
    instructions: str
    finding: Finding = Field(description="It counts only if the status is `signed`.")
    model_verdict: ModelVerdict | None = Field(description="As it was at the signature.")
    suspected_place: Suspicion | None = Field(
        description="Where to begin: today's while it is open, and as it was shown once signed. "
        "Null says nothing of whether there is damage."
    )
    signed_at: datetime | None
    signed_name: str | None
    is_posted: bool = Field(description="No other inspection of the structure supersedes it.")
    placard_in_force: Placard | None = Field(
        description="What to show the public. Null unless posted, and for a green one that lapsed."
    )
    lapse: Lapse | None = Field(description="Why a posted placard may be out of date.")
    present_class: DamageClass = Field(description="The structure's, in the drill if it has one.")
    voided: Voided | None
    photos: list[StoredPhoto]
    labelled_assessments: list[UUID]
    created_at: datetime
    updated_at: datetime

    @classmethod
    def of(cls, row: Any, suspicion: Suspicion | None) -> Self:
        """Of a row from `queries.inspections`, with its photos and labels prefetched."""
        verdict = None
        if row.signed_at:
            verdict = ModelVerdict(
                damage_class=row.model_class, reason=row.model_reason, assessment=row.assessment_id
            )
        same = ("id", "status", "instructions", "signed_at", "is_posted", "created_at")
        return cls.model_validate(
            {name: getattr(row, name) for name in (*same, "updated_at")}
            | {
                "structure": row.structure.slug,
                "earthquake": row.earthquake_id,
                "drill": bool(row.drill_id),
                "assignee": row.assignee.username,
                "assignee_name": row.assignee.display_name,
                "finding": row.finding(),
                "model_verdict": verdict,
                "suspected_place": suspicion,
                "signed_name": row.signed_name or None,
                "placard_in_force": queries.placard_in_force(row) or None,
                "lapse": row.lapse or None,
                "present_class": row.rank_class,
                "voided": Voided.of(row),
                "photos": [StoredPhoto.of(photo) for photo in row.photos.all()],
                "labelled_assessments": [label.assessment_id for label in row.labels.all()],
            }
        )


class Assigned(BaseModel):
    results: list[StoredInspection]


class StoredRepair(BaseModel):
    id: UUID
    structure: str
    repaired_at: datetime
    description: str
    damage_class: DamageClass = Field(description="The damage that is left.")
    recorded_by: str
    voided: Voided | None
    updated_at: datetime

    @classmethod
    def of(cls, repair: Repair) -> Self:
        return cls(
            id=repair.pk,
            structure=repair.structure.slug,
            repaired_at=repair.repaired_at,
            description=repair.description,
            damage_class=DamageClass(repair.damage_class),
            recorded_by=repair.recorded_by.display_name,
            voided=Voided.of(repair),
            updated_at=repair.updated_at,
        )


class StoredLabel(BaseModel):
    structure: str
    record: UUID
    offset_s: float = Field(description="Where the window begins in its record.")
    duration_s: float
    assessment: UUID
    inspection: UUID
    damage_class: DamageClass
    updated_at: datetime

    @classmethod
    def of(cls, label: Label) -> Self:
        return cls(
            structure=label.inspection.structure.slug,
            record=label.window.record_id,
            offset_s=label.window.offset_s,
            duration_s=label.window.duration_s,
            assessment=label.assessment_id,
            inspection=label.inspection_id,
            damage_class=DamageClass(label.damage_class),
            updated_at=label.updated_at,
        )
