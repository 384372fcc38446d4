"""Uploading records, and following them to their assessments."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.exceptions import ValidationError
from rest_framework.parsers import FormParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from shm_portal.agencies.access import logger_of
from shm_portal.api.base import (
    BINARY,
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    FileView,
    Since,
    answer,
    page_of,
    parameters_of,
)
from shm_portal.api.bodies import (
    AlreadyARecord,
    Receipt,
    RecordOrReceipt,
    Status,
    StoredEvent,
    StoredRecord,
)
from shm_portal.api.errors import Conflict, validated
from shm_portal.api.filters import schemas_of
from shm_portal.api.paging import latest_first
from shm_portal.api.parsing import Json
from shm_portal.assessments import history
from shm_portal.records import originals
from shm_portal.records.hints import RecordHints
from shm_portal.records.models import Record
from shm_portal.structures.models import Structure
from shm_portal.triage import actions, events, queries
from shm_portal.triage.resending import AlreadyRead

HINTS = RecordHints.model_json_schema()
# The blank example keeps the reference page from filling in a unit or a rate of its own.
FIELDS = {name: schema | {"example": ""} for name, schema in schemas_of(RecordHints).items()}
UPLOAD = {
    "type": "object",
    "properties": {"files": {"type": "array", "items": BINARY}, **FIELDS},
    "required": ["files"],
}


class RecordFilter(Since):
    status: tuple[Status, ...] = Field(default=(), description="Repeat it for several.")
    withdrawn: bool | None = None
    earthquake: UUID | None = Field(default=None, description="A drill's are listed only by this.")


class AgencyRecordFilter(RecordFilter):
    structure: str | None = Field(default=None, description="A slug.")


class RecordView(AgencyView):
    def record(self, record_id: UUID) -> Record:
        rows = history.with_current(queries.records(self.user.agency, with_drills=True))
        return get_object_or_404(rows, pk=record_id)

    def show(self, record_id: UUID, status: int = 200) -> Response:
        return answer(StoredRecord.of(self.record(record_id)), status)

    def receipt(self, record: Record, status: int = 200) -> Response:
        own = {"status": record.status, "lacks": record.lacks}
        told = (
            own if record.uploaded_by_id == self.user.pk else {"status": "duplicate", "lacks": ()}
        )
        return answer(Receipt(id=record.pk, **told), status)

    def listing(self, wanted: RecordFilter, structure: Structure | None) -> Response:
        earthquake = self.earthquake_named(wanted.earthquake)
        rows = queries.records(self.user.agency, with_drills=True)
        rows = wanted.changed(rows.filter(drill=earthquake.drill_id if earthquake else None))
        if structure:
            rows = rows.filter(structure=structure)
        if earthquake and not earthquake.is_drill:
            rows = rows.filter(pk__in=earthquake.windows.filter(superseded=False).values("record"))
        if wanted.status:
            rows = rows.filter(status__in=wanted.status)
        if wanted.withdrawn is not None:
            rows = rows.filter(withdrawn_at__isnull=not wanted.withdrawn)
        rows = latest_first(rows, "uploaded_at", is_one_period=bool(earthquake))
        return self.page(history.with_current(rows), StoredRecord.of)


class Records(RecordView):
    @extend_schema(
        "list_records",
        [*parameters_of(AgencyRecordFilter), *PAGE_PARAMETERS],
        responses={200: page_of(StoredRecord), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The agency's records, the latest upload first."""
        wanted = self.query(AgencyRecordFilter)
        return self.listing(wanted, self.structure_named(wanted.structure))


class StructureRecords(RecordView):
    parser_classes = [MultiPartParser]
    costs = {"POST": 0}  # a record that is turned away may never be sent again
    writes_take_a_query = True
    logger_methods = {"POST"}

    @extend_schema(
        "list_structure_records",
        [*parameters_of(RecordFilter), *PAGE_PARAMETERS],
        responses={200: page_of(StoredRecord), **REFUSALS},
    )
    def get(self, request: Request, slug: str) -> Response:
        """One structure's records, the latest upload first."""
        structure = self.structure(slug)
        return self.listing(self.query(RecordFilter), structure)

    @extend_schema(
        "upload_record",
        request={"multipart/form-data": UPLOAD},
        responses={202: RecordOrReceipt, **REFUSALS, 409: AlreadyARecord},
    )
    def post(self, request: Request, slug: str) -> Response:
        """The files make one record. The same bytes again give the same id."""
        structure = self.structure(slug)
        files = request.FILES.getlist("files")
        if not files:
            raise ValidationError({"files": ["send at least one file in the field `files`"]})
        # A logger's own extra fields are no reason to turn its record away.
        names = {*FIELDS, *RecordHints.model_fields}
        sent = request.query_params.dict() | request.POST.dict()
        hints = _hints({name: value for name, value in sent.items() if name in names})
        try:
            record = actions.upload(structure, files, hints, self.user)
        except AlreadyRead as error:
            if logger_of(request) and error.record.uploaded_by_id != self.user.pk:
                return self.receipt(error.record, 202)
            way = f"To correct it, POST the hints to records/{error.record.pk}/hints/."
            raise Conflict(f"{error}. {way}", "already_read", id=error.record.pk) from error
        return self.receipt(record, 202) if logger_of(request) else self.show(record.pk, 202)


class Events(AgencyView):
    @extend_schema(
        "list_events",
        [*parameters_of(Since), *PAGE_PARAMETERS],
        responses={200: page_of(StoredEvent), **REFUSALS},
    )
    def get(self, request: Request, slug: str) -> Response:
        """One structure's earthquakes, the latest first, each once and with its records."""
        structure = self.structure(slug)
        found: QuerySet[Any] = events.latest_first(structure)
        found = found.values("event", "at")
        if (wanted := self.query(Since)).updated_since:
            changed = wanted.changed(structure.records.all())
            found = found.filter(event__in=changed.values("windows__event"))
        return self.page(found, order=("-at", "event"), bodies_of=self._bodies)

    def _bodies(self, found: list[dict[str, Any]]) -> list[StoredEvent]:
        return [*map(StoredEvent.of, events.load([row["event"] for row in found]).values())]


class OneRecord(RecordView):
    logger_methods = {"GET"}

    @extend_schema("get_record", responses={200: RecordOrReceipt, **REFUSALS})
    def get(self, request: Request, record_id: UUID) -> Response:
        """The record's status and its worst current assessment."""
        if logger_of(request):
            return self.receipt(get_object_or_404(Record, pk=record_id, uploaded_by=self.user))
        return self.show(record_id)


class SupplyHints(RecordView):
    parser_classes = [Json, FormParser, MultiPartParser]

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


class Original(FileView):
    @extend_schema("get_file", responses={(200, "application/octet-stream"): BINARY, **REFUSALS})
    def get(self, request: Request, record_id: UUID, file_id: int) -> FileResponse:
        """An original file, byte for byte, as an attachment."""
        files = queries.files(self.user.agency)
        return originals.download(get_object_or_404(files, record=record_id, pk=file_id))


def _hints(body: Any) -> RecordHints:
    if isinstance(body, dict):
        body = {name: value for name, value in body.items() if value != ""}
    return validated(RecordHints, body)
