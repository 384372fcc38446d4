"""Assessments: the agency's, one record's, and one by its id."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import AliasChoices, Field
from rest_framework.request import Request
from rest_framework.response import Response

from domain.damage import DamageClass
from shm_portal.api.base import (
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    Since,
    answer,
    page_of,
    parameters_of,
)
from shm_portal.api.bodies import AssessmentSummary, StoredAssessment
from shm_portal.api.paging import latest_first
from shm_portal.assessments.models import Assessment
from shm_portal.triage import queries


class AssessmentFilter(Since):
    structure: str | None = Field(default=None, description="A slug.")
    earthquake: UUID | None = Field(default=None, description="A drill's are listed only by this.")
    damage_class: DamageClass | None = Field(
        default=None, validation_alias=AliasChoices("class", "damage_class")
    )
    superseded: bool | None = Field(default=None, description="False gives the current ones only.")


class Assessments(AgencyView):
    @extend_schema(
        "list_assessments",
        [*parameters_of(AssessmentFilter), *PAGE_PARAMETERS],
        responses={200: page_of(AssessmentSummary), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The agency's assessments in short, the newest first."""
        wanted = self.query(AssessmentFilter)
        earthquake = self.earthquake_named(wanted.earthquake)
        given = {
            "window__record__structure": self.structure_named(wanted.structure),
            "window__earthquake": earthquake,
            "damage_class": wanted.damage_class,
            "superseded": wanted.superseded,
        }
        rows = queries.assessments(self.user.agency).filter(
            window__record__drill=earthquake.drill_id if earthquake else None,
            **{name: value for name, value in given.items() if value is not None},
        )
        rows = rows.defer("result", "description", "window__record__structure__settings")
        rows = latest_first(rows, "created_at", is_one_period=bool(earthquake))
        return self.page(_changed(wanted, rows), AssessmentSummary.of)


class OneAssessment(AgencyView):
    @extend_schema("get_assessment", responses={200: StoredAssessment, **REFUSALS})
    def get(self, request: Request, assessment_id: UUID) -> Response:
        """A verdict, with all that went into it."""
        row = get_object_or_404(queries.assessments(self.user.agency), pk=assessment_id)
        return answer(StoredAssessment.of(row))


class RecordAssessments(AgencyView):
    @extend_schema(
        "list_record_assessments",
        [*parameters_of(Since), *PAGE_PARAMETERS],
        responses={200: page_of(StoredAssessment), **REFUSALS},
    )
    def get(self, request: Request, record_id: UUID) -> Response:
        """Every assessment that the record has had, the newest first."""
        agency = self.user.agency
        record = get_object_or_404(queries.records(agency, with_drills=True), pk=record_id)
        rows = queries.assessments(agency).filter(window__record=record)
        rows = rows.prefetch_related("window__lasting_changes")
        return self.page(
            _changed(self.query(Since), rows), StoredAssessment.of, ("-created_at", "id")
        )


def _changed(wanted: Since, rows: QuerySet[Assessment]) -> QuerySet[Any]:
    """One is added, superseded, withdrawn or moved only together with a change to its record."""
    return wanted.changed(rows, "window__record__updated_at")
