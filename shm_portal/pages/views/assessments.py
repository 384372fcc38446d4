from functools import lru_cache
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from domain.damage import GRADES, DamageClass, worst
from inference.evidence.timeline import Series, timeline
from shm_portal.assessments import history
from shm_portal.assessments.models import Assessment
from shm_portal.pages.drift_scale import drift_scale
from shm_portal.pages.forms.record import ViewForm
from shm_portal.pages.timeline import deciding_first, timeline_figure
from shm_portal.pages.views.access import structure_of, user_of
from shm_portal.pages.views.structures import toml_download
from shm_portal.records.samples import load_traces
from shm_portal.triage import queries


def _assessment_of(request: HttpRequest, assessment_id: UUID) -> Assessment:
    return get_object_or_404(queries.assessments(user_of(request).agency), pk=assessment_id)


@require_safe
def detail(request: HttpRequest, assessment_id: UUID) -> HttpResponse:
    assessment = _assessment_of(request, assessment_id)
    record = assessment.window.record
    structure = structure_of(request, record.structure.slug)
    result = assessment.outcome()
    present = DamageClass(structure.state.damage_class)
    directions = deciding_first(result)
    periods = {period for d in directions for period in d.spectral_acceleration_m_s2}
    return render(
        request,
        "assessments/detail.html",
        {
            "structure": structure,
            "record": record,
            "assessment": assessment,
            "result": result,
            "state_is_worse": worst(present, result.damage_class) != result.damage_class,
            "directions": directions,
            "scales": [(direction, drift_scale(direction)) for direction in directions],
            "has_isolators": any(direction.isolator for direction in directions),
            "spectrum": [
                (period, [d.spectral_acceleration_m_s2.get(period) for d in directions])
                for period in sorted(periods, key=float)
            ],
            "chances": result.probabilities
            and [(grade, result.probabilities.get(grade, 0.0)) for grade in reversed(GRADES)],
            "flagged": [channel for channel in result.channels if channel.flags],
            "used": [channel.name for channel in result.channels if channel.used],
            "history": history.of_record(record).defer("result", "description"),
        },
    )


@require_safe
def as_toml(request: HttpRequest, assessment_id: UUID) -> HttpResponse:
    return toml_download(_assessment_of(request, assessment_id).described())


@require_safe
def figure(request: HttpRequest, assessment_id: UUID) -> HttpResponse:
    assessment = _assessment_of(request, assessment_id)
    if assessment.superseded:
        raise Http404  # the stored samples belong to the assessment that replaced it
    window = shown = None
    if request.GET:
        view = ViewForm(request.GET)
        if not view.is_valid():
            return JsonResponse({"errors": view.errors}, status=400)
        window = view.cleaned_data["from_s"], view.cleaned_data["to_s"]
        shown = view.cleaned_data["show"]
    return JsonResponse(timeline_figure(assessment.outcome(), _series(assessment), window, shown))


@lru_cache(maxsize=2)  # the largest record's series take about 160 MB
def _series(assessment: Assessment) -> list[Series]:
    """Kept, so that a zoom does not measure the record again. An assessment never changes."""
    return timeline(assessment.described(), load_traces(assessment.window.record))
