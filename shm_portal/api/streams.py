"""Pushing samples, the health of stations, and what is kept."""

from datetime import datetime

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field, RootModel
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from domain.channel import UnitName
from domain.damage import Value
from ingest.blocks.bodies import PushedBlock
from ingest.blocks.faults import Fault
from ingest.blocks.push import MAX_BYTES, TooMuch
from shm_portal.agencies.access import logger_of
from shm_portal.agencies.models import Role
from shm_portal.api.base import (
    BINARY,
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    FileView,
    Moment,
    answer,
    page_of,
    parameters_of,
)
from shm_portal.api.bodies import Receipt
from shm_portal.api.errors import SEVERAL_FIELDS, Refusal, TooLarge, refusal, validated
from shm_portal.streams import disk, health, pushes, retention, retiring, spans
from shm_portal.streams.health import Health, Status
from shm_portal.streams.models import Level
from shm_portal.streams.retention import Policy
from shm_portal.triage import stream_spans

MINISEED = "application/vnd.fdsn.mseed"
FAULTS_IN_DETAIL = 3


class Pushed(RootModel[PushedBlock | list[PushedBlock]]):
    pass


class PushQuery(Value):
    unit: UnitName | None = Field(default=None, description="For miniSEED, which names none.")


class PushReceipt(BaseModel):
    stored: int = Field(description="Samples that were new, and are now committed.")
    repeated: int = Field(description="Samples that the portal already had.")
    refused: list[Fault] = Field(description="What was not stored. The rest of the push was.")
    warnings: list[Fault] = Field(description="What was stored, and cannot be judged yet.")


class Exported(spans.Span):
    start: Moment | None = Field(default=None, description="Left out, ten minutes earlier.")
    end: Moment | None = Field(default=None, description="Left out, after the last sample.")
    format: spans.Format = "csv"


class StationFilter(Value):
    status: tuple[Status, ...] = Field(default=(), description="Repeat it for several.")


class DiskRoom(BaseModel):
    """Of the whole portal."""

    level: Level
    room_bytes: int | None = Field(description="For quiet data, besides that kept for events.")
    bytes_per_day: float
    days_left: float | None = Field(description="Null if unknown, or over ten years.")
    checked_at: datetime


class Keeping(Policy):
    disk: DiskRoom | None = Field(description="Null until the scheduler has looked.")


class Stream(AgencyView):
    costs = {"POST": 0}  # samples that are turned away may never be sent again
    writes_take_a_query = True
    logger_methods = {"GET", "POST"}

    @extend_schema("get_station", responses={200: Health, **REFUSALS})
    def get(self, request: Request, slug: str) -> Response:
        """The station's health, with each channel's last sample."""
        found = health.of(self.structure(slug))
        # A token from a box in the field tells nothing that people wrote about the structure.
        return answer(found.model_copy(update={"name": slug}) if logger_of(request) else found)

    @extend_schema(
        "push_samples",
        parameters_of(PushQuery),
        request={"application/json": Pushed, MINISEED: BINARY},
        responses={200: PushReceipt, **REFUSALS, 507: Refusal},
    )
    def post(self, request: Request, slug: str) -> HttpResponse:
        """Blocks may come twice, late or in any order. 200 means that they are committed.

        Read `refused`: a fault in one channel does not cost the others. After a 507, keep the
        samples to send again, and go on sending newer ones.
        """
        logger = logger_of(request)  # which has been held to its own structure
        structure = (logger and logger.structure) or self.structure(slug)
        unit = self.query(PushQuery).unit if request.query_params else None
        content = request.stream.read(MAX_BYTES + 1) if request.stream else b""
        if content.strip() in (b"", b"{}", b"[]"):
            raise ParseError("The body holds no block of samples.")
        try:
            outcome = pushes.receive(structure, content, "mseed" in request.content_type, unit)
        except TooMuch as error:
            raise TooLarge(str(error)) from error
        if outcome.withheld:
            return _refusal(507, [outcome.withheld])
        if outcome.refused and not outcome.stored + outcome.repeated:
            return _refusal(400, outcome.refused)
        receipt = PushReceipt.model_construct(**vars(outcome))
        return HttpResponse(receipt.model_dump_json(), content_type="application/json")


def _refusal(status: int, faults: list[Fault]) -> Response:
    errors: dict[str, list[str]] = {}
    for fault in faults:
        field = f"channels.{fault.channel}" if fault.channel else SEVERAL_FIELDS
        errors.setdefault(field, []).append(fault.detail)
    more = len(faults) - FAULTS_IN_DETAIL
    detail = "; ".join(map(str, faults[:FAULTS_IN_DETAIL])) + f"; and {more} more" * (more > 0)
    return Response(refusal(status, detail, errors) | {"code": faults[0].code}, status)


class Export(FileView):
    @extend_schema(
        "export_stream",
        parameters_of(Exported),
        responses={(200, "text/csv"): BINARY, (200, MINISEED): BINARY, **REFUSALS},
    )
    def get(self, request: Request, slug: str) -> HttpResponse:
        """Every sample of a span, in SI or counts, before the channels' gains."""
        structure, wanted = self.structure(slug), self.query(Exported)
        return spans.download(structure, wanted, wanted.format)


class Assess(AgencyView):
    costs = {"POST": 10}

    @extend_schema("assess_stream", request=spans.Span, responses={202: Receipt, **REFUSALS})
    def post(self, request: Request, slug: str) -> Response:
        """Makes a record of a span, which is then kept whatever the retention."""
        structure = self.structure(slug)
        record = stream_spans.assess(structure, validated(spans.Span, request.data), self.user)
        return answer(Receipt(id=record.pk, status=record.status, lacks=record.lacks), 202)


class Retire(AgencyView):
    @extend_schema("retire_station", request=None, responses={200: Health, **REFUSALS})
    def post(self, request: Request, slug: str) -> Response:
        """Takes it off the list of stations until its next push. Its data stays."""
        retiring.retire(structure := self.structure(slug), self.user)
        return answer(health.of(structure))


class Stations(AgencyView):
    costs = {"GET": 10}

    @extend_schema(
        "list_stations",
        [*parameters_of(StationFilter), *PAGE_PARAMETERS],
        responses={200: page_of(Health), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """Every structure that has been pushed to and is not retired, the worst in health first."""
        wanted = self.query(StationFilter).status
        found = health.of_agency(self.user.agency)
        matching = [one for one in found if not wanted or one.status in wanted]
        return self.page(matching, health.Checked.health)


class Retention(AgencyView):
    readers = writers = Role.ADMIN

    @extend_schema("get_retention", responses={200: Keeping, **REFUSALS})
    def get(self, request: Request) -> Response:
        """How long quiet stream data is kept, and how long the disk will last."""
        latest = disk.latest()
        room = DiskRoom.model_validate(latest, from_attributes=True) if latest else None
        return answer(Keeping(**retention.policy_of(self.user.agency_id).model_dump(), disk=room))

    @extend_schema("set_retention", request=Policy, responses={200: Keeping, **REFUSALS})
    def put(self, request: Request) -> Response:
        """What is thinned or dropped cannot be brought back. An event's data never is."""
        retention.set_policy(validated(Policy, request.data), self.user)
        return self.get(request)
