"""What an engineer chooses for a drill."""

from django import forms
from pydantic import ValidationError

from domain.errors import field_messages
from shm_portal.drills.scenario import Scenario
from shm_portal.pages.forms.base import PercentField, optional_number, optional_text, place_error


class DrillForm(forms.Form):
    name = optional_text("Name", "Optional, such as “Spring exercise”.")
    magnitude = forms.FloatField(label="Magnitude", help_text="From 4 to 8.")
    latitude = optional_number("Epicentre’s latitude", "In degrees; south is negative.")
    longitude = optional_number("Epicentre’s longitude", "In degrees; west is negative.")
    silent_share = PercentField(
        label="Silent stations (%)", help_text="These send nothing, as when power or lines fail."
    )
    seed = forms.IntegerField(
        label="Seed", required=False, help_text="An earlier drill’s plays the same shaking again."
    )
    scenario: Scenario

    def clean(self) -> None:
        if self.errors:
            return
        try:
            self.scenario = Scenario(**self.cleaned_data)
        except ValidationError as error:
            for path, message in field_messages(error):
                place_error(self, [path], message)
