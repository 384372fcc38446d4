from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from shm_portal.pages.views.access import structure_of


@require_safe
def changes(request: HttpRequest, slug: str) -> HttpResponse:
    return render(request, "monitoring/changes.html", {"structure": structure_of(request, slug)})
