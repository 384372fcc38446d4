"""Describing an earthquake, and putting records in the right one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from domain.earthquake import SAME_EARTHQUAKE, Details
from domain.errors import InputError
from ingest import limits
from ingest.earthquakes import catalogue, shakemap
from shm_portal.earthquakes.models import Earthquake, ShakeMap
from shm_portal.pages.forms.earthquake import (
    ChoiceForm,
    DetailsForm,
    FileForm,
    MoveForm,
    TargetForm,
)
from shm_portal.pages.views.access import earthquake_of, editor, posted, user_of
from shm_portal.records.text import storable
from shm_portal.triage import browsing, describing, grouping

CHOICES_SHOWN = 20
PAGE_SIZE = 100


def describe(request: HttpRequest, earthquake_id: UUID | None = None) -> HttpResponse:
    earthquake = earthquake_of(request, earthquake_id) if earthquake_id else None
    user = editor(request)
    form = DetailsForm(posted(request), user.agency.timezone, earthquake)
    if form.is_valid():
        with _refusal_on(form):
            if earthquake:
                return _saved(request, grouping.describe(earthquake, form.details, user))
            return _saved(request, describing.add(user.agency, form.details, user))
    has_records = earthquake and browsing.windows(earthquake).exists()
    return _page(request, "describe", earthquake, form=form, has_records=has_records)


def from_file(request: HttpRequest, earthquake_id: UUID | None = None) -> HttpResponse:
    """A file's only earthquake is taken at once. From a feed, or at another time, one is chosen."""
    earthquake = earthquake_of(request, earthquake_id) if earthquake_id else None
    user = editor(request)

    def take(details: Details) -> HttpResponse:
        if earthquake:
            return _saved(request, describing.revise(earthquake, details, user))
        return _saved(request, describing.add(user.agency, details, user))

    chosen = ChoiceForm(request.POST)
    form = FileForm(posted(request), request.FILES or None)
    if chosen.is_valid():
        form.errors.clear()
        with _refusal_on(form):
            return take(chosen.cleaned_data["choice"])
    elif form.is_valid():
        with _refusal_on(form):
            found = describing.candidates(user.agency, form.cleaned_data["file"])
            fitting = [one for one in found if not earthquake or describing.fits(one, earthquake)]
            if len(found) == len(fitting) == 1:
                return take(found[0])
            choices = (fitting or found)[:CHOICES_SHOWN]
            context = {"choices": choices, "count": len(found), "fits": bool(fitting)}
            return _page(request, "choose", earthquake, **context)
    return _page(request, "import", earthquake, form=form, limit=limits.size(catalogue.MAX_BYTES))


def give_shakemap(request: HttpRequest, earthquake_id: UUID) -> HttpResponse:
    earthquake, user = earthquake_of(request, earthquake_id), editor(request)
    form = FileForm(posted(request), request.FILES or None)
    if form.is_valid():
        with _refusal_on(form):
            describing.give_shakemap(earthquake, form.cleaned_data["file"], user)
            return _saved(request, earthquake)
    held = ShakeMap.objects.filter(earthquake=earthquake).defer("peaks_m_s2").first()
    limit = limits.size(shakemap.MAX_BYTES)
    return _page(request, "shakemap", earthquake, form=form, shakemap=held, limit=limit)


@require_POST
def remove_shakemap(request: HttpRequest, earthquake_id: UUID) -> HttpResponse:
    earthquake = earthquake_of(request, earthquake_id)
    with _refusal_as_message(request):
        grouping.remove_shakemap(earthquake, editor(request))
        messages.success(request, "The ShakeMap is removed.")
    return redirect("earthquake", earthquake.pk)


def merge(request: HttpRequest, earthquake_id: UUID) -> HttpResponse:
    earthquake, user = earthquake_of(request, earthquake_id), editor(request)
    others = browsing.neighbours(earthquake)
    form = TargetForm(posted(request), "Merge it into", others, user.agency.timezone)
    if form.is_valid():
        with _refusal_on(form):
            target = grouping.merge(earthquake, form.cleaned_data["target"], user)
            messages.success(request, "The two are now one earthquake.")
            return redirect("earthquake", target.pk)
    return _page(request, "merge", earthquake, form=form)


@require_POST
def dismiss(request: HttpRequest, earthquake_id: UUID) -> HttpResponse:
    earthquake = earthquake_of(request, earthquake_id)
    with _refusal_as_message(request):
        grouping.dismiss(earthquake, editor(request))
        messages.success(request, "The earthquake is dismissed.")
        return redirect("earthquakes")
    return redirect("earthquake", earthquake.pk)


def records(request: HttpRequest, earthquake_id: UUID) -> HttpResponse:
    """Moving records to the earthquake that they are in confirms that they belong there."""
    earthquake, user = earthquake_of(request, earthquake_id), user_of(request)
    if request.method == "POST":
        editor(request)
    targets = [earthquake, *browsing.neighbours(earthquake)]
    label = "Move the ticked records to"
    form = MoveForm(posted(request), label, targets, user.agency.timezone, new=True)
    if form.is_valid():
        with _refusal_on(form):
            chosen = browsing.chosen_windows(earthquake, form.cleaned_data["window"])
            target = grouping.move(chosen, form.cleaned_data["target"], user)
            messages.success(request, "The records now count in this earthquake.")
            return redirect("earthquake", target.pk)

    windows = browsing.windows(earthquake)
    if words := storable(request.GET.get("q", "")).strip()[:200]:
        named = Q(record__structure__name__icontains=words)
        windows = windows.filter(named | Q(record__structure__slug__icontains=words))
    if undated := "undated" in request.GET:
        unsure = earthquake.exposures.filter(strongest_at=None, is_placed_by_hand=False)
        windows = windows.filter(record__structure__in=unsure.values("structure"))
    ordered = windows.order_by("start", "id")
    page = Paginator(ordered, PAGE_SIZE).get_page(request.GET.get("page"))
    lines = [(window, browsing.placed_by(window)) for window in page]
    context = {"page": page, "lines": lines, "words": words, "undated": undated}
    return _page(request, "records", earthquake, form=form, **context)


def _saved(request: HttpRequest, earthquake: Earthquake) -> HttpResponse:
    messages.success(request, "Saved. Estimates of the shaking follow within seconds.")
    span = (earthquake.start - SAME_EARTHQUAKE, earthquake.start + SAME_EARTHQUAKE)
    near = browsing.real(earthquake.agency).filter(start__range=span).exclude(pk=earthquake.pk)
    if twin := near.first():
        messages.warning(request, f"{twin} is within minutes of it. If they are one, merge them.")
    return redirect("earthquake", earthquake.pk)


def _page(
    request: HttpRequest, name: str, earthquake: Earthquake | None, **context: Any
) -> HttpResponse:
    context |= {"earthquake": earthquake, "drill": earthquake and earthquake.is_drill}
    return render(request, f"earthquakes/{name}.html", context)


@contextmanager
def _refusal_on(form: forms.Form) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if error.source in form.fields:
            form.add_error(error.source, f"{error.cause[:1].upper()}{error.cause[1:]}")
        else:
            form.add_error(None, str(error))


@contextmanager
def _refusal_as_message(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        messages.error(request, f"Nothing was changed. {error}.")
