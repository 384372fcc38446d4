"""Everyday monitoring: a structure's status, its baselines, its scores and its alarms."""

from collections.abc import Iterable, Iterator
from uuid import UUID

import numpy as np
from django.db.models import Exists, OuterRef, Q
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from domain.channel import Text
from domain.damage import Value
from domain.hourly import WEATHER, hour_at, start_of
from domain.trace import Samples
from shm_portal.api.base import (
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    Moment,
    Since,
    answer,
    page_of,
    parameters_of,
)
from shm_portal.api.errors import validated
from shm_portal.api.monitoring_bodies import (
    HourScore,
    MonitoringStatus,
    StoredAlarm,
    StoredBaseline,
)
from shm_portal.api.paging import Page
from shm_portal.everyday import actions
from shm_portal.inspections.models import Repair
from shm_portal.monitoring import reading, stretches
from shm_portal.monitoring.status import status
from shm_portal.series import reading as series_reading


class AlarmsWanted(Since):
    structure: Text | None = Field(default=None, description="A slug.")
    marks: bool | None = Field(default=None, description="Whether it makes a structure changed.")
    brief: bool = Field(
        default=False, description="With those that ended within 24 hours, as `updated_since` is."
    )


class ScoresWanted(Value):
    series: Text | None = Field(
        default=None, description="Left out, the first that is not weather."
    )
    start: Moment | None = None
    end: Moment | None = None


class StructureStatus(AgencyView):
    @extend_schema("get_monitoring", responses={200: MonitoringStatus, **REFUSALS})
    def get(self, request: Request, slug: str) -> Response:
        """Whether anything has changed that the weather does not explain."""
        self.query(Value)
        return answer(MonitoringStatus.of(status(self.structure(slug))))


class Baselines(AgencyView):
    @extend_schema(
        "list_baselines", PAGE_PARAMETERS, responses={200: page_of(StoredBaseline), **REFUSALS}
    )
    def get(self, request: Request, slug: str) -> Response:
        """Every version, the latest first."""
        return self.page(reading.baselines(self.structure(slug)), StoredBaseline.of)

    @extend_schema(
        "choose_healthy_period", request=actions.Choice, responses={202: StoredBaseline, **REFUSALS}
    )
    def post(self, request: Request, slug: str) -> Response:
        """A new version is fitted on it, while the one in force goes on scoring."""
        structure = self.structure(slug)
        choice = validated(actions.Choice, request.data)
        return answer(StoredBaseline.of(actions.choose_period(structure, choice, self.user)), 202)


class Scores(AgencyView):
    @extend_schema(
        "list_scores",
        [*parameters_of(ScoresWanted), *PAGE_PARAMETERS],
        responses={200: page_of(HourScore), **REFUSALS},
    )
    def get(self, request: Request, slug: str) -> Response:
        """Each hour of one series that was scored, the earliest first."""
        structure, wanted = self.structure(slug), self.query(ScoresWanted)
        rows = series_reading.listed(structure, [wanted.series] if wanted.series else None)
        if wanted.series and not rows:
            raise ValidationError({"series": "the structure has none of this name"})
        if not (row := next((row for row in rows if row.quantity not in WEATHER), None)):
            return self.page([], bodies_of=iter)
        first, stop = stretches.span(structure)
        first = max(first, hour_at(wanted.start)) if wanted.start else first
        stop = min(stop, hour_at(wanted.end)) if wanted.end else stop

        def find(place: int | None, size: int) -> Page:
            """The place is an hour, so that scoring between two pages shifts nothing."""
            scores = stretches.scores(structure, row.name, place or first, stop)
            at = np.flatnonzero(np.isfinite(scores.ratio))[: size + 1]
            hours = (scores.first_hour + at).tolist()
            if not hours:
                return [], None
            (measured,) = series_reading.table_of([row], scores.first_hour, hours[-1] + 1).values
            following = hours[size] if len(hours) > size else None
            return list(_hours(row.name, scores, measured, at[:size])), following

        return self._page(find, iter)


class Alarms(AgencyView):
    @extend_schema(
        "list_alarms",
        [*parameters_of(AlarmsWanted), *PAGE_PARAMETERS],
        responses={200: page_of(StoredAlarm), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The one last found first."""
        wanted, rows = self.query(AlarmsWanted), reading.alarms(self.user.agency)
        if structure := self.structure_named(wanted.structure):
            rows = rows.filter(structure=structure)
        if wanted.marks is not None:
            rows = rows.filter(Q(marks=wanted.marks))
        if wanted.updated_since:  # a repair ends a mark without touching the alarm's row
            repairs = wanted.changed(Repair.objects.filter(structure=OuterRef("structure")))
            rows = rows.filter(Q(updated_at__gte=wanted.updated_since) | Exists(repairs))
        elif not wanted.brief:
            rows = reading.notable(rows)
        return self.page(rows, StoredAlarm.of, order=("-created_at", "id"))


class ReviewAlarm(AgencyView):
    @extend_schema("review_alarm", request=actions.Review, responses={200: StoredAlarm, **REFUSALS})
    def post(self, request: Request, alarm_id: UUID) -> Response:
        """A real change marks the structure until a repair. The other findings lift the mark."""
        rows = reading.alarms(self.user.agency)
        alarm = get_object_or_404(rows, pk=alarm_id)
        actions.review(alarm, validated(actions.Review, request.data), self.user)
        return answer(StoredAlarm.of(rows.get(pk=alarm_id)))


def _hours(
    series: str, scores: stretches.SeriesScores, measured: Samples, places: Iterable[int]
) -> Iterator[HourScore]:
    alarmed = scores.alarmed
    for at in places:
        sizes = {"measured": measured, "predicted": scores.predicted, "residual": scores.residual}
        yield HourScore(
            series=series,
            start=start_of(scores.first_hour + at),
            **{name: row[at] if np.isfinite(row[at]) else None for name, row in sizes.items()},
            ratio=scores.ratio[at],
            alarmed=bool(alarmed[at]),
            outside_weather=bool(scores.outside[at]),
            healthy=bool(scores.healthy[at]),
            baseline=int(scores.baseline[at]),
        )
