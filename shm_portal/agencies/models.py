from django.contrib.auth.models import AbstractUser
from django.db import models


class Agency(models.Model):
    name = models.CharField(max_length=100)
    key = models.TextField(unique=True, help_text="The name, whatever its case and spacing.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    VIEWER = "viewer"
    INSPECTOR = "inspector"
    ENGINEER = "engineer"
    ADMIN = "admin"


class User(AbstractUser):
    """A person, or the passwordless account behind an API token."""

    agency = models.ForeignKey(Agency, models.PROTECT, related_name="users")
    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)

    @property
    def can_edit(self) -> bool:
        return self.role in (Role.ENGINEER, Role.ADMIN)

    @property
    def can_inspect(self) -> bool:
        return self.role != Role.VIEWER

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN


class Token(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    sha256 = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"token of {self.user}"
