import uuid
from typing import Any

import numpy as np
from django.db import models

from domain.earthquake import Details
from domain.shaking import Grid
from shm_portal.agencies.models import Agency, User


class Earthquake(models.Model):
    """Written through `triage.placing` and `triage.grouping`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    agency = models.ForeignKey(Agency, models.PROTECT, related_name="earthquakes")
    start = models.DateTimeField()
    name = models.CharField(max_length=200, blank=True)
    magnitude = models.FloatField(null=True)
    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)
    depth_km = models.FloatField(null=True)
    is_dated = models.BooleanField(help_text="Else its start is only when a record arrived.")
    is_described = models.BooleanField(default=False, help_text="A person vouches for it.")
    is_drill = models.BooleanField(default=False)
    strongest_at = models.DateTimeField(null=True, help_text="At the most shaken structure.")
    strongest_m_s2 = models.FloatField(null=True, help_text="Null while no record shows it.")
    recorded_count = models.PositiveIntegerField(default=0, help_text="Of structures.")
    silence_due_at = models.DateTimeField(
        null=True, db_index=True, help_text="When to alert of those that sent nothing."
    )
    merged_into = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="+", help_text="Its links lead there."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        indexes = [models.Index(fields=["agency", "-start"])]

    def __str__(self) -> str:
        size = "" if self.magnitude is None else f"M{self.magnitude:.1f} "
        return f"{'Drill: ' * self.is_drill}{size}{self.name or 'Earthquake'}"

    @property
    def drill_id(self) -> uuid.UUID | None:
        """What scopes its records, states, inspections and alerts."""
        return self.pk if self.is_drill else None

    def details(self) -> Details:
        said: dict[str, Any] = {name: getattr(self, name) for name in Details.model_fields}
        said["name"] = self.name or None
        return Details.model_construct(**said)


class ShakeMap(models.Model):
    """A domain.shaking.Grid."""

    earthquake = models.OneToOneField(
        Earthquake, models.CASCADE, primary_key=True, related_name="shakemap"
    )
    name = models.CharField(max_length=255, help_text="Of the uploaded file.")
    sha256 = models.CharField(max_length=64)
    west_deg = models.FloatField()
    east_deg = models.FloatField()
    south_deg = models.FloatField()
    north_deg = models.FloatField()
    columns = models.PositiveIntegerField()
    peaks_m_s2 = models.BinaryField(help_text="Little-endian float32, row by row.")

    def __str__(self) -> str:
        return self.name

    def grid(self) -> Grid:
        peaks_m_s2 = np.frombuffer(self.peaks_m_s2, "<f4").reshape(-1, self.columns)
        return Grid(self.west_deg, self.east_deg, self.south_deg, self.north_deg, peaks_m_s2)
