"""Ground motions: stochastic ones, with and without a near-fault pulse, and recorded ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import fft

from domain.trace import Samples, Trace
from inference.signals import Motion, peak


@dataclass(frozen=True)
class GroundMotion:
    """A shape only: its peak is 1."""

    values: Samples
    rate_hz: float


MotionSource = Callable[[Generator], GroundMotion]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def stochastic_motion(
    rng: Generator,
    magnitude: float | None = None,
    rate_hz: float | None = None,
    phases: Generator | None = None,
) -> GroundMotion:
    """P, S and surface waves: enveloped noise, shaped by source, path and site.

    The same `rng` with other `phases` gives another component of the same earthquake.
    """
    magnitude = magnitude or rng.triangular(4.0, 6.8, 7.9)
    rate_hz = rate_hz or float(rng.choice([50, 100, 200], p=[0.45, 0.5, 0.05]))
    corner_hz = 10 ** (2.5 - 0.5 * magnitude) * rng.lognormal(0, 0.35)
    strong_s = min(0.7 / corner_hz + log_uniform(rng, 0.7, 9), 28)
    p_time_s = rng.uniform(0.5, 5)
    s_time_s = p_time_s + rng.uniform(0.7, 5)
    times_s = np.arange(0, s_time_s + 1.8 * strong_s + rng.uniform(7, 16), 1 / rate_hz)
    size = fft.next_fast_len(2 * len(times_s), real=True)
    hz = fft.rfftfreq(size, 1 / rate_hz)

    site2, site_damping = (hz / log_uniform(rng, 0.6, 9)) ** 2, rng.uniform(0.2, 0.8)
    sag = rng.uniform(0.15, 1)  # large ruptures radiate less than one corner predicts
    source = hz**2 * (sag / (1 + (hz / corner_hz) ** 2) + (1 - sag) / (36 + (hz / corner_hz) ** 2))
    site = np.sqrt(
        (1 + 4 * site_damping**2 * site2) / ((1 - site2) ** 2 + 4 * site_damping**2 * site2)
    )
    shape = source * site ** rng.uniform(0.4, 1) * np.exp(-np.pi * log_uniform(rng, 0.01, 0.1) * hz)
    shape *= hz**4 / (hz**4 + rng.uniform(0.06, 0.15) ** 4) / (1 + (hz / (0.36 * rate_hz)) ** 16)

    def waves(onset_s: float, lasting_s: float, colour: Samples | float) -> Samples:
        age = np.maximum(times_s - onset_s, 0) / lasting_s
        rise = rng.uniform(0.6, 2.5)
        level = age**rise * np.exp(-(2 + 1.6 * rise) * age)
        level = level / level.max() + rng.uniform(0.02, 0.12) * np.tanh(8 * age) / (1 + 2 * age)
        knots_s = np.arange(0, times_s[-1] + 3, rng.uniform(1, 3))
        level *= np.interp(times_s, knots_s, rng.lognormal(0, 0.3, len(knots_s)))
        noise = fft.rfft(level * (phases or rng).standard_normal(len(times_s)), size)
        values = fft.irfft(noise * shape * colour, size)[: len(times_s)]
        return values / peak(values)

    values = waves(s_time_s, strong_s, 1.0)
    values += rng.uniform(0.08, 0.35) * waves(p_time_s, s_time_s - p_time_s + 2, hz / (hz + 4))
    if magnitude > 5.5:
        slow = 1 / (1 + (hz / log_uniform(rng, 0.25, 1.2)) ** 4)
        values += log_uniform(rng, 0.02, 0.3) * waves(s_time_s + strong_s / 4, strong_s, slow)
    if magnitude > 5.8 and rng.random() < 0.3:
        velocity = peak(np.cumsum(values)) / rate_hz * rng.uniform(0.6, 2.5)
        values += velocity * _pulse(rng, times_s - s_time_s, rate_hz)
    return GroundMotion(values / peak(values), rate_hz)


def _pulse(rng: Generator, since_s: Samples, rate_hz: float) -> Samples:
    """The acceleration of a few velocity cycles, at most 1 high, under a cosine bell."""
    cycles = rng.uniform(1.2, 3)
    period_s = min(log_uniform(rng, 0.6, 7), 0.7 * since_s[-1] / cycles)
    phase = 2 * np.pi * (since_s / period_s - cycles / 2)
    bell = np.where(np.abs(phase) < np.pi * cycles, 0.5 + 0.5 * np.cos(phase / cycles), 0)
    return np.gradient(bell * np.cos(phase + rng.uniform(0, 2 * np.pi))) * rate_hz


def at_rate(motion: GroundMotion, rate_hz: float) -> Samples:
    """Resampled through its spectrum, and again with a peak of 1."""
    size = fft.next_fast_len(len(motion.values), real=True)
    values = fft.irfft(fft.rfft(motion.values, size), round(size * rate_hz / motion.rate_hz))
    return values / peak(values)


def through_isolators(motion: GroundMotion, period_s: float, damping_ratio: float) -> Samples:
    """The acceleration of a stiff body on linear isolators."""
    travel = Motion(motion.values, motion.rate_hz).oscillator(period_s, 0.01, damping_ratio)
    omega = 2 * np.pi / period_s
    return -(omega**2) * travel - 2 * damping_ratio * omega * np.gradient(travel) * motion.rate_hz


def recorded_motions(traces: Sequence[Trace]) -> MotionSource:
    """Draws one of the traces, as it was recorded."""
    return partial(_draw_recorded, traces)


def _draw_recorded(traces: Sequence[Trace], rng: Generator) -> GroundMotion:
    trace = traces[int(rng.integers(len(traces)))]
    return GroundMotion(np.nan_to_num(trace.values) / peak(trace.values), trace.rate_hz)
