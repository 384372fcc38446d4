"""Hours are numbered as in `domain.hourly`. Writers hold the structure's lock."""

from django.db import models

from shm_portal.records.models import Record
from shm_portal.structures.models import Structure


class Origin(models.TextChoices):
    CHANNEL = "channel"  # a sensor's calibrated readings, from records and the stream
    DERIVED = "derived"  # worked out by the portal, as a mode's frequency is
    STREAM = "stream"  # as pushed, so that a correction outlives retention; never shown


class Series(models.Model):
    """It exists only while it has a reading."""

    structure = models.ForeignKey(Structure, models.CASCADE, related_name="series", db_index=False)
    name = models.TextField()
    origin = models.CharField(max_length=10, choices=Origin)
    quantity = models.CharField(max_length=20)
    unit = models.TextField(help_text="SI, or as written where the quantity is other.")
    first_hour = models.IntegerField(help_text="Of its first reading.")
    stop_hour = models.IntegerField(help_text="One after that of its last.")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["structure", "origin"])]

    def __str__(self) -> str:
        return self.name


class Stretch(models.Model):
    """128 days of one series, as `series.packing` lays them out. None is empty."""

    series = models.ForeignKey(Series, models.CASCADE, related_name="stretches", db_index=False)
    first_hour = models.IntegerField()
    dtype = models.CharField(max_length=3)
    days = models.BinaryField()  # before the hours, so that SQLite need not walk past them
    hours = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["series", "first_hour"], name="one_stretch_per_place")
        ]

    def __str__(self) -> str:
        return f"{self.series} from hour {self.first_hour}"


class Revision(models.Model):
    """A write that changed something. Within a structure, ids rise in the order of commit."""

    structure = models.ForeignKey(Structure, models.CASCADE, related_name="+", db_index=False)
    first_hour = models.IntegerField(help_text="The earliest that it changed.")

    class Meta:
        indexes = [models.Index(fields=["structure", "id"])]

    def __str__(self) -> str:
        return f"revision {self.pk}"


class Ledger(models.Model):
    """How far collecting has come. Only a structure with one, or a stream, is monitored."""

    structure = models.OneToOneField(
        Structure, models.CASCADE, primary_key=True, related_name="ledger"
    )
    channels = models.CharField(max_length=64, help_text="A digest of their settings.")
    stale = models.JSONField(default=list, help_text="[first, stop] hours to work out again.")
    stream_stale = models.JSONField(default=list, help_text="Likewise, to read from the stream.")
    stream_ns = models.BigIntegerField(default=0, help_text="Blocks received by then are noted.")

    def __str__(self) -> str:
        return f"ledger of {self.structure_id}"


class Source(models.Model):
    """A record with slow or calm windows. Its hours are null while it adds to no series."""

    record = models.OneToOneField(Record, models.CASCADE, primary_key=True, related_name="+")
    structure = models.ForeignKey(Structure, models.CASCADE, related_name="+", db_index=False)
    news = models.IntegerField(help_text="Changes to the record since it was last collected.")
    first_hour = models.IntegerField(null=True)
    stop_hour = models.IntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["structure", "stop_hour"]),
            models.Index(fields=["structure"], name="with_news", condition=models.Q(news__gt=0)),
        ]

    def __str__(self) -> str:
        return f"source {self.record_id}"
