from datetime import datetime
from uuid import uuid4

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.functions import Coalesce, Lower, NullIf
from django.utils import timezone
from django.utils.crypto import salted_hmac

from shm_portal.display.units import System


class Agency(models.Model):
    name = models.CharField(max_length=100)
    key = models.TextField(unique=True, help_text="The name, whatever its case and spacing.")
    timezone = models.CharField(
        max_length=64, default="UTC", help_text="Also for structures that have none."
    )
    units = models.CharField(max_length=2, choices=System, default=System.SI)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def people(self) -> "models.QuerySet[User]":
        """Those who can log in, by name."""
        return self.members().filter(is_active=True)

    def members(self) -> "models.QuerySet[User]":
        """The deactivated too."""
        shown = Lower(Coalesce(NullIf("name", models.Value("")), "username"))
        return self.users.filter(is_token=False).order_by(shown, "pk")


class Role(models.TextChoices):
    """In rising order. Each may do all that those before it may."""

    VIEWER = "viewer"
    INSPECTOR = "inspector"
    ENGINEER = "engineer"
    ADMIN = "admin"


_ROLES = Role.values  # worked out anew on each use, and a list asks for each of its rows


def roles_up_to(role: str) -> list[str]:
    return _ROLES[: _ROLES.index(role) + 1]


class User(AbstractUser):
    """A person, or the passwordless account behind an API token."""

    first_name = last_name = None  # type: ignore[assignment]
    name = models.CharField(max_length=100, blank=True)
    agency = models.ForeignKey(Agency, models.PROTECT, related_name="users")
    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)
    is_token = models.BooleanField(default=False)
    own_units = models.CharField(
        max_length=2, choices=System, blank=True, help_text="Blank: the agency's."
    )
    deactivations = models.PositiveIntegerField(default=0)
    updated_at = models.DateTimeField(auto_now=True)

    @property
    def display_name(self) -> str:
        if self.is_token:
            return f"Token “{self.name}”"
        return self.name or self.username

    @property
    def units(self) -> str:
        return self.own_units or self.agency.units

    def has_role(self, least: str) -> bool:
        return least in roles_up_to(self.role)

    @property
    def can_inspect(self) -> bool:
        return self.has_role(Role.INSPECTOR)

    @property
    def can_edit(self) -> bool:
        return self.has_role(Role.ENGINEER)

    @property
    def is_admin(self) -> bool:
        return self.has_role(Role.ADMIN)

    def get_full_name(self) -> str:
        return self.display_name

    get_short_name = get_full_name

    def get_session_auth_hash(self) -> str:
        """A session from before a deactivation stays ended when its user is reactivated."""
        basis = super().get_session_auth_hash()
        return salted_hmac(basis, str(self.deactivations), algorithm="sha256").hexdigest()


class Credential(models.Model):
    """A secret of which only the hash is kept."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    sha256 = models.CharField(max_length=64, unique=True)
    made_by = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", help_text="Null: the command line."
    )
    owner = models.ForeignKey(
        User,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="The person who made it, or who owns the token that did.",
    )
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True


class Token(Credential):
    """Its name and role are those of its account, by which the history names it."""

    user = models.OneToOneField(User, models.CASCADE, related_name="token")
    ending = models.CharField(max_length=4, help_text="Of the secret, to tell tokens apart.")
    read_only = models.BooleanField(default=False)
    structure = models.ForeignKey(
        "structures.Structure",
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="Set for a logger, which may only upload this structure's records.",
    )
    expires_at = models.DateTimeField(null=True, db_index=True)
    last_used_at = models.DateTimeField(null=True)
    last_refused_at = models.DateTimeField(null=True, help_text="A call after its end.")
    reminded_at = models.DateTimeField(null=True, help_text="Of its expiry, by email.")

    def __str__(self) -> str:
        return self.user.display_name

    @property
    def is_logger(self) -> bool:
        return self.structure_id is not None

    @property
    def status(self) -> str:
        if self.revoked_at or not self.user.is_active:
            return "revoked"
        return "expired" if _past(self.expires_at) else "active"

    @property
    def is_orphaned(self) -> bool:
        """A logger's token that still works, though its maker could no longer make it."""
        maker = self.made_by
        has_left = maker is not None and not (maker.is_active and maker.can_edit)
        return has_left and self.is_logger and self.status == "active"


class Invitation(Credential):
    agency = models.ForeignKey(Agency, models.PROTECT, related_name="invitations")
    email = models.EmailField()
    role = models.CharField(max_length=16, choices=Role)
    expires_at = models.DateTimeField()
    accepted_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"invitation of {self.email}"

    @property
    def status(self) -> str:
        if self.accepted_at:
            return "accepted"
        return "revoked" if self.revoked_at else "expired" if _past(self.expires_at) else "open"


class ResetRequest(models.Model):
    """Kept for an hour, whether or not the address is anyone's, to limit the rate of emails."""

    address_sha256 = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"reset asked for at {self.at}"


def _past(moment: datetime | None) -> bool:
    return moment is not None and moment <= timezone.now()
