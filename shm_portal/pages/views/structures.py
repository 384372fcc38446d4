from collections.abc import Iterator
from typing import Any

import tomli_w
from django.contrib import messages
from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

import domain.structure
from domain.thresholds import BRIDGE_SYSTEMS, BUILDING_SYSTEMS, default_thresholds
from inference.verdict.wording import axis_name
from shm_portal.display.downloads import saved_as
from shm_portal.display.marks import marks_of
from shm_portal.display.sketch import sketch
from shm_portal.pages.dated import toml_remarks
from shm_portal.pages.forms.structure import StructureForm, TomlForm
from shm_portal.pages.views.access import editing, editor, posted, structure_of
from shm_portal.pages.views.onboarding import steps
from shm_portal.records.models import Record
from shm_portal.structures.models import Structure
from shm_portal.structures.store import SlugTaken
from shm_portal.suspects.reading import suspicion
from shm_portal.triage import actions
from shm_portal.triage.onboarding import latest_ambient, readiness_of
from shm_portal.triage.queries import PENDING


@require_safe
def detail(request: HttpRequest, slug: str) -> HttpResponse:
    structure = structure_of(request, slug)
    prefetch_related_objects([structure], "channels")
    description = structure.describe()
    channel_ids = {channel.name: channel.pk for channel in structure.channels.all()}
    ready = readiness_of(structure, latest_ambient(structure))
    now = timezone.now()
    channels = [
        (
            channel_ids.get(channel.name, 0),
            channel.at(now),
            max((change.since for change in channel.changes if change.since <= now), default=None),
        )
        for channel in description.channels
    ]
    waiting = structure.records.filter(status=Record.Status.NEEDS_INPUT, withdrawn_at=None)
    return render(
        request,
        "structures/detail.html",
        {
            "structure": structure,
            "described": description,
            "system_name": (BUILDING_SYSTEMS | BRIDGE_SYSTEMS).get(description.system or ""),
            "marks": marks_of(structure.state),
            "sketch": sketch(description),
            "suspicion": suspicion(structure),
            "channels": channels,
            "ready": ready,
            "steps": steps(structure, description, ready),
            "waiting": waiting.first(),
            "thresholds": list(_threshold_rows(description)),
            "other_limits": list(_other_limit_rows(description)),
            "pending": structure.records.filter(status__in=PENDING).exists(),
        },
    )


def _threshold_rows(description: domain.structure.Structure) -> Iterator[dict[str, Any]]:
    for direction in description.directions:
        system = description.system_along(direction.azimuth_deg)
        own = direction.thresholds or description.thresholds
        yield {
            "where": axis_name(direction.azimuth_deg).capitalize(),
            "source": _source(description.kind, *system, is_own=bool(own)),
            "limits": description.thresholds_along(direction.azimuth_deg),
        }
    kind, system = description.kind, (description.system, description.code_level)
    yield {
        "where": "Other directions" if description.directions else "All directions",
        "source": _source(kind, *system, is_own=bool(description.thresholds)),
        "limits": description.thresholds or default_thresholds(kind, *system),
    }


def _other_limit_rows(description: domain.structure.Structure) -> Iterator[dict[str, Any]]:
    """A hall's three, and those of any gauges that another structure has."""
    is_hall = description.kind == "timber-hall"
    gauged = {
        "strain" if c.quantity == "strain" else "residual"
        for c in description.channels
        if c.is_gauge
    }
    for measure in domain.structure.LIMIT_FIELDS:
        if not (is_hall or measure in gauged):
            continue
        source = "From one published hall: confirm or change" if is_hall else "The portal's default"
        if description.own_limits(measure):
            source = "Set for this structure"
        elif measure == "residual" and not is_hall:
            source += ", for a sensor that spans one storey or column"
        yield {"measure": measure, "source": source, "limits": description.limits_of(measure, 0)}


def _source(kind: str, system: str | None, code_level: str | None, is_own: bool) -> str:
    if is_own:
        return "Set for this structure"
    if kind == "building":
        return f"Hazus {system}, {code_level}-code"
    return "The portal's default"


@require_safe
def as_toml(request: HttpRequest, slug: str) -> HttpResponse:
    description = structure_of(request, slug).describe()
    return toml_download(description, toml_remarks(description.channels, timezone.now()))


def toml_download(description: domain.structure.Structure, remarks: str = "") -> HttpResponse:
    return HttpResponse(
        remarks + tomli_w.dumps(description.model_dump(exclude_defaults=True)),
        content_type="application/toml; charset=utf-8",
        headers=saved_as(f"{description.slug}.toml"),
    )


def edit(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    if slug is None:
        editor(request)
        return _answer(request, StructureForm(posted(request)), "structures/form.html")
    with editing(request, slug) as structure:
        form = StructureForm(posted(request), structure.describe())
        return _answer(request, form, "structures/form.html", structure)


def from_toml(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    structure = structure_of(request, slug) if slug else None
    editor(request)
    form = TomlForm(posted(request), request.FILES or None, slug=slug)
    return _answer(request, form, "structures/import.html", structure)


def _answer(
    request: HttpRequest,
    form: StructureForm | TomlForm,
    template: str,
    structure: Structure | None = None,
) -> HttpResponse:
    if form.is_valid():
        try:
            return save(request, form.description, structure, "The description is saved.")
        except SlugTaken:
            taken = f"Another structure has the short name {form.description.slug}."
            form.add_error("slug" if "slug" in form.fields else None, taken)
    return render(request, template, {"structure": structure, "form": form})


def save(
    request: HttpRequest,
    description: domain.structure.Structure,
    existing: Structure | None,
    message: str,
) -> HttpResponse:
    user = editor(request)
    structure = actions.save_structure(user.agency, description, existing, user)
    messages.success(request, message)
    return redirect("structure", structure.slug)
