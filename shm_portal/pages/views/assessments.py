from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from domain.damage import GRADES
from domain.windows import Kind
from shm_portal.assessments import history, signals
from shm_portal.assessments.models import Assessment
from shm_portal.display import lasting, measures, panels
from shm_portal.display.drift_scale import drift_scale, other_scales
from shm_portal.display.times import zone_of
from shm_portal.pages.figure_outline import outline
from shm_portal.pages.forms.view import ViewForm
from shm_portal.pages.timeline import timeline_figure
from shm_portal.pages.views.access import user_of
from shm_portal.pages.views.structures import toml_download
from shm_portal.reports.circumstances import Circumstances
from shm_portal.triage import queries


def assessment_of(request: HttpRequest, assessment_id: UUID) -> Assessment:
    return get_object_or_404(queries.assessments(user_of(request).agency), pk=assessment_id)


@require_safe
def detail(request: HttpRequest, assessment_id: UUID) -> HttpResponse:
    assessment = assessment_of(request, assessment_id)
    result = assessment.outcome()
    directions = panels.deciding_first(result)
    around = Circumstances.of(assessment)
    return render(
        request,
        "assessments/detail.html",
        {
            **heading_of(assessment),
            **vars(around),
            "lasting": around.lasting and lasting.shown(around.lasting, zone_of(around.structure)),
            "result": result,
            "not_plotted": signals.why_not_plotted(assessment),
            "directions": directions,
            "scales": [(d, drift_scale(d), other_scales(d)) for d in directions],
            "has_others": any(len(direction.measures) > 1 for direction in directions),
            "readings": panels.readings(directions),
            "measures_note": measures.NOTE,
            "has_isolators": any(direction.isolator for direction in directions),
            "spectrum": panels.spectrum(directions),
            "chances": result.probabilities
            and [(grade, result.probabilities.get(grade, 0.0)) for grade in reversed(GRADES)],
            "flagged": [channel for channel in result.channels if channel.flags],
            "used": [channel.name for channel in result.channels if channel.used],
        },
    )


def heading_of(assessment: Assessment) -> dict[str, object]:
    """For what stands above its tabs."""
    window, record = assessment.window, assessment.window.record
    current = history.of_record(record).filter(superseded=False, window__kind=Kind.EARTHQUAKE)
    earthquakes = list(current.order_by("window__offset_s").values_list("pk", flat=True))
    return {
        "structure": record.structure,
        "drill": record.drill_id,
        "record": record,
        "assessment": assessment,
        "window": window,
        "place": _place(assessment.pk, earthquakes),
    }


def _place(own: UUID, earthquakes: list[UUID]) -> dict[str, object] | None:
    """Among the record's earthquakes, if it has several."""
    if own not in earthquakes or len(earthquakes) == 1:
        return None
    index = earthquakes.index(own)
    return {
        "number": index + 1,
        "count": len(earthquakes),
        "earlier": earthquakes[index - 1] if index else None,
        "later": next(iter(earthquakes[index + 1 :]), None),
    }


@require_safe
def as_toml(request: HttpRequest, assessment_id: UUID) -> HttpResponse:
    return toml_download(assessment_of(request, assessment_id).described())


@require_safe
def figure(request: HttpRequest, assessment_id: UUID) -> HttpResponse:
    assessment = assessment_of(request, assessment_id)
    result = assessment.outcome()
    if not result.directions:
        raise Http404
    window = shown = None
    if request.GET:
        view = ViewForm(request.GET)
        if not view.is_valid():
            return JsonResponse({"errors": view.errors}, status=400)
        window = view.cleaned_data["from_s"], view.cleaned_data["to_s"]
        shown = view.cleaned_data["show"]
    try:
        series, marks = signals.signals_of(assessment)
    except signals.NotPlotted as error:
        raise Http404 from error
    drawn = timeline_figure(result, series, window, shown, marks)
    if not request.GET and drawn["headings"]:  # the first view, which comes before Plotly
        context = {"outline": outline(drawn), "label": "The signals over time."}
        drawn["outline"] = render_to_string("signals/outline.html", context)
    return JsonResponse(drawn)
