"""What each structure recorded of each earthquake, and the earthquakes that it missed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from domain.damage import DamageClass
from domain.earthquake import SAME_EARTHQUAKE
from domain.shaking import HARMFUL_M_S2, SOURCE_WORDS, Source, is_missed
from domain.state import Basis, Outcome, deciding_outcome
from shm_portal.display.quantities import in_g
from shm_portal.display.times import local_time
from shm_portal.earthquakes.models import Earthquake
from shm_portal.structures.models import Structure
from shm_portal.triage.models import Exposure, StaleEstimates

ADDED_IN_TIME = timedelta(days=1)  # a structure added later than this owes no record
_NOT_RECORDED = {
    "assessment_id": None,
    "recorded_m_s2": None,
    "strongest_at": None,
    "recorded_until": None,
    "is_placed_by_hand": False,
}


class Showing(NamedTuple):
    """A window that holds an earthquake."""

    structure_id: int
    outcome: Outcome
    strongest_at: datetime | None
    is_placed_by_hand: bool


def update(
    structures: Sequence[Structure], shown: Sequence[Showing], drill_id: UUID | None
) -> list[tuple[int, Outcome]]:
    """Returns an `unknown` outcome for each harmful earthquake that a structure did not record."""
    by_id = {structure.pk: structure for structure in structures}
    stored = Exposure.objects.filter(structure__in=by_id)
    if drill_id:
        stored = stored.filter(earthquake=drill_id)
    else:
        stored = stored.filter(earthquake__is_drill=False)
    rows = {(row.structure_id, row.earthquake_id): row for row in stored}
    groups = defaultdict(list)
    for showing in shown:
        if showing.outcome.earthquake_id:
            groups[showing.structure_id, showing.outcome.earthquake_id].append(showing)

    changed = []
    for key in rows.keys() | groups.keys():
        row = rows.get(key) or Exposure(structure_id=key[0], earthquake_id=key[1])
        recorded = _recorded(groups[key]) if key in groups else _NOT_RECORDED
        if any(getattr(row, name) != value for name, value in recorded.items()):
            vars(row).update(recorded, id=None)
            changed.append(row)
    if changed:
        write(changed, list(_NOT_RECORDED))
        mark_stale({row.earthquake_id for row in changed})

    harmful = [row for row in rows.values() if (row.estimate_m_s2 or 0) >= HARMFUL_M_S2]
    earthquakes = Earthquake.objects.select_related("agency").in_bulk(
        {row.earthquake_id for row in harmful}
    )
    return [
        (row.structure_id, _unrecorded(row, earthquake, by_id[row.structure_id]))
        for row in harmful
        if owes_a_record(
            by_id[row.structure_id].created_at, earthquake := earthquakes[row.earthquake_id]
        )
        and is_missed(row.recorded_m_s2, row.estimate_m_s2 or 0, spans_the_peak(row, earthquake))
    ]


def write(rows: Sequence[Exposure], fields: list[str]) -> None:
    Exposure.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["earthquake", "structure"], update_fields=fields
    )


def mark_stale(earthquake_ids: Iterable[UUID]) -> None:
    StaleEstimates.objects.bulk_create(StaleEstimates(earthquake_id=pk) for pk in earthquake_ids)


def owes_a_record(added_at: datetime, earthquake: Earthquake) -> bool:
    """An old or undated record of one structure says nothing of how the others stand today."""
    return earthquake.is_dated and added_at < earthquake.start + ADDED_IN_TIME


def spans_the_peak(row: Any, earthquake: Earthquake) -> bool:
    """Whether a structure was still recording when the earthquake was at its strongest."""
    peak_at = earthquake.strongest_at or earthquake.start
    return row.is_placed_by_hand or bool(row.recorded_until and row.recorded_until >= peak_at)


def unrecorded_reason(row: Exposure | None, earthquake: Earthquake, structure: Structure) -> str:
    when = local_time(
        earthquake.start, structure.settings["timezone"] or earthquake.agency.timezone
    )
    sent = (
        "Its record may miss the main shaking" if row and row.assessment_id else "It sent no record"
    )
    shaking = ""
    if row and row.estimate_m_s2:
        shaking = f"; about {in_g(row.estimate_m_s2)} {SOURCE_WORDS[Source(row.source)]}"
    return f"{sent} of the earthquake at {when}{shaking}."


def _recorded(group: Sequence[Showing]) -> dict[str, Any]:
    dated = [showing for showing in group if showing.strongest_at]
    strongest = max(dated, key=lambda showing: showing.outcome.shaking_m_s2, default=None)
    ends = [showing.outcome.happened_at for showing in dated if showing.outcome.happened_at]
    return {
        "assessment_id": deciding_outcome([showing.outcome for showing in group]).assessment_id,
        "recorded_m_s2": max(showing.outcome.shaking_m_s2 for showing in group),
        "strongest_at": strongest and strongest.strongest_at,
        "recorded_until": max(ends, default=None),
        "is_placed_by_hand": any(showing.is_placed_by_hand for showing in group),
    }


def _unrecorded(row: Exposure, earthquake: Earthquake, structure: Structure) -> Outcome:
    # It was over by then, or by the time that the portal heard of it.
    ended_by = max(earthquake.start, min(earthquake.start + SAME_EARTHQUAKE, earthquake.created_at))
    return Outcome(
        DamageClass.UNKNOWN,
        unrecorded_reason(row, earthquake, structure),
        shaking_m_s2=row.estimate_m_s2 or 0,
        basis=Basis.UNRECORDED,
        happened_at=ended_by,
        counts_at=ended_by,
        awaited_until=earthquake.silence_due_at,
        earthquake_id=earthquake.pk,
    )
