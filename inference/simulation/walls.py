"""How thick masonry answers the weather, as each kind of slow sensor sees it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from domain.trace import Quantity, Samples
from inference.simulation.climate import FACES_DEG, Air, lagging

DIFFUSIVITY_M2_H = 0.55e-6 * 3600
SURFACE_W_M2_C = 20.0  # lost to the air, by convection and radiation
SKIN_HOURS, SOIL_HOURS = 4, 45 * 24
EXPANSION_PER_C = 6e-6
MODE_RATIOS = (1.0, 1.07, 2.9, 3.7, 4.1, 6.3)  # a tower's: two bendings, torsion, and again


@dataclass(frozen=True, eq=False)
class Walls:
    """Temperatures are by face, and above the climate's mean."""

    skin_c: Samples
    core_c: Samples
    damp: Samples  # by face; about 0 when dry and 1 when soaked
    ice: Samples  # 0 to 1
    soil: Samples  # its wetness, about 1
    wind: Samples
    first_hz: float


def draw_walls(rng: Generator, air: Air, mean_c: float, first_hz: float) -> Walls:
    outside_c = air.temperature_c + rng.uniform(0.4, 0.75) * air.sun_w_m2 / SURFACE_W_M2_C
    # A slab's slowest mode, and the time that the air takes to reach its surfaces.
    thickness_m = rng.uniform(0.5, 1.8)
    core_hours = thickness_m**2 / (np.pi**2 * DIFFUSIVITY_M2_H) + 20 * thickness_m
    skin_c = lagging(outside_c, SKIN_HOURS)
    core_c = lagging((outside_c + air.temperature_c) / 2, core_hours)
    # Sorption climbs steeply near saturation, and driving rain wets some faces more than others.
    share = air.humidity_percent / 100
    sorbed = lagging(0.2 * share / (1 - 0.8 * share), rng.uniform(24, 120))
    rained = lagging(air.rain * air.wind, rng.uniform(72, 240))
    damp = sorbed + rng.uniform(0.1, 1, (len(FACES_DEG), 1)) * rained
    # Pore water freezes a little below zero, and only as far in as the cold has reached.
    frozen = expit(-(skin_c + core_c + 3) / 2) * damp.clip(0, 1)
    return Walls(
        skin_c - mean_c,
        core_c - mean_c,
        damp,
        lagging(frozen.mean(axis=0), 12),
        10 * lagging(np.append(0.1, air.rain[1:]), SOIL_HOURS),
        air.wind,
        first_hz,
    )


def _place(rng: Generator, walls: Walls) -> tuple[Samples, Samples]:
    """The temperature and the dampness under one sensor."""
    face, outer = rng.integers(len(FACES_DEG)), rng.uniform(0.1, 0.6)
    return outer * walls.skin_c[face] + (1 - outer) * walls.core_c[face], walls.damp[face]


def _until_closed(warmth_c: Samples, closed_c: float, left: float) -> Samples:
    """Follows the warmth until joints and cracks have closed, and then only by the share left."""
    return warmth_c - (1 - left) * 3 * np.logaddexp(0, (warmth_c - closed_c) / 3)


def _strain(rng: Generator, walls: Walls, _: int) -> Samples:
    warmth_c, damp = _place(rng, walls)
    # Once its joints have closed, the wall's neighbours restrain it.
    free_c = _until_closed(warmth_c, rng.uniform(-4, 8), rng.uniform(0.2, 0.8))
    swelling = rng.uniform(40e-6, 160e-6) * damp * (1 + rng.uniform(0, 0.025) * warmth_c)
    frost = rng.uniform(0, 100e-6) * walls.ice
    return EXPANSION_PER_C * rng.uniform(0.5, 1.3) * free_c + swelling + frost


def _crack(rng: Generator, walls: Walls, _: int) -> Samples:
    """It takes up the movement of a few metres of wall."""
    warmth_c, damp = _place(rng, walls)
    free_c = _until_closed(warmth_c, rng.uniform(2, 14), rng.uniform(0.05, 0.5))
    growth = EXPANSION_PER_C * free_c + rng.uniform(20e-6, 100e-6) * damp
    wedging_m = rng.uniform(0, 1e-4) * walls.ice
    return rng.uniform(1e-3, 4e-3) - rng.uniform(1, 5) * growth + wedging_m


def _tilt(rng: Generator, walls: Walls, index: int) -> Samples:
    """Away from the sunny face; the instrument and the ground add their own."""
    face_c = 0.3 * walls.skin_c + 0.7 * walls.core_c
    across_c = face_c[index % 2 + 2] - face_c[index % 2]
    bending = EXPANSION_PER_C * rng.uniform(1.5, 4) * across_c
    own = rng.normal(0, 5e-6) * _place(rng, walls)[0]
    return bending + own + rng.normal(0, 15e-6) * walls.soil


def _frequency(rng: Generator, walls: Walls, index: int) -> Samples:
    """Warmth closes cracks and ice fills them; water weighs, and wind softens."""
    outer = rng.uniform(0.15, 0.45)
    warmth_c = (outer * walls.skin_c + (1 - outer) * walls.core_c).mean(axis=0)
    share = (
        rng.uniform(0.001, 0.003) * _until_closed(warmth_c, rng.uniform(4, 14), 0.4)
        + rng.uniform(0.04, 0.14) * walls.ice
        - rng.uniform(0, 0.012) * walls.damp.mean(axis=0)
        - rng.uniform(0.0005, 0.003) * np.log(walls.wind)
    )
    rounds, mode = divmod(index, len(MODE_RATIOS))
    return np.asarray(walls.first_hz * (MODE_RATIOS[mode] + 6 * rounds) * (1 + share))


RESPONSES: dict[Quantity, Callable[[Generator, Walls, int], Samples]] = {
    "strain": _strain,
    "displacement": _crack,
    "tilt": _tilt,
    "frequency": _frequency,
}
