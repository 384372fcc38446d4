"""Alerts, and answering them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest, ValidationError
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from domain.errors import InputError, listed
from shm_portal.alerts import answers, queries, wording
from shm_portal.alerts.models import Alert
from shm_portal.pages.forms.alerts import FilterForm
from shm_portal.pages.views import access
from shm_portal.reports import lists

PAGE_ROWS = 50
COLUMNS: lists.Columns[Alert] = {
    "id": lambda alert: alert.pk,
    "drill": lambda alert: alert.is_drill,
    "raised_at": lambda alert: alert.raised_at,
    "happened_at": lambda alert: alert.happened_at,
    "structure": lambda alert: alert.structure.slug,
    "name": lambda alert: alert.structure.name,
    "latitude": lambda alert: alert.structure.latitude,
    "longitude": lambda alert: alert.structure.longitude,
    "kind": lambda alert: alert.kind,
    "title": wording.title,
    "damage_class": lambda alert: alert.damage_class,
    "reason": lambda alert: alert.reason,
    "earthquake": lambda alert: alert.event and alert.event.pk,
    "status": queries.status_of,
    "acknowledged_at": lambda alert: alert.acknowledged_at,
    "acknowledged_by": lambda alert: alert.acknowledged_by and alert.acknowledged_by.display_name,
    "escalated_at": lambda alert: alert.escalated_at,
    "ended_at": lambda alert: alert.ended_at,
}


@require_safe
def alerts(request: HttpRequest) -> HttpResponse:
    seen_at = timezone.now()
    rows, context = _listed(request)
    context |= {
        "page": Paginator(rows, PAGE_ROWS).get_page(request.GET.get("page")),
        "seen_at": seen_at.isoformat(),
        "drill": context["earthquake"] and context["earthquake"].is_drill,
    }
    return render(request, "alerts/list.html", context)


@require_safe
def alert_list(request: HttpRequest, form: str) -> HttpResponseBase:
    return lists.download("alerts", form, COLUMNS, _listed(request)[0].iterator(lists.BATCH_ROWS))


@require_safe
def alert(request: HttpRequest, alert_id: UUID) -> HttpResponse:
    found = _alert_of(request, alert_id)
    parcels = found.parcels.select_related("recipient__user", "delivery").order_by("due_at", "pk")
    context = {"alert": found, "parcels": parcels, "drill": found.is_drill}
    return render(request, "alerts/detail.html", context)


@require_POST
def acknowledge(request: HttpRequest, alert_id: UUID) -> HttpResponse:
    answers.acknowledge(_alert_of(request, alert_id), access.inspector(request))
    return _back_to_list(request) if "listed" in request.POST else redirect("alert", alert_id)


@require_POST
def acknowledge_all(request: HttpRequest) -> HttpResponse:
    rows, user = _listed(request)[0], access.inspector(request)
    try:
        seen_at = forms.DateTimeField().clean(request.POST.get("seen_at"))
    except ValidationError as error:
        raise BadRequest from error
    count = answers.acknowledge_all(rows, min(seen_at, timezone.now()), user)
    messages.info(request, f"Acknowledged {wording.counted(count, 'alert')}.")
    return _back_to_list(request)


@require_POST
def escalate(request: HttpRequest, alert_id: UUID) -> HttpResponse:
    with telling_refusals(request):
        told = answers.escalate(_alert_of(request, alert_id), access.inspector(request))
        messages.info(request, f"Escalated to {listed([str(recipient) for recipient in told])}.")
    return redirect("alert", alert_id)


@contextmanager
def telling_refusals(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        messages.error(request, f"Nothing was sent: {error.cause}.")


def _alert_of(request: HttpRequest, alert_id: UUID) -> Alert:
    return get_object_or_404(queries.alerts(access.user_of(request).agency), pk=alert_id)


def _listed(request: HttpRequest) -> tuple[QuerySet[Alert], dict[str, Any]]:
    """The open ones, worst first, unless the query string asks for others."""
    form = FilterForm(request.GET)
    if not form.is_valid():  # or "acknowledge all" would take more than was meant
        raise BadRequest
    said = form.cleaned_data
    status = said["status"] or queries.Status.OPEN
    structure = said["structure"] and access.structure_of(request, said["structure"])
    earthquake = said["earthquake"] and access.earthquake_of(request, said["earthquake"])
    rows = queries.narrowed(
        queries.alerts(access.user_of(request).agency),
        status=None if status == "all" else queries.Status(status),
        kind=said["kind"],
        structure=said["structure"],
        earthquake=earthquake.pk if earthquake else None,
    )
    order = queries.WORST_FIRST if status == queries.Status.OPEN else ("-raised_at", "pk")
    context = {"form": form, "status": status, "structure": structure, "earthquake": earthquake}
    return rows.order_by(*order), context


def _back_to_list(request: HttpRequest) -> HttpResponse:
    return redirect(reverse("alerts", query=request.GET))
