"""Reading alerts and the delivery log, for one agency."""

from datetime import timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db.models import BooleanField, Case, F, Q, QuerySet, When
from django.utils import timezone

from domain.notices import Kind
from shm_portal.agencies.models import Agency, User
from shm_portal.alerts import maintenance
from shm_portal.alerts.models import Alert, Delivery
from shm_portal.structures.models import Structure

WORST_FIRST = ("is_drill", "urgency", "-score", "raised_at", "pk")
COURIER_LATE = timedelta(minutes=2)
TROUBLE_SHOWN_FOR = timedelta(days=3)
OPEN = Q(wakes=True, ended_at=None, acknowledged_at=None) & ~Q(kind=Kind.LOWERED)


class Status(StrEnum):
    OPEN = "open"
    HELD = "held"
    ACKNOWLEDGED = "acknowledged"
    ENDED = "ended"
    NOTED = "noted"


def alerts(agency: Agency | int) -> QuerySet[Alert]:
    return _whole(Alert.objects.filter(agency=agency))


def of_structure(structure: Structure) -> QuerySet[Alert]:
    """Asked by agency too, SQLite would walk all of the agency's."""
    return _whole(Alert.objects.filter(structure=structure))


def _whole(rows: QuerySet[Alert]) -> QuerySet[Alert]:
    """With `is_held`, and all that their wording needs."""
    held = Q(is_unrouted=True) & maintenance.holds()
    rows = rows.annotate(
        is_held=Case(When(held, then=True), default=False, output_field=BooleanField())
    )
    return rows.select_related("structure", "earthquake__merged_into", "acknowledged_by")


def status_of(alert: Any) -> Status:
    if alert.ended_at:
        return Status.ENDED
    if alert.acknowledged_at:
        return Status.ACKNOWLEDGED
    if not alert.wakes or alert.kind == Kind.LOWERED:
        return Status.NOTED
    return Status.HELD if alert.is_held else Status.OPEN


def with_status(status: Status) -> Q:
    return {
        Status.OPEN: OPEN & Q(is_held=False),
        Status.HELD: OPEN & Q(is_held=True),
        Status.ACKNOWLEDGED: Q(ended_at=None, acknowledged_at__isnull=False),
        Status.ENDED: Q(ended_at__isnull=False),
        Status.NOTED: Q(ended_at=None, acknowledged_at=None) & ~OPEN,
    }[status]


def of_earthquake(earthquake_id: UUID | None, path: str = "") -> Q:
    """With those that were merged into it."""
    own = Q(**{f"{path}earthquake": earthquake_id})
    return own | Q(**{f"{path}earthquake__merged_into": earthquake_id}) if earthquake_id else own


def narrowed(
    rows: QuerySet[Alert],
    status: Status | None = None,
    kind: Kind | None = None,
    structure: str | None = None,
    earthquake: UUID | None = None,
    drill: bool | None = None,
    delivery: UUID | None = None,
) -> QuerySet[Alert]:
    equal = {
        "kind": kind,
        "structure__slug": structure,
        "is_drill": drill,
        "parcels__delivery": delivery,
    }
    return rows.filter(
        with_status(status) if status else Q(),
        of_earthquake(earthquake) if earthquake else Q(),
        **{name: value for name, value in equal.items() if value is not None},
    )


def published(agency: Agency) -> QuerySet[Alert]:
    """All that a recipient of everything is told."""
    return alerts(agency).filter(Q(is_unrouted=False) | Q(is_held=False, ended_at=None), wakes=True)


def carried_by(delivery: Delivery, most: int | None = None) -> list[Alert]:
    """Worst first, and those that have ended last."""
    order = (F("ended_at").asc(nulls_first=True), *WORST_FIRST)
    return list(
        alerts(delivery.agency_id).filter(parcels__delivery=delivery).order_by(*order)[:most]
    )


def deliveries(user: User) -> QuerySet[Delivery]:
    """A server's answers may quote an address, so only an admin sees those for others."""
    rows = user.agency.deliveries.prefetch_related("attempts")
    return rows if user.is_admin else rows.filter(recipient__user=user)


def courier_is_late(agency: Agency) -> bool:
    late = timezone.now() - COURIER_LATE
    unrouted = alerts(agency).filter(is_unrouted=True, ended_at=None, raised_at__lt=late)
    unrouted = unrouted.exclude(structure__maintenance__end__gt=late)
    return unrouted.exists() or agency.deliveries.filter(due_at__lt=late).exists()


def stamp(rows: QuerySet[Alert], **values: Any) -> int:
    """Call in a transaction. Locks in the order of `outbox.post`, so the two never deadlock."""
    locked = rows.order_by("pk").select_for_update(of=["self"], no_key=True)
    ids = list(locked.values_list("pk", flat=True))
    return Alert.objects.filter(pk__in=ids).update(**values, updated_at=timezone.now())
