"""Years of weather, by the hour: seasons, days, fronts, cold spells, cloud, rain and wind.

Every process is causal and has a generator of its own, so a longer run begins as a shorter one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import expit, ndtri

from domain.trace import Samples

YEAR_HOURS = 8765.82
SOLSTICE_HOUR = 4116.0  # of the year, in June
SEASON_LAG_HOURS = 30 * 24  # of the air, behind the sun
FRONT_HOURS, CLOUD_HOURS, YEARS_DIFFER_HOURS = 80, 36, 90 * 24
YEARS_DIFFER_C = 1.0
COLD_SPELLS_A_YEAR = 2.5
SUN_W_M2 = 1050.0
FACES_DEG = (0, 90, 180, 270)


@dataclass(frozen=True)
class Climate:
    latitude: float
    mean_c: float
    season_c: float  # half of summer less winter
    day_c: float  # about half of a clear day's range
    front_c: float  # standard deviation
    dryness_c: float  # of the dew point below a clear day's mean
    rainy_share: float  # of hours


CLIMATES = {
    "mediterranean": Climate(42, 14.5, 9.5, 6.0, 2.4, 8.0, 0.07),
    "maritime": Climate(52, 10.0, 6.5, 4.5, 2.6, 5.0, 0.12),
    "continental": Climate(49, 7.5, 12.0, 6.0, 3.8, 7.0, 0.09),
    "alpine": Climate(46, 5.0, 9.5, 6.5, 3.3, 7.5, 0.11),
    "dry": Climate(35, 17.0, 10.0, 8.5, 2.8, 18.0, 0.025),
    "southern": Climate(-34, 16.5, 5.5, 5.0, 2.3, 7.0, 0.07),
}


@dataclass(frozen=True, eq=False)
class Air:
    temperature_c: Samples
    humidity_percent: Samples
    rain: Samples  # 1 in an hour of rain, else 0
    wind: Samples  # as a multiple of the median speed
    sun_w_m2: Samples  # (FACES_DEG, hours), on upright walls


def lagging(values: Samples, hours: float) -> Samples:
    """A first-order lag along the last axis, which starts at rest on the first value."""
    kept = np.exp(-1 / hours)
    first = values[..., :1]
    return np.asarray(first + lfilter([1 - kept], [1, -kept], values - first))


def wandering(rng: Generator, count: int, hours: float) -> Samples:
    """A stationary process of unit variance that forgets over so many hours."""
    kept = np.exp(-1 / hours)
    shocks = rng.spawn(1)[0].standard_normal(count)
    shocks[1:] *= np.sqrt(1 - kept**2)
    return np.asarray(lfilter([1], [1, -kept], shocks))


def spells(
    rng: Generator, count: int, a_year: float | Samples, lasting_hours: tuple[float, float]
) -> Samples:
    """0 outside a spell, and inside it a strength from 0.4 to 1. Short ones are the commoner."""
    chance, length, strength = rng.spawn(1)[0].random((count, 3)).T
    shortest, longest = lasting_hours
    found = np.zeros(count)
    for start in np.flatnonzero(chance < a_year / YEAR_HOURS):
        stop = start + round(shortest * (longest / shortest) ** length[start])
        found[start:stop] = 0.4 + 0.6 * strength[start]
    return found


def draw_air(
    rng: Generator, climate: Climate, first_hour: int, count: int, longitude: float = 0.0
) -> Air:
    hours = first_hour + 0.5 + np.arange(count)
    year_rad = 2 * np.pi * (hours - SOLSTICE_HOUR) / YEAR_HOURS
    summer = np.sign(climate.latitude) * np.cos(
        year_rad - 2 * np.pi * SEASON_LAG_HOURS / YEAR_HOURS
    )
    height, on_faces = _sun(climate.latitude, year_rad, (hours + longitude / 15) % 24)

    overcast = wandering(rng, count, CLOUD_HOURS) - 0.3 * summer
    above_rain = overcast + ndtri(climate.rainy_share)
    cloud = lagging(expit(2 * (above_rain + 1.2)), 3)
    rain = (above_rain > 0).astype(float)

    fronts = lagging(wandering(rng, count, FRONT_HOURS), 8) * (1 - 0.25 * summer)
    cold = spells(rng, count, COLD_SPELLS_A_YEAR * (1 - summer), (72, 340))
    mean_c = (
        climate.mean_c
        + climate.season_c * summer
        + climate.front_c * (fronts - 3 * lagging(cold, 24))
        + YEARS_DIFFER_C * wandering(rng, count, YEARS_DIFFER_HOURS)
    )
    heating = lagging(np.sqrt(height) * (1 - 0.75 * cloud), 3.5)
    temperature_c = mean_c + 2.8 * climate.day_c * (heating - lagging(heating, 72))

    # The dew point follows the air mass and not the day, so nights are damp.
    depression_c = climate.dryness_c * (1 - 0.8 * cloud) * (1 + 0.35 * summer)
    depression_c *= np.exp(0.35 * wandering(rng, count, FRONT_HOURS))
    # Dew takes water out of the air as it nears saturation.
    depression_c = 1.5 * np.logaddexp(0, (temperature_c - mean_c + depression_c) / 1.5)
    humidity = 100 * _vapour(temperature_c - depression_c) / _vapour(temperature_c)
    humidity += (97 - humidity) * lagging(rain, 2)

    beam = SUN_W_M2 * 0.75 ** (1 / np.maximum(height, 0.02)) * (1 - cloud)
    return Air(
        temperature_c,
        humidity.clip(4, 100),
        rain,
        np.exp(0.5 * wandering(rng, count, 12) + 0.2 * overcast),
        beam * on_faces + 0.1 * SUN_W_M2 * height,
    )


def _sun(latitude: float, year_rad: Samples, solar_hour: Samples) -> tuple[Samples, Samples]:
    """The sine of its height, and the cosine of its angle to each face; 0 in shade."""
    tilt, place = np.radians(23.44) * np.cos(year_rad), np.radians(latitude)
    turn = 2 * np.pi * (solar_hour - 12) / 24
    up = np.sin(place) * np.sin(tilt) + np.cos(place) * np.cos(tilt) * np.cos(turn)
    north = np.cos(place) * np.sin(tilt) - np.sin(place) * np.cos(tilt) * np.cos(turn)
    east = -np.cos(tilt) * np.sin(turn)
    return up.clip(0), np.array([north, east, -north, -east]).clip(0) * (up > 0)


def _vapour(temperature_c: Samples) -> Samples:
    """Magnus's saturation pressure, but for its constant factor."""
    return np.exp(17.62 * temperature_c / (243.12 + temperature_c))
