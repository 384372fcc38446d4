"""A structure's models: training one, comparing it, and putting it in force or taking it out."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import capfirst
from django.views.decorators.http import require_POST, require_safe

from shm_portal.pages import model_figures
from shm_portal.pages.forms.training import ReasonForm
from shm_portal.pages.views.access import editor, structure_of, user_of
from shm_portal.registry import files, listing, versions
from shm_portal.registry.models import Version
from shm_portal.training import promoting, runs
from shm_portal.training.gathering import gather
from shm_portal.training.models import Run, RunStatus

MOST_RUNS = 10  # listed, of those that made no model


@require_safe
def models(request: HttpRequest, slug: str) -> HttpResponse:
    structure = structure_of(request, slug)
    listed = listing.of(structure)
    present = next(each for each in listed if each.standing == listing.ModelStanding.IN_FORCE)
    others = list(structure.runs.exclude(status=RunStatus.DONE)[:MOST_RUNS])
    context = {
        "structure": structure,
        "listed": listed,
        "present": present,
        "applies": present.card.knows(structure.describe()),
        "outdated": next((e for e in listed if e.standing == listing.ModelStanding.OUTDATED), None),
        "fault": present.version and files.fault(present.version),
        "material": gather(structure),
        "open_run": next((each for each in others if each.is_open), None),
        "ended_runs": [each for each in others if not each.is_open],
    }
    return render(request, "training/models.html", context)


@require_POST
def start(request: HttpRequest, slug: str) -> HttpResponse:
    structure, user = structure_of(request, slug), editor(request)
    with _telling(request):
        return redirect("training", runs.start(structure, user).pk)
    return redirect("models", slug)


@require_safe
def run(request: HttpRequest, run_id: UUID) -> HttpResponse:
    found = _run_of(request, run_id)
    if found.version_id:
        return redirect("model-version", found.version_id)
    context = {
        "structure": found.structure,
        "run": found,
        "status": runs.status_of(found),
        "curves": model_figures.curves(found.points()),
    }
    return render(request, "training/run.html", context)


@require_POST
def cancel(request: HttpRequest, run_id: UUID) -> HttpResponse:
    found, user = _run_of(request, run_id), editor(request)
    with _telling(request):
        runs.cancel(found, user)
    return redirect("training", run_id)


@require_safe
def version(request: HttpRequest, version_id: UUID) -> HttpResponse:
    return _version_page(request, _version_of(request, version_id), ReasonForm())


@require_POST
def promote(request: HttpRequest, version_id: UUID) -> HttpResponse:
    found, user, form = _version_of(request, version_id), editor(request), ReasonForm(request.POST)
    if form.is_valid():
        try:
            confirm = request.POST.get("confirm", "")
            promoting.promote(found, form.cleaned_data["reason"], user, confirm)
        except promoting.Unconfirmed:
            form.add_error(None, "Nothing was changed. Read the warnings, and tick that you have.")
        except runs.Refused as error:
            form.add_error(None, error.cause)
        else:
            messages.success(request, f"{capfirst(str(found))} judges each record from now on.")
            return redirect("models", found.structure.slug)
    return _version_page(request, found, form)


@require_POST
def roll_back(request: HttpRequest, version_id: UUID) -> HttpResponse:
    found, user, form = _version_of(request, version_id), editor(request), ReasonForm(request.POST)
    if form.is_valid():
        try:
            count = promoting.roll_back(found, form.cleaned_data["reason"], user)
        except runs.Refused as error:
            form.add_error(None, error.cause)
        else:
            again = " Its records are being assessed again." * bool(count)
            messages.success(request, f"{capfirst(str(found))} is rolled back.{again}")
            return redirect("models", found.structure.slug)
    return _version_page(request, found, form)


def _version_page(request: HttpRequest, found: Version, form: ReasonForm) -> HttpResponse:
    listed, comparison = listing.one(found), promoting.comparison_of(found)
    standing = list(versions.promoted(found.structure_id))
    concerns = list(comparison.warnings) if found in standing else promoting.concerns(found)
    rival = versions.name_of(versions.with_weights(found.structure_id, found.rival_sha256))
    context = {
        "structure": found.structure,
        "version": found,
        "listed": listed,
        "comparison": comparison,
        "rival": rival,
        "trials": [model_figures.TrialFigures.of(trial, rival) for trial in comparison.trials],
        "curves": model_figures.curves(found.run.points()),
        "obstacle": promoting.obstacle(found),
        "concerns": concerns,
        "confirm": promoting.acceptance(concerns),
        "returning": versions.name_of(standing[1] if len(standing) > 1 else None),
        "form": form,
    }
    return render(request, "training/version.html", context)


def _run_of(request: HttpRequest, run_id: UUID) -> Run:
    return get_object_or_404(runs.of_agency(user_of(request).agency), pk=run_id)


def _version_of(request: HttpRequest, version_id: UUID) -> Version:
    return get_object_or_404(listing.of_agency(user_of(request).agency), pk=version_id)


@contextmanager
def _telling(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except runs.Refused as error:
        messages.error(request, error.cause)
