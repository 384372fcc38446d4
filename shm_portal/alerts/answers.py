"""What a person may do about an alert, or about a message that did not arrive."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from domain.errors import InputError, listed
from domain.notices import Kind
from shm_portal.agencies.models import User
from shm_portal.alerts import packing, queries, recipients, wording
from shm_portal.alerts.models import Alert, Delivery, Parcel, Recipient
from shm_portal.alerts.routing import Audience
from shm_portal.audit import log


@transaction.atomic
def acknowledge(alert: Alert, user: User) -> None:
    """The first to do so stays on it."""
    if _acknowledge(Alert.objects.filter(pk=alert.pk), user):
        _log(alert, user, "acknowledged", f"Acknowledged the alert “{wording.title(alert)}”.")


@transaction.atomic
def acknowledge_all(rows: QuerySet[Alert], seen_at: datetime, user: User) -> int:
    """One that was raised since the person last looked stays open."""
    rows = rows.filter(queries.with_status(queries.Status.OPEN), raised_at__lte=seen_at)
    total = 0
    for is_drill in (False, True):
        if count := _acknowledge(rows.filter(is_drill=is_drill), user):
            summary = f"Acknowledged {wording.counted(count, 'alert')}."
            log.entry(user.agency_id, user, "alert.acknowledged", summary, is_drill=is_drill).save()
            total += count
    return total


@transaction.atomic
def escalate(alert: Alert, user: User) -> list[Recipient]:
    """Tells at once the recipients for escalation who want it, and have not been told."""
    if alert.ended_at or not alert.wakes or alert.kind == Kind.LOWERED:
        raise InputError("the alert", "it has ended, or asks nothing of anyone")
    wanting = Audience([alert.agency_id]).wanting(alert)
    wanting = [r for r in wanting if r.escalate_after_min and not recipients.obstacle(r)]
    told = set(alert.parcels.exclude(delivery=None).values_list("recipient", flat=True))
    if not (untold := [recipient for recipient in wanting if recipient.pk not in told]):
        cause = "no recipient for escalation has chosen such an alert"
        raise InputError("the alert", "it has been escalated already" if wanting else cause)

    # The courier too locks a recipient before an alert.
    locked = Recipient.objects.filter(pk__in=[recipient.pk for recipient in untold])
    for recipient in list(locked.order_by("pk").select_for_update(no_key=True)):
        parcel, _ = Parcel.objects.get_or_create(
            alert=alert,
            recipient=recipient,
            defaults={"is_escalation": True, "due_at": timezone.now()},
        )
        unpacked = Parcel.objects.filter(pk=parcel.pk, delivery=None)
        unpacked.update(is_escalation=True, due_at=timezone.now())
        packing.pack_now(packing.Topic(recipient.pk, alert.event.pk if alert.event else None, True))
    names = listed([str(recipient) for recipient in untold])
    _log(alert, user, "escalated", f"Escalated the alert “{wording.title(alert)}” to {names}.")
    return untold


def retry(delivery: Delivery) -> None:
    """One more attempt, now. It keeps its id."""
    failed = Delivery.objects.filter(pk=delivery.pk, status=Delivery.Status.FAILED)
    now = timezone.now()
    if not failed.update(status=Delivery.Status.WAITING, due_at=now, updated_at=now):
        raise InputError("the message", "only one that has failed can be sent again")


def _acknowledge(rows: QuerySet[Alert], user: User) -> int:
    unanswered = rows.filter(acknowledged_at=None)
    return queries.stamp(unanswered, acknowledged_at=timezone.now(), acknowledged_by=user)


def _log(alert: Alert, user: User, verb: str, summary: str) -> None:
    log.entry(
        alert.agency_id,
        user,
        f"alert.{verb}",
        summary,
        structure_id=alert.structure_id,
        target=alert.pk,
        is_drill=alert.is_drill,
    ).save()
