from functools import lru_cache
from uuid import UUID

from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from domain.damage import GRADES, DamageClass, worst
from domain.matching import matched
from domain.timing import begins_s, origin
from domain.trace import Mark
from domain.windows import Kind
from inference.evidence.timeline import Series, timeline
from shm_portal.assessments import history
from shm_portal.assessments.models import Assessment
from shm_portal.pages.drift_scale import drift_scale
from shm_portal.pages.forms.view import ViewForm
from shm_portal.pages.timeline import deciding_first, timeline_figure
from shm_portal.pages.views.access import structure_of, user_of
from shm_portal.pages.views.structures import toml_download
from shm_portal.records import samples
from shm_portal.records.chunks import Replaced
from shm_portal.triage import previews, queries

MOST_PLOTTED_SAMPLES = 20_000_000  # 160 MB, in the web process


def _assessment_of(request: HttpRequest, assessment_id: UUID) -> Assessment:
    return get_object_or_404(queries.assessments(user_of(request).agency), pk=assessment_id)


@require_safe
def detail(request: HttpRequest, assessment_id: UUID) -> HttpResponse:
    assessment = _assessment_of(request, assessment_id)
    window, record = assessment.window, assessment.window.record
    structure = structure_of(request, record.structure.slug)
    result = assessment.outcome()
    present = DamageClass(structure.state.damage_class)
    directions = deciding_first(result)
    periods = {period for d in directions for period in d.spectral_acceleration_m_s2}
    current = history.of_record(record).filter(superseded=False, window__kind=Kind.EARTHQUAKE)
    earthquakes = list(current.order_by("window__offset_s").values_list("pk", flat=True))
    is_settled = assessment.superseded or record.confirmed_at  # confirming ends every dispute
    return render(
        request,
        "assessments/detail.html",
        {
            "structure": structure,
            "record": record,
            "assessment": assessment,
            "result": result,
            "window": window,
            "disputed": 0 if is_settled else previews.of(record).disputed_count,
            "place": _place(assessment.pk, earthquakes),
            "not_plotted": _why_not_plotted(assessment),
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
            "history": history.of_record(record)
            .filter(window__offset_s__lt=window.end_s)
            .filter(window__offset_s__gt=window.offset_s - F("window__duration_s"))
            .defer("result", "description"),
        },
    )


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
    return toml_download(_assessment_of(request, assessment_id).described())


@require_safe
def figure(request: HttpRequest, assessment_id: UUID) -> HttpResponse:
    assessment = _assessment_of(request, assessment_id)
    result = assessment.outcome()
    if _why_not_plotted(assessment) or not result.directions:
        raise Http404
    window = shown = None
    if request.GET:
        view = ViewForm(request.GET)
        if not view.is_valid():
            return JsonResponse({"errors": view.errors}, status=400)
        window = view.cleaned_data["from_s"], view.cleaned_data["to_s"]
        shown = view.cleaned_data["show"]
    series, marks = _plotted(assessment)
    return JsonResponse(timeline_figure(result, series, window, shown, marks))


def _why_not_plotted(assessment: Assessment) -> str:
    window = assessment.window
    if not samples.unchanged_since(window.record, assessment.created_at):
        return "The record has been read differently since, so this result's signals are not drawn."
    rows = samples.current(window.record).values_list("samples", "rate_hz")
    if sum(min(count, hz * window.duration_s) for count, hz in rows) > MOST_PLOTTED_SAMPLES:
        return "This window holds too many samples to work out its drift again for a plot."
    return ""


@lru_cache(maxsize=2)
def _plotted(assessment: Assessment) -> tuple[list[Series], dict[str, list[Mark]]]:
    """Kept, so that a zoom does not measure the window again. An assessment never changes."""
    window, structure = assessment.window, assessment.described()
    try:
        traces = samples.load_traces(window.record, window.offset_s, window.end_s)
    except Replaced as error:
        raise Http404 from error
    if _why_not_plotted(assessment):  # read anew just now
        raise Http404
    series = timeline(structure, traces)
    drawn = {one.label for one in series if one.kind == "acceleration"}
    found = matched(structure.at(origin(traces)), traces)
    used = {channel.name: trace for channel, trace in found if channel.name in drawn}
    # The assessment's axis starts with the earliest channel that it could use.
    return series, {
        name: [Mark(m.flag, m.start_s + begin_s, m.end_s + begin_s) for m in trace.marks]
        for (name, trace), begin_s in zip(used.items(), begins_s([*used.values()]), strict=True)
    }
