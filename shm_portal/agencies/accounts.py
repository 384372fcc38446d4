"""Agencies, and the logins that whoever runs the portal makes for them."""

from zoneinfo import available_timezones

from django.core.exceptions import ValidationError
from django.db import IntegrityError

from domain.errors import InputError
from domain.trace import name_key
from shm_portal.agencies import members, passwords
from shm_portal.agencies.acting import FieldFault, Fields, acting, clean_name, note
from shm_portal.agencies.models import Agency, Role, User


def agency_named(name: str) -> Agency:
    """Made if there is none of that name."""
    try:
        name = clean_name(name)
    except FieldFault:
        raise InputError("agency", "its name needs 1 to 100 printable characters") from None
    return Agency.objects.get_or_create(key=name_key(name), defaults={"name": name})[0]


def change_agency(
    by: User, name: str | None = None, timezone: str | None = None, units: str | None = None
) -> None:
    agency = by.agency
    with acting(agency, by, Role.ADMIN):
        agency.refresh_from_db()
        before = _settings(agency)
        after = {
            "name": agency.name if name is None else clean_name(name),
            "timezone": agency.timezone if timezone is None else _zone_name(timezone),
            "units": str(units or agency.units),
        }
        if after == before:
            return
        try:
            Agency.objects.filter(pk=agency.pk).update(key=name_key(after["name"]), **after)
        except IntegrityError:
            raise FieldFault("name", "this name cannot be used; choose another") from None
        agency.refresh_from_db()
        note(agency.pk, by, "agency.changed", "Changed the agency's settings.", "", before, after)


def set_login(agency: Agency, username: str, password: str, role: Role | None = None) -> User:
    """Makes a user, an admin unless told otherwise, or lets an existing one in by this password."""
    username = User.normalize_username(username)
    with acting(agency, None):
        known = User.objects.filter(username=username).first()
        user = known or User(username=username, agency=agency, role=role or Role.ADMIN)
        if user.agency != agency or user.is_token:
            holder = "a token" if user.is_token else "another agency"
            raise InputError(username, f"this username belongs to {holder}")
        user.set_password(password)
        try:
            user.full_clean()
        except ValidationError as error:
            raise InputError(username, " ".join(error.messages)) from error
        user.save()
        if known:
            members.change(user, None, role, is_active=True)
            summary = f"Gave {user.display_name} a new password from the command line."
            passwords.note_new_password(user, None, summary)
        else:
            summary = f"Made the login {username}, as {user.role}, from the command line."
            note(agency.pk, None, "member.added", summary, user.pk)
    return user


def _settings(agency: Agency) -> Fields:
    return {"name": agency.name, "timezone": agency.timezone, "units": agency.units}


def _zone_name(name: str) -> str:
    known = {zone.casefold(): zone for zone in available_timezones() - {"localtime", "Factory"}}
    if zone := known.get("_".join(name.split()).casefold()):
        return zone
    raise FieldFault("timezone", "give a time zone such as UTC or America/Los_Angeles")
