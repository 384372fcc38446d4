"""What a series is predicted from. Each input is a few columns that go missing together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from domain.damage import Value
from domain.hourly import Hourly
from domain.trace import Quantity, Samples

Kind = Literal["now", "frost", "day", "weeks", "months", "season", "peer"]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

# Walls follow the weather with inertia, so they are given its trailing means.
LAG_HOURS: dict[Kind, tuple[int, ...]] = {
    "day": (6, 18, 48),
    "weeks": (120, 300),
    "months": (720, 1080),
}
YEAR_HOURS = 8766
STUCK_READINGS = 12
PLAUSIBLE: dict[Quantity, tuple[float, float]] = {"temperature": (-70, 100), "humidity": (0, 105)}
HELD_HOURS = 3
SATURATED_PERCENT = 95  # where a sound hygrometer may stand still for days
# Ice outlasts the air's frost, so it begins a little above zero. An hour is frosty while the
# last day or the last four have averaged so many degrees of it.
FROST_C, FROSTY_DEGREES, FROST_LAG_HOURS = 2.0, 0.5, (24, 96)


class Input(Value):
    name: str
    kind: Kind


class Gauge(Value):
    """A thermometer or hygrometer, as it behaved in the healthy period."""

    name: str
    quantity: Quantity
    hours_apart: int
    stillness: int


@dataclass(frozen=True, eq=False)
class Design:
    columns: Samples  # (columns, hours), NaN where missing
    bits: Indices  # for each column, the bit of its input
    present: Indices  # for each hour, the bits of the inputs that it has
    frosty: Flags


def trailing_sum(values: Samples | Flags, hours: int) -> Samples:
    sums = np.cumsum(values, axis=-1, dtype=np.float64)
    sums[..., hours:] = sums[..., hours:] - sums[..., :-hours]
    return sums


def trailing_mean(values: Samples, hours: int) -> tuple[Samples, Samples]:
    """With the number of readings behind each mean."""
    read = np.isfinite(values)
    counts = trailing_sum(read, hours)
    sums = trailing_sum(np.where(read, values, 0.0), hours)
    return sums / np.where(counts > 0, counts, np.nan), counts


def held(values: Samples, hours: int) -> Samples:
    """Each reading stands in for so many hours after it."""
    at = np.arange(len(values))
    latest = np.maximum.accumulate(np.where(np.isfinite(values), at, 0))
    return np.where(at - latest <= hours, values[latest], np.nan)


def still_for(values: Samples) -> Indices:
    """How many readings before each were the same as it."""
    read = np.flatnonzero(np.isfinite(values))
    at = np.arange(len(read))
    moved = np.diff(values[read], prepend=np.nan) != 0
    counts = np.zeros(len(values), np.intp)
    counts[read] = at - np.maximum.accumulate(np.where(moved, at, 0))
    return counts


def usual_stillness(values: Samples) -> int:
    """More readings than this at one value, and the sensor is stuck."""
    return max(STUCK_READINGS, 4 * int(np.quantile(still_for(values)[np.isfinite(values)], 0.75)))


def plausible(values: Samples, quantity: Quantity) -> Samples:
    low, high = PLAUSIBLE[quantity]
    return np.where((values >= low) & (values <= high), values, np.nan)


def columns_by_input(table: Hourly, gauges: Sequence[Gauge]) -> dict[Input, Samples]:
    rows = dict(zip(table.names, table.values, strict=True))
    angle = 2 * np.pi * np.arange(table.first_hour, table.stop_hour) / YEAR_HOURS
    found = {Input(name="season", kind="season"): np.array([np.sin(angle), np.cos(angle)])}
    for gauge in gauges:
        for kind, columns in _weather(rows.pop(gauge.name), gauge).items():
            found[Input(name=gauge.name, kind=kind)] = columns
    return found | {Input(name=name, kind="peer"): row[None] for name, row in rows.items()}


def _weather(values: Samples, gauge: Gauge) -> dict[Kind, Samples]:
    values = plausible(values, gauge.quantity)
    saturated = (values >= SATURATED_PERCENT) & (gauge.quantity == "humidity")
    values = np.where((still_for(values) > gauge.stillness) & ~saturated, np.nan, values)
    now = held(values, max(HELD_HOURS, gauge.hours_apart))
    found: dict[Kind, Samples] = {"now": now[None]}
    # Porous walls take up most of their water near saturation.
    felt = (now / 100) ** 4 if gauge.quantity == "humidity" else now
    for kind, lags in LAG_HOURS.items():
        means = []
        for hours in lags:
            mean, counts = trailing_mean(felt, hours)
            means.append(np.where(counts >= hours / 2, mean, np.nan))
        found[kind] = np.array(means)
    if gauge.quantity == "temperature":
        # Ice stiffens a deck at once and goes on doing so, which no one straight line follows.
        cold = np.minimum(now - FROST_C, 0)
        found["frost"] = np.array(
            [cold, *(trailing_mean(cold, hours)[0] for hours in FROST_LAG_HOURS)]
        )
    return found


def design(inputs: Sequence[Input], columns: Mapping[Input, Samples], hours: int) -> Design:
    blocks = [columns[each] for each in inputs]
    present = np.zeros(hours, np.intp)
    for index, block in enumerate(blocks):
        present |= np.isfinite(block).all(axis=0).astype(np.intp) << index
    bits = np.repeat(1 << np.arange(len(blocks)), [len(block) for block in blocks])
    frost = columns.get(Input(name=inputs[0].name, kind="frost")) if inputs else None
    frosty = np.zeros(hours, bool) if frost is None else frost[1:].min(axis=0) < -FROSTY_DEGREES
    return Design(np.concatenate([np.empty((0, hours)), *blocks]), bits, present, frosty)
