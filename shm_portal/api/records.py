"""Uploading records, and following them to their assessments."""

from typing import Any
from uuid import UUID

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import ValidationError
from rest_framework.parsers import FormParser, JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from shm_portal.api.base import PAGE_PARAMETERS, REFUSALS, AgencyView, answer, page_of
from shm_portal.api.bodies import AlreadyARecord, StoredAssessment, StoredEvent, StoredRecord
from shm_portal.api.errors import Conflict, validated
from shm_portal.assessments import history
from shm_portal.records import originals
from shm_portal.records.hints import RecordHints
from shm_portal.records.models import Record
from shm_portal.triage import actions, events, queries
from shm_portal.triage.resending import AlreadyRead

HINTS = RecordHints.model_json_schema()
BINARY = {"type": "string", "format": "binary"}
UPLOAD = {
    "type": "object",
    "properties": {"files": {"type": "array", "items": BINARY}, **HINTS["properties"]},
    "required": ["files"],
}
STATUS = OpenApiParameter("status", str, enum=Record.Status.values)


class RecordView(AgencyView):
    def record(self, record_id: UUID) -> Record:
        rows = history.with_current(queries.records(self.user.agency, with_drills=True))
        return get_object_or_404(rows, pk=record_id)

    def show(self, record_id: UUID, status: int = 200) -> Response:
        return answer(StoredRecord.of(self.record(record_id)), status)

    def listing(self, **filters: object) -> Response:
        if status := self.request.query_params.get("status"):
            if status not in Record.Status.values:
                raise ValidationError({"status": [f"is one of {', '.join(Record.Status.values)}"]})
            filters["status"] = status
        rows = queries.records(self.user.agency).filter(**filters)
        return self.page(history.with_current(rows), StoredRecord.of)


class Records(RecordView):
    @extend_schema(
        "list_records",
        [STATUS, *PAGE_PARAMETERS],
        responses={200: page_of(StoredRecord), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The agency's records, the latest upload first."""
        return self.listing()


class StructureRecords(RecordView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        "list_structure_records",
        [STATUS, *PAGE_PARAMETERS],
        responses={200: page_of(StoredRecord), **REFUSALS},
    )
    def get(self, request: Request, slug: str) -> Response:
        """One structure's records, the latest upload first."""
        structure = get_object_or_404(self.user.agency.structures, slug=slug)
        return self.listing(structure=structure)

    @extend_schema(
        "upload_record",
        request={"multipart/form-data": UPLOAD},
        responses={202: StoredRecord, 409: AlreadyARecord, **REFUSALS},
    )
    def post(self, request: Request, slug: str) -> Response:
        """The files make one record. The same bytes again give the same id."""
        structure = get_object_or_404(self.user.agency.structures, slug=slug)
        files = request.FILES.getlist("files")
        if not files:
            raise ValidationError({"files": ["send at least one file in the field `files`"]})
        # A logger's own extra fields are no reason to turn its record away.
        names = {*HINTS["properties"], *RecordHints.model_fields}
        hints = _hints({name: value for name, value in request.POST.items() if name in names})
        try:
            return self.show(actions.upload(structure, files, hints, self.user).pk, 202)
        except AlreadyRead as error:
            way = f"To correct it, POST the hints to records/{error.record.pk}/hints/."
            raise Conflict(f"{error}. {way}", "already_read", id=error.record.pk) from error


class Events(AgencyView):
    @extend_schema(
        "list_events", PAGE_PARAMETERS, responses={200: page_of(StoredEvent), **REFUSALS}
    )
    def get(self, request: Request, slug: str) -> Response:
        """One structure's earthquakes, the latest first, each once and with its records."""
        structure = get_object_or_404(self.user.agency.structures, slug=slug)
        found = events.latest_first(structure).values("event", "at")
        return self.page(found, order=("-at", "event"), bodies_of=self._bodies)

    def _bodies(self, found: list[dict[str, Any]]) -> list[StoredEvent]:
        return [*map(StoredEvent.of, events.load([row["event"] for row in found]).values())]


class OneRecord(RecordView):
    @extend_schema("get_record", responses={200: StoredRecord, **REFUSALS})
    def get(self, request: Request, record_id: UUID) -> Response:
        """The record's status and its worst current assessment."""
        return self.show(record_id)


class SupplyHints(RecordView):
    parser_classes = [JSONParser, FormParser, MultiPartParser]

    @extend_schema(
        "supply_hints",
        request={"application/json": HINTS},
        responses={202: StoredRecord, **REFUSALS},
    )
    def post(self, request: Request, record_id: UUID) -> Response:
        """Supplies what the files do not say. With no hints, tries a failed record again."""
        actions.supply(self.record(record_id), _hints(request.data), self.user)
        return self.show(record_id, 202)


class Withdraw(RecordView):
    @extend_schema("withdraw_record", request=None, responses={200: StoredRecord, **REFUSALS})
    def post(self, request: Request, record_id: UUID) -> Response:
        """Takes the record out of the structure's state; it stays in the history."""
        actions.withdraw(self.record(record_id), self.user)
        return self.show(record_id)


class Restore(RecordView):
    @extend_schema("restore_record", request=None, responses={200: StoredRecord, **REFUSALS})
    def post(self, request: Request, record_id: UUID) -> Response:
        """Makes a withdrawn record count again."""
        actions.restore(self.record(record_id), self.user)
        return self.show(record_id)


class Original(RecordView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # Only a refusal is rendered, so any Accept header will do.
        return super().perform_content_negotiation(request, force=True)

    @extend_schema("get_file", responses={(200, "application/octet-stream"): BINARY, **REFUSALS})
    def get(self, request: Request, record_id: UUID, file_id: int) -> FileResponse:
        """An original file, byte for byte, as an attachment."""
        files = queries.files(self.user.agency)
        return originals.download(get_object_or_404(files, record=record_id, pk=file_id))


class Assessments(RecordView):
    @extend_schema(
        "list_assessments", PAGE_PARAMETERS, responses={200: page_of(StoredAssessment), **REFUSALS}
    )
    def get(self, request: Request, record_id: UUID) -> Response:
        """Every assessment that the record has had, the newest first."""
        return self.page(history.of_record(self.record(record_id)), StoredAssessment.of)


def _hints(body: Any) -> RecordHints:
    if isinstance(body, dict):
        body = {name: value for name, value in body.items() if value != ""}
    return validated(RecordHints, body)
