"""Finding an agency's earthquakes, and the records in them."""

from collections.abc import Sequence
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery

from domain.errors import InputError
from domain.windows import Kind
from shm_portal.agencies.models import Agency
from shm_portal.assessments.models import Assessment
from shm_portal.earthquakes.models import Earthquake
from shm_portal.records.models import Window
from shm_portal.triage import queries

NEIGHBOURS_EACH_WAY = 100


def real(agency: Agency) -> QuerySet[Earthquake]:
    """The latest first."""
    return queries.earthquakes(agency).filter(is_drill=False).order_by("-start", "id")


def neighbours(earthquake: Earthquake) -> list[Earthquake]:
    """Where its records could go, the nearest in time first."""
    others = real(earthquake.agency).exclude(pk=earthquake.pk)
    earlier = others.filter(start__lte=earthquake.start)[:NEIGHBOURS_EACH_WAY]
    later = others.filter(start__gt=earthquake.start).reverse()[:NEIGHBOURS_EACH_WAY]
    return sorted([*earlier, *later], key=lambda other: abs(other.start - earthquake.start))


def windows(earthquake: Earthquake) -> QuerySet[Any]:
    """Those that count, each with the `assessment_id` and `damage_class` that it has now."""
    current = Assessment.objects.filter(window=OuterRef("pk"), superseded=False).order_by()
    counting = earthquake.windows.filter(
        kind=Kind.EARTHQUAKE, superseded=False, record__withdrawn_at=None
    )
    return counting.select_related("record__structure").annotate(
        assessment_id=Subquery(current.values("pk")),
        damage_class=Subquery(current.values("damage_class")),
    )


def chosen_windows(earthquake: Earthquake, window_ids: Sequence[int]) -> list[Window]:
    chosen = list(windows(earthquake).filter(pk__in=window_ids))
    if len(chosen) < len(set(window_ids)):
        raise InputError("windows", "some of those chosen are not in this earthquake")
    return chosen


def placed_by(window: Window) -> str:
    """`hand`, its own `time`, or the time of its `upload`."""
    return "hand" if window.is_placed_by_hand else "time" if window.is_dated else "upload"
