"""Quick slow series with a known answer: each follows temperature, a shared unknown and noise."""

from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from domain.hourly import Hourly

FIRST_HOUR = 450_000
NOISE = 0.05


def wander(rng, hours, memory_hours):
    kept = np.exp(-1 / memory_hours)
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.standard_normal(hours))


def walls(count=3, days=100, seed=0, bend=0.0):
    """Gauges g0, g1... and `air`. A gauge moves by about 0.1 a degree, and 0.2 with the unknown."""
    rng, hours = np.random.default_rng(seed), 24 * days
    air = 18 + 3 * wander(rng, hours, 48) + 3 * np.sin(2 * np.pi * np.arange(hours) / 24)
    unknown = 0.2 * wander(rng, hours, 24)
    rows = [
        5 + rng.uniform(0.08, 0.12) * air + bend * np.abs(air - 18) + unknown for _ in range(count)
    ]
    values = np.array([*(rows + NOISE * rng.standard_normal((count, hours))), air])
    names = (*(f"g{index}" for index in range(count)), "air")
    return Hourly(FIRST_HOUR, names, ("other",) * count + ("temperature",), values)


def day(number):
    return FIRST_HOUR + round(24 * number)


def altered(table, names, change, first_day, stop_day=None):
    """`change` is added to those series, or is a function of their values."""
    values = table.values.copy()
    span = slice(round(24 * first_day), stop_day and round(24 * stop_day))
    for name in names.split():
        row = values[table.names.index(name)]
        row[span] = change(row[span]) if callable(change) else row[span] + change
    return replace(table, values=values)


def every(table, hours):
    values = np.full_like(table.values, np.nan)
    values[:, ::hours] = table.values[:, ::hours]
    return replace(table, values=values)
