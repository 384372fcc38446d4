"""The healthy period, an alarm's review, and which part of a series is drawn."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, cast
from zoneinfo import ZoneInfo

from django import forms
from django.utils import timezone

from domain.hourly import hour_at
from shm_portal.everyday.actions import Choice
from shm_portal.monitoring.models import Finding
from shm_portal.pages.forms.inspection import TextField


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")

    def validate(self, value: date) -> None:
        super().validate(value)
        if not 1900 < value.year < 2999:
            raise forms.ValidationError("Check the year.")


class PeriodForm(forms.Form):
    healthy_from = DayField(label="First day")
    healthy_until = DayField(label="Last day")

    def __init__(self, data: Any, zone_name: str, **options: Any) -> None:
        super().__init__(data, **options)
        self.zone = ZoneInfo(zone_name)

    def clean(self) -> None:
        first, last = (self.cleaned_data.get(name) for name in ("healthy_from", "healthy_until"))
        if first and last and last < first:
            self.add_error("healthy_until", "The last day comes before the first.")
        elif last and last > timezone.now().astimezone(self.zone).date():
            self.add_error("healthy_until", "This day is in the future.")

    def period(self) -> tuple[datetime, datetime]:
        """With the whole of the last day, or as much of it as has passed."""
        first, last = self.cleaned_data["healthy_from"], self.cleaned_data["healthy_until"]
        start, end = (
            datetime.combine(day, time(), self.zone) for day in (first, last + timedelta(days=1))
        )
        return start, min(end, timezone.now())

    def hours(self) -> tuple[int, int]:
        """An empty span until both days are right."""
        first, stop = map(hour_at, self.period()) if self.is_valid() else (0, 0)
        return first, stop


class BaselineForm(PeriodForm):
    reason = TextField("How you know that it was healthy", 1000)
    grows = forms.BooleanField(
        label="Let it grow to a year",
        required=False,
        help_text="It takes in later weeks with no alarm, until an earthquake freezes it.",
    )
    omitted = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, data: Any, zone_name: str, names: Sequence[str], **options: Any) -> None:
        super().__init__(data, zone_name, **options)
        field = cast(forms.MultipleChoiceField, self.fields["omitted"])
        field.choices = [(name, name) for name in names]

    def choice(self) -> Choice:
        start, end = self.period()
        return Choice(**self.cleaned_data | {"healthy_from": start, "healthy_until": end})


class ReviewForm(forms.Form):
    finding = forms.ChoiceField(choices=Finding)
    note = TextField("Reason", 1000)


class PlotForm(forms.Form):
    """The times are seconds from the structure's first reading."""

    series = forms.CharField(required=False, strip=False)
    from_s = forms.FloatField(required=False, min_value=0, max_value=1e12)
    to_s = forms.FloatField(required=False, min_value=0, max_value=1e12)
    points = forms.IntegerField(required=False, min_value=200, max_value=2000)
