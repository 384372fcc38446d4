"""A timber hall as tiers of columns and beams, in which each tier's joints turn as one."""

from functools import cache

import numpy as np
from numpy.random import Generator

from domain.trace import STANDARD_GRAVITY_M_S2, Samples
from inference.simulation.motions import log_uniform
from inference.simulation.solver import Frame, Hysteresis, modes, rest_stiffness
from inference.simulation.weather import Weather

# The published hall. How its 24 joints are shared among three tiers, and their heights, are ours.
FREQUENCIES_HZ = (1.82, 3.76, 5.43)
DAMPING_RATIOS = (0.021, 0.028, 0.034)
JOINT_N_M_RAD, YIELD_RAD, HARDENING = 2.35e6, 0.018, 0.12
JOINTS, TIER_HEIGHTS_M = (12, 8, 4), (3.5, 3.5, 3.5)
FRICTION_SHARE = 0.08  # of the joints' stiffness, added by rubbing that slips and recovers
AS_BUILT_SCATTER = 0.04  # of each tier's mass and stiffness about its drawings


def _frame(heights_m: Samples, masses_kg: Samples, joints: Samples, friction: float) -> Frame:
    stiffness = joints * JOINT_N_M_RAD / heights_m**2
    weights_n = np.cumsum(masses_kg[::-1])[::-1] * STANDARD_GRAVITY_M_S2
    return Frame(
        heights_m=heights_m,
        masses_kg=masses_kg,
        stiffness=stiffness,
        yield_m=YIELD_RAD * heights_m,
        partition_stiffness=friction * stiffness,
        partition_slip_m=0.08 * YIELD_RAD * heights_m,
        geometric_stiffness=weights_n / heights_m,
        dashpots_n_s_m=np.zeros(len(heights_m)),
        earlier_damage=np.zeros(len(heights_m)),
        hysteresis=Hysteresis(HARDENING, softening=0.1, pinching=0.6, residual_strength=0.7),
    )


def frequencies_hz(frame: Frame, plastic: Samples | None = None) -> Samples:
    """For faint motion: as the shaking begins, or for each row of plastic deformations."""
    plastic = frame.earlier_damage if plastic is None else plastic
    return modes(frame.masses_kg, rest_stiffness(frame, plastic))[0]


def _damped(frame: Frame, scale: float = 1.0) -> Frame:
    """Modal damping. The published Rayleigh coefficients would give several times too much."""
    hz, shapes = modes(frame.masses_kg, rest_stiffness(frame, frame.earlier_damage))
    ratios = scale * np.interp(np.arange(len(hz)), range(3), DAMPING_RATIOS)
    momenta = frame.masses_kg[:, None] * shapes
    return frame._replace(damping_n_s_m=momenta * (4 * np.pi * ratios * hz) @ momenta.T)


@cache
def published_frame() -> Frame:
    """Its three masses are solved for, to give the three published frequencies."""
    from scipy.optimize import fsolve

    def with_masses(log_kg: Samples) -> Frame:
        return _frame(np.array(TIER_HEIGHTS_M), np.exp(log_kg), np.array(JOINTS), FRICTION_SHARE)

    def misfit(log_kg: Samples) -> Samples:
        return frequencies_hz(with_masses(log_kg)) - FREQUENCIES_HZ

    return _damped(with_masses(fsolve(misfit, np.log([8000, 3500, 1400]))))


def draw_hall(
    rng: Generator,
    heights_m: Samples,
    frequency_hz: float,
    weather: Weather,
    scatter: float = AS_BUILT_SCATTER,
    damaged_share: float = 0.2,
) -> Frame:
    """`frequency_hz` is the first mode's when sound, dry and at 20 °C.

    A `scatter` above the as-built one gives halls unlike the published one.
    """
    tiers = len(heights_m)
    places = np.linspace(0, 2, tiers)
    masses_kg, joints = (
        np.interp(places, range(3), values) * rng.lognormal(0, scatter, tiers)
        for values in (published_frame().masses_kg, JOINTS)
    )
    joints *= (heights_m / heights_m.mean()) ** 1.5  # taller tiers have stouter members
    masses_kg[-1] *= rng.lognormal(0, 3 * scatter) ** rng.integers(2)  # a tiled roof, or shingles
    friction = FRICTION_SHARE * rng.lognormal(0, 0.4 + scatter)
    for _ in range(4):  # P-delta moves with the mass
        frame = _frame(heights_m, masses_kg, joints, friction)
        masses_kg = masses_kg * max(frequencies_hz(frame)[0] / frequency_hz, 0.5) ** 2

    frame = _frame(heights_m, masses_kg, joints * weather.modulus_share, friction)
    earlier = np.zeros(tiers)
    if rng.random() < damaged_share:
        earlier = log_uniform(rng, 0.02, 2) * rng.lognormal(-0.5, 0.7, tiers)
    frame = frame._replace(
        yield_m=frame.yield_m
        * rng.lognormal(0, 0.05 + scatter / 2)
        * rng.lognormal(0, 0.04, tiers),
        partition_slip_m=frame.partition_slip_m * rng.lognormal(0, 0.5),
        earlier_damage=earlier,
        hysteresis=Hysteresis(
            hardening=HARDENING * rng.lognormal(0, 0.1 + scatter),
            softening=rng.uniform(0.04, 0.2),
            pinching=rng.uniform(0.4, 0.85),
            residual_strength=rng.uniform(0.55, 0.85),
            half_life=log_uniform(rng, 8, 40),
            rounding=rng.uniform(0, 0.9),
        ),
    )
    return _damped(frame, rng.lognormal(0, 0.1 + scatter))
