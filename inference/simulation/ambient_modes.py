"""Ambient response of a structure whose modes are known."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import fft

from domain.modes import Mode
from domain.trace import Trace
from inference.signals import oscillator_response

PEAK_M_S2 = 1e-3  # per root hertz, of a mode of strength 1 where its shape is 1


def ambient_response(
    rng: Generator,
    modes: Sequence[Mode],
    duration_s: float,
    rate_hz: float,
    noise: float = 0.05,
    strengths: Sequence[float] | None = None,
) -> list[Trace]:
    """Accelerations named ch1, ch2 and so on, with each mode under a white load of its own.

    `strengths` are the heights of the modes' peaks in the amplitude spectrum, 1 unless given,
    and `noise` is the height of the sensors' white noise.
    """
    count = round(duration_s * rate_hz)
    size = fft.next_fast_len(count * 5 // 4, real=True)  # so that its end does not meet its start
    lines_hz = fft.rfftfreq(size, 1 / rate_hz)
    motions = np.empty((len(modes), count))
    for motion, mode, strength in zip(motions, modes, strengths or [1] * len(modes), strict=True):
        gain = oscillator_response(lines_hz, mode.frequency_hz, mode.damping_ratio)
        gain *= 2 * mode.damping_ratio * strength * (2 * np.pi * lines_hz) ** 2
        motion[:] = fft.irfft(gain * fft.rfft(rng.standard_normal(size)), size)[:count]
    rows = np.array([mode.shape for mode in modes], dtype=float).T @ motions
    rows += noise * rng.standard_normal(rows.shape)
    rows *= PEAK_M_S2 * np.sqrt(rate_hz / 2)
    return [Trace(f"ch{number}", row, rate_hz) for number, row in enumerate(rows, 1)]
