from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django.views.decorators.http import require_safe
from pydantic import ValidationError
from pydantic_core import to_json

from domain.errors import InputError, field_messages
from domain.windows import Kind
from ingest.miniseed_writer import seed_ids
from shm_portal.assessments import history
from shm_portal.pages.signal_plots import signals_figure
from shm_portal.pages.views.access import record_of
from shm_portal.records import export, zoom
from shm_portal.records.chunks import Replaced
from shm_portal.records.models import StoredTrace
from shm_portal.records.readings import Readings
from shm_portal.records.selection import (
    CHANNELS_PER_PAGE,
    ExportSelection,
    ZoomSelection,
    fields_of,
)

FAULTS = (InputError, ValidationError, Replaced)


@require_safe
def detail(request: HttpRequest, record_id: UUID) -> HttpResponse:
    record = record_of(request, record_id)
    readings = Readings(record)
    context: dict[str, Any] = {
        "structure": record.structure,
        "record": record,
        "drill": record.drill_id,
    }
    if readings.rows:
        asked = fields_of(request.GET)
        names = {"from": "from_s", "to": "to_s", "channel": "channel", "page": "page"}
        try:
            selection = ZoomSelection(**{names[key]: asked[key] for key in names if key in asked})
            context |= _shown(readings, selection)
        except FAULTS as error:
            messages.error(request, _in_words(error))
            return redirect("record-signals", record_id)
    return render(request, "signals/detail.html", context)


def _shown(readings: Readings, selection: ZoomSelection) -> dict[str, Any]:
    page = _page(readings, selection)
    signals, ids = readings.signals(page), seed_ids(readings.rows)
    from_s, to_s = selection.span_s(readings)
    current = history.of_record(readings.record).filter(superseded=False)
    assessed = {row.window_id: row for row in current.only("window", "damage_class")}
    windows = readings.record.windows.filter(superseded=False).defer("resting")
    query: dict[str, Any] = {
        "from_s": from_s,
        "to_s": to_s,
        "channel": selection.channel,
        "page": page.number,
    }
    return {
        "readings": readings,
        "from_s": repr(from_s),
        "to_s": repr(to_s),
        "zoom_query": urlencode(query, doseq=True),
        "page": page,
        "chosen": page.paginator.object_list if selection.channel else (),
        "signals": [(signal, ids[signal.row.name]) for signal in signals],
        "is_corrected": any(signal.corrections for signal in signals),
        "earthquakes": [(w, assessed.get(w.pk)) for w in windows if w.kind == Kind.EARTHQUAKE],
        "others": [(w, assessed.get(w.pk)) for w in windows if w.kind != Kind.EARTHQUAKE],
    }


@require_safe
def figure(request: HttpRequest, record_id: UUID) -> HttpResponse:
    readings = Readings(record_of(request, record_id))
    try:
        selection = ZoomSelection(**fields_of(request.GET))
        view = selection.span_s(readings)
        signals = readings.signals(_page(readings, selection), selection.corrected)
        envelopes = zoom.envelopes(signals, *view, selection.points)
    except FAULTS as error:
        return JsonResponse({"errors": [_in_words(error)]}, status=400)
    windows = list(readings.record.windows.filter(superseded=False).defer("resting"))
    drawn = signals_figure(readings, envelopes, windows, view, width_px=selection.points)
    return HttpResponse(to_json(drawn), content_type="application/json")


@require_safe
def download(request: HttpRequest, record_id: UUID) -> HttpResponseBase:
    readings = Readings(record_of(request, record_id))
    try:
        return export.download(readings, ExportSelection(**fields_of(request.GET)))
    except FAULTS as error:
        messages.error(request, f"Nothing was exported. {_in_words(error)}")
        return redirect("record-signals", record_id)


def _page(readings: Readings, selection: ZoomSelection) -> "Page[StoredTrace]":
    return Paginator(readings.named(selection.channel), CHANNELS_PER_PAGE).get_page(selection.page)


def _in_words(error: Exception) -> str:
    if isinstance(error, ValidationError):
        error = InputError(*field_messages(error)[0])
    return str(error)
