"""The history, which no call can change."""

from datetime import datetime
from typing import Any, Self

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from shm_portal.api.base import (
    BINARY,
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    FileView,
    Since,
    page_of,
    parameters_of,
)
from shm_portal.audit import reading
from shm_portal.audit.models import Entry
from shm_portal.reports import history_list


class HistoryWanted(reading.HistoryFilter, Since):
    pass


class FieldChange(BaseModel):
    field: str = Field(examples=["thresholds.severe"])
    before: Any
    after: Any


class HistoryEntry(BaseModel):
    id: int
    at: datetime
    person: str
    username: str | None = Field(description="Null for the portal itself and the command line.")
    structure: str | None
    action: str = Field(examples=["inspection.signed"])
    summary: str
    changes: list[FieldChange]
    target: str = Field(description="The id of what was changed, if it has one.")
    drill: bool

    @classmethod
    def of(cls, entry: Entry) -> Self:
        columns = reading.COLUMNS | {"changes": lambda entry: entry.changes}
        return cls.model_validate({name: read(entry) for name, read in columns.items()})


class History(AgencyView):
    @extend_schema(
        "list_history",
        [*parameters_of(HistoryWanted), *PAGE_PARAMETERS],
        responses={200: page_of(HistoryEntry), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The latest first. Only admins get entries about members, tokens and recipients."""
        wanted = self.query(HistoryWanted)
        return self.page(wanted.changed(reading.entries(self.user, wanted), "at"), HistoryEntry.of)


class HistoryFile(FileView):
    @extend_schema(
        "download_history",
        parameters_of(reading.HistoryFilter),
        responses={(200, "text/csv"): BINARY, **REFUSALS},
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """With each change in words."""
        return history_list.download(self.user, self.query(reading.HistoryFilter))
