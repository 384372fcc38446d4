"""Members, invitations, tokens and one's own account. `agencies` decides what is valid."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.contrib.auth import forms as auth
from django.http import HttpRequest
from django.utils import timezone
from django.utils.text import capfirst

from domain.errors import InputError
from shm_portal.agencies import passwords
from shm_portal.agencies.acting import FieldFault, clean_name
from shm_portal.agencies.models import Role, User, roles_up_to
from shm_portal.display.units import System
from shm_portal.pages.forms.base import place_error
from shm_portal.structures.models import Structure

ROLES = [
    (Role.VIEWER, "Viewer: sees everything"),
    (Role.INSPECTOR, "Inspector: also signs inspections"),
    (Role.ENGINEER, "Engineer: also uploads and edits"),
    (Role.ADMIN, "Admin: also manages members"),
]
LIVES = [("30", "In 30 days"), ("90", "In 90 days"), ("365", "In a year"), ("never", "Never")]


@contextmanager
def faults_on(form: forms.BaseForm) -> Iterator[None]:
    """A refusal ends the block, and is shown on the form."""
    try:
        yield
    except InputError as error:
        place_error(form, [error.source], error.cause)


class ProfileForm(forms.Form):
    name = forms.CharField(
        required=False,
        help_text="Shown on inspections and in the history.",
        widget=forms.TextInput({"autocomplete": "name"}),
    )
    units = forms.ChoiceField(required=False)
    email = forms.EmailField(required=False, help_text="For alerts, and to reset your password.")
    password = forms.CharField(
        label="Present password",
        required=False,
        strip=False,
        help_text="Only needed to change your email address.",
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, data: Any, user: User) -> None:
        initial = {"name": user.name, "email": user.email, "units": user.own_units}
        super().__init__(data, initial=initial)
        usual = f"As the agency: {System(user.agency.units).label}"
        self.fields["units"] = forms.ChoiceField(
            required=False, choices=[("", usual), *System.choices]
        )


class AgencyForm(forms.Form):
    name = forms.CharField(help_text="The command line finds the agency by this name.")
    timezone = forms.CharField(
        label="Time zone",
        widget=forms.TextInput({"list": "zones"}),
        help_text="Times are shown in it where a structure has none. It is never used to read a "
        "file.",
    )
    units = forms.ChoiceField(
        choices=System.choices, help_text="For members who have not chosen their own."
    )


class InvitationForm(forms.Form):
    email = forms.EmailField(widget=forms.EmailInput({"autocomplete": "off"}))
    role = forms.ChoiceField(choices=ROLES)


class MemberForm(forms.Form):
    role = forms.ChoiceField(choices=ROLES, required=False)
    is_active = forms.NullBooleanField(required=False)
    revoke_loggers = forms.BooleanField(required=False)


class JoinForm(auth.UserCreationForm):
    class Meta(auth.UserCreationForm.Meta):
        model = User
        fields = ("name", "username")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["name"].required = True
        self.fields["name"].help_text = "Shown on inspections and in the history."
        self.fields["username"].help_text = "What you will log in with."
        del self.fields["username"].widget.attrs["autofocus"]

    def clean_name(self) -> str:
        try:
            return clean_name(self.cleaned_data["name"])
        except FieldFault as error:
            raise forms.ValidationError(f"{capfirst(error.cause)}.") from error


class ResetForm(auth.PasswordResetForm):
    def save(self, *args: Any, **options: Any) -> None:
        request: HttpRequest = options["request"]
        address = self.cleaned_data["email"]
        if passwords.may_ask(address):
            for user in self.get_users(address):
                passwords.email_link(user, request)


class ExpiryForm(forms.Form):
    expires_at = forms.ChoiceField(label="Expires", choices=LIVES, initial="365")

    def clean_expires_at(self) -> datetime | None:
        life = self.cleaned_data["expires_at"]
        return None if life == "never" else timezone.now() + timedelta(days=int(life))


class TokenForm(ExpiryForm):
    name = forms.CharField(help_text="What uses it. The history shows this name.")
    role = forms.ChoiceField()
    read_only = forms.BooleanField(
        label="Read-only", required=False, help_text="It changes nothing, whatever its role."
    )
    field_order = ["name", "role", "read_only"]

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data)
        self.fields["role"] = forms.ChoiceField(choices=ROLES[: len(roles_up_to(user.role))])


class LoggerForm(ExpiryForm):
    structure = forms.CharField(
        help_text="Its short name.", widget=forms.TextInput({"list": "structures"})
    )
    name = forms.CharField(required=False, help_text="Left blank, it is named after the structure.")
    expires_at = forms.ChoiceField(
        label="Expires",
        choices=LIVES,
        initial="never",
        help_text="Choose a date only for a temporary logger. One whose token has expired cannot "
        "report an earthquake.",
    )
    field_order = ["structure", "name"]

    def __init__(self, data: Any, user: User, slug: str) -> None:
        super().__init__(data, initial={"structure": slug})
        self.structures = user.agency.structures.order_by("slug")

    def clean_structure(self) -> Structure:
        if structure := self.structures.filter(slug=self.cleaned_data["structure"]).first():
            return structure
        raise forms.ValidationError("No structure has this short name.")
