"""Lists of numbers, and lengths that are typed in the reader's units and kept in metres."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django import forms

from shm_portal.display import units

SHOWN_DECIMALS = 3  # of a foot or an inch


class NumbersField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value

    def to_python(self, value: Any) -> Any:
        text = super().to_python(value) or ""
        if re.search(r"\d,\d", text) and "." not in text:
            raise forms.ValidationError(
                "Write decimals with a point, and put a space after each comma: 3.5, 3, 3."
            )
        try:
            return [float(word) for word in re.findall(r"[^\s,;]+", text)]
        except ValueError:
            raise forms.ValidationError("Enter numbers separated by commas: 3.5, 3, 3.") from None


class Typed:
    """The part of a field that knows its unit. `InUnits` sets that, and what is stored now."""

    label: Any
    is_small = False
    unit = units.METRE
    stored_m: Sequence[float] = ()

    def use(self, system: str, stored: Any) -> None:
        if system == units.System.US:
            self.unit = units.INCH if self.is_small else units.FOOT
        self.label = f"{self.label} ({self.unit.symbol})"
        given = stored if isinstance(stored, list | tuple) else [stored]
        self.stored_m = [length_m for length_m in given if length_m is not None]

    def shown(self, length_m: float) -> float:
        if self.unit == units.METRE:
            return length_m
        return round(self.unit.from_m(length_m), SHOWN_DECIMALS)

    def in_metres(self, typed: float, place: int = 0) -> float:
        """A figure that was left as shown stays exactly what it was, so no verdict is redone."""
        for length_m in (*self.stored_m[place : place + 1], *self.stored_m):
            if self.shown(length_m) == typed:
                return length_m
        return float(Decimal(str(typed)) * Decimal(str(self.unit.size_m)))


class LengthField(Typed, forms.FloatField):
    def __init__(
        self, label: str, help_text: str = "", is_small: bool = False, required: bool = False
    ) -> None:
        super().__init__(label=label, help_text=help_text, required=required)
        self.is_small = is_small

    def prepare_value(self, value: Any) -> Any:
        """What was typed comes back as text, and is not converted again."""
        return self.shown(value) if isinstance(value, float | int) else value

    def to_python(self, value: Any) -> Any:
        number = super().to_python(value)
        return None if number is None else self.in_metres(number)


class FineLengthField(LengthField):
    """In millimetres or inches."""

    def use(self, system: str, stored: Any) -> None:
        self.unit, self.is_small = units.MILLIMETRE, True
        super().use(system, stored)


class LengthsField(Typed, NumbersField):
    def prepare_value(self, value: Any) -> Any:
        is_stored = isinstance(value, list | tuple)
        return super().prepare_value([*map(self.shown, value)] if is_stored else value)

    def to_python(self, value: Any) -> Any:
        return [self.in_metres(n, place) for place, n in enumerate(super().to_python(value))]


class InUnits(forms.Form):
    """Its page sends back the units that it showed, as the reader's may have changed since."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        sent = self.data.get("units")
        self.units = sent if sent in units.System.values else units.current().value
        for name, field in self.fields.items():
            if isinstance(field, Typed):
                field.use(self.units, self.initial.get(name))
