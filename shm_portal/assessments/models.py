import uuid
from typing import Any

from django.db import models

import domain.assessment
import domain.lasting
import domain.structure
from shm_portal.records.models import Window
from shm_portal.structures.models import Structure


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

    def lasting_change(self) -> domain.lasting.LastingChange | None:
        """Prefetch `window__lasting_changes` for a list."""
        found = (row.found() for row in self.window.lasting_changes.all())
        return next((change for change in found if change.frequencies), None)


class LastingChange(models.Model):
    """Evidence that comes days after an assessment, and so stands beside it.

    `everyday.evidence` rewrites it under the structure's lock. An earthquake's copies and its
    aftershocks share one.
    """

    structure = models.ForeignKey(Structure, models.CASCADE, related_name="+", db_index=False)
    windows = models.ManyToManyField(Window, related_name="lasting_changes")
    first_shock = models.DateTimeField()
    last_shock = models.DateTimeField()
    result = models.TextField(help_text="domain.lasting.LastingChange as JSON.")
    reason = models.TextField(blank=True, help_text="Why it rules out `none`, if it does.")
    counts_at = models.DateTimeField(null=True, help_text="Only a later ruling settles that.")
    inputs_sha256 = models.CharField(max_length=64, help_text="Of its shocks, span and limit.")
    revision = models.BigIntegerField(help_text="Of the series that it has taken in.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["structure", "first_shock"], name="one_lasting_change")
        ]

    def __str__(self) -> str:
        return f"lasting change of {self.structure}"

    def found(self) -> domain.lasting.LastingChange:
        return domain.lasting.LastingChange.model_validate_json(self.result)
