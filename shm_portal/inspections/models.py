import uuid
from typing import Any

from django.db import models
from django.db.models import Q

from domain.inspection import Finding
from shm_portal.agencies.models import User
from shm_portal.assessments.models import Assessment
from shm_portal.earthquakes.models import Earthquake
from shm_portal.records.models import Window
from shm_portal.structures.models import Structure


class Status(models.TextChoices):
    ASSIGNED = "assigned"
    DRAFT = "draft"
    SIGNED = "signed"
    CANCELLED = "cancelled"
    VOIDED = "voided"


OPEN = (Status.ASSIGNED, Status.DRAFT)


class Voidable(models.Model):
    voided_at = models.DateTimeField(null=True)
    voided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    void_reason = models.TextField(blank=True)

    class Meta:
        abstract = True


class Inspection(Voidable):
    """One inspector's visit, from its assignment on. Written through `triage.inspecting`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    structure = models.ForeignKey(Structure, models.PROTECT, related_name="inspections")
    earthquake = models.ForeignKey(
        Earthquake, models.PROTECT, null=True, related_name="+", help_text="Its occasion."
    )
    drill = models.ForeignKey(
        Earthquake, models.PROTECT, null=True, related_name="+", db_index=False
    )
    status = models.CharField(max_length=16, choices=Status, default=Status.ASSIGNED)
    assignee = models.ForeignKey(User, models.PROTECT, related_name="inspections")
    assigned_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    instructions = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    # The fields of domain.inspection.Finding.
    seen_at = models.DateTimeField(null=True)
    areas = models.CharField(max_length=24, blank=True)
    conditions = models.JSONField(default=dict)
    damage_class = models.CharField(max_length=16, blank=True)
    placard = models.CharField(max_length=16, blank=True)
    restrictions = models.TextField(blank=True)
    needs_barricades = models.BooleanField(default=False)
    needs_detailed_evaluation = models.BooleanField(default=False)
    repairs_needed = models.TextField(blank=True)
    notes = models.TextField(blank=True)

    signed_at = models.DateTimeField(null=True, help_text="By the assignee.")
    signed_name = models.CharField(max_length=320, blank=True, help_text="The person's, then.")
    model_class = models.CharField(max_length=16, blank=True, help_text="When it was signed.")
    model_reason = models.TextField(blank=True)
    assessment = models.ForeignKey(
        Assessment, models.PROTECT, null=True, related_name="+", help_text="Behind model_class."
    )
    suspected_place = models.JSONField(null=True, help_text="The Suspicion that was shown.")

    # By `rulings.arrange`, from the structure's other inspections and its repairs.
    counts_at = models.DateTimeField(null=True, help_text="Null unless signed.")
    is_posted = models.BooleanField(default=False, help_text="Its placard is the latest.")
    is_repaired_since = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["assignee", "status"]),
            models.Index(fields=["-created_at", "id"]),
            models.Index(fields=["structure", "drill", "status", "is_posted"], name="how_far_on"),
            # Partial for the reason given at `Record`.
            models.Index(
                fields=["drill"], condition=Q(drill__isnull=False), name="drills_inspections"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["structure", "assignee"],
                condition=Q(status__in=OPEN, drill=None),
                name="one_open_each",
            ),
            models.UniqueConstraint(
                fields=["structure", "assignee", "drill"],
                condition=Q(status__in=OPEN),
                name="one_open_each_in_a_drill",
            ),
        ]

    def __str__(self) -> str:
        return f"inspection of {self.structure}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if Inspection.objects.filter(pk=self.pk, signed_at__isnull=False).exists():
            raise ValueError("A signed inspection is never edited.")
        super().save(*args, **kwargs)

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    def finding(self) -> Finding:
        said = {name: getattr(self, name) for name in Finding.model_fields}
        return Finding.model_validate({name: value for name, value in said.items() if value})

    def take(self, finding: Finding) -> None:
        said = finding.model_dump(mode="json", exclude={"seen_at"})
        vars(self).update({name: "" if value is None else value for name, value in said.items()})
        self.seen_at = finding.seen_at


class Photo(models.Model):
    """The original, byte for byte, and two upright JPEGs that carry none of its metadata."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    inspection = models.ForeignKey(Inspection, models.CASCADE, related_name="photos")
    name = models.CharField(max_length=255, help_text="The sender's text, never part of a path.")
    sha256 = models.CharField(max_length=64)
    size_bytes = models.PositiveIntegerField()
    original = models.FileField(max_length=200)
    preview = models.FileField(max_length=200)
    thumbnail = models.FileField(max_length=200)
    uploaded_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["uploaded_at", "id"]
        constraints = [
            models.UniqueConstraint(fields=["inspection", "sha256"], name="same_photo_once")
        ]

    def __str__(self) -> str:
        return self.name


class Repair(Voidable):
    """Always real: a drill has none."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    structure = models.ForeignKey(Structure, models.PROTECT, related_name="repairs")
    repaired_at = models.DateTimeField()
    description = models.TextField()
    damage_class = models.CharField(max_length=16, help_text="What is left.")
    recorded_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"repair of {self.structure}"


class Label(models.Model):
    """An engineer's word that a window left the damage that an inspector found."""

    window = models.OneToOneField(Window, models.PROTECT, related_name="label")
    assessment = models.ForeignKey(Assessment, models.PROTECT, related_name="+")
    inspection = models.ForeignKey(Inspection, models.CASCADE, related_name="labels")
    damage_class = models.CharField(max_length=16)
    labelled_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"{self.damage_class} for {self.window}"
