"""A hall's five kinds of sensor: where they stand, and what each reads at its own rate."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from domain.channel import Channel
from domain.trace import Samples, Trace
from inference.simulation import sensors
from inference.simulation.hall_frames import frequencies_hz
from inference.simulation.motions import log_uniform
from inference.simulation.solver import Frame, Response
from inference.simulation.weather import Weather

RATE_HZ = 200.0  # of the accelerometers, and of the response that all are read from
GAUGE_RATES_HZ = {"strain": 100.0, "displacement": 50.0}
CLIMATE_RATE_HZ = 0.1
YIELD_STRAIN = 0.003
# A gauge on wood also reads the grain under it; a displacement sensor, a little of the twist.
GAIN_SCATTER = {"strain": 0.04, "displacement": 0.015}
# Where nobody has tested the timber, or worked out which joints strain most.
YIELD_SCATTER, MISPLACED_SHARE = 0.1, 0.2


def channels(
    heights_m: Samples, strain: Sequence[int], displacement: Sequence[int]
) -> tuple[Channel, ...]:
    """An accelerometer on every level, and so many gauges of each kind in each tier."""
    levels_m = np.cumsum([0, *heights_m]).round(2).tolist()
    made = [
        Channel(name=f"level_{level}", height_m=height_m, azimuth_deg=0)
        for level, height_m in enumerate(levels_m)
    ]
    for tier, (foot_m, top_m) in enumerate(pairwise(levels_m), start=1):
        place = Channel(name="gauge", height_m=top_m, azimuth_deg=0)
        joint = {"quantity": "strain", "yield_strain": YIELD_STRAIN}
        sway = {"quantity": "displacement", "from_height_m": foot_m}
        for word, fields, counts in (("joint", joint, strain), ("sway", sway, displacement)):
            made += [
                place.model_copy(update={"name": f"{word}_{tier}{letter}", **fields})
                for letter in "abcd"[: counts[tier - 1]]
            ]
    return (
        *made,
        Channel(name="air_temperature", height_m=2, quantity="temperature"),
        Channel(name="air_humidity", height_m=2, quantity="humidity"),
    )


def read(
    rng: Generator,
    placed: Sequence[Channel],
    frame: Frame,
    response: Response,
    weather: Weather,
    surveyed: bool = True,
) -> list[Trace]:
    """One trace for each channel, in their order. `response` is at RATE_HZ.

    In a hall that was `surveyed`, the yield strain is as stated and each strain gauge is on its
    tier's worst joint.
    """
    levels_m = np.cumsum([0, *frame.heights_m])
    sways_m = np.cumsum(response.drift * frame.heights_m[:, None], axis=0)

    def shares_at(height_m: float) -> Samples:
        return np.array([np.interp(height_m, levels_m, row) for row in np.eye(len(levels_m))])

    traces = {}
    if moving := [channel for channel in placed if channel.quantity == "acceleration"]:
        true_m_s2 = np.array([shares_at(c.height_m) for c in moving]) @ response.acceleration_m_s2
        period_s, peak_drift = 1 / frequencies_hz(frame)[0], np.abs(response.drift).max()
        rows = sensors.sense(rng, true_m_s2, RATE_HZ, period_s, peak_drift)
        traces = {c.name: Trace(c.name, row, RATE_HZ) for c, row in zip(moving, rows, strict=True)}
    yield_error = 1.0 if surveyed else rng.lognormal(0, YIELD_SCATTER)
    climate = {"temperature": weather.temperature_c, "humidity": weather.humidity_percent}
    for channel in placed:
        name, quantity = channel.name, channel.quantity
        tier = int(np.searchsorted(levels_m[1:-1], channel.height_m - 0.05))
        if quantity == "strain":
            true = response.load[tier] * (channel.yield_strain or YIELD_STRAIN)
            is_misplaced = not surveyed and rng.random() < MISPLACED_SHARE
            true = true * yield_error * (rng.uniform(0.5, 1) if is_misplaced else 1)
            traces[name] = _gauged(rng, channel, true, log_uniform(rng, 3e-7, 5e-6))
        elif quantity == "displacement":
            foot_m = levels_m[tier] if channel.from_height_m is None else channel.from_height_m
            true = (shares_at(channel.height_m) - shares_at(foot_m))[1:] @ sways_m
            traces[name] = _gauged(rng, channel, true, log_uniform(rng, 2e-6, 3e-5))
        elif quantity in climate:
            count = int(sways_m.shape[1] / RATE_HZ * CLIMATE_RATE_HZ) + 1
            error = 0.3 if quantity == "temperature" else 1.5
            values = climate[quantity] + rng.normal(0, error) + rng.normal(0, error / 6, count)
            traces[name] = Trace(name, values.clip(max=100), CLIMATE_RATE_HZ, quantity)
    return [traces[channel.name] for channel in placed if channel.name in traces]


def _gauged(rng: Generator, channel: Channel, true: Samples, noise: float) -> Trace:
    """With gain error, noise, an offset, and a slow creep of its zero."""
    rate_hz = GAUGE_RATES_HZ[channel.quantity]
    values = true[:: round(RATE_HZ / rate_hz)] * rng.lognormal(0, GAIN_SCATTER[channel.quantity])
    creep = np.linspace(0, rng.normal(0, noise), len(values))
    values += rng.normal(0, noise, len(values)) + creep + rng.normal(0, 100 * noise)
    return Trace(channel.name, values, rate_hz, channel.quantity)
