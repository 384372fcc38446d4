"""One channel, checked against the structure that carries it."""

from collections.abc import Mapping
from typing import Any, get_args

from django import forms

from domain.channel import Channel, Role
from domain.structure import Structure
from domain.trace import Quantity
from shm_portal.pages.forms.base import (
    DescriptionForm,
    named,
    optional_choice,
    optional_number,
    optional_text,
)


def _help(name: str) -> str:
    return Channel.model_fields[name].description or ""


def _optional_day(name: str) -> forms.DateField:
    widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    return forms.DateField(required=False, widget=widget, help_text=_help(name))


class ChannelForm(DescriptionForm):
    name = forms.CharField(help_text=_help("name"))
    quantity = forms.ChoiceField(choices=named(get_args(Quantity)))
    unit = optional_text("Unit", f"Such as g or cm/s2. {_help('unit')}")
    height_m = forms.FloatField(label="Height (m)", help_text=_help("height_m"))
    azimuth_deg = optional_number("Azimuth (°)", _help("azimuth_deg"))
    vertical = forms.BooleanField(required=False, help_text="A vertical sensor needs no azimuth.")
    line = optional_text("Line", _help("line"))
    role = optional_choice(
        "Role",
        named(get_args(Role)),
        "By its height",
        "Abutment and free-field channels give no drift.",
    )
    logger = optional_text("Logger", _help("logger"))
    member = optional_text("Member", "The member that a strain gauge sits on.")
    yield_strain = optional_number("Yield strain", "As a ratio, such as 0.002.")
    installed_on = _optional_day("installed_on")
    retired_on = _optional_day("retired_on")

    SECTIONS = (
        ("Channel", "", "name quantity unit"),
        ("Position", "", "height_m azimuth_deg vertical line role logger"),
        ("Strain gauge", "", "member yield_strain"),
        (
            "Service",
            "Retire a dead sensor, so that it does not make every later record unknown. "
            "Give the day on which it died: records from that day on are assessed again "
            "without it, and earlier ones keep it. Give a new sensor its first day, so that "
            "earlier records do not lack it.",
            "installed_on retired_on",
        ),
    )

    def __init__(
        self, data: Mapping[str, Any] | None, structure: Structure, current: Channel | None = None
    ) -> None:
        self.structure = structure
        self.current = current.model_dump() if current else {}
        self.place = structure.channels.index(current) if current else len(structure.channels)
        super().__init__(data, initial=self.current)

    def clean(self) -> None:
        if not self.errors:
            channels: list[Any] = list(self.structure.channels)
            channels[self.place : self.place + 1] = [self.current | self.cleaned_data]
            self.validate(self.structure.model_dump() | {"channels": channels})

    def place_error(self, path: list[str], message: str) -> None:
        super().place_error(path[2:], message)  # after "channels" and the index
