"""Muting a station while it is worked on."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from shm_portal.alerts import maintenance
from shm_portal.display.times import zone_of
from shm_portal.pages.forms.alerts import MaintenanceForm
from shm_portal.pages.views import access
from shm_portal.pages.views.alerts import PAGE_ROWS


@require_safe
def listing(request: HttpRequest) -> HttpResponse:
    rows = maintenance.of(access.user_of(request).agency).order_by("-end", "pk")
    page = Paginator(rows, PAGE_ROWS).get_page(request.GET.get("page"))
    return render(request, "alerts/maintenance.html", {"page": page})


def plan(request: HttpRequest, slug: str) -> HttpResponse:
    structure, user = access.structure_of(request, slug), access.editor(request)
    form, zone = MaintenanceForm(access.posted(request)), zone_of(structure)
    with timezone.override(zone):
        is_valid = form.is_valid()
    if is_valid:
        maintenance.plan(structure, form.value, user)
        messages.info(request, "The maintenance window is saved.")
        return redirect("structure", slug)
    context = {"form": form, "structure": structure, "zone": zone}
    return render(request, "alerts/maintenance_form.html", context)


@require_POST
def end(request: HttpRequest, window_id: UUID) -> HttpResponse:
    window = get_object_or_404(maintenance.of(access.user_of(request).agency), pk=window_id)
    maintenance.end(window, access.editor(request))
    messages.info(request, f"That window no longer mutes {window.structure}.")
    return redirect("maintenance")
