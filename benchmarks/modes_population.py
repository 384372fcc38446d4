"""Simulated ambient records with known modes, and the faults that real ones have."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from domain.modes import Mode
from domain.trace import Samples, Trace
from inference.simulation.ambient_modes import PEAK_M_S2, ambient_response
from inference.simulation.motions import log_uniform

# The first frequency's range, the sample rate, and the record's shortest and longest time.
KINDS = {
    "tower": ((0.15, 0.6), 20, (1200, 7200)),
    "building": ((1, 5), 100, (120, 1800)),
    "house": ((6, 16), 200, (120, 900)),
    "bridge": ((0.7, 4), 100, (600, 1800)),
    "frame": ((8, 60), 1024, (60, 240)),
}
MOST_VALUES = 3_000_000


@dataclass(frozen=True)
class Case:
    kind: str
    traces: list[Trace]
    modes: list[Mode]
    tones_hz: list[float]
    faults: list[str]


def draw_case(seed: int) -> Case:
    """One in ten has no mode at all."""
    rng = np.random.default_rng(seed)
    kind = list(KINDS)[seed % len(KINDS)]
    first_hz, rate_hz, lengths_s = KINDS[kind]
    channels = int(rng.choice([1, 2, 3, 4, 6, 8, 12, 24, 100]))
    duration_s = min(log_uniform(rng, *lengths_s), MOST_VALUES / channels / rate_hz)
    if duration_s < lengths_s[0]:
        channels, duration_s = MOST_VALUES // (rate_hz * lengths_s[0]), lengths_s[0]
    modes = _modes(rng, log_uniform(rng, *first_hz), 0.38 * rate_hz, channels)
    is_empty = rng.random() < 0.1
    strengths = [0 if is_empty else log_uniform(rng, 0.1, 1) for _ in modes]
    noise = log_uniform(rng, 0.003, 0.06)
    traces = ambient_response(rng, modes, duration_s, rate_hz, 0, strengths)
    rows = np.array([trace.values for trace in traces]) / (PEAK_M_S2 * np.sqrt(rate_hz / 2))
    times_s = np.arange(rows.shape[1]) / rate_hz
    faults, tones_hz = [], []

    def has(fault: str, share: float = 0.25) -> bool:
        faults.extend([fault] if rng.random() < share else [])
        return fault in faults

    if has("coloured load", 0.5):
        hz = fft.rfftfreq(rows.shape[1], 1 / rate_hz) / modes[0].frequency_hz
        soil = hz / log_uniform(rng, 0.5, 5)
        rows = fft.irfft(
            fft.rfft(rows) * (1 + 0.8j * soil) / (1 - soil**2 + 0.8j * soil) * (1 + soil),
            len(times_s),
        )
    if has("unsteady load", 0.5):
        rows *= np.exp(0.6 * _wander(rng, times_s, 20))
    if has("tones", 0.5):
        near = modes[rng.integers(len(modes))]
        base_hz = near.frequency_hz * (1 + rng.choice([-1, 1]) * log_uniform(rng, 0.015, 0.4))
        wander = rng.choice([0, 0.0005, 0.002]) * _wander(rng, times_s, 12)
        for hz in base_hz * np.arange(1, rng.integers(2, 5)):
            if hz < 0.4 * rate_hz:
                # Near a mode, a machine moves the structure in that mode's shape.
                shape = np.array(near.shape) if hz == base_hz else rng.standard_normal(channels)
                size = log_uniform(rng, 0.2, 5) * np.sqrt(0.03 * hz / rate_hz)
                turns = hz * (times_s + np.cumsum(wander) / rate_hz)
                rows += size * np.outer(shape, np.sin(2 * np.pi * turns))
                tones_hz.append(hz)
    rows += noise * rng.standard_normal(rows.shape)
    if has("mains") and rate_hz > 120:
        for hz in np.arange(50, 0.4 * rate_hz, 100):
            rows += np.outer(rng.normal(0, 0.1, channels), np.sin(2 * np.pi * hz * times_s))
            tones_hz.append(hz)
    if has("logger's filter", 0.5):
        rows = signal.sosfilt(signal.ellip(10, 0.05, 90, 0.8, output="sos"), rows)
    size = rows.std()
    if has("drift", 0.5):
        walks = rng.standard_normal(rows.shape).cumsum(axis=1).cumsum(axis=1)
        rows += walks * noise * (2 * np.pi * 0.5 * modes[0].frequency_hz / rate_hz) ** 2
    if has("spikes"):
        rows[rng.integers(channels, size=20), rng.integers(len(times_s), size=20)] += 300 * size
    if has("gaps"):
        for start in rng.integers(len(times_s), size=5):
            which = rng.integers(channels) if rng.random() < 0.5 else slice(None)
            rows[which, start : start + len(times_s) // 30] = np.nan
    traces = [replace(trace, values=row) for trace, row in zip(traces, rows, strict=True)]
    return Case(kind, traces, [] if is_empty else modes, tones_hz, faults)


def _modes(rng: Generator, first_hz: float, top_hz: float, channels: int) -> list[Mode]:
    """Where several channels can tell them apart, some come in close pairs."""
    modes: list[Mode] = []
    hz, count = first_hz, rng.integers(2, 11)
    while hz < top_hz and len(modes) < count:
        shape = rng.standard_normal(channels)
        shape /= np.abs(shape).max()
        damping_ratio = log_uniform(rng, 0.003, 0.05)
        modes.append(Mode(frequency_hz=hz, damping_ratio=damping_ratio, shape=tuple(shape)))
        is_pair = channels >= 3 and rng.random() < 0.25
        hz *= 1 + (log_uniform(rng, 0.01, 0.06) if is_pair else log_uniform(rng, 0.15, 1.5))
    return modes


def _wander(rng: Generator, times_s: Samples, knots: int) -> Samples:
    return np.interp(times_s, np.linspace(0, times_s[-1], knots), rng.standard_normal(knots))
