import uuid
from typing import Any

from django.db import models

import domain.assessment
import domain.structure
from shm_portal.records.models import Window


class Assessment(models.Model):
    """Written once. The only later change is that a newer one supersedes it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    window = models.ForeignKey(Window, models.PROTECT, related_name="assessments")
    created_at = models.DateTimeField(auto_now_add=True)
    superseded = models.BooleanField(default=False)

    # Text, because PostgreSQL's jsonb reorders keys.
    result = models.TextField(help_text="domain.Assessment as JSON.")
    description = models.TextField(help_text="The domain.Structure that was used, as JSON.")
    files = models.JSONField(help_text="The name and sha256 of each file.")
    hints = models.JSONField()
    weights_sha256 = models.CharField(max_length=64, blank=True)
    portal_version = models.CharField(max_length=32)

    # The fields of domain.state.Outcome, so that a state needs no result parsed.
    damage_class = models.CharField(max_length=16)
    reason = models.TextField()
    damage = models.FloatField(null=True)
    shaking_m_s2 = models.FloatField()
    signal_lost = models.BooleanField()
    doubtful = models.BooleanField()
    # And what lists show.
    confidence = models.FloatField(null=True, help_text="The model's chance of that class.")
    peak_drift = models.FloatField(null=True, help_text="Measured.")
    strongest_s = models.FloatField(help_text="When it moved most, from the window's start.")
    frequencies = models.JSONField(help_text="Each has azimuth_deg, before_hz and after_hz.")

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["window"], condition=models.Q(superseded=False), name="one_current"
            )
        ]
        indexes = [
            models.Index(fields=["-created_at", "id"]),
            models.Index(fields=["damage_class", "-created_at"]),
            models.Index(
                fields=["-created_at", "id"],
                condition=models.Q(superseded=True),
                name="superseded_assessments",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.damage_class} for {self.window}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise ValueError("An assessment is never edited.")
        super().save(*args, **kwargs)

    def outcome(self) -> domain.assessment.Assessment:
        return domain.assessment.Assessment.model_validate_json(self.result)

    def described(self) -> domain.structure.Structure:
        return domain.structure.Structure.model_validate_json(self.description)
