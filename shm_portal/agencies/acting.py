"""What every change to an agency's members, invitations and tokens shares."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.core.validators import validate_email
from django.db import transaction

from domain.errors import InputError
from shm_portal.agencies.models import Agency, Role, User
from shm_portal.audit import log

Fields = dict[str, Any]


class FieldFault(InputError):
    """Its source is the name of a field, the same in the form and in the API."""


@contextmanager
def acting(agency: Agency, by: User | None, least: str = Role.VIEWER) -> Iterator[None]:
    """Changes take turns, so that two admins cannot demote each other at once.

    `by` is None for whoever runs the portal. Anyone else is read again once it is their turn.
    """
    with transaction.atomic():
        Agency.objects.select_for_update(no_key=True).get(pk=agency.pk)
        if by:
            by.refresh_from_db(fields=["role", "is_active"])
            if not (by.agency_id == agency.pk and by.is_active and by.has_role(least)):
                raise PermissionDenied(f"This needs the role of {least} or above.")
        yield


def owner_behind(by: User | None) -> User | None:
    return by.token.owner if by and by.is_token else by


def note(
    agency_id: int,
    by: User | None,
    action: str,
    summary: str,
    target: object = "",
    before: Fields | None = None,
    after: Fields | None = None,
    structure_id: int | None = None,
) -> None:
    changes = log.differences(before or {}, after or {})
    log.entry(
        agency_id, by, action, summary, target=target, changes=changes, structure_id=structure_id
    ).save()


def digest_of(secret: str) -> str:
    """A quick hash will do for 256 random bits, and it lets the database find the row."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def clean_name(name: str, least: int = 1) -> str:
    name = " ".join(name.split())
    # Persian and Indic names are spelled with the two joiners.
    is_printable = name.replace("\u200c", "").replace("\u200d", "").isprintable()
    if not (least <= len(name) <= 100 and is_printable):
        raise FieldFault("name", f"give {least} to 100 printable characters")
    return name


def clean_email(address: str) -> str:
    address = User.objects.normalize_email(address.strip())
    try:
        validate_email(address)
    except ValidationError:
        address = ""
    if not (0 < len(address) <= 254 and address.isprintable()):
        raise FieldFault("email", "give an address such as inspector@example.org")
    return address
