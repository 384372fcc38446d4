"""The air around a timber hall, and what it does to the wood."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

SWING_C = 8.0  # by day, and again by season
HUMIDITY_MEMORY = 0.99  # from one hour to the next
SOAKING_HOURS = 240  # how far heavy timber lags behind the air
REFERENCE_C, REFERENCE_MOISTURE_PERCENT = 20.0, 12.0
LOSS_PER_POINT, LOSS_PER_C = 0.021, 0.003  # of the modulus; the second is the portal's own figure


@dataclass(frozen=True)
class Weather:
    temperature_c: float = REFERENCE_C
    humidity_percent: float = 65.0
    moisture_percent: float = REFERENCE_MOISTURE_PERCENT

    @property
    def modulus_share(self) -> float:
        damp = max(self.moisture_percent - REFERENCE_MOISTURE_PERCENT, 0.0)
        return (1 - LOSS_PER_POINT * damp) * (1 - LOSS_PER_C * (self.temperature_c - REFERENCE_C))


def equilibrium_moisture_percent(temperature_c: float, humidity_percent: float) -> float:
    """Hailwood and Horrobin's isotherm, with the coefficients of the USDA Wood Handbook."""
    powers = np.array([1, temperature_c, temperature_c**2])
    weight = powers @ (349, 1.29, 0.0135)
    dissolved = powers @ (0.805, 7.36e-4, -2.73e-6) * humidity_percent / 100
    first = powers @ (6.27, -0.00938, -3.03e-4) * dissolved
    second = powers @ (1.91, 0.0407, -2.93e-4) * dissolved * first
    bound = (first + 2 * second) / (1 + first + second)
    return float(1800 / weight * (dissolved / (1 - dissolved) + bound))


def draw_weather(rng: Generator) -> Weather:
    """One moment in a climate of its own. Humidity is an AR(1) process, by the hour."""
    season, day = np.sin(rng.uniform(0, 2 * np.pi, 2))
    mean_c = rng.triangular(-8, 16, 28) + SWING_C * season
    ages = np.arange(4 * SOAKING_HOURS)
    # Newest first: each hour is the fading sum of the shocks up to it.
    fading = HUMIDITY_MEMORY**ages
    shocks = rng.normal(0, 13 * np.sqrt(1 - HUMIDITY_MEMORY**2), len(ages))
    wander = np.cumsum((shocks * fading)[::-1])[::-1] / fading
    humidity = (rng.uniform(40, 85) + wander).clip(8, 100)
    soaked = np.average(humidity, weights=np.exp(-ages / SOAKING_HOURS))
    return Weather(
        float(mean_c + SWING_C * day),
        float(humidity[0]),
        equilibrium_moisture_percent(mean_c, float(soaked)),
    )
