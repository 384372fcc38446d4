"""Warnings that stand beside a structure's class, and explain its place in the order."""

from collections.abc import Sequence
from typing import NamedTuple

from domain.windows import Kind
from shm_portal.assessments.models import Assessment
from shm_portal.records.models import Record
from shm_portal.structures.models import Structure
from shm_portal.triage.queries import PENDING, STUCK


class Mark(NamedTuple):
    words: str
    tone: str = ""


def marks_of(structures: Sequence[Structure]) -> list[list[Mark]]:
    """For each structure in turn, in the same few queries however many there are."""
    records = Record.objects.filter(structure__in=structures, withdrawn_at=None)
    current = Assessment.objects.filter(
        window__record__in=records, window__kind=Kind.EARTHQUAKE, superseded=False
    )

    def with_assessment(**conditions: bool) -> set[int]:
        return set(current.filter(**conditions).values_list("window__record__structure", flat=True))

    def with_record(statuses: Sequence[str]) -> set[int]:
        return set(records.filter(status__in=statuses).values_list("structure", flat=True))

    holders = {
        Mark("Signal lost", "alarm"): with_assessment(signal_lost=True),
        Mark("Overdue", "caution"): {s.pk for s in structures if s.state.overdue},
        Mark("Doubtful data", "caution"): with_assessment(doubtful=True, signal_lost=False),
        Mark("Record not assessed", "caution"): with_record(STUCK),
        Mark("Assessing"): with_record(PENDING),
    }
    return [[mark for mark, ids in holders.items() if s.pk in ids] for s in structures]
