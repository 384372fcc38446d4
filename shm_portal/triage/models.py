from django.db import models

from shm_portal.records.models import Record
from shm_portal.structures.models import Structure


class StructureState(models.Model):
    """domain.state.State, as `triage.states` last wrote it. Read it through `triage.queries`."""

    structure = models.OneToOneField(
        Structure, models.CASCADE, primary_key=True, related_name="state"
    )
    damage_class = models.CharField(max_length=16)
    reason = models.TextField()
    priority_weight = models.FloatField(null=True)
    damage = models.FloatField(null=True)
    consequence = models.FloatField()
    consequence_data_missing = models.BooleanField()
    urgency = models.PositiveSmallIntegerField(help_text="A domain.state.Urgency.")
    score = models.FloatField()
    overdue = models.BooleanField()
    last_data_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(
        null=True, db_index=True, help_text="When it will turn overdue; null once it has."
    )
    deciding_record = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"{self.structure}: {self.damage_class}"
