"""Recording repairs, and voiding them."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from domain.channel import Text
from domain.inspection import RepairReport
from shm_portal.api.base import PAGE_PARAMETERS, REFUSALS, Since, answer, page_of, parameters_of
from shm_portal.api.errors import validated
from shm_portal.api.inspection_bodies import StoredRepair, Voiding
from shm_portal.api.inspections import FindingView
from shm_portal.inspections import queries
from shm_portal.inspections.models import Repair
from shm_portal.triage import repairing


class RepairsWanted(Since):
    structure: Text | None = Field(default=None, description="A slug.")


class RepairView(FindingView):
    def found(self, repair_id: UUID) -> Repair:
        return get_object_or_404(queries.repairs(self.user.agency), pk=repair_id)


class Repairs(RepairView):
    @extend_schema(
        "list_repairs",
        [*parameters_of(RepairsWanted), *PAGE_PARAMETERS],
        responses={200: page_of(StoredRepair), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The one last recorded first."""
        wanted = self.query(RepairsWanted)
        rows = wanted.changed(queries.repairs(self.user.agency))
        if wanted.structure:
            rows = rows.filter(structure__slug=wanted.structure)
        return self.page(rows, StoredRepair.of, order=("-created_at", "id"))


class RecordRepair(RepairView):
    @extend_schema("record_repair", request=RepairReport, responses={201: StoredRepair, **REFUSALS})
    def post(self, request: Request, slug: str) -> Response:
        """The class that it left replaces all that came before it. The placard stays."""
        structure = get_object_or_404(self.user.agency.structures, slug=slug)
        report = validated(RepairReport, request.data)
        return answer(StoredRepair.of(repairing.record_repair(structure, report, self.user)), 201)


class OneRepair(RepairView):
    @extend_schema("get_repair", responses={200: StoredRepair, **REFUSALS})
    def get(self, request: Request, repair_id: UUID) -> Response:
        """When it was finished, what was done and the class that it left."""
        return answer(StoredRepair.of(self.found(repair_id)))


class VoidRepair(RepairView):
    @extend_schema("void_repair", request=Voiding, responses={200: StoredRepair, **REFUSALS})
    def post(self, request: Request, repair_id: UUID) -> Response:
        """It stops counting, so the damage before it counts again."""
        repair = self.found(repair_id)
        repairing.void_repair(repair, validated(Voiding, request.data).reason, self.user)
        return answer(StoredRepair.of(self.found(repair_id)))
