import math
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from pydantic import ValidationError
from pydantic_core import to_json

from domain.errors import InputError, field_messages
from domain.hourly import HOUR, start_of
from shm_portal.agencies.acting import FieldFault
from shm_portal.display import times
from shm_portal.everyday import actions
from shm_portal.monitoring import reading
from shm_portal.monitoring.status import SeriesStatus, Status, status
from shm_portal.pages.figure_outline import Outline, outline
from shm_portal.pages.forms.base import place_error
from shm_portal.pages.forms.monitoring import BaselineForm, PeriodForm, PlotForm, ReviewForm
from shm_portal.pages.monitoring_coverage import coverage
from shm_portal.pages.monitoring_overview import ordered, overview
from shm_portal.pages.monitoring_plots import HOUR_S, View, report_of, series_figure, span_so_far
from shm_portal.pages.views import access
from shm_portal.pages.views.inspection import telling
from shm_portal.series import reading as series_reading
from shm_portal.structures.models import Structure

ROWS_PER_PAGE = 20
USUAL_WIDTH_PX = 800


@require_safe
def changes(request: HttpRequest, slug: str) -> HttpResponse:
    structure = access.structure_of(request, slug)
    now = status(structure)
    context: dict[str, Any] = {"structure": structure, "status": now}
    if now.series and "empty" in request.GET:  # a page that was drawn without plots starts again
        return redirect("monitoring", slug)
    earlier = reading.notable(reading.alarms(structure.agency_id).filter(structure=structure))
    earlier = earlier.exclude(pk__in=[alarm.pk for alarm in now.alarms])
    context["page"] = Paginator(earlier, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    if now.series:
        chosen = _chosen(request, now)
        context |= {
            "overview": overview(structure, now),
            "chosen": chosen,
            "report": report_of(now.baseline, chosen.series.name),
            "outline": _outline(request, structure, now, chosen, None),
        }
    return render(request, "monitoring/changes.html", context)


def _chosen(request: HttpRequest, now: Status) -> SeriesStatus:
    asked = (each for each in now.series if each.series.name == request.GET.get("series"))
    return next(asked, ordered(now)[0])


def _outline(
    request: HttpRequest,
    structure: Structure,
    now: Status,
    chosen: SeriesStatus,
    period: tuple[int, int] | None,
) -> Outline | None:
    if request.headers.get("Sec-Fetch-Dest") == "empty":  # a script that wants another part
        return None
    rows = [each.series for each in now.series]
    first, stop = span_so_far(rows)
    view = View(first, first, stop, USUAL_WIDTH_PX)
    return outline(series_figure(structure, rows, chosen.series, view, period))


@require_http_methods(["GET", "HEAD", "POST"])
def baseline(request: HttpRequest, slug: str) -> HttpResponse:
    structure = access.structure_of(request, slug)
    now, zone_name = status(structure), times.zone_of(structure)
    rows = [each.series for each in now.series]
    initial = _last_choice(structure, now) | request.GET.dict()
    names = [row.name for row in rows]
    form = BaselineForm(access.posted(request), zone_name, names, initial=initial)
    if request.method == "POST":
        user = access.editor(request)
        try:
            if form.is_valid():
                actions.choose_period(structure, form.choice(), user)
                return redirect("monitoring", slug)
        except FieldFault as error:
            place_error(form, [error.source], error.cause)
        except ValidationError as error:
            for name, message in field_messages(error):
                place_error(form, name.split("."), message)
    days = PeriodForm(access.posted(request) or initial, zone_name)
    versions = reading.baselines(structure).defer("report")
    context = {
        "structure": structure,
        "status": now,
        "form": form,
        "days": days,
        "page": Paginator(versions, ROWS_PER_PAGE).get_page(request.GET.get("page")),
    }
    if rows:
        context["chosen"] = chosen = _chosen(request, now)
        context["outline"] = _outline(request, structure, now, chosen, days.hours())
        context["coverage"] = days.is_valid() and coverage(structure, rows, *days.period())
    return render(request, "monitoring/baseline.html", context)


def _last_choice(structure: Structure, now: Status) -> dict[str, Any]:
    zone_name = times.zone_of(structure)
    if last := now.fitting or now.baseline:
        return {
            "healthy_from": times.in_zone(last.healthy_from, zone_name).date(),
            "healthy_until": times.in_zone(last.healthy_until - HOUR, zone_name).date(),
            "grows": last.grows,
            "omitted": last.omitted,
        }
    first, _ = series_reading.span([each.series for each in now.series])
    repairs = structure.repairs.filter(voided_at=None).values_list("repaired_at", flat=True)
    start = max([start_of(first), *(at + timedelta(days=1) for at in repairs)])
    return {"healthy_from": times.in_zone(start, zone_name).date()}


@require_safe
def plots(request: HttpRequest, slug: str) -> HttpResponse:
    """With `choosing`, the readings alone, on which a drag selects a period."""
    structure = access.structure_of(request, slug)
    form, rows = PlotForm(request.GET), series_reading.listed(structure)
    if not form.is_valid():
        return JsonResponse({"errors": form.errors}, status=400)
    asked = form.cleaned_data
    chosen = next((row for row in rows if asked["series"] in ("", row.name)), None)
    if not chosen:
        raise Http404
    origin, end = span_so_far(rows)
    first = min(origin + int((asked["from_s"] or 0) // HOUR_S), end - 1)
    stop = min(max(origin + math.ceil((asked["to_s"] or 1e12) / HOUR_S), first + 1), end)
    view = View(origin, first, stop, asked["points"] or USUAL_WIDTH_PX)
    period = None
    if "choosing" in request.GET:
        period = PeriodForm(request.GET, times.zone_of(structure)).hours()
    figure = series_figure(structure, rows, chosen, view, period)
    if period and access.user_of(request).can_edit:
        figure["layout"] |= {"dragmode": "select", "selectdirection": "h"}
    return HttpResponse(to_json(figure), content_type="application/json")


@require_POST
def review(request: HttpRequest, alarm_id: UUID) -> HttpResponse:
    alarm = get_object_or_404(reading.alarms(access.user_of(request).agency), pk=alarm_id)
    user, form = access.editor(request), ReviewForm(request.POST)
    with telling(request):
        if not form.is_valid():
            raise InputError("note", "choose a finding, and say why in 1,000 characters at most")
        actions.review(alarm, actions.Review(**form.cleaned_data), user)
        messages.success(request, "The review is recorded.")
    return redirect("monitoring", alarm.structure.slug)
