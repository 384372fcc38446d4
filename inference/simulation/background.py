"""A structure's endless everyday motion. Any span of it depends on the seed and its ticks alone."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from domain.structure import Structure
from domain.ticks import RATE_HZ, moment_of
from domain.trace import STANDARD_GRAVITY_M_S2, Samples, Trace
from inference.simulation import disturbances
from inference.simulation.motions import log_uniform

CHUNK_TICKS = 60 * RATE_HZ  # each minute starts things that last up to two
DAY_S = 86_400
GAUGE_NOISE = {"strain": 5e-7, "displacement": 5e-6, "tilt": 2e-6, "velocity": 1e-6}
AIR = {"temperature": (15.0, 5.0), "humidity": (60.0, -15.0)}  # the mean, and the daily swing


@dataclass(frozen=True)
class Nuisance:
    """How often it comes, and its peak, which is log-normal up to a limit."""

    a_day: float
    median_m_s2: float
    spread: float
    most_m_s2: float

    def peaks_m_s2(self, rng: Generator, duration_s: float) -> Samples:
        count = rng.poisson(self.a_day * duration_s / DAY_S)
        return np.minimum(self.median_m_s2 * rng.lognormal(0, self.spread, count), self.most_m_s2)


KNOCKS = Nuisance(40, 0.1, 1.5, 2 * STANDARD_GRAVITY_M_S2)
PULSES = Nuisance(1, 2.0, 0.6, STANDARD_GRAVITY_M_S2)
LORRIES_OVER = Nuisance(3000, 0.2, 0.55, 3.0)
LORRIES_PAST = Nuisance(600, 0.01, 0.65, 0.3)
WIND = Nuisance(24, 0.003, 1.1, 0.25)  # each hour's peak at the top


def lorries_at(structure: Structure) -> Nuisance:
    return LORRIES_OVER if structure.kind == "bridge" else LORRIES_PAST


class Background:
    """Ground noise, a breeze, sensors' noise and offsets; if `is_busy`, lorries and knocks too."""

    def __init__(self, structure: Structure, seed: int, is_busy: bool = True) -> None:
        rng = np.random.default_rng(seed)
        self.site = site = disturbances.Site(rng, structure)
        self._seed, self._is_busy = seed, is_busy
        self._ground_m_s2 = log_uniform(rng, 1e-4, 6e-4)
        hiss_m_s2 = log_uniform(rng, 2e-5, 1e-3)
        noises = [GAUGE_NOISE.get(channel.quantity, 0.0) for channel in structure.channels]
        self._noise = np.where(site.is_accelerometer, hiss_m_s2, noises)[:, None]
        self._offsets = (site.is_accelerometer * rng.normal(0, 0.01, len(noises)))[:, None]
        self._chunk = lru_cache(maxsize=3)(self._drawn)

    def values(self, first_tick: int, stop_tick: int) -> Samples:
        """(channels, ticks), calibrated."""
        values = self._offsets + np.zeros(stop_tick - first_tick)
        for number in range(first_tick // CHUNK_TICKS - 1, -(-stop_tick // CHUNK_TICKS)):
            add(values, self._chunk(number), number * CHUNK_TICKS - first_tick)
        for row, channel in zip(values, self.site.structure.channels, strict=True):
            if channel.quantity in AIR:
                mean, swing = AIR[channel.quantity]
                days = np.arange(first_tick, stop_tick) / RATE_HZ / DAY_S
                row += mean - swing * np.cos(2 * np.pi * days)
        return values

    def traces(self, first_tick: int, stop_tick: int) -> list[Trace]:
        return as_logged(self.site.structure, self.values(first_tick, stop_tick), first_tick)

    def _drawn(self, number: int) -> Samples:
        rng, site, count = (
            np.random.default_rng([self._seed, number % 2**63]),
            self.site,
            2 * CHUNK_TICKS,
        )
        ground = self._ground_m_s2 * disturbances.spectra(rng, count, 0.3, 20)
        breeze = self._ground_m_s2 / 3 * disturbances.spectra(rng, count, 0.02, 1)
        values = site.shaken(ground, breeze, count) + self._noise * rng.standard_normal(
            (len(self._noise), count)
        )
        values *= np.sin(np.pi * (np.arange(count) + 0.5) / count)  # overlapping, its power is even
        if self._is_busy and site.is_accelerometer.any():
            for nuisance, drawn in (
                (lorries_at(site.structure), disturbances.lorry),
                (KNOCKS, disturbances.knock),
            ):
                for peak_m_s2 in nuisance.peaks_m_s2(rng, CHUNK_TICKS / RATE_HZ):
                    add(values, drawn(rng, site, peak_m_s2), int(rng.integers(CHUNK_TICKS)))
        return values


def add(values: Samples, part: Samples, at: int) -> None:
    """Adds as much of the part as falls inside, when it starts at that column."""
    part = part[:, max(-at, 0) : max(values.shape[1] - at, 0)]
    values[:, max(at, 0) : max(at, 0) + part.shape[1]] += part


def as_logged(structure: Structure, values: Samples, first_tick: int) -> list[Trace]:
    """Before each channel's gain, polarity and offset are applied."""
    return [
        Trace(
            c.name,
            row / (c.gain * c.polarity) + c.offset,
            RATE_HZ,
            c.quantity,
            moment_of(first_tick),
        )
        for c, row in zip(structure.channels, values, strict=True)
    ]
