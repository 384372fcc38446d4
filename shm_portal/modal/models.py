"""Only a structure's `monitor` job writes these, under the structure's lock."""

import zlib
from datetime import datetime, timedelta

from django.db import models

import domain.modes
from shm_portal.records.models import Record
from shm_portal.structures.models import Structure


class Identification(models.Model):
    """The modes of a piece of a record or of a stream's hour, or why there are none."""

    structure = models.ForeignKey(
        Structure, models.CASCADE, related_name="identifications", db_index=False
    )
    record = models.ForeignKey(Record, models.CASCADE, null=True, related_name="identifications")
    offset_s = models.FloatField(default=0, help_text="From the record's start.")
    duration_s = models.FloatField()
    middle = models.DateTimeField(null=True, help_text="Null without a date that can be believed.")
    fingerprint = models.CharField(max_length=16, blank=True, help_text="Of how a record was read.")
    tracks = models.JSONField(default=list, help_text="Each mode's track's number, or null.")
    gains = models.JSONField(default=dict, help_text="A stream's, with polarity, where not 1.")
    message = models.TextField(blank=True, help_text="Why it has no result.")
    result = models.BinaryField(help_text="A domain.modes.Identification, as deflated JSON.")

    class Meta:
        indexes = [models.Index(fields=["structure", "middle", "id"])]

    def __str__(self) -> str:
        return f"identification {self.pk}"

    @property
    def start(self) -> datetime | None:
        return self.middle and self.middle - timedelta(seconds=self.duration_s / 2)

    def outcome(self) -> domain.modes.Identification:
        """Without its diagram."""
        if not self.result:
            return domain.modes.Identification(channels=(), modes=())
        return domain.modes.Identification.model_validate_json(zlib.decompress(self.result))


class Diagram(models.Model):
    identification = models.OneToOneField(
        Identification, models.CASCADE, primary_key=True, related_name="+"
    )
    kept_until = models.DateTimeField(null=True, db_index=True, help_text="Null: for ever.")
    content = models.BinaryField(help_text="A domain.modes.Diagram, as deflated JSON.")

    def __str__(self) -> str:
        return f"diagram {self.pk}"

    def outcome(self) -> domain.modes.Diagram:
        return domain.modes.Diagram.model_validate_json(zlib.decompress(self.content))


class Track(models.Model):
    """Never deleted, so that a mode whose records come back gets its number and series back."""

    structure = models.ForeignKey(Structure, models.CASCADE, related_name="tracks", db_index=False)
    number = models.PositiveIntegerField()
    name = models.CharField(max_length=80, help_text="Of its series; it never changes.")
    origin = models.JSONField(help_text="An inference.modal.tracking.Origin.")
    frequency_hz = models.FloatField(help_text="When it was last found.")
    sightings = models.PositiveIntegerField(default=0, help_text="Zero while no record shows it.")
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    is_lost = models.BooleanField(default=False, help_text="Other modes are found, and it is not.")

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["structure", "number"], name="track_by_number")
        ]

    def __str__(self) -> str:
        return self.name


class Checkpoint(models.Model):
    """The tracker after an identification. A change to the past is replayed from the one before."""

    structure = models.ForeignKey(Structure, models.CASCADE, related_name="+")
    middle = models.DateTimeField()
    last_id = models.BigIntegerField()
    count = models.PositiveIntegerField(help_text="Of the identifications so far.")
    tracker = models.TextField(help_text="An inference.modal.tracking.Tracker, as JSON.")

    def __str__(self) -> str:
        return f"checkpoint at {self.middle}"


class Progress(models.Model):
    structure = models.OneToOneField(Structure, models.CASCADE, primary_key=True, related_name="+")
    is_stale = models.BooleanField(default=False, help_text="The tracks are behind the modes.")
    received_ns = models.BigIntegerField(default=0, help_text="Blocks received by then are noted.")
    due_hours = models.JSONField(default=list, help_text="Of the stream, still to be identified.")
    calibration = models.CharField(
        max_length=16, blank=True, help_text="Of the gains that the stream's tracks rest on."
    )
    begun = models.JSONField(
        default=dict, help_text="How often each span was begun, if its worker never came back."
    )

    def __str__(self) -> str:
        return f"modal progress of {self.structure_id}"


class Source(models.Model):
    """A record whose calm windows have all been identified."""

    record = models.OneToOneField(
        Record, models.CASCADE, primary_key=True, related_name="modal_source"
    )
    read_at = models.DateTimeField(help_text="The record's `updated_at` of then.")

    def __str__(self) -> str:
        return f"modes of {self.record_id}"
