"""What a structure's own sensors along one axis record of a frame's earthquake."""

import numpy as np
from numpy.random import Generator

from domain.structure import Structure
from domain.trace import Samples, Trace
from inference.evidence.layout import is_under_isolators
from inference.hybrid.site.places import floors_at, heights_on_twin_m, line_of
from inference.signals import Motion, peak
from inference.simulation import hall
from inference.simulation.frames import TrueStructure
from inference.simulation.hall_sensors import RATE_HZ
from inference.simulation.motions import GroundMotion, stochastic_motion, through_isolators
from inference.simulation.population import STRONGEST_GROUND_M_S2, Case
from inference.simulation.sensors import sense
from inference.simulation.solver import shake
from inference.simulation.weather import draw_weather

TWIST = 0.06  # how much one line's sway differs from another's


def recorded(
    rng: Generator,
    structure: Structure,
    true: TrueStructure,
    motion: GroundMotion,
    elastic_drift: float,
    first_sample: int = 0,
) -> Case | None:
    """The motion is scaled to the drift that it would cause if nothing yielded.

    `structure` has one axis's channels. None if that takes too strong a motion, or it collapses.
    """
    base, rate_hz, channels = motion.values, motion.rate_hz, list(structure.channels)
    if structure.isolation:
        base = through_isolators(motion, rng.uniform(2, 4), rng.uniform(0.1, 0.3))
    scale_m_s2 = _scale_m_s2(true, base, rate_hz, elastic_drift)
    if not (scale_m_s2 and (response := shake(true.frame, base * scale_m_s2, rate_hz))):
        return None

    twists = {line: rng.lognormal(0, TWIST) for line in dict.fromkeys(map(line_of, channels))}
    twist = np.array([twists[line_of(channel)] for channel in channels]) / max(twists.values())
    floors = response.acceleration_m_s2
    sway = floors_at(structure, heights_on_twin_m(structure, channels)) @ floors - floors[0]
    felt = floors[0] + twist[:, None] * sway
    felt[[is_under_isolators(structure, channel) for channel in channels]] = (
        motion.values * scale_m_s2
    )
    drift = np.abs(response.drift[:, first_sample:]).max(axis=0)
    read = sense(rng, felt[:, first_sample:], rate_hz, true.period_s, drift.max())
    traces = [Trace(c.name, row, rate_hz) for c, row in zip(channels, read, strict=True)]
    return Case(structure, traces, rate_hz, drift, "its own")


def recorded_in_hall(
    rng: Generator, structure: Structure, true: TrueStructure, elastic_drift: float
) -> Case | None:
    """The same for a hall, with its gauges, its aftershocks and the weather of the day."""
    ground = hall.shocks(rng, stochastic_motion)
    if not (scale_m_s2 := _scale_m_s2(true, ground, RATE_HZ, elastic_drift)):
        return None
    weather, when_measured = draw_weather(rng), draw_weather(rng)
    stiffer = weather.modulus_share / when_measured.modulus_share
    frame = true.frame._replace(
        stiffness=true.frame.stiffness * stiffer,
        partition_stiffness=true.frame.partition_stiffness * stiffer,
    )
    return hall.recorded(rng, structure, frame, weather, ground * scale_m_s2)


def _scale_m_s2(
    true: TrueStructure, base: Samples, rate_hz: float, elastic_drift: float
) -> float | None:
    """The limit is on what passes any isolators: the model must know their failing to protect."""
    spectral_m = peak(Motion(base, rate_hz, padding_s=10).oscillator(true.period_s, 0.02))
    scale_m_s2 = elastic_drift / true.drift_per_m / spectral_m
    return scale_m_s2 if scale_m_s2 * peak(base) <= STRONGEST_GROUND_M_S2 else None
