"""Links that make one login each, with the role that an admin chose."""

import secrets
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from domain.errors import InputError
from shm_portal.agencies import mail
from shm_portal.agencies.acting import (
    FieldFault,
    acting,
    clean_email,
    digest_of,
    note,
    owner_behind,
)
from shm_portal.agencies.models import Invitation, Role, User

LIFE = timedelta(days=7)


class Invited(NamedTuple):
    invitation: Invitation
    link: str | None  # for the admin to pass on, if no email went out


def invite(by: User, email: str, role: str, request: HttpRequest) -> Invited:
    """Replaces any earlier invitation to the same address."""
    email, secret, agency = clean_email(email), secrets.token_urlsafe(32), by.agency
    with acting(agency, by, Role.ADMIN):
        if member := agency.members().filter(email__iexact=email).first():
            way = "" if member.is_active else ", who can be reactivated"
            raise FieldFault("email", f"this is the address of {member.display_name}{way}")
        for earlier in still_open().filter(agency=agency, email__iexact=email):
            _end(earlier, by)
        invitation = agency.invitations.create(
            email=email,
            role=role,
            sha256=digest_of(secret),
            made_by=by,
            owner=owner_behind(by),
            expires_at=timezone.now() + LIFE,
        )
        note(agency.pk, by, "invitation.made", f"Invited {email} as {role}.", invitation.pk)
    link = mail.link(request, reverse("join", args=[secret]))
    context = {"invitation": invitation, "link": link}
    is_sent = mail.send(email, f"Join {agency.name} on SHM Portal", "invitation", context)
    return Invited(invitation, None if is_sent else link)


def still_open() -> QuerySet[Invitation]:
    rows = Invitation.objects.filter(accepted_at=None, revoked_at=None)
    return rows.filter(expires_at__gt=timezone.now())


def find(secret: str) -> Invitation | None:
    return still_open().select_related("agency").filter(sha256=digest_of(secret)).first()


def accept(invitation: Invitation, user: User) -> None:
    """Saves the user, who has a name, a username and a password. The rest is the invitation's."""
    with acting(invitation.agency, None):
        invitation.refresh_from_db()
        if invitation.status != "open":
            raise InputError("invitation", "it has been used, revoked or has expired")
        user.agency, user.role, user.email = invitation.agency, invitation.role, invitation.email
        user.save()
        invitation.accepted_at = timezone.now()
        invitation.save()
        summary = f"Joined as {user.role}, by the invitation to {user.email}."
        note(user.agency_id, user, "invitation.accepted", summary, invitation.pk)


def revoke(invitation: Invitation, by: User) -> None:
    with acting(invitation.agency, by, Role.ADMIN):
        invitation.refresh_from_db()
        if invitation.accepted_at:
            raise InputError("invitation", "it has been accepted; deactivate the member instead")
        if not invitation.revoked_at:
            _end(invitation, by)


def end_those_from(account: User, by: User | None) -> None:
    """While `acting`. Otherwise a former admin could come back by an invitation of their own."""
    for invitation in still_open().filter(Q(made_by=account) | Q(owner=account)):
        _end(invitation, by)


def _end(invitation: Invitation, by: User | None) -> None:
    invitation.revoked_at = timezone.now()
    invitation.save()
    summary = f"Revoked the invitation to {invitation.email}."
    note(invitation.agency_id, by, "invitation.revoked", summary, invitation.pk)
