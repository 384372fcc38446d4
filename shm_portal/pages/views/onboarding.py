"""From a new structure to one that is ready for an earthquake."""

from typing import NamedTuple

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

import domain.structure
from domain.damage import GRADES
from domain.period import formula_period_s
from domain.readiness import Readiness
from domain.windows import Kind
from shm_portal.pages.forms.onboarding import PeriodForm
from shm_portal.pages.views.access import editing, editor, posted, structure_of
from shm_portal.records.models import Window
from shm_portal.structures.models import Structure
from shm_portal.triage import actions
from shm_portal.triage.onboarding import latest_ambient, readiness_of


class Step(NamedTuple):
    name: str
    words: str
    is_current: bool


STEPS = {
    "describe": "Describe it",
    "channels": "Add its channels",
    "period": "Ambient record or period",
    "readiness": "Check its readiness",
}


def steps(
    structure: Structure, description: domain.structure.Structure, ready: Readiness
) -> list[Step]:
    """None once the structure has channels and has been through an earthquake."""
    shaken = Window.objects.filter(
        record__structure=structure,
        record__withdrawn_at=None,
        record__drill=None,
        kind=Kind.EARTHQUAKE,
    )
    if description.channels and shaken.filter(superseded=False).exists():
        return []
    has_period = description.frequencies_hz or (ready.resting and not ready.offered_frequencies_hz)
    current = "channels" if not description.channels else "readiness" if has_period else "period"
    return [Step(name, words, name == current) for name, words in STEPS.items()]


@require_safe
def readiness(request: HttpRequest, slug: str) -> HttpResponse:
    structure = structure_of(request, slug)
    ambient = latest_ambient(structure)
    context = {
        "structure": structure,
        "ambient": ambient,
        "ready": readiness_of(structure, ambient),
    }
    return render(request, "structures/readiness.html", context)


def period(request: HttpRequest, slug: str) -> HttpResponse:
    with editing(request, slug) as structure:
        description, ambient = structure.describe(), latest_ambient(structure)
        offered_hz = readiness_of(structure, ambient).offered_frequencies_hz
        offer = " ".join(map(str, offered_hz))
        confirmed = request.POST.get("offer")
        form = PeriodForm(posted(request) if confirmed is None else None, description)
        if offer and confirmed == offer:
            accepted = description.model_copy(update={"frequencies_hz": offered_hz})
            return _save(request, accepted, structure)
        if form.is_valid():
            return _save(request, form.description, structure)
    if confirmed is not None:
        messages.info(request, "Nothing was saved: that frequency is no longer the one on offer.")
    context = {
        "structure": structure,
        "described": description,
        "form": form,
        "ambient": ambient,
        "offer": offer,
        "offered_hz": offered_hz,
        "formula_hz": 1
        / formula_period_s(structure.kind, description.system, description.height_m),
        "is_damaged": structure.state.damage_class in GRADES[1:],
    }
    return render(request, "structures/period.html", context)


def _save(
    request: HttpRequest, description: domain.structure.Structure, structure: Structure
) -> HttpResponse:
    user = editor(request)
    actions.save_structure(user.agency, description, structure, user)
    messages.success(request, f"The first frequency is {description.frequencies_hz[0]:g} Hz.")
    return redirect("readiness", structure.slug)
