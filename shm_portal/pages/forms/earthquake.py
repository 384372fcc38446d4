"""What an engineer says of an earthquake, and where its records belong."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.utils.dateparse import parse_datetime
from pydantic import ValidationError

from domain.earthquake import Details
from domain.errors import field_messages
from ingest.zones import find_zone
from shm_portal.display.times import local_time
from shm_portal.earthquakes.models import Earthquake
from shm_portal.pages.forms.base import Section, optional_number, optional_text, place_error

NEW = "new"


class DetailsForm(forms.Form):
    start = forms.CharField(
        label="Date and time",
        widget=forms.DateTimeInput({"type": "datetime-local", "step": 1}),
        help_text="Its origin, or when it was first felt.",
    )
    timezone = forms.CharField(
        label="Time zone",
        widget=forms.TextInput({"list": "zones"}),
        help_text="Networks give times in UTC.",
    )
    name = optional_text("Name", "Such as the nearest town.")
    magnitude = optional_number("Magnitude")
    latitude = optional_number("Latitude (°)", "South is negative.")
    longitude = optional_number("Longitude (°)", "West is negative.")
    depth_km = optional_number("Depth (km)")
    details: Details

    def __init__(self, data: Any, zone_name: str, earthquake: Earthquake | None = None) -> None:
        self.known = earthquake.start if earthquake and earthquake.is_dated else None
        initial = dict(earthquake.details()) if earthquake else {}
        initial |= {"start": None, "timezone": zone_name}
        if self.known:
            local = self.known.astimezone(ZoneInfo(zone_name))
            if _is_unclear(local):
                local, initial["timezone"] = self.known.astimezone(UTC), "UTC"
            initial["start"] = f"{local:%Y-%m-%dT%H:%M:%S}"
        super().__init__(data, initial=initial)

    def sections(self) -> Iterator[Section]:
        fields = list(self)
        yield Section("When", "", fields[:3])
        note = "Optional. With a magnitude and an epicentre, shaking can be estimated anywhere."
        yield Section("Size and epicentre", note, fields[3:])

    def clean(self) -> None:
        if self.errors:
            return
        said = dict(self.cleaned_data)
        if start := self._moment(said.pop("start"), said.pop("timezone")):
            try:
                self.details = Details(start=start, **said)
            except ValidationError as error:
                for path, message in field_messages(error):
                    place_error(self, [path], message)

    def _moment(self, text: str, zone_name: str) -> datetime | None:
        if not (zone := find_zone(zone_name)):
            self.add_error("timezone", "Enter a zone such as UTC or America/Los_Angeles.")
            return None
        try:
            typed = parse_datetime(text) if ":" in text else None
            local = typed and typed.replace(tzinfo=typed.tzinfo or zone)
            start = local and local.astimezone(UTC)
        except (ValueError, OverflowError):
            local = start = None
        if not (local and start):
            self.add_error("start", "Enter a date and time, such as 2019-07-06 03:19:53.")
            return None
        if _is_unclear(local):
            self.add_error("start", "The clocks changed in that hour; give the time in UTC.")
            return None
        # The field holds whole seconds, and leaving it alone should change nothing.
        return self.known if self.known and self.known.replace(microsecond=0) == start else start


def _is_unclear(local: datetime) -> bool:
    """The hour that comes twice, or not at all."""
    return local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()


class FileForm(forms.Form):
    file = forms.FileField(label="File")


class ChoiceForm(forms.Form):
    """One of a file's earthquakes, sent back whole so that the file need not be kept."""

    choice = forms.CharField()

    def clean_choice(self) -> Details:
        try:
            return Details.model_validate_json(self.cleaned_data["choice"])
        except ValidationError:
            raise forms.ValidationError("Choose an earthquake.") from None


class TargetForm(forms.Form):
    """Gives the earthquake chosen, or None for a new one."""

    target = forms.ChoiceField()

    def __init__(
        self, data: Any, label: str, others: Sequence[Earthquake], zone_name: str, new: bool = False
    ) -> None:
        super().__init__(data)
        self.others = {str(other.pk): other for other in others}
        choices = [
            (key, f"{local_time(other.start, zone_name)}, {other}")
            for key, other in self.others.items()
        ]
        choices = [("", "Choose…"), *[(NEW, "A new earthquake")] * new, *choices]
        self.fields["target"] = forms.ChoiceField(label=label, choices=choices)

    def clean_target(self) -> Earthquake | None:
        return self.others.get(self.cleaned_data["target"])


class MoveForm(TargetForm):
    window = forms.Field(
        widget=forms.MultipleHiddenInput, error_messages={"required": "Tick at least one record."}
    )

    def clean_window(self) -> list[int]:
        one = forms.IntegerField(min_value=1, max_value=2**63 - 1)
        return [one.clean(value) for value in self.cleaned_data["window"]]
