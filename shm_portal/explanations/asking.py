"""Finding an assessment's explanation, and setting a worker to it if there is none yet."""

from datetime import timedelta

from django.db import transaction
from django.shortcuts import get_object_or_404
from django.utils import timezone

from domain.explanation import NO_MODEL
from shm_portal.assessments.models import Assessment
from shm_portal.explanations.models import Explanation
from shm_portal.jobs import queue
from shm_portal.jobs.models import Queue
from shm_portal.structures import store

KIND = "explain"
PRIORITY = -0.5  # after every real verdict and call-out, and before a drill
TRY_AGAIN_AFTER = timedelta(minutes=5)  # files or weights may have been restored by then


def ask(assessment: Assessment) -> Explanation:
    """Raises Http404 if the assessment has just gone with its drill."""
    if not assessment.weights_sha256:
        return Explanation(status=Explanation.Status.UNAVAILABLE, message=NO_MODEL)
    if found := _standing(assessment):
        return found
    with transaction.atomic():
        store.locked(assessment.window.record.structure_id)
        if found := _standing(assessment):  # someone else asked just now
            return found
        get_object_or_404(Assessment.objects.only("pk"), pk=assessment.pk)
        pending = Explanation(assessment_id=assessment.pk)
        pending.save()
        queue.enqueue(KIND, [str(assessment.pk)], Queue.BULK, PRIORITY)
    return pending


def _standing(assessment: Assessment) -> Explanation | None:
    lacking = (Explanation.Status.UNAVAILABLE, Explanation.Status.FAILED)
    due = {"status__in": lacking, "updated_at__lt": timezone.now() - TRY_AGAIN_AFTER}
    return Explanation.objects.filter(pk=assessment.pk).exclude(**due).first()
