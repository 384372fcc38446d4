import uuid
from typing import cast

from django.db import models

from domain.earthquake import CLOCK_DRIFT, is_believable
from domain.trace import SI_UNITS, Header, Mark, Quantity, Samples, Trace, name_key
from domain.windows import Kind
from shm_portal.agencies.models import User
from shm_portal.earthquakes.models import Earthquake
from shm_portal.structures.models import Structure


class RealRecords(models.Manager["Record"]):
    """The default, so that a drill's records show only where they are asked for."""

    def get_queryset(self) -> models.QuerySet["Record"]:
        return super().get_queryset().filter(drill=None)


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
    hints = models.JSONField(default=dict, help_text="The fields of records.hints.RecordHints.")
    uploaded_at = models.DateTimeField(auto_now_add=True)
    uploaded_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    confirmed_at = models.DateTimeField(null=True, help_text="Its channels, by an engineer.")
    confirmed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    withdrawn_at = models.DateTimeField(null=True)
    withdrawn_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    drill = models.ForeignKey(
        Earthquake, models.PROTECT, null=True, related_name="+", db_index=False
    )
    updated_at = models.DateTimeField(auto_now=True)

    with_drills = models.Manager()
    objects = RealRecords()

    class Meta:
        default_manager_name = "objects"
        ordering = ["-uploaded_at", "id"]
        constraints = [
            models.UniqueConstraint(fields=["structure", "digest"], name="same_bytes_once")
        ]
        indexes = [
            models.Index(fields=["-uploaded_at", "id"]),
            models.Index(fields=["status", "-uploaded_at"]),
            models.Index(fields=["updated_at"]),
            models.Index(
                fields=["-uploaded_at", "id"],
                condition=models.Q(withdrawn_at__isnull=False),
                name="withdrawn_records",
            ),
            # Given a whole index, SQLite finds every real record through it, and ignores the rest.
            models.Index(
                fields=["drill"], condition=models.Q(drill__isnull=False), name="drills_records"
            ),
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


class TraceSet(models.Model):
    """One reading of a record's files. Readers see only the published one."""

    record = models.ForeignKey(Record, models.CASCADE, related_name="trace_sets")
    published = models.BooleanField(default=False)
    checksum = models.CharField(max_length=64, help_text="Of its samples and what is said of them.")
    unchanged_since = models.DateTimeField(help_text="Every later assessment used these traces.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["record"], condition=models.Q(published=True), name="one_published"
            )
        ]

    def __str__(self) -> str:
        return f"reading {self.pk} of {self.record}"


class Series(models.Model):
    """One channel's chunks, which a new reading takes over if its samples are the same."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    record = models.ForeignKey(Record, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return str(self.id)


class StoredTrace(models.Model):
    """A domain.Trace without its values. `samples.current` gives a record's."""

    trace_set = models.ForeignKey(TraceSet, models.CASCADE, related_name="traces")
    series = models.ForeignKey(Series, models.PROTECT, related_name="traces")
    checksum = models.CharField(max_length=64, help_text="Of its values.")
    name = models.TextField()
    quantity = models.CharField(max_length=20)
    rate_hz = models.FloatField()
    start = models.DateTimeField(null=True)
    elapsed_start_s = models.FloatField()
    clock_shift_s = models.FloatField()
    samples = models.BigIntegerField(help_text="Gaps included.")
    recorded = models.BigIntegerField(help_text="Samples that are not gaps.")
    peak = models.FloatField(null=True)
    preview = models.JSONField(help_text="About 120 of [min, max], or null in a gap.")
    aliases = models.JSONField()
    source = models.TextField()
    source_unit = models.TextField()
    flags = models.JSONField()
    marks = models.JSONField(help_text="Each has the fields of domain.trace.Mark.")
    header = models.JSONField(help_text="The fields of domain.trace.Header.")
    lacks = models.JSONField(help_text="Words, by domain.errors.Lack.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    @property
    def name_keys(self) -> tuple[str, ...]:
        return tuple(name_key(name) for name in (self.name, *self.aliases))

    @property
    def unit(self) -> str:
        return SI_UNITS.get(cast(Quantity, self.quantity), self.source_unit)

    @property
    def duration_s(self) -> float:
        return self.samples / self.rate_hz

    def as_trace(self, values: Samples) -> Trace:
        return Trace(
            name=self.name,
            values=values,
            rate_hz=self.rate_hz,
            quantity=cast(Quantity, self.quantity),
            start=self.start,
            elapsed_start_s=self.elapsed_start_s,
            aliases=tuple(self.aliases),
            source=self.source,
            source_unit=self.source_unit,
            flags=tuple(self.flags),
            marks=tuple(Mark(**mark) for mark in self.marks),
            header=Header(**self.header),
            clock_shift_s=self.clock_shift_s,
            lacks=self.lacks,
        )


class Chunk(models.Model):
    """A run of samples, or of the extremes of longer spans. One that is all gap is not stored."""

    series = models.ForeignKey(Series, models.CASCADE, related_name="chunks", db_index=False)
    span = models.IntegerField(help_text="Samples to an entry; past 1, it is min, max and gap.")
    first = models.BigIntegerField(help_text="The number of its first entry.")
    dtype = models.CharField(max_length=3, help_text="<f4, or <f8 where that would spoil them.")
    values = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["series", "span", "first"], name="one_chunk_per_place")
        ]

    def __str__(self) -> str:
        return f"{self.series} by {self.span} from {self.first}"


class Window(models.Model):
    """A domain.windows.Window. Only an earthquake's assessment counts towards a state."""

    record = models.ForeignKey(Record, models.CASCADE, related_name="windows")
    kind = models.CharField(max_length=16, choices=[(kind.value, kind.value) for kind in Kind])
    grounds = models.TextField(blank=True, help_text="Why it is of that kind.")
    offset_s = models.FloatField(default=0, help_text="From the record's start.")
    duration_s = models.FloatField()
    start = models.DateTimeField(null=True, help_text="Null when the record is undated.")
    ended_by = models.DateTimeField(help_text="Its end, or its upload if its date is no help.")
    event = models.UUIDField(
        default=uuid.uuid4, db_index=True, help_text="Shared by one structure's copies of it."
    )
    earthquake = models.ForeignKey(Earthquake, models.PROTECT, null=True, related_name="windows")
    is_placed_by_hand = models.BooleanField(default=False, help_text="In that earthquake.")
    resting = models.JSONField(null=True, help_text="A domain.resting.Resting, if it is ambient.")
    superseded = models.BooleanField(default=False, help_text="The record was cut another way.")

    class Meta:
        ordering = ["offset_s", "id"]

    def __str__(self) -> str:
        return f"{self.record} from {self.offset_s:g} s"

    @property
    def end_s(self) -> float:
        return self.offset_s + self.duration_s

    @property
    def is_from_the_future(self) -> bool:
        """It starts after it was uploaded, by more than a logger's clock may drift."""
        return bool(self.start and self.start - self.record.uploaded_at > CLOCK_DRIFT)

    @property
    def is_dated(self) -> bool:
        return is_believable(self.start, self.record.uploaded_at)
