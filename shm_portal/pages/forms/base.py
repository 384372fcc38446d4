"""Forms gather values; `domain` alone decides whether they are valid."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from django import forms
from pydantic import ValidationError

from domain.errors import field_messages
from domain.structure import Structure
from shm_portal.display import quantities, units
from shm_portal.pages.forms.numbers import InUnits, Typed

_BOUND = r"\d[\d.]*$"


class Section(NamedTuple):
    title: str
    note: str
    fields: list[forms.BoundField]


class PercentField(forms.FloatField):
    """Typed in per cent and kept as a ratio, so that an unchanged figure stays exactly the same."""

    def prepare_value(self, value: Any) -> Any:
        return f"{Decimal(str(value)).scaleb(2):f}" if isinstance(value, float | int) else value

    def to_python(self, value: Any) -> Any:
        number = super().to_python(value)
        return None if number is None else float(Decimal(str(number)).scaleb(-2))


class NamesField(forms.CharField):
    """One on each line, since a name may hold a comma."""

    widget = forms.Textarea({"rows": 2})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def to_python(self, value: Any) -> Any:
        lines = (super().to_python(self.prepare_value(value)) or "").split("\n")
        return [line.strip() for line in lines if line.strip()]


def optional_text(label: str, help_text: str = "", **options: Any) -> forms.CharField:
    return forms.CharField(
        label=label, help_text=help_text, required=False, empty_value=None, **options
    )


def optional_number(label: str, help_text: str = "") -> forms.FloatField:
    return forms.FloatField(label=label, help_text=help_text, required=False)


def optional_choice(
    label: str, choices: list[Any], blank: str, help_text: str = ""
) -> forms.TypedChoiceField:
    return forms.TypedChoiceField(
        label=label,
        choices=[("", blank), *choices],
        help_text=help_text,
        required=False,
        empty_value=None,
    )


def named(values: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(value, value.replace("-", " ").capitalize()) for value in values]


def zone_field(help_text: str) -> forms.CharField:
    return optional_text("Time zone", help_text, widget=forms.TextInput({"list": "zones"}))


def flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    """A table's keys become fields: `isolation.height_m` is `isolation__height_m`."""
    flat = dict(values)
    for name, table in values.items():
        if isinstance(table, dict):
            flat |= {f"{name}__{key}": value for key, value in table.items()}
    return flat


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `flattened`. Blank fields are left out, and so is a wholly blank table."""
    tables: dict[str, Any] = {}
    for name, value in values.items():
        table, _, key = name.rpartition("__")
        if value is not None:
            (tables.setdefault(table, {}) if table else tables)[key] = value
    return tables


class DescriptionForm(InUnits):
    """Changes part of a structure's description. Once valid, `description` is the whole of it."""

    SECTIONS: tuple[tuple[str, str, str], ...] = ()  # title, note and field names
    description: Structure

    def sections(self) -> Iterator[Section]:
        for title, note, names in self.SECTIONS:
            yield Section(title, note, [self[name] for name in names.split()])

    def entered(self) -> dict[str, Any]:
        """The cleaned values. A field that was not sent keeps the value that it has."""
        return {
            name: self.initial[name] if name in self.initial and self._is_kept(name) else value
            for name, value in self.cleaned_data.items()
        }

    def _is_kept(self, name: str) -> bool:
        field = self.fields[name]
        if field.widget.value_omitted_from_data(self.data, self.files, name):
            return True
        # Uploads add to these while the form is open.
        return field.show_hidden_initial and name not in self.changed_data

    def validate(self, values: dict[str, Any]) -> None:
        try:
            self.description = Structure.model_validate(values)
        except ValidationError as error:
            for path, message in field_messages(error):
                self.place_error(path.split("."), message)

    def place_error(self, path: list[str], message: str) -> None:
        place_error(self, path, message)


def place_error(form: forms.BaseForm, path: list[str], message: str) -> None:
    """Beside the field that it concerns, or else at the top of the form."""
    candidates = ("__".join(path[:2]), path[0] if path else "")
    name = next((name for name in candidates if name in form.fields), None)
    field = form.fields[name] if name else None
    # The domain states its bounds as ratios and in metres.
    if isinstance(field, PercentField):
        message = re.sub(_BOUND, lambda bound: f"{float(bound[0]) * 100:g}", message)
    elif isinstance(field, Typed):
        message = re.sub(_BOUND, lambda bound: f"{field.shown(float(bound[0])):g}", message)
    if isinstance(form, InUnits) and form.units == units.System.US:
        message = message.replace("is height_m given in feet?", "check the height and the storeys")
        message = message.replace("storey_heights_m", "the list of storey heights")
        message = re.sub(r"(?<!'s )\bheight_m", "the height", message).replace("height_m", "height")
        message = quantities.with_us_lengths(message)
    if not re.match(r"\w+_", message):
        message = message[:1].upper() + message[1:]
    form.add_error(name, f"{message}.")
