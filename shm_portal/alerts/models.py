import uuid
from urllib.parse import urlsplit

from django.db import models
from django.db.models import Q
from django.utils import timezone

from domain.state import Basis
from shm_portal.agencies.models import Agency, User
from shm_portal.earthquakes.models import Earthquake
from shm_portal.structures.models import Structure


class Alert(models.Model):
    """A domain.notices.Notice, and what became of it. Only `outbox` adds one."""

    id = models.UUIDField(primary_key=True)
    agency = models.ForeignKey(Agency, models.PROTECT, related_name="alerts", db_index=False)
    structure = models.ForeignKey(Structure, models.CASCADE, related_name="alerts")
    earthquake = models.ForeignKey(Earthquake, models.CASCADE, null=True, related_name="+")
    is_drill = models.BooleanField(help_text="Its earthquake is then the drill.")
    kind = models.CharField(max_length=16)
    basis = models.CharField(max_length=16)
    damage_class = models.CharField(max_length=16)
    class_before = models.CharField(max_length=16)
    provisional_class = models.CharField(max_length=16, blank=True, help_text="That it replaces.")
    urgency = models.PositiveSmallIntegerField()
    score = models.FloatField()
    reason = models.TextField()
    record_id = models.UUIDField(null=True)
    assessment_id = models.UUIDField(null=True)
    alarm_id = models.UUIDField(null=True)
    series = models.JSONField(default=list, help_text="The names of those in its alarm.")
    happened_at = models.DateTimeField()
    is_undated = models.BooleanField(default=False, help_text="That is then an upload's time.")
    raised_at = models.DateTimeField()
    published_at = models.DateTimeField(help_text="Later than that, if it was held back.")
    wakes = models.BooleanField()
    is_unrouted = models.BooleanField(help_text="Its recipients are still to be chosen.")
    ended_at = models.DateTimeField(null=True)
    ended_by = models.ForeignKey("self", models.DO_NOTHING, null=True, related_name="corrects")
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", db_index=False
    )
    escalated_at = models.DateTimeField(null=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        indexes = [
            models.Index(fields=["agency", "-raised_at"]),
            models.Index(fields=["agency", "-published_at"]),
            models.Index(
                fields=["raised_at"], condition=Q(is_unrouted=True, ended_at=None), name="unrouted"
            ),
            models.Index(
                fields=["agency", "urgency", "-score"],
                condition=Q(wakes=True, ended_at=None, acknowledged_at=None),
                name="unanswered",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.structure}: {self.kind}"

    @property
    def is_provisional(self) -> bool:
        return self.basis == Basis.PROVISIONAL

    @property
    def event(self) -> Earthquake | None:
        """Its earthquake, or the one that this was merged into."""
        return self.earthquake and (self.earthquake.merged_into or self.earthquake)


class Recipient(models.Model):
    """A person's email or a webhook, and what it has asked for."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    agency = models.ForeignKey(Agency, models.PROTECT, related_name="recipients")
    user = models.OneToOneField(User, models.CASCADE, null=True, related_name="recipient")
    name = models.CharField(max_length=200, blank=True, help_text="Of a webhook.")
    url = models.TextField(blank=True, help_text="May hold a secret: only admins see it.")
    secret = models.CharField(max_length=64, blank=True)
    structures = models.ManyToManyField(Structure, related_name="+", help_text="None means all.")
    kinds = models.JSONField()
    least_class = models.CharField(max_length=16)
    drills = models.BooleanField()
    escalate_after_min = models.PositiveIntegerField(null=True, help_text="Null: first line.")
    is_paused = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.user.display_name if self.user else self.name

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""


class Delivery(models.Model):
    """One email or one call of a webhook. Its id is the message's, on every attempt."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        FAILED = "failed"
        CANCELLED = "cancelled"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    agency = models.ForeignKey(Agency, models.PROTECT, related_name="deliveries", db_index=False)
    recipient = models.ForeignKey(Recipient, models.SET_NULL, null=True, related_name="deliveries")
    to = models.CharField(max_length=200, help_text="The recipient's name, which outlasts it.")
    is_email = models.BooleanField()
    earthquake = models.ForeignKey(Earthquake, models.CASCADE, null=True, related_name="+")
    is_drill = models.BooleanField(default=False)
    is_escalation = models.BooleanField(default=False)
    alert_count = models.PositiveIntegerField(help_text="0 in a test.")
    urgency = models.PositiveSmallIntegerField(help_text="Of its worst alert.")
    status = models.CharField(max_length=16, choices=Status, default=Status.WAITING)
    tries = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(
        null=True, db_index=True, help_text="Its next try, or the end of a courier's lease."
    )
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        indexes = [models.Index(fields=["agency", "-created_at"])]

    def __str__(self) -> str:
        return f"message to {self.to}"

    @property
    def is_test(self) -> bool:
        return not self.alert_count


class Parcel(models.Model):
    """One alert for one recipient, which waits until it is packed into a delivery."""

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="parcels", db_index=False)
    recipient = models.ForeignKey(Recipient, models.SET_NULL, null=True, related_name="+")
    delivery = models.ForeignKey(Delivery, models.CASCADE, null=True, related_name="parcels")
    is_escalation = models.BooleanField()
    due_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["alert", "recipient"], name="told_once")]

    def __str__(self) -> str:
        return f"{self.alert} for {self.recipient}"


class Attempt(models.Model):
    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="attempts")
    started_at = models.DateTimeField(default=timezone.now)
    succeeded = models.BooleanField(null=True, help_text="Null until its answer is stored.")
    result = models.TextField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.result


class Maintenance(models.Model):
    """A span in which a station's alerts are held back."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    structure = models.ForeignKey(Structure, models.CASCADE, related_name="maintenance")
    start = models.DateTimeField()
    end = models.DateTimeField()
    note = models.CharField(max_length=200, blank=True)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"maintenance of {self.structure}"

    @property
    def status(self) -> str:
        now = timezone.now()
        if self.end <= max(self.start, now):
            return "over"
        return "planned" if now < self.start else "running"
