"""One channel, checked against the structure that carries it."""

from collections.abc import Mapping
from datetime import datetime, time
from typing import Any, get_args
from zoneinfo import ZoneInfo

from django import forms
from django.utils import timezone

from domain.channel import Change, Channel, Role
from domain.structure import Structure
from domain.trace import Quantity
from shm_portal.display import times
from shm_portal.pages.dated import DATED, setting_words
from shm_portal.pages.forms.base import (
    DescriptionForm,
    NamesField,
    named,
    nested,
    optional_choice,
    optional_number,
    optional_text,
)
from shm_portal.pages.forms.numbers import LengthField

POLARITIES = [(1, "Normal"), (-1, "Reversed")]


def _help(name: str) -> str:
    return Channel.model_fields[name].description or ""


def _day(label: str, help_text: str = "", required: bool = False) -> forms.DateField:
    widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    return forms.DateField(
        label=label,
        required=required,
        widget=widget,
        input_formats=["%Y-%m-%d"],
        help_text=help_text,
    )


def _polarity(choices: list[Any], help_text: str = "") -> forms.TypedChoiceField:
    return forms.TypedChoiceField(
        choices=choices, coerce=int, empty_value=None, required=False, help_text=help_text
    )


class OneChannelForm(DescriptionForm):
    def __init__(
        self, data: Mapping[str, Any] | None, structure: Structure, current: Channel | None = None
    ) -> None:
        self.structure = structure
        self.current = current.model_dump() if current else {}
        self.place = structure.channels.index(current) if current else len(structure.channels)
        super().__init__(data, initial=self.shown())

    def shown(self) -> dict[str, Any]:
        return {"gain": 1, "offset": 0, "polarity": 1} | self.current

    def settings(self) -> dict[str, Any]:
        """What replaces the channel's own. The rest is kept."""
        return self.entered()

    def clean(self) -> None:
        if not self.errors:
            channels: list[Any] = list(self.structure.channels)
            channels[self.place : self.place + 1] = [nested(self.current | self.settings())]
            self.validate(dict(self.structure) | {"channels": channels})

    def place_error(self, path: list[str], message: str) -> None:
        super().place_error(path[2:], message)  # after "channels" and the index


class ChannelForm(OneChannelForm):
    name = forms.CharField(help_text=_help("name"))
    aliases = NamesField(
        label="Other names",
        required=False,
        show_hidden_initial=True,
        help_text="What files also call it, one on each line. When you rename a channel, keep "
        "here the name that its records use.",
    )
    quantity = forms.ChoiceField(choices=named(get_args(Quantity)))
    height_m = LengthField("Height", _help("height_m"), required=True)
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
    unit = optional_text("Unit", f"Such as g or cm/s2. {_help('unit')}")
    rate_hz = optional_number("Sample rate (Hz)", _help("rate_hz"))
    sensitivity = optional_text("Sensitivity", _help("sensitivity"))
    gain = optional_number("Gain", "Multiplies every reading, in any unit.")
    offset = optional_number("Offset", "In SI, such as m/s2. Subtracted before the gain.")
    polarity = _polarity(POLARITIES, "Reversed when the sensor is wired backward.")
    member = optional_text("Member", "The member that a strain gauge sits on.")
    yield_strain = optional_number(
        "Yield strain", "As a ratio, such as 0.002. Without it, the gauge is not graded."
    )
    from_height_m = LengthField(
        "Measured against the level at",
        "Makes it a drift, from that level up to its height. Blank, only its residual is graded.",
    )
    installed_on = _day("Installed on", _help("installed_on"))
    retired_on = _day("Retired on", _help("retired_on"))

    SECTIONS = (
        ("Channel", "", "name aliases quantity"),
        ("Position", "", "height_m azimuth_deg vertical line role logger"),
        ("Readings", "", "unit rate_hz sensitivity gain offset polarity"),
        ("Strain gauge", "", "member yield_strain"),
        ("Displacement sensor", "", "from_height_m"),
        (
            "Service",
            "Give a new sensor its first day, so that earlier records do not lack it.",
            "installed_on retired_on",
        ),
    )


class RetirementForm(OneChannelForm):
    retired_on = _day("Retired on", "The day (UTC) on which it died or was taken down.", True)

    SECTIONS = (
        (
            "Retirement",
            "Records from that day on neither need nor read this channel, so a dead sensor stops "
            "making them unknown. Earlier records keep it, and keep their verdicts.",
            "retired_on",
        ),
    )


class ChangeForm(OneChannelForm):
    day = _day("Day", required=True)
    time = forms.TimeField(
        label="Time",
        required=False,
        widget=forms.TimeInput({"type": "time"}),
        help_text="Left blank, the start of that day.",
    )
    note = optional_text("What happened", "Such as “replaced by serial 4471”.")
    height_m = LengthField("Height")
    azimuth_deg = optional_number("Azimuth (°)")
    line = optional_text("Line")
    unit = optional_text("Unit, if files name none")
    rate_hz = optional_number("Rate (Hz), if files give none")
    sensitivity = optional_text("Sensitivity")
    gain = optional_number("Gain")
    offset = optional_number("Offset (SI)")
    polarity = _polarity([("", "As before"), *POLARITIES])

    SECTIONS = (
        (
            "When",
            "Earlier records keep their settings and their verdicts. Later ones are assessed "
            "again with the new settings.",
            "day time note",
        ),
        (
            "What differs from then on",
            "A blank field carries on as it was, so give a new sensor its own gain and offset.",
            " ".join(DATED),
        ),
    )

    def __init__(
        self, data: Mapping[str, Any] | None, structure: Structure, current: Channel
    ) -> None:
        super().__init__(data, structure, current)
        self.zone = ZoneInfo(times.zone_of(structure.timezone))
        for name in ("day", "time"):
            self.fields[name].label = f"{name.capitalize()} ({self.zone.key})"
        today = current.at(timezone.now())
        for name in DATED:
            self.fields[name].help_text = f"Today: {setting_words(name, getattr(today, name))}."

    def shown(self) -> dict[str, Any]:
        return {}

    def settings(self) -> dict[str, Any]:
        change = {name: self.cleaned_data.get(name) for name in Change.model_fields}
        return {"changes": [*self.current["changes"], change | {"since": self._since()}]}

    def _since(self) -> datetime:
        day, clock = self.cleaned_data["day"], self.cleaned_data["time"]
        return datetime.combine(day, clock or time(), self.zone)

    def clean(self) -> None:
        if not self.errors and all(self.cleaned_data[name] is None for name in (*DATED, "note")):
            self.add_error(None, "Say what changed.")
        if not self.errors and self.cleaned_data["time"]:
            since = self._since()
            if since.utcoffset() != since.replace(fold=1).utcoffset():
                self.add_error("time", "The clocks changed then. Give a time before or after.")
        super().clean()

    def place_error(self, path: list[str], message: str) -> None:
        super().place_error(path[2:], message)  # after the channel's "changes" and the index too
