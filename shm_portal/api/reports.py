"""PDF reports, and whole lists as CSV or GeoJSON."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request

from domain.damage import Value
from shm_portal.api.base import BINARY, REFUSALS, FileView, parameters_of
from shm_portal.api.earthquakes import EarthquakeView
from shm_portal.reports import assessment_report, earthquake_report, lists, ranked_list, record_list
from shm_portal.reports.pdf.document import MEDIA_TYPE
from shm_portal.triage import queries
from shm_portal.triage.ranking import Filter

FORM = OpenApiParameter("form", str, OpenApiParameter.PATH, enum=list(lists.MEDIA_TYPES))
PDF: dict[Any, Any] = {(200, MEDIA_TYPE): BINARY, **REFUSALS}
LIST: dict[Any, Any] = {
    (200, "text/csv"): BINARY,
    (200, lists.MEDIA_TYPES["geojson"]): {"type": "object"},
    **REFUSALS,
}


class AssessmentReport(FileView):
    @extend_schema("get_assessment_report", responses=PDF)
    def get(self, request: Request, assessment_id: UUID) -> HttpResponse:
        """The verdict with its evidence, plots, hashes and limits, ready to sign."""
        self.query(Value)
        assessment = get_object_or_404(queries.assessments(self.user.agency), pk=assessment_id)
        return assessment_report.download(assessment, self.user)


class EarthquakeReport(FileView, EarthquakeView):
    costs = {"GET": 100}

    @extend_schema("get_earthquake_report", parameters_of(Filter), responses=PDF)
    def get(self, request: Request, earthquake_id: UUID) -> HttpResponse:
        """Counts, a map, and the first 2,000 structures in inspection order."""
        earthquake = self.find(earthquake_id)
        return earthquake_report.download(earthquake, self.query(Filter), self.user)


class EarthquakeList(FileView, EarthquakeView):
    @extend_schema("export_earthquake_list", [FORM, *parameters_of(Filter)], responses=LIST)
    def get(self, request: Request, earthquake_id: UUID, form: str) -> StreamingHttpResponse:
        """Every structure in inspection order, in the light of one earthquake or drill."""
        earthquake = self.find(earthquake_id)
        return ranked_list.download(self.user.agency, earthquake, self.query(Filter), form)


class PortfolioList(FileView):
    @extend_schema("export_priorities", [FORM, *parameters_of(Filter)], responses=LIST)
    def get(self, request: Request, form: str) -> StreamingHttpResponse:
        """Every structure in inspection order, as it stands."""
        return ranked_list.download(self.user.agency, None, self.query(Filter), form)


class RecordList(FileView):
    @extend_schema(
        "export_records", [FORM, *parameters_of(record_list.RecordListFilter)], responses=LIST
    )
    def get(self, request: Request, form: str) -> StreamingHttpResponse:
        """Every record, the latest upload first, with its class and its files' hashes."""
        wanted = self.query(record_list.RecordListFilter)
        return record_list.download(self.user.agency, wanted, form)
