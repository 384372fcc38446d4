"""Muting a station while it is worked on."""

from datetime import datetime
from typing import Literal, Self
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from domain.channel import Text
from shm_portal.alerts import maintenance
from shm_portal.alerts.models import Maintenance
from shm_portal.api.base import (
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    Since,
    answer,
    page_of,
    parameters_of,
)
from shm_portal.api.errors import validated


class NewMaintenance(maintenance.Span):
    structure: Text = Field(description="Its slug.")


class MaintenanceBody(BaseModel):
    id: UUID
    structure: str
    start: datetime
    end: datetime
    status: Literal["planned", "running", "over"]
    note: str
    created_by: str
    updated_at: datetime

    @classmethod
    def of(cls, row: Maintenance) -> Self:
        named = {"structure": row.structure.slug, "created_by": row.created_by.display_name}
        return cls.model_validate({name: getattr(row, name) for name in cls.model_fields} | named)


class MaintenanceFilter(Since):
    structure: str | None = Field(default=None, description="Its slug.")


class Windows(AgencyView):
    @extend_schema(
        "list_maintenance",
        [*parameters_of(MaintenanceFilter), *PAGE_PARAMETERS],
        responses={200: page_of(MaintenanceBody), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """Maintenance windows, the last to be planned first."""
        wanted, rows = self.query(MaintenanceFilter), maintenance.of(self.user.agency)
        if structure := self.structure_named(wanted.structure):
            rows = rows.filter(structure=structure)
        return self.page(wanted.changed(rows), MaintenanceBody.of, ("-created_at", "id"))

    @extend_schema(
        "plan_maintenance", request=NewMaintenance, responses={201: MaintenanceBody, **REFUSALS}
    )
    def post(self, request: Request) -> Response:
        """Holds a station's alerts back for a while, except those of a real earthquake."""
        said = validated(NewMaintenance, request.data)
        structure = get_object_or_404(self.user.agency.structures, slug=said.structure)
        return answer(MaintenanceBody.of(maintenance.plan(structure, said, self.user)), 201)


class End(AgencyView):
    @extend_schema("end_maintenance", request=None, responses={200: MaintenanceBody, **REFUSALS})
    def post(self, request: Request, window_id: UUID) -> Response:
        """Ends a window now. Held alerts that are still true go out."""
        window = get_object_or_404(maintenance.of(self.user.agency), pk=window_id)
        return answer(MaintenanceBody.of(maintenance.end(window, self.user)))
