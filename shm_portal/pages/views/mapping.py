"""A record's own page: its windows, its channels, and the form that confirms them."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from domain.mapping import MappingError
from domain.windows import Kind
from shm_portal.assessments import history
from shm_portal.pages.forms.mapping import MappingForm
from shm_portal.pages.forms.record import HintsForm
from shm_portal.pages.views.access import editor, posted, record_of, user_of
from shm_portal.records import samples
from shm_portal.records.models import Record, Window
from shm_portal.series import apart
from shm_portal.triage import actions, events, previews
from shm_portal.triage.previews import Preview

CHANNELS_PER_PAGE = 50


def record_to_edit(request: HttpRequest, record_id: UUID) -> Record:
    record = record_of(request, record_id)
    editor(request)
    if record.drill_id:  # confirming its channels would change the real structure's
        raise PermissionDenied("A drill's records cannot be changed.")
    return record


def edit(request: HttpRequest, record_id: UUID) -> HttpResponse:
    record, user = record_to_edit(request, record_id), user_of(request)
    preview = previews.of(record)
    shown = list(_page(request, preview))
    if data := posted(request):
        shown = [index for index in _in_order(preview) if f"c{index}-found" in data]
    form = MappingForm(data, preview, shown, record.hints)
    if form.is_valid():
        try:
            actions.confirm(record, form.mapping, user)
        except MappingError as error:
            form.show(error)
        else:
            messages.success(request, "Confirmed. The structure remembers it for later files.")
            return redirect("record", record.pk)
    return record_page(request, record, preview, form)


def record_page(
    request: HttpRequest,
    record: Record,
    preview: Preview,
    form: MappingForm | None = None,
    hints_form: HintsForm | None = None,
) -> HttpResponse:
    page = _page(request, preview)
    can_edit = user_of(request).can_edit and not record.drill_id
    is_asking = preview.open_count and can_edit and not record.withdrawn_at
    if is_asking and not (form or hints_form):
        form = MappingForm(None, preview, list(page), record.hints)
    rows = form.rows if form else dict.fromkeys(page)
    shown = samples.current(record).filter(pk__in=[preview.rows[index].pk for index in rows])
    plots = dict(shown.values_list("pk", "preview"))
    current = history.worst_current(record)
    context = {
        "structure": record.structure,
        "record": record,
        "drill": record.drill_id,
        "earlier": current,
        "result": current and current.outcome(),
        "preview": preview,
        "is_slow": Record.objects.filter(apart.is_slow(), pk=record.pk).exists(),
        "absent": [channel.name for channel in preview.free] if preview.found else [],
        "disputed": preview.disputed_count,
        "page": page,
        "channels": [
            (preview.rows[i], plots.get(preview.rows[i].pk, ()), preview.found[i], row)
            for i, row in rows.items()
        ],
        "mapping": form,
        "other_records": record.structure.records.filter(withdrawn_at=None).count() - 1,
        "hints_form": hints_form or HintsForm(initial=record.hints),
        "is_supplying": bool(hints_form) or not (preview.found or current),
        **_windows(record),
    }
    return render(request, "records/detail.html", context)


def _in_order(preview: Preview) -> list[int]:
    found = preview.found
    return sorted(range(len(found)), key=lambda i: (not found[i].is_disputed, not found[i].is_open))


def _page(request: HttpRequest, preview: Preview) -> Page:
    """Disputes share the first page, since nothing is confirmed until each is decided."""
    size = max(CHANNELS_PER_PAGE, preview.disputed_count)
    return Paginator(_in_order(preview), size).get_page(request.GET.get("page"))


def _windows(record: Record) -> dict[str, Any]:
    by_kind: dict[str, list[Window]] = defaultdict(list)
    for window in record.windows.filter(superseded=False):
        by_kind[window.kind].append(window)
    loaded = events.load([window.event for window in by_kind.pop(Kind.EARTHQUAKE, [])])
    quakes = [
        (copy, events.class_of(copy), [other for other in event.records if other != record])
        for event in loaded.values()
        for copy in event.copies
        if copy.window.record_id == record.pk
    ]
    is_at_rest = any(window.resting for windows in by_kind.values() for window in windows)
    return {"quakes": quakes, "other_windows": dict(by_kind), "is_at_rest": is_at_rest}
