"""The health of streaming stations, and how long their data is kept."""

from collections import Counter

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from domain.errors import InputError
from shm_portal.agencies import mail
from shm_portal.display.times import zone_of
from shm_portal.pages.forms.streams import RetentionForm, SpanForm
from shm_portal.pages.views import access
from shm_portal.streams import disk, gaps, health, retention, retiring, spans
from shm_portal.triage import stream_spans

PAGE_ROWS = 100
MOST_GAPS = 20


@require_safe
def listing(request: HttpRequest) -> HttpResponse:
    stations = health.of_agency(access.user_of(request).agency)
    page = Paginator(stations, PAGE_ROWS).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "stations": [station.health() for station in page],
        "counts": Counter(station.status for station in stations).items(),
        "api": mail.link(request, "/api/v1/"),
    }
    return render(request, "stations/list.html", context)


@require_safe
def detail(request: HttpRequest, slug: str) -> HttpResponse:
    structure = access.structure_of(request, slug)
    context = {
        "structure": structure,
        "station": health.of(structure),
        "gaps": gaps.of_past_day(structure.pk, MOST_GAPS),
        "most_gaps": MOST_GAPS,
        "api": mail.link(request, "/api/v1/"),
    }
    return render(request, "stations/detail.html", context)


@require_POST
def retire(request: HttpRequest, slug: str) -> HttpResponse:
    retiring.retire(access.structure_of(request, slug), access.editor(request))
    return redirect("station", slug)


def span(request: HttpRequest, slug: str) -> HttpResponse:
    structure, user = access.structure_of(request, slug), access.editor(request)
    form, zone = SpanForm(access.posted(request)), zone_of(structure)
    with timezone.override(zone):
        is_valid = form.is_valid()
    if is_valid:
        wanted = request.POST.get("as")
        try:
            if wanted == "record":
                return redirect("record", stream_spans.assess(structure, form.value, user).pk)
            return spans.download(
                structure, form.value, "miniseed" if wanted == "miniseed" else "csv"
            )
        except InputError as error:
            form.add_error(None, f"{error.source.capitalize()} {error.cause}.")
    context = {"form": form, "structure": structure, "zone": zone}
    return render(request, "stations/span.html", context)


def keeping(request: HttpRequest) -> HttpResponse:
    user = access.admin(request)
    saved = retention.policy_of(user.agency_id).model_dump()
    form = RetentionForm(access.posted(request), initial=saved)
    if form.is_valid():
        retention.set_policy(form.value, user)
        messages.info(request, "Retention is saved.")
        return redirect("retention")
    return render(request, "stations/retention.html", {"form": form, "disk": disk.latest()})
