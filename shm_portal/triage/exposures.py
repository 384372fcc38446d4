"""What each structure recorded of each earthquake, and the earthquakes that it missed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from domain.damage import DamageClass
from domain.earthquake import ORIGIN_LAG, PEAK_LAG, SAME_EARTHQUAKE
from domain.shaking import HARMFUL_M_S2, SOURCE_WORDS, Source, is_missed
from domain.state import Basis, Outcome, deciding_outcome
from shm_portal.display.quantities import in_g
from shm_portal.display.times import local_time
from shm_portal.earthquakes.models import Earthquake
from shm_portal.structures.models import Structure
from shm_portal.triage.models import IS_FEARED, Exposure, StaleEstimates

ADDED_IN_TIME = timedelta(days=1)  # a structure added later than this owes no record


class Span(NamedTuple):
    """A window by its own clock."""

    start: datetime
    strongest_at: datetime
    end: datetime


class Showing(NamedTuple):
    """A window that holds an earthquake."""

    structure_id: int
    outcome: Outcome
    span: Span | None  # unless it is undated
    is_placed_by_hand: bool

    @property
    def began_at(self) -> datetime | None:
        """None if it is undated."""
        if self.span and not self.is_placed_by_hand:
            return self.span.start
        return None if self.outcome.is_undated else self.outcome.happened_at


class Recorded(NamedTuple):
    """The fields of an Exposure that come from the structure's own records."""

    assessment_id: UUID | None = None
    recorded_m_s2: float | None = None
    strongest_at: datetime | None = None
    recorded_until: datetime | None = None
    is_placed_by_hand: bool = False


def update(
    structures: Sequence[Structure],
    shown: Sequence[Showing],
    drill_id: UUID | None,
    only: Collection[UUID] = (),
) -> list[tuple[int, Outcome]]:
    """Returns an `unknown` outcome for each harmful earthquake that a structure did not record.

    Given `only`, the rows of other earthquakes stay as they are, and `shown` need not be whole.
    """
    by_id = {structure.pk: structure for structure in structures}
    stored = Exposure.objects.filter(structure__in=by_id)
    if drill_id:
        stored = stored.filter(earthquake=drill_id)
    else:
        stored = stored.filter(earthquake__is_drill=False)
    if only:
        stored = stored.filter(Q(earthquake__in=only) | IS_FEARED)
    rows = {(row.structure_id, row.earthquake_id): row for row in stored}
    groups, by_structure = defaultdict(list), defaultdict(list)
    for showing in shown:
        by_structure[showing.structure_id].append(showing)
        if showing.outcome.earthquake_id:
            groups[showing.structure_id, showing.outcome.earthquake_id].append(showing)

    changed = []
    for key in rows.keys() | groups.keys():
        if only and key[1] not in only:
            continue
        row = rows.get(key) or Exposure(structure_id=key[0], earthquake_id=key[1])
        recorded = (_recorded(groups[key]) if key in groups else Recorded())._asdict()
        if any(getattr(row, name) != value for name, value in recorded.items()):
            rows[key] = Exposure(
                structure_id=row.structure_id,
                earthquake_id=row.earthquake_id,
                estimate_m_s2=row.estimate_m_s2,
                source=row.source,
                is_quiet=row.is_quiet,
                **recorded,
            )
            changed.append(rows[key])
    if changed:
        write(changed, list(Recorded._fields))
        mark_stale({row.earthquake_id for row in changed})

    harmful = [row for row in rows.values() if (row.estimate_m_s2 or 0) >= HARMFUL_M_S2]
    earthquakes = Earthquake.objects.select_related("agency").in_bulk(
        {row.earthquake_id for row in harmful}
    )
    # So that of two equal estimates, the later gives the reason whatever the database's order.
    harmful.sort(key=lambda row: earthquakes[row.earthquake_id].start, reverse=True)
    return [
        (row.structure_id, _unrecorded(row, earthquake, by_id[row.structure_id]))
        for row in harmful
        if is_unrecorded(row, earthquake := earthquakes[row.earthquake_id], by_id[row.structure_id])
        and not any(_holds(showing, row, earthquake) for showing in by_structure[row.structure_id])
    ]


def write(rows: Sequence[Exposure], fields: list[str]) -> None:
    Exposure.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["earthquake", "structure"], update_fields=fields
    )


def mark_stale(earthquake_ids: Iterable[UUID]) -> None:
    StaleEstimates.objects.bulk_create(StaleEstimates(earthquake_id=pk) for pk in earthquake_ids)


def is_unrecorded(row: Exposure, earthquake: Earthquake, structure: Structure) -> bool:
    """Harmful shaking that its records of this earthquake should show, and do not."""
    estimate_m_s2 = row.estimate_m_s2 or 0
    return (
        estimate_m_s2 >= HARMFUL_M_S2
        and owes_a_record(structure.created_at, earthquake)
        and is_missed(row.recorded_m_s2, estimate_m_s2, spans_the_peak(row, earthquake))
    )


def owes_a_record(added_at: datetime, earthquake: Earthquake) -> bool:
    """An old or undated record of one structure says nothing of how the others stand today."""
    return earthquake.is_dated and added_at < earthquake.start + ADDED_IN_TIME


def spans_the_peak(row: Exposure, earthquake: Earthquake) -> bool:
    """Whether its strongest record is of the main shaking, and not of a shock before or after."""
    if not row.strongest_at:
        return row.is_placed_by_hand
    # Every station may have missed the main shock, so the origin time has its own say.
    marks = [(earthquake.strongest_at or earthquake.start, PEAK_LAG)]
    if earthquake.is_described:
        marks.append((earthquake.start, ORIGIN_LAG))
    until = row.recorded_until
    return until is not None and all(row.strongest_at - lag <= at <= until for at, lag in marks)


def ended_by(earthquake: Earthquake) -> datetime:
    """It was over by then, or by the time that the portal heard of it."""
    usual = min(earthquake.start + SAME_EARTHQUAKE, earthquake.created_at)
    return max(usual, earthquake.start, earthquake.strongest_at or usual)


def unrecorded_reason(row: Exposure | None, earthquake: Earthquake, structure: Structure) -> str:
    when = local_time(
        earthquake.start, structure.settings["timezone"] or earthquake.agency.timezone
    )
    sent = "Its stream shows no sign" if row and row.is_quiet else "It sent no record"
    if row and row.assessment_id:
        sent = "Its record may miss the main shaking"
    shaking = ""
    if row and row.estimate_m_s2:
        shaking = f"; about {in_g(row.estimate_m_s2)} {SOURCE_WORDS[Source(row.source)]}"
    return f"{sent} of the earthquake at {when}{shaking}."


def _recorded(group: Sequence[Showing]) -> Recorded:
    dated = [showing for showing in group if showing.span]
    strongest = max(dated, key=lambda showing: showing.outcome.shaking_m_s2, default=None)
    span = strongest.span if strongest else None
    # A sensor that fails as the shaking begins goes on writing, and shows too little.
    is_sound = strongest and not (strongest.outcome.doubtful or strongest.outcome.signal_lost)
    return Recorded(
        assessment_id=deciding_outcome([showing.outcome for showing in group]).assessment_id,
        recorded_m_s2=max(showing.outcome.shaking_m_s2 for showing in group),
        strongest_at=span.strongest_at if span else None,
        recorded_until=span.end if span and is_sound else None,
        is_placed_by_hand=any(showing.is_placed_by_hand for showing in group),
    )


def _holds(showing: Showing, row: Exposure, earthquake: Earthquake) -> bool:
    """An aftershock in the coda is assessed in a window that belongs to its main shock."""
    span, outcome = showing.span, showing.outcome
    if not span or outcome.doubtful or showing.is_placed_by_hand:
        return False
    peak_at = max(earthquake.start, earthquake.strongest_at or earthquake.start)
    is_within = span.start <= earthquake.start and peak_at + PEAK_LAG <= span.end
    return is_within and not is_missed(outcome.shaking_m_s2, row.estimate_m_s2 or 0, False)


def _unrecorded(row: Exposure, earthquake: Earthquake, structure: Structure) -> Outcome:
    return Outcome(
        DamageClass.UNKNOWN,
        unrecorded_reason(row, earthquake, structure),
        shaking_m_s2=row.estimate_m_s2 or 0,
        basis=Basis.UNRECORDED,
        happened_at=ended_by(earthquake),
        counts_at=ended_by(earthquake),
        awaited_until=earthquake.silence_due_at,
        earthquake_id=earthquake.pk,
    )
