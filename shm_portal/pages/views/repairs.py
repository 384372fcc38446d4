from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from domain.inspection import FindingError
from shm_portal.display import times
from shm_portal.inspections import queries
from shm_portal.pages.forms.inspection import RepairForm, VoidForm, show_faults
from shm_portal.pages.views import access
from shm_portal.pages.views.inspection import telling, void_reason
from shm_portal.triage import repairing


def add(request: HttpRequest, slug: str) -> HttpResponse:
    structure, user = access.structure_of(request, slug), access.editor(request)
    form = RepairForm(access.posted(request), times.zone_of(structure))
    if form.is_valid():
        try:
            repairing.record_repair(structure, form.report(), user)
        except FindingError as error:
            show_faults(form, error)
        else:
            messages.success(
                request, "The repair is recorded. Only an inspector changes a placard."
            )
            return redirect("structure", slug)
    return render(request, "inspections/repair_form.html", {"structure": structure, "form": form})


@require_safe
def detail(request: HttpRequest, repair_id: UUID) -> HttpResponse:
    repair = get_object_or_404(queries.repairs(access.user_of(request).agency), pk=repair_id)
    context = {"structure": repair.structure, "repair": repair, "void_form": VoidForm()}
    return render(request, "inspections/repair.html", context)


@require_POST
def void(request: HttpRequest, repair_id: UUID) -> HttpResponse:
    repair = get_object_or_404(queries.repairs(access.user_of(request).agency), pk=repair_id)
    user = access.editor(request)
    with telling(request):
        repairing.void_repair(repair, void_reason(request), user)
    return redirect("repair", repair.pk)
