"""A structure's identified modes, and the tracks that follow them."""

from datetime import datetime
from typing import Self
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

import domain.modes
from domain.damage import Value
from shm_portal.api.base import (
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    Moment,
    answer,
    page_of,
    parameters_of,
)
from shm_portal.modal import reading
from shm_portal.modal.models import Identification, Track


class IdentificationsWanted(Value):
    record: UUID | None = None
    start: Moment | None = Field(default=None, description="Whose middle is at or after this time.")
    end: Moment | None = Field(default=None, description="Whose middle is before this time.")


class TrackedMode(domain.modes.Mode):
    track: int | None = Field(description="Its track's number; null while it is on none.")


class ListedIdentification(BaseModel):
    id: int
    record: UUID | None = Field(description="Null for an hour of the stream.")
    offset_s: float = Field(description="From the record's start.")
    start: datetime | None = Field(description="Null if undated; it then joins no track.")
    duration_s: float
    message: str = Field(description="Why nothing could be identified; else empty.")
    channels: tuple[str, ...]
    modes: list[TrackedMode]
    harmonics_hz: tuple[float, ...]
    band_hz: tuple[float, float] = Field(description="What was searched.")
    left_out: dict[str, str] = Field(description="Why, by channel.")

    @classmethod
    def of(cls, row: Identification, **more: object) -> Self:
        found = row.outcome().model_dump(exclude={"diagram", "duration_s"})
        found["modes"] = [m | {"track": t} for m, t in zip(found["modes"], row.tracks, strict=True)]
        own = {name: getattr(row, name) for name in ("offset_s", "start", "duration_s", "message")}
        return cls.model_validate({"id": row.pk, "record": row.record_id} | own | found | more)


class WholeIdentification(ListedIdentification):
    diagram: domain.modes.Diagram | None = Field(description="Null once it is no longer kept.")


class ModeTrack(BaseModel):
    number: int
    name: str = Field(description="Of the series that holds its hourly frequencies.")
    frequency_hz: float = Field(description="When it was last found.")
    sightings: int
    first_at: datetime
    last_at: datetime
    is_lost: bool = Field(description="Other modes are still found, and it is not.")

    @classmethod
    def of(cls, track: Track) -> Self:
        return cls.model_validate(track, from_attributes=True)


class Identifications(AgencyView):
    @extend_schema(
        "list_identifications",
        [*parameters_of(IdentificationsWanted), *PAGE_PARAMETERS],
        responses={200: page_of(ListedIdentification), **REFUSALS},
    )
    def get(self, request: Request, slug: str) -> Response:
        """The modes of each ambient record and each hour of the stream, the latest first."""
        rows, wanted = (
            reading.identifications(self.structure(slug)),
            self.query(IdentificationsWanted),
        )
        asked = {"record": wanted.record, "middle__gte": wanted.start, "middle__lt": wanted.end}
        rows = rows.filter(**{name: value for name, value in asked.items() if value})
        return self.page(rows, ListedIdentification.of, ["-middle", "-pk"])


class OneIdentification(AgencyView):
    @extend_schema("get_identification", responses={200: WholeIdentification, **REFUSALS})
    def get(self, request: Request, slug: str, identification_id: int) -> Response:
        """With its spectrum and stabilisation diagram."""
        rows = reading.identifications(self.structure(slug))
        row = get_object_or_404(rows, pk=identification_id)
        return answer(WholeIdentification.of(row, diagram=reading.diagram_of(row)))


class Tracks(AgencyView):
    @extend_schema("list_tracks", PAGE_PARAMETERS, responses={200: page_of(ModeTrack), **REFUSALS})
    def get(self, request: Request, slug: str) -> Response:
        """The modes that are followed over time."""
        return self.page(reading.tracks(self.structure(slug)), ModeTrack.of, ["number"])
