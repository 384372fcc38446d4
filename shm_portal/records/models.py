import uuid
from datetime import timedelta

from django.db import models

from domain.windows import Kind
from shm_portal.agencies.models import User
from shm_portal.structures.models import Structure


class Record(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        NEEDS_INPUT = "needs_input"
        DONE = "done"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    structure = models.ForeignKey(Structure, models.PROTECT, related_name="records")
    digest = models.CharField(max_length=64, help_text="Of the files' bytes, in any order.")
    size_bytes = models.BigIntegerField()
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    message = models.TextField(blank=True, help_text="Why it failed or what it waits for.")
    lacks = models.JSONField(default=list, help_text="Values of domain.errors.Lack.")
    hints = models.JSONField(default=dict, help_text="unit, rate_hz, timezone and date_order.")
    uploaded_at = models.DateTimeField(auto_now_add=True)
    uploaded_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    withdrawn_at = models.DateTimeField(null=True)
    withdrawn_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["-uploaded_at", "id"]
        constraints = [
            models.UniqueConstraint(fields=["structure", "digest"], name="same_bytes_once")
        ]

    def __str__(self) -> str:
        return str(self.id)


class RecordFile(models.Model):
    """An original, byte for byte. Its name is the sender's text and never part of a path."""

    record = models.ForeignKey(Record, models.CASCADE, related_name="files")
    name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64)
    size_bytes = models.BigIntegerField()
    content = models.FileField(max_length=200)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class StoredTrace(models.Model):
    """A domain.Trace as last read from the files; its values are in the chunks."""

    record = models.ForeignKey(Record, models.CASCADE, related_name="traces")
    name = models.TextField()
    quantity = models.CharField(max_length=20)
    rate_hz = models.FloatField()
    start = models.DateTimeField(null=True)
    elapsed_start_s = models.FloatField()
    samples = models.BigIntegerField()
    aliases = models.JSONField()
    source = models.TextField()
    source_unit = models.TextField()
    flags = models.JSONField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class Chunk(models.Model):
    trace = models.ForeignKey(StoredTrace, models.CASCADE, related_name="chunks", db_index=False)
    first_sample = models.BigIntegerField()
    dtype = models.CharField(max_length=3, help_text="<f4, or <f8 where that would spoil them.")
    values = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["trace", "first_sample"], name="one_chunk_per_place")
        ]

    def __str__(self) -> str:
        return f"{self.trace} from sample {self.first_sample}"


class Window(models.Model):
    """A domain.windows.Window. Only an earthquake's assessment counts towards a state."""

    record = models.ForeignKey(Record, models.CASCADE, related_name="windows")
    kind = models.CharField(max_length=16, choices=[(kind.value, kind.value) for kind in Kind])
    grounds = models.TextField(blank=True, help_text="Why it is of that kind.")
    offset_s = models.FloatField(default=0, help_text="From the record's start.")
    duration_s = models.FloatField()
    start = models.DateTimeField(null=True, help_text="Null when the record is undated.")
    event = models.UUIDField(default=uuid.uuid4, help_text="Shared by copies of one earthquake.")
    resting = models.JSONField(null=True, help_text="A domain.resting.Resting, if it is ambient.")
    superseded = models.BooleanField(default=False, help_text="The record was cut another way.")

    class Meta:
        ordering = ["offset_s", "id"]

    def __str__(self) -> str:
        return f"{self.record} from {self.offset_s:g} s"

    @property
    def is_from_the_future(self) -> bool:
        """It starts after it was uploaded, by more than a logger's clock may drift."""
        return bool(self.start and self.start - self.record.uploaded_at > timedelta(minutes=5))
