"""A known period, and a portfolio's spreadsheet."""

from collections.abc import Mapping
from typing import Any

from django import forms

from domain.period import formula_period_s
from domain.structure import Structure
from inference.readiness.structure import is_odd
from shm_portal.pages.forms.base import DescriptionForm, optional_number


class PeriodForm(DescriptionForm):
    period_s = optional_number("Period (s)")
    frequency_hz = optional_number("Or frequency (Hz)")

    SECTIONS = (
        (
            "A known period",
            "The longest of any direction, from a measurement or a model of the sound structure. "
            "One that is too short makes the structure look softened, and withholds “no damage”.",
            "period_s frequency_hz",
        ),
    )

    def __init__(self, data: Mapping[str, Any] | None, structure: Structure) -> None:
        super().__init__(data)
        self.structure = structure

    def clean(self) -> None:
        given = {name: value for name, value in self.cleaned_data.items() if value is not None}
        if self.errors:
            return
        if len(given) != 1:
            raise forms.ValidationError("Give either the period or the frequency.")
        ((self.given, value),) = given.items()
        structure = self.structure
        first_hz = value if self.given == "frequency_hz" or not value else float(f"{1 / value:.4g}")
        if is_odd(structure, first_hz):
            period_s = formula_period_s(structure.kind, structure.system, structure.height_m)
            self.add_error(
                self.given,
                f"A structure of this height and system is likely to have about {period_s:.2g} s, "
                f"or {1 / period_s:.2g} Hz. If yours is right, enter it under Edit structure.",
            )
            return
        higher_hz = [hz for hz in sorted(structure.frequencies_hz)[1:] if hz > first_hz]
        self.validate(dict(structure) | {"frequencies_hz": [first_hz, *higher_hz]})

    def place_error(self, path: list[str], message: str) -> None:
        super().place_error([self.given], f"as a frequency, {message.lower()}")


class SpreadsheetForm(forms.Form):
    file = forms.FileField(
        label="Spreadsheet (xlsx or CSV)",
        widget=forms.FileInput({"accept": ".xlsx,.xls,.ods,.csv,.tsv,.txt"}),
    )
