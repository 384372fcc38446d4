"""Forms for a recipient's choices, a maintenance window and the list's filters."""

from typing import Any

from django import forms
from pydantic import BaseModel, ValidationError

from domain.errors import InputError, field_messages
from domain.notices import CHOSEN_KINDS, Kind
from shm_portal.agencies.models import Agency
from shm_portal.alerts import maintenance, queries, recipients
from shm_portal.alerts.wording import KIND_WORDS
from shm_portal.pages.forms.base import (
    NamesField,
    named,
    optional_choice,
    optional_text,
    place_error,
)


class ValueForm(forms.Form):
    """Once valid, `value` is what was entered, as MODEL."""

    MODEL: type[BaseModel]
    value: Any

    def clean(self) -> None:
        if self.errors:
            return
        said = {n: v for n, v in self.cleaned_data.items() if n in self.MODEL.model_fields}
        try:
            self.value = self.MODEL.model_validate({n: v for n, v in said.items() if v is not None})
        except ValidationError as error:
            for path, message in field_messages(error):
                place_error(self, path.split("."), message)

    def refuse(self, error: InputError) -> None:
        message = error.cause if error.source in self.fields else str(error)
        place_error(self, [error.source], message)


class ChoicesForm(ValueForm):
    MODEL: type[BaseModel] = recipients.Choices

    kinds = forms.MultipleChoiceField(
        label="Alert on",
        choices=[(kind.value, KIND_WORDS[kind]) for kind in CHOSEN_KINDS],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one, or pause the alerts below."},
    )
    least_class = forms.ChoiceField(
        choices=[("minor", "Minor"), ("moderate", "Moderate"), ("severe", "Severe")],
        help_text="For rises and new shaking. A lack of data may hide any class.",
    )
    structures = NamesField(
        required=False, help_text="Names or slugs, one on each line. Leave it empty for all."
    )
    escalate_after_min = forms.IntegerField(
        label="Only if unacknowledged for (minutes)",
        required=False,
        help_text="For someone to escalate to. Leave it empty to be told at once.",
    )
    drills = forms.BooleanField(label="Drills too", required=False)
    is_paused = forms.BooleanField(label="Paused: send nothing", required=False)

    def __init__(self, data: Any, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=initial or recipients.Choices().model_dump())


class PersonForm(ChoicesForm):
    person: "forms.ModelChoiceField[Any]" = forms.ModelChoiceField(
        None, help_text="Members who have an email address and no alerts yet."
    )

    def __init__(self, data: Any, agency: Agency) -> None:
        super().__init__(data)
        field: Any = self.fields["person"]
        field.queryset = agency.people().exclude(email="").filter(recipient=None)
        field.label_from_instance = lambda person: f"{person.display_name} ({person.email})"


class WebhookForm(ChoicesForm):
    MODEL = recipients.Webhook

    name = forms.CharField(max_length=200)
    url = forms.CharField(label="Address", help_text="Such as https://example.org/alerts")


def _moment(label: str, **options: Any) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local"})
    return forms.DateTimeField(label=label, widget=widget, **options)


class MaintenanceForm(ValueForm):
    """Validate it with the structure's time zone active."""

    MODEL = maintenance.Span

    start = _moment("From", required=False, help_text="Leave it empty for now.")
    end = _moment("Until")
    note = optional_text("Note", max_length=200)


class FilterForm(forms.Form):
    status = forms.ChoiceField(
        choices=named((*(status.value for status in queries.Status), "all")), required=False
    )
    kind = optional_choice("Kind", [(kind.value, KIND_WORDS[kind]) for kind in Kind], "Any")
    structure = optional_text("Structure", widget=forms.HiddenInput)
    earthquake = forms.UUIDField(required=False, widget=forms.HiddenInput)
