"""Starting, following and ending drills."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self
from uuid import UUID

from django.db.models.functions import Greatest
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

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
from shm_portal.drills import actions, queries
from shm_portal.drills.models import Drill, Station
from shm_portal.drills.scenario import Scenario


class DrillProgress(BaseModel):
    id: UUID = Field(description="Also the id of its earthquake.")
    is_drill: bool = True
    scenario: Scenario = Field(description="Send it again to play the same shaking.")
    start: datetime
    status: queries.Status
    stations: dict[str, int] = Field(description=f"Counts by {', '.join(Station.Fate.values)}.")
    assessed: int = Field(description="Of the records that were sent.")
    updated_at: datetime

    @classmethod
    def all_of(cls, drills: Sequence[Drill]) -> list[Self]:
        return [
            cls(
                id=drill.pk,
                scenario=Scenario(
                    **drill.earthquake.details().model_dump(exclude={"start", "depth_km"}),
                    silent_share=drill.silent_share,
                    seed=drill.seed,
                ),
                start=drill.earthquake.start,
                status=progress.status,
                stations={fate: progress.fates[fate] for fate in Station.Fate.values},
                assessed=progress.assessed,
                updated_at=max(drill.updated_at, drill.earthquake.updated_at),
            )
            for drill, progress in zip(drills, queries.progress(drills), strict=True)
        ]


class Drills(AgencyView):
    costs = {"POST": 100}

    @extend_schema(
        "list_drills",
        [*parameters_of(Since), *PAGE_PARAMETERS],
        responses={200: page_of(DrillProgress), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The drills that have not been removed, the newest first."""
        changed_at = Greatest("updated_at", "earthquake__updated_at")
        rows = queries.drills(self.user.agency).annotate(changed_at=changed_at)
        rows = self.query(Since).changed(rows, "changed_at")
        return self.page(rows, order=["-earthquake__created_at"], bodies_of=DrillProgress.all_of)

    @extend_schema("start_drill", request=Scenario, responses={202: DrillProgress, **REFUSALS})
    def post(self, request: Request) -> Response:
        """Simulates an earthquake at each of the agency's structures. No real state changes."""
        drill = actions.start(self.user.agency, validated(Scenario, request.data), self.user)
        return answer(DrillProgress.all_of([drill])[0], 202)


class OneDrill(AgencyView):
    @extend_schema("get_drill", responses={200: DrillProgress, **REFUSALS})
    def get(self, request: Request, earthquake_id: UUID) -> Response:
        """How far it has come. `priorities/?earthquake=ID` ranks the structures in it."""
        return answer(DrillProgress.all_of([self._find(earthquake_id)])[0])

    @extend_schema("end_drill", responses={202: DrillProgress, **REFUSALS})
    def delete(self, request: Request, earthquake_id: UUID) -> Response:
        """Ends it. Its records, inspections and alerts are removed, and then it answers 404."""
        drill = self._find(earthquake_id)
        actions.end(drill, self.user)
        return answer(DrillProgress.all_of([drill])[0], 202)

    def _find(self, earthquake_id: UUID) -> Drill:
        return get_object_or_404(queries.drills(self.user.agency), pk=earthquake_id)
