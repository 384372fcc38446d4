"""What the pages and the API read of modes."""

from django.db.models import Q, QuerySet

import domain.modes
from shm_portal.modal.models import Diagram, Identification, Track
from shm_portal.structures.models import Structure


def identifications(structure: Structure) -> QuerySet[Identification]:
    """A withdrawn record's are gone at once, though the job has still to remove them."""
    return structure.identifications.filter(record__withdrawn_at=None)


def tracks(structure: Structure) -> QuerySet[Track]:
    return structure.tracks.filter(sightings__gt=0).defer("origin")


def diagram_of(row: Identification) -> domain.modes.Diagram | None:
    stored = Diagram.objects.filter(pk=row.pk).first()
    return stored.outcome() if stored else None


def neighbours(row: Identification) -> tuple[int | None, int | None]:
    """The ids of the one before and the one after: in time, or else within its record."""
    field = "middle" if row.middle else "offset_s"
    value, rows = getattr(row, field), identifications(row.structure).values_list("pk", flat=True)
    rows = rows if row.middle else rows.filter(record=row.record_id)

    def next_one(past: str, sign: str) -> int | None:
        beyond = Q(**{f"{field}__{past}": value}) | Q(**{f"pk__{past}": row.pk})
        found = rows.filter(beyond, **{f"{field}__{past}e": value})
        return found.order_by(sign + field, f"{sign}pk").first()

    return next_one("lt", "-"), next_one("gt", "")
