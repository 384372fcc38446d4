"""The verdicts that a refresh may leave unread, when only some earthquakes have changed.

A ruling settles all that came before it, and the stored state says when the one in force counts.
"""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import F, Q

from domain.earthquake import SAME_EARTHQUAKE
from shm_portal.assessments.models import LastingChange
from shm_portal.live.models import Outage
from shm_portal.triage.models import IS_FEARED, Exposure


def still_telling(structure_ids: Sequence[int], earthquake_ids: Collection[UUID]) -> Q:
    """Of an assessment: it is of those earthquakes, or may bear on its structure's state."""
    ruled_at = "window__record__structure__state__ruled_at"
    return (
        Q(window__earthquake__in=earthquake_ids)
        | Q(**{ruled_at: None})
        | Q(window__record__uploaded_at__gte=F(ruled_at))  # none counts later than its upload
        | Q(window__record__structure__in=_looking_back(structure_ids))
    )


def _looking_back(structure_ids: Sequence[int]) -> set[int]:
    """Those with a doubt that counts after the ruling, and is judged by records from before it."""
    ruled_at = F("structure__state__ruled_at")
    counting = (
        LastingChange.objects.filter(counts_at__gte=ruled_at),
        Outage.objects.filter(end__gte=ruled_at),
        # The earthquake is taken to have lasted past the ruling, and a record may hold it whole.
        Exposure.objects.filter(
            IS_FEARED,
            earthquake__start__range=(ruled_at - SAME_EARTHQUAKE, ruled_at),
        ),
    )
    owners = (
        rows.filter(structure__in=structure_ids).values_list("structure") for rows in counting
    )
    return {pk for rows in owners for (pk,) in rows}
