"""Packing a recipient's alerts into messages: the first of an event at once, the rest together."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Min, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from domain.state import Urgency
from shm_portal.alerts import queries
from shm_portal.alerts.models import Alert, Delivery, Parcel, Recipient

DIGEST_AFTER = timedelta(minutes=3)
WEBHOOK_ALERTS = 100  # in one call: about 80 kB, where receivers often stop at 100 kB


class Topic(NamedTuple):
    recipient_id: UUID
    earthquake_id: UUID | None  # None for silent stations, stuck records and inspections
    is_escalation: bool


def pack() -> None:
    answered = Q(alert__acknowledged_at__isnull=False) | Q(alert__ended_at__isnull=False)
    needless = _due().filter(answered, is_escalation=True)
    if needless.exists():  # on SQLite, even a write of nothing waits for its turn
        needless.delete()
    waiting = _worst_by_topic(_due(), "alert__")
    if not waiting:
        return
    recent = Delivery.objects.filter(created_at__gt=timezone.now() - DIGEST_AFTER)
    sent = _worst_by_topic(recent.exclude(alert_count=0))
    for topic, worst in waiting.items():
        if topic not in sent or worst == Urgency.SEVERE < sent[topic]:
            pack_now(topic)


@transaction.atomic
def pack_now(topic: Topic) -> None:
    # Under this lock, two couriers cannot pack the same parcels.
    recipient = (
        Recipient.objects.select_for_update(no_key=True).filter(pk=topic.recipient_id).first()
    )
    if not recipient:
        return
    due = _due().filter(recipient=recipient, is_escalation=topic.is_escalation)
    due = due.filter(queries.of_earthquake(topic.earthquake_id, "alert__"))
    rows = due.order_by("alert__urgency", "-alert__score").values_list(
        "pk", "alert", "alert__urgency", "alert__is_drill", named=True
    )
    parcels = list(rows)
    size = max(len(parcels), 1) if recipient.user_id else WEBHOOK_ALERTS
    for at in range(0, len(parcels), size):
        _deliver(recipient, topic, parcels[at : at + size])
    if topic.is_escalation:
        first_time = Alert.objects.filter(pk__in=[row.alert for row in parcels], escalated_at=None)
        queries.stamp(first_time, escalated_at=timezone.now())


def _deliver(recipient: Recipient, topic: Topic, parcels: Sequence[Any]) -> None:
    delivery = Delivery.objects.create(
        **topic._asdict(),
        agency_id=recipient.agency_id,
        to=str(recipient),
        is_email=recipient.user_id is not None,
        is_drill=parcels[0].alert__is_drill,
        alert_count=len(parcels),
        urgency=parcels[0].alert__urgency,
        created_at=timezone.now(),
        due_at=timezone.now(),
    )
    Parcel.objects.filter(pk__in=[row.pk for row in parcels]).update(delivery=delivery)


def _due() -> QuerySet[Parcel]:
    return Parcel.objects.filter(delivery=None, due_at__lte=timezone.now())


def _worst_by_topic(rows: QuerySet[Any], path: str = "") -> dict[Topic, int]:
    rows = rows.annotate(event=Coalesce(f"{path}earthquake__merged_into", f"{path}earthquake"))
    found = rows.values_list("recipient", "event", "is_escalation").annotate(Min(f"{path}urgency"))
    return {Topic(*row[:3]): row[3] for row in found}
