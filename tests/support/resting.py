"""Made-up records of a building at rest, whose first frequency is known."""

import numpy as np
from scipy import signal

from domain.trace import Trace

RATE_HZ = 50


def at_rest(structure, frequencies_hz, duration_s=600, noise_m_s2=1e-5):
    """`frequencies_hz` is by azimuth. It sways in one straight-line mode along each."""
    rng = np.random.default_rng(0)
    count = duration_s * RATE_HZ
    motions = {}
    for azimuth_deg, frequency_hz in frequencies_hz.items():
        ground = rng.normal(0, 1e-4, count)
        resonance = signal.iirpeak(frequency_hz, 25, fs=RATE_HZ)
        motions[azimuth_deg] = ground, 30 * signal.lfilter(*resonance, ground)
    return [
        Trace(
            channel.name,
            motions[channel.azimuth_deg][0]
            + motions[channel.azimuth_deg][1] * channel.height_m / structure.height_m
            + rng.normal(0, noise_m_s2, count),
            RATE_HZ,
        )
        for channel in structure.channels
    ]


def as_csv(traces):
    header = ",".join(["time (s)", *(f"{trace.name} (m/s2)" for trace in traces)])
    rows = zip(*(trace.values for trace in traces), strict=True)
    lines = (
        ",".join([f"{index / RATE_HZ:.2f}", *(f"{value:.5g}" for value in row)])
        for index, row in enumerate(rows)
    )
    return "\n".join([header, *lines, ""]).encode()
