"""Asking a stream for an earthquake of the agency's at which it did not trigger."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from domain.damage import DamageClass
from domain.earthquake import ORIGIN_LAG, PEAK_LAG
from domain.ticks import tick_at
from ingest.blocks import ns_at
from shm_portal.earthquakes.models import Earthquake
from shm_portal.live.models import Event
from shm_portal.streams.models import Block
from shm_portal.structures.models import Structure
from shm_portal.triage.models import Exposure
from shm_portal.triage.queries import PENDING

LEAD_IN = timedelta(seconds=30)
ASKED_FOR = timedelta(days=3)  # after the portal learnt of the earthquake
MOST_EARTHQUAKES = 20  # the latest; each costs a query


def ask() -> None:
    recent = Earthquake.objects.filter(
        Q(is_described=True) | Q(recorded_count__gt=0),
        is_drill=False,
        is_dated=True,
        merged_into=None,
        updated_at__gt=timezone.now() - ASKED_FOR,
        agency__in=Structure.objects.filter(cursor__isnull=False).values("agency"),
    )
    for earthquake in recent.order_by("-updated_at")[:MOST_EARTHQUAKES]:
        if ids := list(_untriggered(earthquake).values_list("pk", flat=True)):
            _ask(earthquake, ids)


@transaction.atomic
def _ask(earthquake: Earthquake, ids: list[int]) -> None:
    free = Structure.objects.filter(pk__in=ids).select_for_update(no_key=True, skip_locked=True)
    locked = list(free.values_list("pk", flat=True))
    start, end = _span(earthquake)
    Event.objects.bulk_create(
        Event(
            structure=structure,
            start=start,
            onset=earthquake.start,
            end=end,
            ending=Event.Ending.ASKED,
            damage_class=DamageClass.UNKNOWN,
            earthquake=earthquake,
            cut_due_at=timezone.now(),
        )
        for structure in _untriggered(earthquake).filter(pk__in=locked)
    )


def _untriggered(earthquake: Earthquake) -> QuerySet[Structure]:
    """Those whose stream has been searched past it, and has no record of it on the way."""
    start, end = _span(earthquake)
    exposed = Exposure.objects.filter(structure=OuterRef("pk"), earthquake=earthquake)
    events = Event.objects.filter(
        Q(end=None) | Q(end__gt=start), structure=OuterRef("pk"), start__lt=end
    )
    is_asked = Q(ending=Event.Ending.ASKED, onset=earthquake.start)
    is_on_its_way = Q(is_cut=False) | Q(record__status__in=PENDING)
    within = Block.objects.filter(station=OuterRef("pk"), last_ns__range=(ns_at(start), ns_at(end)))
    structures = Structure.objects.filter(
        Exists(within),
        ~Exists(exposed.exclude(assessment=None)),
        ~Exists(events.filter(is_asked | is_on_its_way)),
        agency=earthquake.agency_id,
        cursor__tick__gte=tick_at(end),
    ).exclude(backlogs__tick__lt=tick_at(end))
    if not earthquake.is_described:  # one station's tremor is nothing to those far from it
        structures = structures.filter(Exists(exposed.exclude(estimate_m_s2=None)))
    return structures


def _span(earthquake: Earthquake) -> tuple[datetime, datetime]:
    peak_at = earthquake.strongest_at or earthquake.start
    end = max(earthquake.start + ORIGIN_LAG, peak_at) + PEAK_LAG
    return min(earthquake.start, peak_at) - LEAD_IN, end
