from django.db import models

from shm_portal.earthquakes.models import Earthquake
from shm_portal.structures.models import Structure


class Drill(models.Model):
    """How a simulated earthquake is being played. Written through `drills.actions` and its job."""

    earthquake = models.OneToOneField(
        Earthquake, models.CASCADE, primary_key=True, related_name="simulation"
    )
    silent_share = models.FloatField()
    seed = models.BigIntegerField()
    is_ending = models.BooleanField(default=False, help_text="Its job is removing it.")
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return str(self.earthquake)


class Station(models.Model):
    """One structure's part in a drill."""

    class Fate(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        SILENT = "silent"
        UNTRIGGERED = "untriggered"  # shaken too faintly
        NO_SENSORS = "no_sensors"
        SKIPPED = "skipped"  # a real earthquake came first
        FAILED = "failed"

    drill = models.ForeignKey(Drill, models.CASCADE, related_name="stations", db_index=False)
    structure = models.ForeignKey(Structure, models.CASCADE, related_name="+")
    distance_km = models.FloatField()
    ground_m_s2 = models.FloatField(help_text="The true peak, which only the simulator is told.")
    fate = models.CharField(max_length=16, choices=Fate)

    class Meta:
        indexes = [models.Index(fields=["drill", "fate", "-ground_m_s2"])]

    def __str__(self) -> str:
        return f"{self.structure} in {self.drill}"
