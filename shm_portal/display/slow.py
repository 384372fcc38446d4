"""Slow series in the units that engineers use for them."""

import math
from typing import NamedTuple

from domain.trace import SI_UNITS, Quantity
from shm_portal.display import units
from shm_portal.display.quantities import DASH


class Unit(NamedTuple):
    symbol: str
    size: float = 1  # in SI


_UNITS: dict[Quantity, Unit] = {
    "strain": Unit("µε", 1e-6),
    "tilt": Unit("mrad", 1e-3),
    "temperature": Unit("°C"),
    "force": Unit("kN", 1e3),
    "pressure": Unit("kPa", 1e3),
}


def unit_of(quantity: Quantity) -> Unit:
    if quantity == "displacement":
        return Unit(*units.small_length())
    return _UNITS.get(quantity) or Unit(*units.of_samples(SI_UNITS.get(quantity, "")))


def amount(value_si: float | None, quantity: Quantity, digits: int = 3, sign: str = "") -> str:
    """To `digits` significant figures, with no exponent. `sign` is "+" for a change."""
    if value_si is None or not math.isfinite(value_si):
        return DASH
    unit = unit_of(quantity)
    value = float(f"{value_si / unit.size:.{digits}g}")
    decimals = min(max(digits - 1 - math.floor(math.log10(abs(value))), 0), 9) if value else 0
    return f"{value:{sign}z,.{decimals}f}\N{NO-BREAK SPACE}{unit.symbol}".replace("-", "−").strip()
