"""Alerts, answering them, and their CAP messages."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from domain.damage import Value
from domain.notices import Kind
from shm_portal.agencies.models import Role
from shm_portal.alerts import answers, cap, queries, wording
from shm_portal.alerts.bodies import AlertBody
from shm_portal.alerts.models import Alert
from shm_portal.api import paging
from shm_portal.api.base import (
    PAGE_PARAMETERS,
    REFUSALS,
    AgencyView,
    FileView,
    Moment,
    Since,
    answer,
    page_of,
    parameters_of,
)
from shm_portal.api.errors import validated

FEED_ENTRIES = 200
LATEST_FIRST = ("-raised_at", "id")
ONE = {200: AlertBody, **REFUSALS}


class AlertFilter(Since):
    status: queries.Status | None = None
    kind: Kind | None = None
    structure: str | None = Field(default=None, description="Its slug.")
    earthquake: UUID | None = None
    delivery: UUID | None = None
    drill: bool | None = Field(
        default=None, description="False by default, unless `earthquake` or `delivery` is given."
    )


class FeedFilter(Value):
    drills: bool = Field(default=False, description="Whether to hold those of drills too.")
    before: UUID | None = Field(default=None, description="From the feed's `next` link.")


class Acknowledgement(Value):
    earthquake: UUID
    seen_at: Moment | None = Field(default=None, description="Later alerts stay open.")


class Acknowledged(BaseModel):
    count: int


class AlertView(AgencyView):
    writers = Role.INSPECTOR

    @property
    def rows(self) -> QuerySet[Alert]:
        return queries.alerts(self.user.agency)

    @property
    def own_url(self) -> str:
        return self.request.build_absolute_uri("/")

    def find(self, alert_id: UUID) -> Alert:
        return get_object_or_404(self.rows, pk=alert_id)

    def body(self, alert: Alert) -> AlertBody:
        return AlertBody.of(alert, self.own_url)


class Alerts(AlertView):
    @extend_schema(
        "list_alerts",
        [*parameters_of(AlertFilter), *PAGE_PARAMETERS],
        responses={200: page_of(AlertBody), **REFUSALS},
    )
    def get(self, request: Request) -> Response:
        """The agency's alerts, latest first."""
        wanted = self.query(AlertFilter)
        said = wanted.model_dump(exclude={"updated_since"})
        self.structure_named(wanted.structure)
        if earthquake := self.earthquake_named(wanted.earthquake):
            said["earthquake"] = earthquake.pk
        elif not wanted.delivery:
            said["drill"] = bool(wanted.drill)
        return self.page(
            wanted.changed(queries.narrowed(self.rows, **said)), self.body, LATEST_FIRST
        )


class OneAlert(AlertView):
    @extend_schema("get_alert", responses=ONE)
    def get(self, request: Request, alert_id: UUID) -> Response:
        """One alert."""
        return answer(self.body(self.find(alert_id)))


class Acknowledge(AlertView):
    @extend_schema("acknowledge_alert", request=None, responses=ONE)
    def post(self, request: Request, alert_id: UUID) -> Response:
        """Says that someone has it in hand, which stops its escalation."""
        answers.acknowledge(self.find(alert_id), self.user)
        return answer(self.body(self.find(alert_id)))


class AcknowledgeAll(AlertView):
    @extend_schema(
        "acknowledge_alerts", request=Acknowledgement, responses={200: Acknowledged, **REFUSALS}
    )
    def post(self, request: Request) -> Response:
        """Acknowledges the open alerts of one earthquake."""
        said = validated(Acknowledgement, request.data)
        named = get_object_or_404(self.user.agency.earthquakes, pk=said.earthquake)
        rows = queries.narrowed(self.rows, earthquake=named.merged_into_id or named.pk)
        count = answers.acknowledge_all(rows, said.seen_at or timezone.now(), self.user)
        return answer(Acknowledged(count=count))


class Escalate(AlertView):
    @extend_schema("escalate_alert", request=None, responses=ONE)
    def post(self, request: Request, alert_id: UUID) -> Response:
        """Tells the recipients for escalation now. Refused if there is none left to tell."""
        answers.escalate(self.find(alert_id), self.user)
        return answer(self.body(self.find(alert_id)))


def _xml(media_type: str) -> dict[Any, Any]:
    return {(200, media_type): OpenApiTypes.STR, **REFUSALS}


class CapMessage(FileView, AlertView):
    costs = {}

    @extend_schema("get_alert_cap", responses=_xml(cap.CAP_TYPE))
    def get(self, request: Request, alert_id: UUID) -> HttpResponse:
        """The alert as a CAP 1.2 message."""
        message = cap.message(self.user.agency, self.find(alert_id), self.own_url)
        return HttpResponse(message, cap.CAP_TYPE)


class Feed(FileView, AlertView):
    @extend_schema("get_alert_feed", parameters_of(FeedFilter), responses=_xml(cap.ATOM_TYPE))
    def get(self, request: Request) -> HttpResponse:
        """An Atom feed of CAP 1.2 messages, latest first, in pages of 200 with a `next` link."""
        wanted = self.query(FeedFilter)
        rows = queries.published(self.user.agency).prefetch_related("corrects")
        rows = rows if wanted.drills else rows.filter(is_drill=False)
        after = wanted.before and [self.find(wanted.before).published_at, wanted.before]
        found, more = paging.by_key(rows, ("-published_at", "id"), after, FEED_ENTRIES)
        address = wording.link(self.own_url, "api:alert-feed") + f"?drills={wanted.drills}".lower()
        links = {"self": address + f"&before={wanted.before}" * bool(wanted.before)}
        if more:
            links["next"] = f"{address}&before={found[-1].pk}"
        return HttpResponse(cap.feed(self.user.agency, found, self.own_url, links), cap.ATOM_TYPE)
