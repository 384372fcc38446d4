"""What templates use to show alerts, and whether they would reach anyone."""

from typing import Any

from django import template
from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from domain.notices import Kind
from shm_portal.agencies.models import Agency
from shm_portal.alerts import queries, recipients, wording
from shm_portal.alerts.models import Delivery
from shm_portal.earthquakes.models import Earthquake
from shm_portal.structures.models import Structure

LATEST_ALERTS = 3

register = template.Library()
register.filter("alert_title", wording.title)
register.filter("alert_status", queries.status_of)
register.filter(recipients.obstacle)


@register.filter
def kind_words(kind: str) -> str:
    return wording.KIND_WORDS[Kind(kind)]


@register.simple_tag
def alert_reach(agency: Agency) -> dict[str, Any]:
    reachable = recipients.reachable(agency)
    troubled = agency.deliveries.filter(attempts__succeeded=False).exclude(alert_count=0)
    troubled = troubled.filter(created_at__gt=timezone.now() - queries.TROUBLE_SHOWN_FOR)
    unsent = (Delivery.Status.WAITING, Delivery.Status.FAILED)
    return {
        "can_email": settings.CAN_SEND_EMAIL,
        "anyone": bool(reachable),
        "unwatched": recipients.unwatched_count(agency, reachable) if reachable else 0,
        "undelivered": troubled.filter(status__in=unsent).distinct().count(),
        "is_late": queries.courier_is_late(agency),
    }


@register.simple_tag
def open_alert_count(earthquake: Earthquake) -> int:
    own = Earthquake.objects.filter(Q(pk=earthquake.pk) | Q(merged_into=earthquake))
    rows = queries.alerts(earthquake.agency_id).filter(earthquake__in=own)
    return queries.narrowed(rows, queries.Status.OPEN).count()


@register.simple_tag
def alerts_of(structure: Structure) -> dict[str, Any]:
    rows = queries.of_structure(structure).filter(is_drill=False)
    return {
        "latest": list(rows.order_by("-raised_at", "urgency")[:LATEST_ALERTS]),
        "recipient_count": len(recipients.reachable(structure.agency, structure)),
        "windows": [
            window
            for window in structure.maintenance.filter(end__gt=timezone.now()).order_by("start")
            if window.status != "over"
        ],
    }
