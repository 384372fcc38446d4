"""Making agencies, logins and tokens."""

import hashlib
import secrets

from axes.utils import reset as lift_lockout
from django.core.exceptions import ValidationError
from django.db import transaction

from domain.errors import InputError
from domain.trace import name_key
from shm_portal.agencies.models import Agency, Role, Token, User


def agency_named(name: str) -> Agency:
    """Made if there is none of that name."""
    name = " ".join(name.split())
    if not 0 < len(name) <= 100 or not name.isprintable():
        raise InputError("agency", "its name needs 1 to 100 printable characters")
    return Agency.objects.get_or_create(key=name_key(name), defaults={"name": name})[0]


@transaction.atomic
def issue_token(agency: Agency, role: Role) -> str:
    """Only its hash is kept. Each token has its own account, so that history can name it."""
    token = f"shm_{secrets.token_urlsafe(32)}"
    digest = _sha256(token)
    user = User.objects.create_user(
        f"token-{digest[:12]}", agency=agency, role=role, is_token=True, name="Command line"
    )
    Token.objects.create(user=user, sha256=digest)
    return token


def token_holder(token: str) -> User | None:
    holders = User.objects.filter(token__sha256=_sha256(token), is_active=True)
    return holders.select_related("agency").first()


def set_login(agency: Agency, username: str, password: str, role: Role | None = None) -> User:
    """Makes a user, an admin unless told otherwise, or gives an existing one this password."""
    username = User.normalize_username(username)
    user = User.objects.filter(username=username).first()
    user = user or User(username=username, agency=agency, role=Role.ADMIN)
    if user.agency != agency:
        raise InputError(username, "this username belongs to another agency")
    user.role = role or user.role
    user.set_password(password)
    try:
        user.full_clean()
    except ValidationError as error:
        raise InputError(username, " ".join(error.messages)) from error
    user.save()
    lift_lockout(username=username)
    return user


def _sha256(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
