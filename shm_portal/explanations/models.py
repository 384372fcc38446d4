from django.db import models

import domain.explanation
from shm_portal.assessments.models import Assessment


class Explanation(models.Model):
    """Once it is ready it never changes, and outlasts the weights that made it."""

    class Status(models.TextChoices):
        PENDING = "pending"
        READY = "ready"
        UNAVAILABLE = "unavailable"
        FAILED = "failed"

    assessment = models.OneToOneField(Assessment, models.CASCADE, primary_key=True)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    message = models.TextField(blank=True, help_text="Why there is none.")
    result = models.TextField(blank=True, help_text="domain.Explanation as JSON.")
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"explanation of {self.assessment_id}"

    def outcome(self) -> domain.explanation.Explanation | None:
        if self.status != self.Status.READY:
            return None
        return domain.explanation.Explanation.model_validate_json(self.result)
