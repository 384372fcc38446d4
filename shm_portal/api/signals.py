"""A record's channels, a zoom into them, and the export of any range."""

from datetime import datetime
from typing import Self
from uuid import UUID

from django.core.paginator import EmptyPage, Paginator
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from domain.flags import FLAGS
from domain.trace import Header, Mark
from ingest.miniseed_writer import seed_ids
from shm_portal.api.base import (
    BINARY,
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    FileView,
    page_of,
    parameters_of,
)
from shm_portal.api.errors import Conflict
from shm_portal.records import export, zoom
from shm_portal.records.chunks import Replaced
from shm_portal.records.readings import Readings, Signal
from shm_portal.records.selection import (
    CHANNELS_PER_PAGE,
    ExportSelection,
    ZoomSelection,
)
from shm_portal.triage import queries

CORRECTIONS = Field(description="The channel's settings that were applied, in words.")


class QualityFlag(BaseModel):
    flag: str
    words: str = Field(description="They complete “Channel X …”.")
    effect: str = Field(description="On the verdict of an earthquake that it touches.")


class RecordedChannel(BaseModel):
    name: str = Field(description="As the file gives it.")
    channel: str | None = Field(description="The structure's channel that it matches.")
    quantity: str
    unit: str = Field(description="Of corrected readings.")
    corrections: list[str] = CORRECTIONS
    rate_hz: float
    samples: int = Field(description="Gaps are not counted.")
    start: datetime | None
    begin_s: float = Field(description="From the record's earliest sample.")
    duration_s: float
    recorded_unit: str
    recorded_peak: float | None = Field(description="Before any correction.")
    clock_shift_s: float = Field(description="Added to the file's time by aligning the clocks.")
    flags: list[QualityFlag]
    marks: list[Mark] = Field(description="Where flags apply, in seconds from its first sample.")
    lacks: list[str]
    header: Header
    source: str
    seed_id: str = Field(description="Its name in a miniSEED export.")

    @classmethod
    def of(cls, signal: Signal, seed_id: str) -> Self:
        row, trace = signal.row, signal.blank
        return cls(
            name=row.name,
            channel=signal.channel.name if signal.channel else None,
            quantity=trace.quantity,
            unit=trace.unit,
            corrections=signal.corrections,
            rate_hz=row.rate_hz,
            samples=row.recorded,
            start=row.start,
            begin_s=signal.begin_s,
            duration_s=row.duration_s,
            recorded_unit=row.unit,
            recorded_peak=row.peak,
            clock_shift_s=row.clock_shift_s,
            flags=[
                QualityFlag(flag=flag, words=FLAGS[flag].words, effect=effect)
                for flag, effect in signal.flags
            ],
            marks=list(trace.marks),
            lacks=list(row.lacks),
            header=trace.header,
            source=row.source,
            seed_id=seed_id,
        )


class MinMaxSeries(BaseModel):
    name: str
    unit: str
    corrections: list[str] = CORRECTIONS
    first_s: float = Field(description="Point n begins at first_s + n × step_s.")
    step_s: float
    samples_per_point: int = Field(description="With 1, min and max are the samples themselves.")
    min: list[float | None] = Field(description="Null where the whole point is a gap.")
    max: list[float | None]
    gaps: list[int] = Field(description="The numbers of the points that lack any sample.")

    @classmethod
    def of(cls, envelope: zoom.Envelope) -> Self:
        return cls(
            name=envelope.signal.row.name,
            unit=envelope.signal.blank.unit,
            corrections=envelope.signal.corrections,
            first_s=envelope.first_s,
            step_s=envelope.step_s,
            samples_per_point=envelope.width,
            min=envelope.lows.tolist(),
            max=envelope.highs.tolist(),
            gaps=envelope.gaps.nonzero()[0].tolist(),
        )


class Zoom(BaseModel):
    start: datetime | None = Field(description="Of the record's earliest sample, which is 0 s.")
    duration_s: float = Field(description="Of the whole record.")
    from_s: float
    to_s: float
    count: int = Field(description="Of channels, on all pages.")
    next: str | None
    results: list[MinMaxSeries]


class SignalsView(AgencyView):
    def readings(self, record_id: UUID) -> Readings:
        records = queries.records(self.user.agency, with_drills=True)
        return Readings(get_object_or_404(records, pk=record_id))

    def handle_exception(self, error: Exception) -> Response:
        if isinstance(error, Replaced):
            error = Conflict(str(error), "read_anew")
        return super().handle_exception(error)


class Channels(SignalsView):
    @extend_schema(
        "list_record_channels",
        PAGE_PARAMETERS,
        responses={200: page_of(RecordedChannel), **REFUSALS},
    )
    def get(self, request: Request, record_id: UUID) -> Response:
        """Every channel that was read from the record's files, with its quality flags."""
        readings = self.readings(record_id)
        ids = seed_ids(readings.rows)
        return self.page(
            readings.rows,
            bodies_of=lambda rows: [
                RecordedChannel.of(signal, ids[signal.row.name])
                for signal in readings.signals(rows)
            ],
        )


class Zooming(SignalsView):
    @extend_schema("zoom_record", parameters_of(ZoomSelection), responses={200: Zoom, **REFUSALS})
    def get(self, request: Request, record_id: UUID) -> HttpResponse:
        """Any range as min/max series that keep every peak and gap."""
        readings = self.readings(record_id)
        selection = self.query(ZoomSelection)
        from_s, to_s = selection.span_s(readings)
        pages = Paginator(readings.named(selection.channel), CHANNELS_PER_PAGE)
        try:
            page = pages.page(selection.page)
        except EmptyPage as error:
            raise NotFound("Invalid page.") from error
        signals = readings.signals(page, selection.corrected)
        onward = replace_query_param(request.build_absolute_uri(), "page", page.number + 1)
        body = Zoom(
            start=readings.start,
            duration_s=readings.duration_s,
            from_s=from_s,
            to_s=to_s,
            count=pages.count,
            next=onward if page.has_next() else None,
            results=[
                *map(MinMaxSeries.of, zoom.envelopes(signals, from_s, to_s, selection.points))
            ],
        )
        # pydantic writes NaN as null, and numbers several times as fast as `json` does.
        return HttpResponse(body.model_dump_json(), content_type="application/json")


class Export(SignalsView, FileView):
    @extend_schema(
        "export_record",
        parameters_of(ExportSelection),
        responses={
            (200, "text/csv"): BINARY,
            (200, "application/vnd.fdsn.mseed"): BINARY,
            **REFUSALS,
        },
    )
    def get(self, request: Request, record_id: UUID) -> StreamingHttpResponse:
        """Every sample of a range, in SI, each channel at its own rate."""
        readings = self.readings(record_id)
        return export.download(readings, self.query(ExportSelection))
