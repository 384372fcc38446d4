"""What a healthy period may not span: a repair, or hard shaking that nobody has cleared."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Max, Q

from domain.damage import GRADES, DamageClass
from domain.hourly import hour_at
from shm_portal.inspections import rulings
from shm_portal.monitoring.status import when
from shm_portal.structures.models import Structure
from shm_portal.triage.models import IS_HARMFUL, Exposure


@dataclass(frozen=True)
class Obstacle:
    at: datetime
    words: str
    repair_id: UUID | None = None

    @property
    def hour(self) -> int:
        return hour_at(self.at)


def of(structure: Structure) -> list[Obstacle]:
    """The earliest first. Shaking counts whether it was recorded or only estimated."""
    repairs = structure.repairs.filter(voided_at=None).values_list("repaired_at", "pk")
    found = [Obstacle(at, f"the repair of {when(at, structure)}", pk) for at, pk in repairs]
    sound = rulings.signed(None).filter(structure=structure, damage_class=DamageClass.NONE)
    sound_at = sound.aggregate(at=Max("counts_at"))["at"]
    shaken = Exposure.objects.filter(
        IS_HARMFUL | Q(assessment__damage_class__in=GRADES[1:]),
        structure=structure,
        earthquake__is_drill=False,
        earthquake__merged_into=None,
    )
    for start, strongest_at in shaken.values_list("earthquake__start", "strongest_at"):
        if not sound_at or sound_at < max(start, strongest_at or start):
            words = f"the earthquake of {when(start, structure)}, which no inspection has cleared"
            found.append(Obstacle(start, words))
    return sorted(found, key=lambda obstacle: obstacle.at)


def first_within(
    obstacles: list[Obstacle], start: datetime, end: datetime | None = None
) -> Obstacle | None:
    """One may begin with the very end of a repair, but not with the start of an earthquake."""
    later = (o for o in obstacles if o.at > start or (o.at == start and not o.repair_id))
    return next((o for o in later if end is None or o.at < end), None)
