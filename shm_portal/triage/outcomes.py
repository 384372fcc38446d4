"""Everything that counts towards the states of some structures, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any
from uuid import UUID

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from domain.damage import DamageClass
from domain.earthquake import SAME_EARTHQUAKE, is_believable
from domain.state import Basis, Outcome
from domain.windows import Kind
from shm_portal.assessments.models import Assessment
from shm_portal.inspections import rulings
from shm_portal.records.models import Record, Window
from shm_portal.series import apart
from shm_portal.structures.models import Channel, Structure
from shm_portal.triage import changes, exposures, outages, provisional, settled
from shm_portal.triage.liveness import Stream

_UNFINISHED: dict[str, tuple[Basis, str]] = {
    Record.Status.QUEUED: (Basis.PENDING, "A record is being assessed."),
    Record.Status.RUNNING: (Basis.PENDING, "A record is being assessed."),
    Record.Status.NEEDS_INPUT: (Basis.STUCK, "A record is waiting for input."),
    Record.Status.FAILED: (Basis.STUCK, "A record could not be assessed."),
}
_OWN_FIELDS = ("damage", "shaking_m_s2", "signal_lost", "doubtful", "reason")


def of(
    structures: Sequence[Structure],
    drill_id: UUID | None,
    streams: Mapping[int, Stream],
    only: Collection[UUID],
) -> dict[int, list[Outcome]]:
    """By structure. Brings their exposures up to date on the way. See `refresh_all` for `only`."""
    ids = [structure.pk for structure in structures]
    ruled = rulings.of(ids, drill_id, with_settled=not only)
    found: dict[int, list[Outcome]] = defaultdict(list, ruled)
    shown = shown_by(ids, drill_id, *([settled.still_telling(ids, only)] if only else []))
    for showing in shown:
        found[showing.structure_id].append(showing.outcome)
    for structure_id, outcome in exposures.update(structures, shown, drill_id, only):
        found[structure_id].append(outcome)
    for structure_id, stream in streams.items():
        found[structure_id] += stream.outcomes
    streamed = [showing for showing in shown if showing.structure_id in streams]
    for structure_id, outcome in (
        # Even a query that can match nothing takes a millisecond to build.
        *(provisional.outcomes(list(streams)) if streams else ()),
        *(outages.outcomes(streamed) if streamed else ()),
        *(changes.softenings(shown) if shown and not drill_id else ()),
    ):
        found[structure_id].append(outcome)

    records = Record.with_drills.filter(structure__in=ids, drill=drill_id, withdrawn_at=None)
    unfinished = records.exclude(status=Record.Status.DONE)
    for record in apart.holding_the_class(unfinished):
        basis, words = _UNFINISHED[record.status]
        found[record.structure_id].append(
            Outcome(
                DamageClass.UNKNOWN,
                f"{words} {record.message}".strip(),
                basis=basis,
                happened_at=record.uploaded_at,
                counts_at=record.uploaded_at,
                record_id=record.pk,
                earthquake_id=drill_id,
            )
        )
    return found


def last_data(structure_ids: Sequence[int], streams: Mapping[int, Stream]) -> dict[int, datetime]:
    """Real data only. A knock beside other windows, or an outage, is no sign of life.

    Nor is a slow series, where there are accelerometers.
    """
    windows = _signs_of_life().filter(record__structure__in=structure_ids)
    last = dict(windows.order_by().values_list("record__structure").annotate(Max("ended_by")))
    streamed = {pk: stream.alive_at for pk, stream in streams.items() if stream.alive_at}
    return last | {pk: max(moment, last.get(pk, moment)) for pk, moment in streamed.items()}


def shown_by(
    structure_ids: Sequence[int], drill_id: UUID | None, *wanted: Q
) -> list[exposures.Showing]:
    rows = _verdicts().filter(
        *wanted, window__record__structure__in=structure_ids, window__record__drill=drill_id
    )
    shown = []
    for row in rows:
        by_hand, uploaded_at = row.window__is_placed_by_hand, row.window__record__uploaded_at
        start, happened_at, span = row.window__start, row.window__ended_by, None
        if is_believable(start, uploaded_at):
            strongest_at = min(start + timedelta(seconds=row.strongest_s), happened_at)
            span = exposures.Span(start, strongest_at, happened_at)
        if by_hand:
            # That dates it, but never before its own clock: a merged aftershock is still one.
            placed_at = min(row.window__earthquake__start + SAME_EARTHQUAKE, uploaded_at)
            happened_at = max(placed_at, span.end) if span else placed_at
        outcome = Outcome(
            DamageClass(row.damage_class),
            **{name: getattr(row, name) for name in _OWN_FIELDS},
            happened_at=happened_at,
            is_undated=not (span or by_hand),
            counts_at=uploaded_at if row.doubtful and not by_hand else happened_at,
            record_id=row.window__record,
            assessment_id=row.pk,
            earthquake_id=row.window__earthquake,
        )
        shown.append(exposures.Showing(row.window__record__structure, outcome, span, by_hand))
    return shown


# These two take longer to build than to run. Callers filter them, and so never fill them.


@cache
def _signs_of_life() -> QuerySet[Window]:
    accelerometers = Channel.objects.filter(
        structure=OuterRef("record__structure"), settings__quantity="acceleration"
    )
    return Window.objects.filter(
        ~Q(kind__in=[Kind.OUTAGE, Kind.KNOCK]) | Q(kind=Kind.KNOCK, assessments__isnull=False),
        ~Q(kind=Kind.SLOW) | ~Exists(accelerometers),
        record__withdrawn_at=None,
        record__drill=None,
        superseded=False,
    )


@cache
def _verdicts() -> QuerySet[Assessment, Any]:
    return Assessment.objects.filter(
        window__record__withdrawn_at=None,
        window__kind=Kind.EARTHQUAKE,
        window__superseded=False,
        superseded=False,
    ).values_list(
        *("pk", "damage_class", "strongest_s", *_OWN_FIELDS),
        *("window__start", "window__ended_by", "window__is_placed_by_hand"),
        *("window__earthquake", "window__earthquake__start"),
        *("window__record", "window__record__structure", "window__record__uploaded_at"),
        named=True,
    )
