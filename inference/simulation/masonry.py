"""Years of slow readings from a made-up masonry structure, with changes of known size and time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal, get_args

import numpy as np
from numpy.random import Generator

from domain.hourly import WEATHER, Hourly, hour_at, start_of
from domain.trace import Quantity, Samples, Trace
from inference.simulation.climate import CLIMATES, Climate, draw_air, lagging, spells, wandering
from inference.simulation.walls import RESPONSES, draw_walls

SETTLING_HOURS = 120 * 24  # run before the first reading, for the walls to forget their start
EARLIEST_HOUR = hour_at(datetime(2015, 1, 1, tzinfo=UTC))
OUTLIER_SHARE = 0.001
ChangeKind = Literal["step", "crack", "shared", "softening", "jump", "drift", "stuck"]
CHANGE_KINDS: tuple[ChangeKind, ...] = get_args(ChangeKind)


@dataclass(frozen=True)
class Sensor:
    """In SI, but a frequency's noise and wander are shares of it. Each is drawn about these."""

    stem: str
    noise: float
    wander: float
    decimals: int
    missed: tuple[float, float] = (0.0, 0.01)  # share of hours


SENSORS: dict[Quantity, Sensor] = {
    "temperature": Sensor("temperature", 0.15, 0.1, 1),
    "humidity": Sensor("humidity", 1.0, 1.0, 1),
    "strain": Sensor("strain", 1e-6, 1.5e-6, 7),
    "displacement": Sensor("crack", 3e-6, 4e-6, 6),
    "tilt": Sensor("tilt", 3e-6, 4e-6, 6),
    "frequency": Sensor("frequency", 0.003, 0.0008, 4, (0.02, 0.3)),
}


@dataclass(frozen=True)
class Change:
    """From `hour` on, each named series moves by its size (in SI), evenly over `over_hours`."""

    kind: ChangeKind
    hour: int
    sizes: Mapping[str, float]
    over_hours: int = 1


@dataclass(frozen=True, eq=False)
class Masonry:
    true: Hourly  # the weather, and what it alone does to the structure
    errors: Samples  # noise, wander and outliers; NaN where a reading is lost
    unexplained: Mapping[str, float]  # standard deviation of the noise and wander, in SI

    @property
    def watched(self) -> tuple[str, ...]:
        named = zip(self.true.names, self.true.quantities, strict=True)
        return tuple(name for name, quantity in named if quantity not in WEATHER)

    def table(self, *changes: Change) -> Hourly:
        """What the logger wrote."""
        values = self.true.values + self.errors
        for change in changes:
            since = np.arange(self.true.first_hour, self.true.stop_hour) - change.hour
            for name, size in change.sizes.items():
                row = values[self.true.names.index(name)]
                row += size * ((since + 1) / change.over_hours).clip(0, 1)
                if change.kind == "stuck":
                    read = np.isfinite(row)
                    row[read & (since >= 0)] = row[read & (since < 0)][-1]
        for row, quantity in zip(values, self.true.quantities, strict=True):
            row[:] = row.round(SENSORS[quantity].decimals)
            if quantity == "humidity":
                row[:] = row.clip(0, 100)
        return replace(self.true, values=values)


def draw_masonry(
    seed: int,
    days: float,
    counts: Mapping[Quantity, int] | None = None,
    *,
    climate: Climate | None = None,
    first_hour: int | None = None,
    first_hz: float | None = None,
    longitude: float = 0.0,
) -> Masonry:
    """Temperature, humidity and so many series of each quantity. What is not given is drawn."""
    choices, rng = np.random.default_rng(seed).spawn(2)
    climate = climate or list(CLIMATES.values())[choices.integers(len(CLIMATES))]
    if first_hour is None:
        first_hour = EARLIEST_HOUR + 24 * int(choices.integers(365))
    counts = counts or _draw_counts(choices)
    count = round(days * 24)
    air = draw_air(rng, climate, first_hour - SETTLING_HOURS, SETTLING_HOURS + count, longitude)
    walls = draw_walls(rng, air, climate.mean_c, first_hz or choices.uniform(0.8, 3.5))
    # The thermometer hangs on the structure: it lags, and feels a little of the sun.
    felt_c = air.temperature_c + rng.uniform(0, 0.003) * air.sun_w_m2.mean(axis=0)
    series: dict[str, tuple[Quantity, Samples]] = {
        "temperature": ("temperature", lagging(felt_c, rng.uniform(0.3, 3))),
        "humidity": ("humidity", air.humidity_percent),
    }
    for quantity, many in counts.items():
        for index in range(many):
            response = RESPONSES[quantity](rng, walls, index)
            series[f"{SENSORS[quantity].stem}_{index + 1}"] = quantity, response

    outage = spells(rng, count, 4, (3, 240)) > 0
    true, errors, unexplained = [], [], {}
    for name, (quantity, response) in series.items():
        scale = response[:SETTLING_HOURS].mean() if quantity == "frequency" else 1.0
        error, spread = _errors(rng, SENSORS[quantity], count)
        true.append(response[SETTLING_HOURS:])
        errors.append(np.where(outage, np.nan, scale * error))
        unexplained[name] = float(scale * spread)
    quantities = tuple(quantity for quantity, _ in series.values())
    table = Hourly(first_hour, tuple(series), quantities, np.array(true))
    return Masonry(table, np.array(errors), unexplained)


def _draw_counts(rng: Generator) -> dict[Quantity, int]:
    """Half have one kind of sensor, and half a mixture."""
    kinds = list(RESPONSES)
    if rng.random() < 0.5:
        return {kinds[rng.integers(len(kinds))]: int(rng.integers(1, 7))}
    return {kind: int(rng.integers(1, 4)) for kind in kinds}


def _errors(rng: Generator, sensor: Sensor, count: int) -> tuple[Samples, float]:
    noise, wander = np.array([sensor.noise, sensor.wander]) * 2 ** rng.uniform(-1, 1, 2)
    noises, chances = rng.spawn(2)
    errors = noise * noises.standard_t(8, count) * np.sqrt(6 / 8)
    errors += wander * wandering(rng, count, 24 * rng.uniform(10, 90))
    wild, size, missed = chances.random((count, 3)).T
    errors += (wild < OUTLIER_SHARE) * 60 * noise * (size - 0.5)
    errors[(missed < rng.uniform(*sensor.missed)) | (spells(rng, count, 1, (6, 480)) > 0)] = np.nan
    return errors, float(np.hypot(noise, wander))


def draw_change(
    rng: Generator, masonry: Masonry, kind: ChangeKind, hour: int, size: float
) -> Change:
    """`size` is a multiple of each series' unexplained spread, but for `softening` it is the
    share that the frequencies lose. `step` and `crack` happen under one sensor and `shared` under
    several; `jump`, `drift` and `stuck` are one sensor's faults."""
    table = masonry.true
    if kind == "softening":
        lost = {
            name: -size * float(row.mean()) * rng.uniform(0.7, 1.3)
            for name, quantity, row in zip(table.names, table.quantities, table.values, strict=True)
            if quantity == "frequency"
        }
        return Change(kind, hour, lost)
    names = [str(name) for name in rng.permutation(masonry.watched)]
    if kind == "crack":
        names.sort(key=lambda name: not name.startswith("crack"))
    many = max(2, round(len(names) * rng.uniform(0.4, 1))) if kind == "shared" else 1
    sizes = {}
    for name in names[:many]:
        by_damage = {"crack": 1, "frequency": -1}.get(name.split("_")[0])
        sign = by_damage if by_damage and kind not in ("jump", "drift") else rng.choice([-1, 1])
        sizes[name] = 0.0 if kind == "stuck" else float(sign * size * masonry.unexplained[name])
    is_slow = kind in ("crack", "drift")
    return Change(kind, hour, sizes, 24 * int(rng.integers(20, 90)) if is_slow else 1)


def as_traces(table: Hourly) -> list[Trace]:
    return [
        Trace(name, row, 1 / 3600, quantity, start_of(table.first_hour))
        for name, quantity, row in zip(table.names, table.quantities, table.values, strict=True)
    ]
