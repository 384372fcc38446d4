"""An agency's drills, and how far each has come."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from domain.shaking import HARMFUL_M_S2
from shm_portal.agencies.models import Agency
from shm_portal.drills.models import Drill, Station
from shm_portal.earthquakes.models import Earthquake
from shm_portal.records.models import Record
from shm_portal.triage.queries import PENDING

Status = Literal["running", "stopped", "done", "ending"]
_ABSENCES = {
    Station.Fate.SILENT: "Kept silent",
    Station.Fate.UNTRIGGERED: "Too far away to trigger",
    Station.Fate.NO_SENSORS: "With no accelerometer in service",
    Station.Fate.SKIPPED: "Left out for the real earthquake",
    Station.Fate.FAILED: "Could not be simulated",
}


@dataclass(frozen=True)
class Progress:
    drill: Drill
    fates: Counter[str]  # of stations
    assessing: int

    @property
    def status(self) -> Status:
        if self.drill.is_ending:
            return "ending"
        if self.fates[Station.Fate.SKIPPED]:
            return "stopped"
        return "running" if self.fates[Station.Fate.WAITING] or self.assessing else "done"

    @property
    def assessed(self) -> int:
        return self.fates[Station.Fate.SENT] - self.assessing

    @property
    def expected(self) -> int:
        return self.fates[Station.Fate.SENT] + self.fates[Station.Fate.WAITING]

    @property
    def absences(self) -> list[str]:
        """Why the other structures send nothing."""
        counts = ((words, self.fates[fate]) for fate, words in _ABSENCES.items())
        return [f"{words}: {count:,}" for words, count in counts if count]


def drills(agency: Agency) -> QuerySet[Drill]:
    return Drill.objects.filter(earthquake__agency=agency).select_related("earthquake")


def progress(of: Sequence[Drill]) -> list[Progress]:
    fates: dict[UUID, Counter[str]] = defaultdict(Counter)
    stations = Station.objects.filter(drill__in=of).values_list("drill", "fate")
    for drill_id, fate, count in stations.annotate(Count("pk")):
        fates[drill_id][fate] = count
    pending = Record.with_drills.filter(drill__in=[drill.pk for drill in of], status__in=PENDING)
    assessing = dict(pending.order_by().values_list("drill").annotate(Count("pk")))
    return [Progress(drill, fates[drill.pk], assessing.get(drill.pk, 0)) for drill in of]


def real_earthquake(drill: Drill) -> Earthquake | None:
    """One that has come since the drill began. An old record or a faint tremor is none."""
    simulated = drill.earthquake
    real = Earthquake.objects.filter(
        Q(strongest_m_s2__gte=HARMFUL_M_S2) | Q(is_described=True),
        agency=simulated.agency_id,
        is_drill=False,
        is_dated=True,
        merged_into=None,
        start__gte=simulated.start,
    )
    return real.order_by("-start").first()
