"""How the model reached an assessment."""

from typing import Literal
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from domain.damage import Value
from domain.explanation import Explanation
from shm_portal.api.base import REFUSALS, AgencyView, answer
from shm_portal.explanations import asking
from shm_portal.triage import queries


class StoredExplanation(Value):
    status: Literal["pending", "ready", "unavailable", "failed"]
    message: str = Field(description="Why it is unavailable or failed.")
    explanation: Explanation | None = Field(description="Null unless it is ready.")


class AssessmentExplanation(AgencyView):
    @extend_schema(
        "get_explanation", responses={200: StoredExplanation, 202: StoredExplanation, **REFUSALS}
    )
    def get(self, request: Request, assessment_id: UUID) -> Response:
        """How the model reached a verdict. The first call sets a worker to it: 202 until done."""
        assessments = queries.assessments(self.user.agency).defer("result", "description")
        row = asking.ask(get_object_or_404(assessments, pk=assessment_id))
        body = StoredExplanation.model_validate(
            {"status": str(row.status), "message": row.message, "explanation": row.outcome()}
        )
        if row.status != row.Status.PENDING:
            return answer(body)
        response = answer(body, 202)
        response["Retry-After"] = "1"
        return response
