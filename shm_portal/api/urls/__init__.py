from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularJSONAPIView

from shm_portal.api.urls import (
    agencies,
    alerts,
    drills,
    earthquakes,
    inspections,
    records,
    reports,
    signals,
    structures,
)


@login_not_required
@csrf_exempt
def no_such_call(request: HttpRequest, rest: str) -> JsonResponse:
    """Without this, a POST that lacks its last slash is redirected and silently becomes a GET."""
    return JsonResponse({"detail": "No such call. Every path ends with a slash."}, status=404)


app_name = "api"
urlpatterns = [
    *structures.urlpatterns,
    *records.urlpatterns,
    *signals.urlpatterns,
    *agencies.urlpatterns,
    *alerts.urlpatterns,
    *drills.urlpatterns,
    *earthquakes.urlpatterns,
    *inspections.urlpatterns,
    *reports.urlpatterns,
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    path("<path:rest>", no_such_call),
]
