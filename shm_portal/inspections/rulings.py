"""Signed inspections and repairs, as outcomes of a structure's state."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import F, Q, QuerySet, Value
from django.utils import timezone

from domain.damage import GRADES, DamageClass
from domain.inspection import Placard, Sighting, counting_times
from domain.state import Basis, Outcome
from shm_portal.inspections.models import Inspection, Repair, Status

_DAMAGE = {DamageClass.NONE: "no damage"} | {grade: f"{grade} damage" for grade in GRADES[1:]}


def of(
    structure_ids: Sequence[int], drill_id: UUID | None, with_settled: bool = True
) -> dict[int, list[Outcome]]:
    """In one query. The settled are those before the one that the stored state has in force."""
    columns = ("structure", "pk", "damage_class")
    rows = signed(drill_id).filter(structure__in=structure_ids)
    if not with_settled:
        in_force_at = "structure__state__ruled_at"
        rows = rows.filter(Q(**{in_force_at: None}) | Q(counts_at__gte=F(in_force_at)))
    ruled = rows.values_list(*columns, "counts_at", Value(Basis.INSPECTION.value))
    if not drill_id:
        repairs = Repair.objects.filter(structure__in=structure_ids, voided_at=None)
        ruled = ruled.union(repairs.values_list(*columns, "repaired_at", Value(Basis.REPAIR.value)))
    found = defaultdict(list)
    for structure_id, pk, name, at, word in ruled:
        basis, damage_class = Basis(word), DamageClass(name)
        outcome = Outcome.ruled(basis, damage_class, _reason(basis, damage_class), at, pk)
        found[structure_id].append(outcome)
    return found


def signed(drill_id: UUID | None) -> QuerySet[Inspection]:
    return Inspection.objects.filter(drill=drill_id, status=Status.SIGNED)


def arrange(structure_id: int, drill_id: UUID | None) -> None:
    """Settles when each finding counts and whose placard is up. Call under the structure's lock."""
    rows = list(signed(drill_id).filter(structure=structure_id).order_by("signed_at"))
    repairs = Repair.objects.filter(structure=structure_id, voided_at=None)
    repaired = [] if drill_id else list(repairs.values_list("repaired_at", flat=True))
    graded = {row: GRADES.index(row.damage_class) for row in rows if row.damage_class in GRADES}
    counts_at = _times(graded, repaired)
    strictness = {row: Placard(row.placard).strictness for row in rows}
    posted_at = _times(strictness, repaired)
    posted = max(reversed(rows), key=lambda row: (posted_at[row], strictness[row]), default=None)
    for row in rows:
        fields = {
            "counts_at": counts_at.get(row, row.seen_at),
            "is_posted": row == posted,
            "is_repaired_since": any(at > posted_at[row] for at in repaired),
        }
        if any(getattr(row, name) != value for name, value in fields.items()):
            Inspection.objects.filter(pk=row.pk).update(**fields, updated_at=timezone.now())


def _times(severity: dict[Inspection, int], repaired: list[datetime]) -> dict[Inspection, datetime]:
    sightings = [Sighting(row.seen_at, value) for row, value in severity.items() if row.seen_at]
    return dict(zip(severity, counting_times(sightings, repaired), strict=True))


def _reason(basis: Basis, damage_class: DamageClass) -> str:
    if damage_class == DamageClass.UNKNOWN:
        return "An inspector could not tell how damaged it is."
    if basis == Basis.REPAIR:
        return f"It was repaired, which left {_DAMAGE[damage_class]}."
    return f"An inspector found {_DAMAGE[damage_class]}."
