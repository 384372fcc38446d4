"""Slow series in the units that engineers use for them."""

import math
from typing import NamedTuple, TypeVar

from domain.trace import SI_UNITS, Quantity, Samples
from shm_portal.display import units
from shm_portal.display.quantities import DASH

Values = TypeVar("Values", float, Samples)


class Unit(NamedTuple):
    symbol: str
    size: float = 1  # in SI
    zero: float = 0  # what it reads at SI's zero. Temperatures are shown as levels, never changes

    def from_si(self, values: Values) -> Values:
        return values / self.size + self.zero


_UNITS: dict[Quantity, Unit] = {
    "strain": Unit("µε", 1e-6),
    "tilt": Unit("mrad", 1e-3),
    "temperature": Unit("°C"),
    "force": Unit("kN", 1e3),
    "pressure": Unit("kPa", 1e3),
}
_US_UNITS: dict[Quantity, Unit] = _UNITS | {
    "temperature": Unit("°F", 5 / 9, 32),
    "force": Unit("kip", 4448.2216),
    "pressure": Unit("psi", 6894.757),
}


def unit_of(quantity: Quantity, written: str = "") -> Unit:
    """A series of the quantity "other" keeps the unit that it was `written` in."""
    if quantity == "other":
        return Unit(written)
    if quantity == "displacement":
        return Unit(*units.small_length())
    usual = _US_UNITS if units.current() == units.System.US else _UNITS
    return usual.get(quantity) or Unit(*units.of_samples(SI_UNITS.get(quantity, "")))


def amount(
    value_si: float | None, quantity: Quantity, digits: int = 3, sign: str = "", written: str = ""
) -> str:
    """To `digits` significant figures, with no exponent. `sign` is "+" for a change."""
    if value_si is None or not math.isfinite(value_si):
        return DASH
    unit = unit_of(quantity, written)
    value = float(f"{unit.from_si(value_si):.{digits}g}")
    decimals = min(max(digits - 1 - math.floor(math.log10(abs(value))), 0), 9) if value else 0
    number = f"{value:{sign}z,.{decimals}f}".replace("-", "−")
    return f"{number}\N{NO-BREAK SPACE}{unit.symbol}".strip()
