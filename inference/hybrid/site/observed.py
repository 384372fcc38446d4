"""What a record shows of a structure along one axis, and how far a frame is from showing that."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, signal

from domain.structure import Structure
from domain.trace import Samples
from inference.evidence.axis import AxisEvidence
from inference.evidence.layout import height_of, motion_of
from inference.hybrid.site.places import floors_at
from inference.signals import Complex, Motion
from inference.simulation.solver import LONGEST_STEP_S, Frame, shake

BAND_EDGES = np.geomspace(0.45, 8.0, 21)  # multiples of the first frequency
SAMPLES_PER_CYCLE = 36  # of the first mode
STEPS_PER_CYCLE = 110
HIGHEST_HZ = 20.0  # above it, floors and sensor mounts ring on their own
LONGEST_CYCLES = 60  # of the first mode, with the strongest shaking among them
QUIET_SHARE = 2e-3  # of the strongest band's power; under it a band is mostly noise
PEAK_WEIGHT = 4.0  # drift is what the twin is for
COLLAPSE_MISFIT = 3.0


@dataclass(frozen=True)
class Shaking:
    """The base's motion, with a signature of how the levels above answered it."""

    base_m_s2: Samples
    rate_hz: float
    first_hz: float
    floors: Samples  # (levels above the base, floors): each level as a mix of floors
    above_m_s2: Samples
    least_drift: float = 0.0  # that an inspector's finding asks of the worst storey


class Comparer:
    """Holds what every comparison of a frame with one record shares."""

    def __init__(self, shaking: Shaking) -> None:
        self.shaking = shaking
        count = len(shaking.base_m_s2)
        self._size = fft.next_fast_len(2 * count, real=True)
        self._fade = signal.windows.tukey(2 * count, 0.1)[count:]
        hz = fft.rfftfreq(self._size, 1 / shaking.rate_hz).clip(1e-9)
        edges_hz = BAND_EDGES * shaking.first_hz
        edges_hz = edges_hz[edges_hz < max(min(HIGHEST_HZ, 0.35 * shaking.rate_hz), edges_hz[5])]
        self._starts = np.unique(np.searchsorted(hz, edges_hz).clip(max=len(hz) - 1))
        self._to_sway = 1 / hz**2 / (1 + (0.35 * shaking.first_hz / hz) ** 8)
        self._base = self._spectra(shaking.base_m_s2)
        self._base_power = self._by_band(np.abs(self._base) ** 2)
        power = self._by_band(np.abs(self._spectra(shaking.above_m_s2)) ** 2)
        self._quiet = QUIET_SHARE * power.max(axis=1, keepdims=True)
        self._measured = self._signature(shaking.above_m_s2)

    def misfit(self, frame: Frame) -> Samples:
        """Zeros, if the frame would have given this very record and the damage that was found."""
        shaking = self.shaking
        step_s = max(LONGEST_STEP_S, 1 / shaking.first_hz / STEPS_PER_CYCLE)
        response = shake(frame, shaking.base_m_s2, shaking.rate_hz, step_s)
        if response is None:
            return np.full(len(self._measured) + 1, COLLAPSE_MISFIT)
        given = self._signature(shaking.floors @ response.acceleration_m_s2)
        too_little = np.log(max(shaking.least_drift / np.abs(response.drift).max(), 1.0))
        return np.append(given - self._measured, PEAK_WEIGHT * too_little)

    def _spectra(self, acceleration: Samples) -> Complex:
        return fft.rfft(acceleration * self._fade, self._size)

    def _by_band(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self._starts, axis=-1)[..., :-1]

    def _signature(self, above_m_s2: Samples) -> Samples:
        """Each level's power and phase by band, and each span's peak sway.

        Unlike a waveform, these change smoothly when a mode is a few per cent out.
        """
        above = self._spectra(above_m_s2)
        power = self._by_band(np.abs(above) ** 2) + self._quiet
        phase = self._by_band(above * self._base.conj()) / np.sqrt(power * self._base_power + 1e-30)
        spans = np.diff(above, axis=0, prepend=self._base[None]) * self._to_sway
        peaks = np.abs(fft.irfft(spans, self._size)).max(axis=1)
        parts = np.log(power) / 2, phase.real, phase.imag, PEAK_WEIGHT * np.log(peaks + 1e-30)
        return np.concatenate([part.ravel() for part in parts])


def shaking_of(structure: Structure, axis: AxisEvidence, rate_hz: float) -> Shaking | None:
    """None unless sound sensors on one clock saw both the base and a level above it."""
    sensors = [sensor for level in axis.levels for sensor in level]
    if not (axis.base and axis.spans and axis.mode) or axis.floor_drift is None:
        return None
    if len({s.clock for s in sensors}) > 1 or any(s.suspect.mean() > 0.01 for s in sensors):
        return None
    first_hz = axis.mode.frequency_hz
    floors = floors_at(structure, np.array([height_of(level) for level in axis.levels[1:]]))
    low_hz = min(2 * axis.high_pass_hz, first_hz / 4)
    levels = np.array([Motion(motion_of(own), rate_hz).acceleration(low_hz) for own in axis.levels])
    if structure.kind == "bridge":  # a twin has one column, and bents' feet are levels too
        floors, levels = np.array([[0.0, 1.0]]), levels[[0, -1]]
    stride = max(int(rate_hz / first_hz / SAMPLES_PER_CYCLE), 1)
    levels, rate_hz = signal.resample_poly(levels, 1, stride, axis=1), rate_hz / stride

    energy = np.cumsum((levels[[0, -1]] ** 2).sum(axis=0))
    start, stop = np.searchsorted(energy / energy[-1], [0.002, 0.99])
    strongest, cycle = int(np.abs(levels[-1]).argmax()), round(rate_hz / first_hz)
    start = max(start - cycle, strongest - LONGEST_CYCLES * cycle * 2 // 3, 0)
    levels = levels[:, start : min(stop + 3 * cycle, start + LONGEST_CYCLES * cycle)]
    return Shaking(levels[0].copy(), rate_hz, first_hz, floors, levels[1:].copy())
