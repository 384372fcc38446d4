"""What moves a structure's sensors when no earthquake does. Arrays are (channels, ticks), in SI."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from domain.channel import Channel
from domain.period import expected_period_s
from domain.structure import Structure
from domain.ticks import RATE_HZ
from domain.trace import Samples
from inference.screening.harmless import is_on_ground
from inference.signals import Complex, oscillator_response, peak
from inference.simulation.motions import log_uniform

USUAL_YIELD_STRAIN = 0.002
PULSE_SHAPES = ("step", "doublet", "drooping", "in turn")


class Site:
    """A described structure with one draw of what small motion needs: its first modes."""

    def __init__(self, rng: Generator, structure: Structure) -> None:
        self.structure, channels = structure, structure.channels
        self.is_accelerometer = np.array([c.quantity == "acceleration" for c in channels], bool)
        self.is_vertical = np.array([c.vertical for c in channels], bool)
        self.on_ground = np.array([is_on_ground(c) or c.role == "abutment" for c in channels], bool)
        self.periods_s = [expected_period_s(structure, d) * rng.lognormal(0, 0.15) for d in (0, 90)]
        self.damping_ratio = log_uniform(rng, 0.01, 0.025)
        self.bounce_hz = rng.uniform(*((2.5, 6) if structure.kind == "bridge" else (6, 14)))
        heights = np.array([min(c.height_m / structure.height_m, 1) for c in channels])
        self.shape = np.where(self.on_ground, 0, heights)
        azimuths_rad = np.radians([c.azimuth_deg or 0 for c in channels])
        level = ~self.is_vertical
        # (channels, 3): how much each reads of north, east and up.
        self.pointing = np.c_[level * np.cos(azimuths_rad), level * np.sin(azimuths_rad), ~level]
        self._per_m = np.array([_read_per_m(structure, c) for c in channels])

    def shaken(self, ground: Complex, pushed: Complex, count: int) -> Samples:
        """Spectra, each (3, lines): the ground's acceleration, and a force over the top's mass."""
        hz = fft.rfftfreq(count, 1 / RATE_HZ)
        modes = [*((1 / s, self.damping_ratio) for s in self.periods_s), (self.bounce_hz, 0.03)]
        sway = np.array([oscillator_response(hz, *mode) for mode in modes]) * (ground - pushed)
        ground_m_s2, top_m_s2, sway_m = fft.irfft(
            [ground, -((2 * np.pi * hz) ** 2) * sway, sway], count
        )
        read = (self.pointing * self.is_accelerometer[:, None]) @ ground_m_s2
        read += (self.pointing * (self.is_accelerometer * self.shape)[:, None]) @ top_m_s2
        return np.asarray(read + (self.pointing * self._per_m[:, None]) @ sway_m)

    def scaled(self, values: Samples, rows: np.ndarray, peak_m_s2: float) -> Samples:
        """To that peak on those accelerometers, or on any if it has none of them."""
        rows = rows & self.is_accelerometer
        largest = peak(values[rows if rows.any() else self.is_accelerometer].ravel())
        return values * peak_m_s2 / (largest or np.inf)


def spectra(
    rng: Generator, count: int, low_hz: float, high_hz: float, envelope: Samples | float = 1.0
) -> Complex:
    """Of three noises in that band, each with an RMS of 1 before the envelope."""
    hz = fft.rfftfreq(count, 1 / RATE_HZ)
    band = hz**2 / np.sqrt((hz**4 + low_hz**4) * (1 + (hz / high_hz) ** 4))
    noise = rng.standard_normal((3, count)) * envelope
    return np.asarray(fft.rfft(noise) * band / np.sqrt(np.mean(band**2)))


def wind(rng: Generator, site: Site, peak_m_s2: float, duration_s: float) -> Samples:
    """Gusts that rise and fall. The foundation follows by a hundredth."""
    count = round(duration_s * RATE_HZ)
    knots = rng.lognormal(0, 0.5, max(round(duration_s / 15), 2))
    gusts = np.interp(np.linspace(0, len(knots) - 1, count), np.arange(len(knots)), knots)
    fade = np.hanning(count) ** 0.25
    pushed = spectra(rng, count, 0.02, 1 / min(site.periods_s), gusts) * [[1], [0.7], [0.2]]
    values = site.shaken(0 * pushed, pushed, count) * fade
    return site.scaled(_with_feet(site, values, 0.01), ~site.is_vertical, peak_m_s2)


def lorry(rng: Generator, site: Site, peak_m_s2: float) -> Samples:
    """Over a bridge, with that peak on its deck. Past anything else, with that peak on the ground.

    Its axles hop at 8 to 15 Hz, and its body bounces at 2 to 4 Hz.
    """
    passing, count = round(rng.uniform(2, 8) * RATE_HZ), 16 * RATE_HZ
    envelope = np.pad(np.hanning(passing), (RATE_HZ, count - passing - RATE_HZ))
    hop_hz = rng.uniform(8, 15)
    load = spectra(rng, count, 0.8 * hop_hz, 1.3 * hop_hz, envelope)
    bounce = spectra(rng, count, 2, 4, envelope)
    fade = np.minimum(np.linspace(5, 0, count), 1)
    if site.structure.kind != "bridge":
        ground = (load + rng.uniform(0.02, 0.15) * bounce) * [[0.5], [0.5], [1]]
        return site.shaken(ground, 0 * ground, count) * fade * _to_peak(ground, count, peak_m_s2)
    pushed = (load + rng.uniform(0.3, 1) * bounce) * [[0.15], [0.15], [1]]
    values = site.shaken(0 * pushed, pushed, count) * fade * _to_peak(pushed, count, peak_m_s2 / 3)
    # The deck may have no vertical sensor, so the size comes from the load, and is then bounded.
    values *= min(1, peak_m_s2 / (peak(values.ravel()) or 1))
    return _with_feet(site, values, rng.uniform(0.03, 0.2))


def knock(rng: Generator, site: Site, peak_m_s2: float) -> Samples:
    """A door, a dropped tool or a boot, beside one sensor box: once, or a few times over."""
    times_s = np.arange(5 * RATE_HZ) / RATE_HZ
    heights_m = np.array([channel.height_m for channel in site.structure.channels])
    struck = rng.choice(np.flatnonzero(site.is_accelerometer))
    is_near = np.abs(heights_m - heights_m[struck]) < 1
    shares = np.where(
        is_near, rng.uniform(0.2, 1, len(is_near)), rng.uniform(0, 0.02, len(is_near))
    )
    shares[struck] = 1
    hz, decay_s, ringing = rng.uniform(12, 38), log_uniform(rng, 0.02, 0.2), 0 * times_s
    blows = 1 if rng.random() < 0.8 else rng.integers(2, 6)
    for at_s in 0.1 + rng.uniform(0.3, 0.8) * np.arange(blows):
        since_s = np.maximum(times_s - at_s, 0)
        ringing += (
            rng.uniform(0.5, 1) * np.exp(-since_s / decay_s) * np.sin(2 * np.pi * hz * since_s)
        )
    return np.outer(shares * site.is_accelerometer, ringing * peak_m_s2 / peak(ringing))


def pulse(rng: Generator, site: Site, height_m_s2: float, shape: str) -> Samples:
    """A logger's test of its accelerometers, which go on sensing. `shape` is in PULSE_SHAPES."""
    hold = round(log_uniform(rng, 0.5, 8) * RATE_HZ)
    levels = {"doublet": [1, 0, -1]}.get(shape, [1])
    signal = np.pad(np.repeat(np.array(levels, float), hold), (RATE_HZ // 2, RATE_HZ))
    if shape == "drooping":  # through the logger's high-pass
        droop = np.exp(-np.arange(90 * RATE_HZ) / RATE_HZ / rng.uniform(5, 12))
        signal = np.convolve(np.diff(signal, prepend=0), droop)
    # A linear-phase anti-alias filter rings on both sides of each step.
    taps = np.sinc(0.8 * np.arange(-12, 13)) * np.hanning(25)
    signal = height_m_s2 * np.convolve(signal, taps / taps.sum(), "same")
    rows = np.flatnonzero(site.is_accelerometer)
    delays = np.arange(len(rows)) % 3 * len(signal) * (shape == "in turn")
    values = np.zeros((len(site.shape), len(signal) + delays.max(initial=0)))
    for row, delay in zip(rows, delays, strict=True):
        values[row, delay : delay + len(signal)] = rng.normal(1, 0.015) * signal
    return values


def _to_peak(spectrum: Complex, count: int, peak_m_s2: float) -> float:
    return peak_m_s2 / peak(fft.irfft(spectrum, count).ravel())


def _with_feet(site: Site, values: Samples, share: float) -> Samples:
    """The sensors on the ground feel that share of the highest that points their way."""
    for row in np.flatnonzero(site.on_ground & site.is_accelerometer):
        along = site.pointing @ site.pointing[row] * site.shape * site.is_accelerometer
        top = np.abs(along).argmax()
        values[row] += share * along[top] * values[top]
    return values


def _read_per_m(structure: Structure, channel: Channel) -> float:
    """A gauge's reading for each metre that the top sways."""
    minor = structure.thresholds_along(channel.azimuth_deg or 0).minor
    return {
        "displacement": channel.span_m or structure.height_m / (structure.storeys or 1),
        "strain": (channel.yield_strain or USUAL_YIELD_STRAIN) / minor,
        "tilt": 1.0,
    }.get(channel.quantity, 0.0) / structure.height_m
