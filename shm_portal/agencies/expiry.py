"""Warnings before and after a token expires, so that no logger is cut off unnoticed."""

from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from shm_portal.agencies import mail, tokens
from shm_portal.agencies.models import Agency, Token

NOTICE = timedelta(days=30)
REMINDERS = (NOTICE, timedelta(days=7), timedelta())  # before the end
MOST_LISTED = 50


def is_running_out() -> Q:
    """A logger's until it is renewed or revoked; another's while it is used, unless made brief."""
    now = timezone.now()
    in_use = Q(last_used_at__gt=now - NOTICE) | Q(last_refused_at__gt=now - NOTICE)
    lasting = Q(expires_at__gt=F("created_at") + NOTICE)
    ending = Q(revoked_at=None, expires_at__lt=now + NOTICE)
    return ending & (Q(structure__isnull=False) | (in_use & lasting))


def running_out(rows: QuerySet[Token]) -> QuerySet[Token]:
    return rows.filter(is_running_out())


def remind() -> None:
    """One email for each person who can renew any. Call it every hour or so."""
    now, due = timezone.now(), Q()
    for ahead in REMINDERS:
        unsaid = Q(reminded_at=None) | Q(reminded_at__lt=F("expires_at") - ahead)
        due |= Q(expires_at__lte=now + ahead) & unsaid
    rows = running_out(Token.objects.all()).filter(due)
    for agency in Agency.objects.filter(pk__in=rows.values("user__agency")):
        if _remind(agency, due):
            rows.filter(user__agency=agency).update(reminded_at=now)


def _remind(agency: Agency, due: Q) -> bool:
    is_sent = False
    for person in agency.people().exclude(email=""):
        theirs = running_out(tokens.managed_by(person)).filter(due).order_by("expires_at")
        if count := theirs.count():
            context = {
                "agency": agency,
                "tokens": theirs[:MOST_LISTED],
                "more": max(count - MOST_LISTED, 0),
                "site": mail.site(),
            }
            subject = f"{agency.name}: renew {count} API token{'s' * (count > 1)}"
            is_sent |= mail.send(person.email, subject, "expiry", context)
    return is_sent
