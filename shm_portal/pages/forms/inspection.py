"""The inspector's form, and the small ones around it."""

from datetime import UTC, datetime
from typing import Any, cast
from zoneinfo import ZoneInfo

from django import forms
from django.db.models import Count, FilteredRelation, Q
from django.utils import timezone

from domain.damage import GRADES
from domain.inspection import (
    NOTE_CHARACTERS,
    RESTRICTION_CHARACTERS,
    Finding,
    FindingError,
    RepairReport,
)
from shm_portal.agencies.models import Agency, Role
from shm_portal.display.looks import LOOKS
from shm_portal.inspections import words
from shm_portal.inspections.models import OPEN
from shm_portal.pages.forms.base import place_error

CLASSES = [(grade, LOOKS[grade].word) for grade in GRADES]


class LocalTimeField(forms.DateTimeField):
    """To the minute, in a structure's zone. Of an hour that comes twice, it takes the first."""

    widget = forms.TextInput({"type": "datetime-local"})
    zone = ZoneInfo("UTC")

    def set_zone(self, zone_name: str) -> None:
        self.zone = ZoneInfo(zone_name)
        self.help_text = f"{zone_name} time. {self.help_text}"

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, datetime):
            return f"{value.astimezone(self.zone):%Y-%m-%dT%H:%M}"
        return value

    def to_python(self, value: Any) -> datetime | None:
        if not value:
            return None
        try:
            typed = datetime.fromisoformat(value.strip())
        except ValueError:
            raise forms.ValidationError("Enter a date and a time.") from None
        if not 1900 < typed.year < 2999:
            raise forms.ValidationError("Check the year.")
        if typed.tzinfo:
            return typed
        # The earlier reading is the safe one: it leaves more shaking to count.
        return min(typed.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1))


class TextField(forms.CharField):
    def __init__(self, label: str, most: int = NOTE_CHARACTERS, **options: Any) -> None:
        widget = forms.Textarea({"rows": 3})
        super().__init__(label=label, max_length=most, widget=widget, **options)

    def to_python(self, value: Any) -> str:
        """Pasted text may hold control characters, which its writer can neither see nor remove."""
        lines = (super().to_python(value) or "").splitlines()
        return "\n".join("".join(max(c, " ") for c in line) for line in lines).strip()


def _radio(label: str, choices: Any, required: bool = False) -> forms.TypedChoiceField:
    return forms.TypedChoiceField(
        label=label, choices=choices, required=required, empty_value=None, widget=forms.RadioSelect
    )


def show_faults(form: forms.BaseForm, error: FindingError) -> None:
    for name, message in error.faults.items():
        if name not in form.errors:
            place_error(form, [name], message)


class FindingForm(forms.Form):
    """No field is required, so that a draft can always be saved. Signing asks for the rest."""

    begun_at = forms.DateTimeField(required=False, widget=forms.HiddenInput)
    seen_at = LocalTimeField(
        label="Time seen",
        required=False,
        help_text="When the walk began. Strong shaking after it calls for another visit.",
    )
    photos = forms.Field(label="Photos", required=False)  # holds their errors
    areas = _radio("Areas inspected", words.AREAS)
    damage_class = _radio("Class found", [*CLASSES, ("unknown", "Could not tell")])
    placard = _radio("Placard", words.PLACARDS)
    restrictions = TextField(
        "Restrictions on entry and use",
        RESTRICTION_CHARACTERS,
        required=False,
        help_text="Printed on the placard. Needed for restricted use.",
    )
    needs_barricades = forms.BooleanField(label="Barricades needed", required=False)
    needs_detailed_evaluation = forms.BooleanField(
        label="Detailed evaluation needed", required=False
    )
    repairs_needed = TextField("Repairs needed", required=False)
    notes = TextField("Notes", required=False)

    def __init__(self, data: Any, stored: Finding, zone_name: str) -> None:
        begun_at = stored.seen_at or timezone.now()
        initial = dict(stored) | dict(stored.conditions)
        super().__init__(data, initial=initial | {"seen_at": begun_at, "begun_at": str(begun_at)})
        self.stored = stored
        self.time_field = cast(LocalTimeField, self.fields["seen_at"])
        self.time_field.set_zone(zone_name)
        for name, label in words.CONDITIONS.items():
            self.fields[name] = _radio(label, words.RATINGS)

    def conditions(self) -> list[forms.BoundField]:
        return [self[name] for name in words.CONDITIONS]

    def clean(self) -> None:
        """The field shows minutes. Left as it was, it means the very moment that the form began."""
        begun_at, now = self.cleaned_data.get("begun_at"), timezone.now()
        seen_at = self.cleaned_data.get("seen_at")
        if begun_at and 1900 < begun_at.year <= now.year:
            shown = self.time_field.prepare_value
            if not seen_at or shown(seen_at) == shown(begun_at):
                seen_at = self.cleaned_data["seen_at"] = begun_at
        if seen_at and seen_at > now:
            self.add_error("seen_at", "This time is in the future.")

    def finding(self) -> Finding:
        """After `is_valid`. A field in error keeps what the draft has."""
        said = dict(self.stored) | dict(self.stored.conditions) | self.cleaned_data
        said["conditions"] = {name: said[name] for name in words.CONDITIONS}
        said["seen_at"] = said["seen_at"] or self.stored.seen_at
        return Finding.model_validate({name: said[name] for name in Finding.model_fields})


class PersonField(forms.ModelChoiceField):
    def label_from_instance(self, person: Any) -> str:
        return f"{person.display_name} ({person.role}, {person.open_count:,} open)"


class AssigneeForm(forms.Form):
    assignee = PersonField(None, label="Inspector", empty_label="Choose", to_field_name="username")

    def __init__(self, data: Any, agency: Agency) -> None:
        super().__init__(data)
        field: Any = self.fields["assignee"]
        held = FilteredRelation("inspections", condition=Q(inspections__status__in=OPEN))
        people = agency.people().exclude(role=Role.VIEWER)
        field.queryset = people.alias(held=held).annotate(open_count=Count("held"))


class AssignForm(AssigneeForm):
    instructions = TextField(
        "Instructions", 1000, required=False, help_text="Such as who has a key."
    )


class VoidForm(forms.Form):
    reason = TextField("Why it is void", 1000)


class RepairForm(forms.Form):
    repaired_at = LocalTimeField(
        label="Finished", help_text="Damage from any shaking after it still counts."
    )
    description = TextField("What was done")
    damage_class = _radio("Damage left", CLASSES, required=True)

    def __init__(self, data: Any, zone_name: str) -> None:
        super().__init__(data)
        cast(LocalTimeField, self.fields["repaired_at"]).set_zone(zone_name)

    def report(self) -> RepairReport:
        return RepairReport(**self.cleaned_data)
