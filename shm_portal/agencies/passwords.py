"""Resetting a forgotten password."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from axes.utils import reset as lift_lockout
from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from domain.errors import InputError
from shm_portal.agencies import mail
from shm_portal.agencies.acting import acting, digest_of, note
from shm_portal.agencies.models import ResetRequest, Role, User

EMAILS_AN_HOUR = 3  # to one address

# Waiting for the mail server would show, by the time taken, that an address has an account.
sender = ThreadPoolExecutor(1, "reset-email")


class _Keys(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: User, timestamp: int) -> str:
        """Django's ends with a login, a new password or a new address; ours with this too."""
        return f"{super()._make_hash_value(user, timestamp)} {user.deactivations}"


keys = _Keys()


def link_life() -> timedelta:
    return timedelta(seconds=settings.PASSWORD_RESET_TIMEOUT)


def may_ask(address: str) -> bool:
    """Counts the request. The caller answers alike either way."""
    ResetRequest.objects.filter(at__lt=timezone.now() - timedelta(hours=1)).delete()
    key = digest_of(address.casefold())
    asked = ResetRequest.objects.filter(address_sha256=key)
    if asked.count() >= EMAILS_AN_HOUR:
        return False
    own = ResetRequest.objects.create(address_sha256=key)
    return asked.filter(pk__lte=own.pk).count() <= EMAILS_AN_HOUR  # others may have come between


def email_link(user: User, request: HttpRequest) -> None:
    hours = round(link_life().total_seconds() / 3600)
    context = {"username": user.username, "link": _link(user, request), "hours": hours}
    sender.submit(mail.send, user.email, "Reset your SHM Portal password", "reset", context)


def can_reset_by_email(user: User) -> bool:
    return bool(settings.CAN_SEND_EMAIL and user.email)


def link_to_pass_on(member: User, by: User, request: HttpRequest) -> str:
    """Only where email cannot do it, as whoever holds the link can sign in the member's name."""
    with acting(member.agency, by, Role.ADMIN):
        if not member.is_active:
            raise InputError(member.display_name, "a deactivated member cannot log in")
        if can_reset_by_email(member):
            raise InputError(member.display_name, "they can ask for a link on the login page")
        summary = f"Made a link that resets the password of {member.display_name}."
        note(member.agency_id, by, "member.reset_link_made", summary, member.pk)
    return _link(member, request)


def note_new_password(user: User, by: User | None, summary: str) -> None:
    lift_lockout(username=user.username)
    note(user.agency_id, by, "member.password_changed", summary, user.pk)


def _link(user: User, request: HttpRequest) -> str:
    parts = [urlsafe_base64_encode(str(user.pk).encode()), keys.make_token(user)]
    return mail.link(request, reverse("password-reset-confirm", args=parts))
