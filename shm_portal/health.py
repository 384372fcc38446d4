from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, JsonResponse

from shm_portal.jobs.models import Job


@login_not_required
def health(request: HttpRequest) -> JsonResponse:
    """Whether uploads can be taken. They can without the broker, but not without the database."""
    try:
        Job.objects.exists()
    except Error:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})
