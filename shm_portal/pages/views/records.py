from uuid import UUID

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.text import capfirst
from django.views.decorators.http import require_POST, require_safe

from domain.errors import InputError
from domain.windows import Kind
from ingest import limits
from shm_portal.assessments import history
from shm_portal.pages.forms.record import HintsForm
from shm_portal.pages.views.access import editor, posted, record_of, structure_of, user_of
from shm_portal.pages.views.mapping import record_page, record_to_edit
from shm_portal.records import originals
from shm_portal.records.hints import RecordHints
from shm_portal.records.models import Record
from shm_portal.triage import actions, previews
from shm_portal.triage.queries import PENDING
from shm_portal.triage.resending import AlreadyRead


def upload(request: HttpRequest, slug: str) -> HttpResponse:
    """The page's script asks for JSON, so that it can show progress and keep the chosen files."""
    structure = structure_of(request, slug)
    user = editor(request)
    form = HintsForm(posted(request))
    scripted = request.headers.get("Accept") == "application/json"
    if form.is_valid():
        began = timezone.now()
        try:
            record = actions.upload(structure, request.FILES.getlist("files"), form.hints, user)
        except AlreadyRead as error:
            messages.warning(request, f"{capfirst(error.cause)}. To correct it, use the form here.")
            return _onward("record-supply", error.record, scripted)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            if record.uploaded_at < began:
                messages.info(request, "These files were uploaded before. This is the same record.")
            return _onward("record", record, scripted)
    if scripted:
        errors = [
            f"{form[name].label}: {error}" if name in form.fields else error
            for name, faults in form.errors.items()
            for error in faults
        ]
        return JsonResponse({"errors": errors})
    context = {"structure": structure, "form": form, "limits": limits}
    return render(request, "records/upload.html", context)


def _onward(page_name: str, record: Record, scripted: bool) -> HttpResponse:
    onward = redirect(page_name, record.pk)
    return JsonResponse({"location": onward.url}) if scripted else onward


@require_safe
def detail(request: HttpRequest, record_id: UUID) -> HttpResponse:
    """Waits for the worker, then leads to the verdict if there is nothing else to see."""
    record = record_of(request, record_id)
    if record.status in PENDING:
        return _waiting(request, record)
    verdicts = [row for row in history.current(record) if row.window.kind == Kind.EARTHQUAKE]
    if record.status == Record.Status.DONE and len(verdicts) == 1:
        can_edit, found = (
            user_of(request).can_edit and not record.drill_id,
            previews.of(record).found,
        )
        if not any(one.is_open if can_edit else one.is_disputed for one in found):
            return redirect("assessment", verdicts[0].pk)
    return redirect("record-overview", record.pk)


@require_safe
def overview(request: HttpRequest, record_id: UUID) -> HttpResponse:
    record = record_of(request, record_id)
    if record.status in PENDING:
        return _waiting(request, record)
    return record_page(request, record, previews.of(record))


def _waiting(request: HttpRequest, record: Record) -> HttpResponse:
    earlier = history.worst_current(record)
    context = {"structure": record.structure, "record": record, "earlier": earlier}
    return render(request, "records/waiting.html", context | {"drill": record.drill_id})


@require_POST
def align_clocks(request: HttpRequest, record_id: UUID) -> HttpResponse:
    record = record_to_edit(request, record_id)
    actions.supply(record, RecordHints(align_clocks="align" in request.POST), editor(request))
    return redirect("record", record.pk)


def supply(request: HttpRequest, record_id: UUID) -> HttpResponse:
    record = record_to_edit(request, record_id)
    form = HintsForm(posted(request), initial=record.hints, lacks=record.lacks)
    if form.is_valid():
        actions.supply(record, form.hints, editor(request))
        return redirect("record", record.pk)
    return record_page(request, record, previews.of(record), hints_form=form)


@require_POST
def withdraw(request: HttpRequest, record_id: UUID) -> HttpResponse:
    actions.withdraw(record_to_edit(request, record_id), editor(request))
    return redirect("record", record_id)


@require_POST
def restore(request: HttpRequest, record_id: UUID) -> HttpResponse:
    actions.restore(record_to_edit(request, record_id), editor(request))
    messages.success(request, "The record counts towards the structure's state again.")
    return redirect("record", record_id)


@require_safe
def download(request: HttpRequest, record_id: UUID, file_id: int) -> FileResponse:
    return originals.download(get_object_or_404(record_of(request, record_id).files, pk=file_id))
