from django.db import models

from domain.damage import DamageClass
from domain.shaking import HARMFUL_M_S2
from domain.state import Basis
from shm_portal.assessments.models import Assessment
from shm_portal.earthquakes.models import Earthquake
from shm_portal.records.models import Record
from shm_portal.structures.models import Structure

IS_FEARED = models.Q(estimate_m_s2__gte=HARMFUL_M_S2)  # harmful shaking that no record shows
IS_HARMFUL = models.Q(recorded_m_s2__gte=HARMFUL_M_S2) | IS_FEARED


class Standing(models.Model):
    """domain.state.State, as `triage.states` last wrote it. Read it through `triage.queries`."""

    damage_class = models.CharField(max_length=16)
    reason = models.TextField()
    basis = models.CharField(max_length=16, help_text="A domain.state.Basis, of the class.")
    priority_weight = models.FloatField(null=True)
    damage = models.FloatField(null=True)
    consequence = models.FloatField()
    consequence_data_missing = models.BooleanField()
    urgency = models.PositiveSmallIntegerField(help_text="A domain.state.Urgency.")
    score = models.FloatField()
    overdue = models.BooleanField()
    unwatched = models.BooleanField(default=False, help_text="Overdue by the consumer's fault.")
    signal_lost = models.BooleanField()
    doubtful = models.BooleanField()
    stuck = models.BooleanField(help_text="A record failed or waits for input.")
    pending = models.BooleanField(help_text="A record is queued or running.")
    unrecorded = models.BooleanField(help_text="It sent no record of harmful shaking.")
    softened = models.BooleanField(default=False, help_text="A frequency stays down.")
    changed_since = models.DateTimeField(null=True, help_text="Of the first alarm that marks it.")
    change_reason = models.TextField(blank=True)
    ruled_at = models.DateTimeField(null=True, help_text="Of the inspection or repair in force.")
    reopened = models.BooleanField(help_text="It has been shaken strongly since then.")
    last_data_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(
        null=True, db_index=True, help_text="When it will turn overdue; null once it has."
    )
    deciding_record = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+")
    deciding_assessment = models.ForeignKey(Assessment, models.PROTECT, null=True, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True

    @property
    def provisional(self) -> bool:
        return self.basis == Basis.PROVISIONAL

    @property
    def changed(self) -> bool:
        return self.changed_since is not None

    @property
    def is_in_doubt(self) -> bool:
        """Shaking went unassessed, as opposed to none having come yet."""
        is_unknown = (self.damage_class, self.basis) == (DamageClass.UNKNOWN, Basis.ASSESSMENT)
        return is_unknown or self.stuck or self.unrecorded or self.signal_lost or self.softened


class StructureState(Standing):
    structure = models.OneToOneField(
        Structure, models.CASCADE, primary_key=True, related_name="state"
    )

    def __str__(self) -> str:
        return f"{self.structure}: {self.damage_class}"


class DrillState(Standing):
    """What the state would be, had nothing happened but the drill."""

    drill = models.ForeignKey(Earthquake, models.CASCADE, related_name="+")
    structure = models.ForeignKey(Structure, models.CASCADE, related_name="drill_states")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["drill", "structure"], name="one_per_drill")]

    def __str__(self) -> str:
        return f"{self.structure} in {self.drill}: {self.damage_class}"


class Exposure(models.Model):
    """What one structure went through in one earthquake. Write it under the structure's lock."""

    earthquake = models.ForeignKey(
        Earthquake, models.CASCADE, related_name="exposures", db_index=False
    )
    structure = models.ForeignKey(Structure, models.CASCADE, related_name="exposures")
    # By `triage.exposures`, from its records.
    assessment = models.ForeignKey(
        Assessment, models.PROTECT, null=True, related_name="+", help_text="The worst."
    )
    recorded_m_s2 = models.FloatField(null=True)
    strongest_at = models.DateTimeField(null=True, help_text="Null unless a record is dated.")
    recorded_until = models.DateTimeField(null=True)  # that record's end, unless it is doubtful
    is_placed_by_hand = models.BooleanField(default=False)
    is_quiet = models.BooleanField(default=False, help_text="Its stream shows no shaking in it.")
    # By `triage.spreading`, from everyone else's.
    estimate_m_s2 = models.FloatField(null=True, help_text="Only where its records miss it.")
    source = models.CharField(max_length=16, blank=True, help_text="A domain.shaking.Source.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["earthquake", "structure"], name="one_exposure")
        ]
        indexes = [models.Index(fields=["structure"], condition=IS_HARMFUL, name="harmful_shaking")]

    def __str__(self) -> str:
        return f"{self.structure} in {self.earthquake}"


class StaleEstimates(models.Model):
    """A row asks the scheduler for new ones. A flag on the earthquake would make workers queue."""

    earthquake = models.ForeignKey(Earthquake, models.CASCADE, related_name="+")
    asked_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return str(self.earthquake)
