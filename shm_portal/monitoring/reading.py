"""Baselines and alarms as the pages, the API and a structure's state read them."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet

from shm_portal.agencies.models import Agency
from shm_portal.monitoring.models import Alarm, Alarms, Baseline
from shm_portal.structures.models import Structure


def marking(structure_ids: Sequence[int]) -> list[Alarm]:
    """The alarms that make their structures "changed", the earliest first. One query."""
    return list(Alarm.objects.filter(structure__in=structure_ids).marking().order_by("started_at"))


def alarms(agency: Agency | int) -> Alarms:
    """The latest first, each with `marks` and `is_repaired`."""
    rows = Alarm.objects.filter(structure__agency=agency).judged()
    return rows.select_related("structure", "baseline", "reviewed_by").defer(
        "baseline__report", "baseline__skipped", "baseline__series"
    )


def notable(rows: Alarms) -> Alarms:
    """Without the brief ones that are over, which any control chart has."""
    is_open = Q(course=Alarm.Course.OPEN, withdrawn_at=None)
    return rows.filter(Q(lasted_at__isnull=False) | is_open | ~Q(finding=""))


def baselines(structure: Structure) -> QuerySet[Baseline]:
    """The latest first."""
    return Baseline.objects.filter(structure=structure).select_related("chosen_by")
