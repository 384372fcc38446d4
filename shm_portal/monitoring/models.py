import uuid
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Self

from django.db import models
from django.db.models import Exists, OuterRef, Q

from domain import novelty
from domain.hourly import hour_at
from shm_portal.agencies.models import User
from shm_portal.structures.models import Structure

# The works move sensors: on a repair's day, and for the day that a residual is smoothed over.
REPAIR_WORKS = timedelta(days=2)


class Baseline(models.Model):
    """One version. Once fitted it is never edited, but what is known of its data may change."""

    class Status(models.TextChoices):
        FITTING = "fitting"
        READY = "ready"
        FAILED = "failed"

    class Origin(models.TextChoices):
        CHOSEN = "chosen", "Chosen by an engineer"
        RESTARTED = "restarted", "Restarted after a repair"
        GROWN = "grown", "Grown"
        SHORTENED = "shortened", "Cut short at an earthquake or a repair"
        CORRECTED = "corrected", "Fitted again on corrected data"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    structure = models.ForeignKey(Structure, models.PROTECT, related_name="baselines")
    number = models.PositiveIntegerField(help_text="From 1, for each structure.")
    line = models.PositiveIntegerField(help_text="The chosen or restarted one that it comes from.")
    origin = models.CharField(max_length=16, choices=Origin)
    repair_id = models.UUIDField(null=True, help_text="That its line restarted after.")
    healthy_from = models.DateTimeField()
    healthy_until = models.DateTimeField()
    series = models.JSONField(help_text="The names that it is given, weather among them.")
    omitted = models.JSONField(default=list, help_text="The names that the engineer left out.")
    skipped = models.JSONField(default=list, help_text="Name, first and stop hour of alarms.")
    grows = models.BooleanField(default=False)
    chosen_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    reason = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    status = models.CharField(max_length=16, choices=Status, default=Status.FITTING)
    message = models.TextField(blank=True, help_text="Why the fit failed.")
    fitted_at = models.DateTimeField(null=True)
    weights = models.FileField(max_length=200, blank=True)
    sha256 = models.CharField(max_length=64, blank=True)
    data_sha256 = models.CharField(max_length=64, blank=True, help_text="Of what it learnt from.")
    grown_readings = models.PositiveIntegerField(
        default=0, help_text="Those that it learnt from after its line's first period."
    )
    report = models.TextField(blank=True, help_text="domain.novelty.BaselineReport as JSON.")

    is_outdated = models.BooleanField(null=True, help_text="That data differs; null if unchecked.")
    set_aside = models.TextField(blank=True, help_text="Why it may not score.")

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["structure", "number"], name="baseline_by_number")
        ]

    def __str__(self) -> str:
        return f"baseline {self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise ValueError("A baseline is never edited.")
        super().save(*args, **kwargs)

    @property
    def first_hour(self) -> int:
        return hour_at(self.healthy_from)

    @property
    def stop_hour(self) -> int:
        return hour_at(self.healthy_until)

    @cached_property
    def learnt(self) -> novelty.BaselineReport | None:
        return novelty.BaselineReport.model_validate_json(self.report) if self.report else None


class Watch(models.Model):
    """How far the `monitor` job has come with a structure."""

    structure = models.OneToOneField(
        Structure, models.CASCADE, primary_key=True, related_name="watch"
    )
    baseline = models.ForeignKey(
        Baseline, models.PROTECT, null=True, related_name="+", help_text="The one in force."
    )
    revision = models.BigIntegerField(default=0, help_text="The last of its series' that was seen.")
    note = models.TextField(blank=True, help_text="Why it is not growing, or there is none.")
    unsettled_hour = models.IntegerField(
        null=True, help_text="Scoring went back to here, and the alarms have yet to follow."
    )
    fault = models.TextField(blank=True, help_text="Why the last run failed.")

    def __str__(self) -> str:
        return f"watch of {self.structure}"


class Stretch(models.Model):
    """Up to a month that one baseline scored. Written through `monitoring.stretches`."""

    structure = models.ForeignKey(Structure, models.CASCADE, related_name="+", db_index=False)
    baseline = models.ForeignKey(Baseline, models.PROTECT, related_name="+")
    first_hour = models.IntegerField()
    stop_hour = models.IntegerField()
    is_healthy = models.BooleanField(help_text="The baseline learnt from it, so it cannot alarm.")
    names = models.JSONField()
    days = models.BinaryField(help_text="Each name's largest ratio on each UTC day, as float32.")
    last_hours = models.JSONField(help_text="When each series was last judged, here or before.")
    outside_hour = models.IntegerField(null=True, help_text="The last with unlearnt weather.")
    alarms = models.JSONField(help_text="Each domain.novelty.Alarm as it stood at the end.")
    state = models.TextField(help_text="The model's, at the end.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["structure", "first_hour"], name="one_stretch")
        ]

    def __str__(self) -> str:
        return f"hours {self.first_hour} to {self.stop_hour} of {self.structure}"


class StretchScores(models.Model):
    """Apart, so that years of one series are read without the others."""

    stretch = models.ForeignKey(Stretch, models.CASCADE, related_name="scores", db_index=False)
    name = models.TextField()
    limit = models.FloatField(null=True)
    hours = models.BinaryField(help_text="An array of `stretches.HOUR_FIELDS`.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["stretch", "name"], name="one_per_stretch")]

    def __str__(self) -> str:
        return f"{self.name} in {self.stretch}"


class Finding(models.TextChoices):
    SENSOR_FAULT = "sensor_fault", "Sensor fault"
    WEATHER_OR_USE = "weather_or_use", "Weather or use"
    REAL_CHANGE = "real_change", "Real change"


_CALLS_FOR_A_MARK = Q(withdrawn_at=None) & (
    Q(finding=Finding.REAL_CHANGE) | Q(finding="", lasted_at__isnull=False, is_past=False)
)


class Alarms(models.QuerySet["Alarm"]):
    def judged(self) -> Self:
        """Gives each `is_repaired` and `marks`, which follow a repair at once."""
        repaired = Structure.objects.filter(
            Q(repairs__repaired_at__gt=OuterRef("baseline__healthy_from")),
            pk=OuterRef("structure"),
            repairs__voided_at=None,
            repairs__repaired_at__gt=OuterRef("started_at") - REPAIR_WORKS,
        )
        marks = models.ExpressionWrapper(
            _CALLS_FOR_A_MARK & Q(is_repaired=False), models.BooleanField()
        )
        return self.annotate(is_repaired=Exists(repaired)).annotate(marks=marks)

    def marking(self) -> Self:
        """Those that make their structure "changed"."""
        return self.judged().filter(_CALLS_FOR_A_MARK, is_repaired=False)


class Alarm(models.Model):
    """Keeps its id however often its hours are scored. Write it under the structure's lock."""

    class Course(models.TextChoices):
        OPEN = "open", "Still beyond the limit"
        ENDED = "ended", "Back inside the limit"
        RENEWED = "renewed", "Grew after its review, and goes on as a new alarm"
        SUPERSEDED = "superseded", "Its baseline no longer scores"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    structure = models.ForeignKey(Structure, models.PROTECT, related_name="alarms")
    baseline = models.ForeignKey(Baseline, models.PROTECT, related_name="+")
    result = models.TextField(help_text="domain.novelty.Alarm as JSON.")
    first_hour = models.IntegerField(help_text="The result's, which a renewal shares.")
    started_at = models.DateTimeField()
    last_at = models.DateTimeField(help_text="The end of its last hour beyond the limit.")
    lasted_at = models.DateTimeField(null=True, help_text="When it had gone on for 24 hours.")
    course = models.CharField(max_length=16, choices=Course)
    is_past = models.BooleanField(default=False, help_text="Long over when it was first found.")
    renews = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    withdrawn_at = models.DateTimeField(null=True, help_text="The data no longer shows it.")
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    finding = models.CharField(max_length=16, choices=Finding, blank=True)
    note = models.TextField(blank=True)
    reviewed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    reviewed_at = models.DateTimeField(null=True)
    reviewed_sizes = models.JSONField(default=dict, help_text="What the reviews saw, by series.")

    objects = Alarms.as_manager()
    is_repaired: bool  # from `judged`
    marks: bool

    class Meta:
        ordering = ["-started_at", "id"]
        indexes = [
            models.Index(fields=["structure", "last_at"]),
            models.Index(fields=["structure"], condition=_CALLS_FOR_A_MARK, name="marking_alarms"),
        ]

    def __str__(self) -> str:
        return f"alarm of {self.structure}"

    @property
    def found(self) -> novelty.Alarm:
        return novelty.Alarm.model_validate_json(self.result)

    @property
    def is_open(self) -> bool:
        return self.course == self.Course.OPEN and not self.withdrawn_at

    @property
    def ended_at(self) -> datetime | None:
        return None if self.course == self.Course.OPEN else self.last_at
