"""The measures of damage, named and in the reader's units."""

from domain.damage import Measure
from shm_portal.display import units
from shm_portal.display.quantities import figure, percent

NAMES: dict[Measure, str] = {
    "drift": "Drift",
    "strain": "Strain over yield",
    "residual": "Residual displacement",
    "frequency": "Frequency drop",
}
NOTE = (
    "Strain and residual displacement are changes from the level before the earthquake, and the "
    "residual is the mean of the last 5 s. The worst measure decides."
)


def measure_name(measure: Measure) -> str:
    return NAMES[measure]


def amount(value: float | None, measure: Measure) -> str:
    if measure == "residual" and value is not None:
        unit = units.small_length()
        decimals = 3 if unit == units.INCH else 2
        return f"{unit.from_m(value):.{decimals}f}\N{NO-BREAK SPACE}{unit.symbol}"
    if measure == "frequency" and value is not None:
        return f"{100 * value:.1f}\N{NO-BREAK SPACE}%"
    return figure(value) if measure == "strain" else percent(value)
