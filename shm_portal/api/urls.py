from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularJSONAPIView

from shm_portal.api import records, structures


@login_not_required
@csrf_exempt
def no_such_call(request: HttpRequest, rest: str) -> JsonResponse:
    """Without this, a POST that lacks its last slash is redirected and silently becomes a GET."""
    return JsonResponse({"detail": "No such call. Every path ends with a slash."}, status=404)


app_name = "api"
urlpatterns = [
    path("structures/", structures.Structures.as_view()),
    path("structures/<slug:slug>/", structures.OneStructure.as_view()),
    path("structures/<slug:slug>/records/", records.StructureRecords.as_view()),
    path("priorities/", structures.Priorities.as_view()),
    path("records/", records.Records.as_view()),
    path("records/<uuid:record_id>/", records.OneRecord.as_view(), name="record"),
    path("records/<uuid:record_id>/hints/", records.SupplyHints.as_view()),
    path("records/<uuid:record_id>/withdraw/", records.Withdraw.as_view()),
    path("records/<uuid:record_id>/restore/", records.Restore.as_view()),
    path("records/<uuid:record_id>/files/<int:file_id>/", records.Original.as_view(), name="file"),
    path("records/<uuid:record_id>/assessments/", records.Assessments.as_view()),
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    path("<path:rest>", no_such_call),
]
