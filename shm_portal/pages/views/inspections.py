"""The list of inspections, and assigning them."""

from typing import TypeVar
from urllib.parse import urlencode
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from pydantic import BaseModel, ValidationError

from domain.errors import InputError, field_messages
from shm_portal.agencies.models import User
from shm_portal.earthquakes.models import Earthquake
from shm_portal.inspections import call_out, listing, queries, words
from shm_portal.inspections.listing import InspectionFilter
from shm_portal.inspections.models import OPEN
from shm_portal.pages.forms.inspection import AssignForm
from shm_portal.pages.views import access
from shm_portal.pages.views.access import posted, user_of
from shm_portal.records.text import storable
from shm_portal.reports import inspection_list
from shm_portal.triage import assigning, inspecting, ranking

PAGE_SIZE = 50
OFFERED = 100  # structures to choose from, when the address names none
VIEWS = {"open": "Open", "reopened": "Need another visit", "posted": "Placards", "": "All"}
Model = TypeVar("Model", bound=BaseModel)


def filter_of(model: type[Model], query: QueryDict) -> Model:
    """A value that makes no sense is a 404, since ignoring it would show the wrong list."""
    try:
        return model(**{name: query[name] for name in model.model_fields if query.get(name)})
    except ValidationError as error:
        raise Http404(field_messages(error)) from error


@require_safe
def inspections(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    wanted = filter_of(InspectionFilter, request.GET)
    if not request.GET.keys() - {"page"}:
        wanted = InspectionFilter(status="open", mine=user.can_inspect and not user.can_edit)
    earthquake = access.earthquake_of(request, wanted.earthquake) if wanted.earthquake else None
    rows = listing.listed(user, wanted, with_drills=wanted.status == "open")
    page = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "wanted": wanted,
        "query": urlencode(wanted.model_dump(mode="json", exclude_defaults=True)),
        "earthquake": earthquake,
        "drill": earthquake and earthquake.is_drill,
        "people": user.agency.people(),
        "placards": words.PLACARDS,
        "views": VIEWS,
        "own_count": user.inspections.filter(status__in=OPEN).count(),
    }
    return render(request, "inspections/list.html", context)


@require_safe
def download(request: HttpRequest, form: str) -> StreamingHttpResponse:
    wanted = filter_of(InspectionFilter, request.GET)
    return inspection_list.download(user_of(request), wanted, form)


def assign(request: HttpRequest) -> HttpResponse:
    """Offers the structures that the address names, or else the most urgent that want someone."""
    asked = posted(request) or request.GET
    earthquake = _earthquake(request, asked)
    drill_id = earthquake.drill_id if earthquake else None
    user = access.editor(request)
    slugs = {storable(slug) for slug in asked.getlist("structure")}
    ranked = ranking.ranked(user.agency, earthquake)
    chosen = list(ranked.filter(slug__in=sorted(slugs)[: assigning.MAX_ASSIGNED + 1]))
    form = AssignForm(posted(request), user.agency)
    if form.is_valid():
        try:
            if not chosen:
                raise InputError("structures", "tick at least one")
            assigning.assign(chosen, user=user, earthquake=earthquake, **form.cleaned_data)
        except InputError as error:
            form.add_error(None, f"{str(error).capitalize()}.")
        else:
            say_assigned(request, form.cleaned_data["assignee"], len(chosen))
            if earthquake:
                filters = QueryDict(asked.get("filters", ""))
                return redirect(reverse("earthquake", args=[earthquake.pk], query=filters))
            return redirect(f"{reverse('inspections')}?status=open")
    offered = chosen or list(queries.with_status(ranked, "unassigned", drill_id)[:OFFERED])
    progress = queries.progress([structure.pk for structure in offered], drill_id)
    context = {
        "form": form,
        "rows": [(structure, progress[structure.pk]) for structure in offered],
        "is_chosen": bool(chosen),
        "filters": asked.get("filters", ""),
        "earthquake": earthquake,
        "drill": drill_id,
    }
    return render(request, "inspections/assign.html", context)


def say_assigned(request: HttpRequest, assignee: User, count: int) -> None:
    said = f"Assigned {count:,} structure{'s' * (count > 1)} to {assignee.display_name}."
    if assignee == user_of(request):
        messages.success(request, said)
    elif call_out.reaches(assignee):
        messages.success(request, f"{said} They are told by email.")
    else:
        messages.warning(request, f"{said} No email can reach them, so tell them yourself.")


@require_POST
def start(request: HttpRequest, slug: str) -> HttpResponse:
    structure = get_object_or_404(user_of(request).agency.structures, slug=slug)
    earthquake = _earthquake(request, request.POST)
    return redirect(
        "inspection", inspecting.start(structure, access.inspector(request), earthquake).pk
    )


def _earthquake(request: HttpRequest, asked: QueryDict) -> Earthquake | None:
    if not asked.get("earthquake"):
        return None
    try:
        return access.earthquake_of(request, UUID(str(asked["earthquake"])))
    except ValueError:
        raise Http404 from None
