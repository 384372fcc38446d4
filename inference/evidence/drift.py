"""Relative displacement between two levels, and the part of it that no error can explain."""

from dataclasses import dataclass

import numpy as np

from domain.channel import axis_gap_deg
from domain.structure import Tolerances
from domain.trace import Samples
from inference.evidence.layout import Level, motion_of
from inference.signals import Motion, peak, widen, zero_in_gaps

USUAL_HIGH_PASS_HZ = 0.1
NOISY_HIGH_PASS_HZ = 0.2
SHARED_CLOCK_S = 0.002  # skew between the channels of one logger


@dataclass(frozen=True)
class Settings:
    """What every pair along one axis has in common."""

    rate_hz: float
    period_s: float
    tolerances: Tolerances
    starts_late: bool
    ends_early: bool

    def high_pass_hz(self, noisy: bool) -> float:
        # Damage can double the period, and the first mode must still pass whole.
        return min(NOISY_HIGH_PASS_HZ if noisy else USUAL_HIGH_PASS_HZ, 0.25 / self.period_s)

    def motion(self, acceleration: Samples) -> Motion:
        padding_s = 3 / self.high_pass_hz(noisy=False)
        return Motion(acceleration, self.rate_hz, padding_s, fade_s=max(2.0, 3 * self.period_s))


@dataclass(frozen=True)
class Movement:
    history_m: Samples  # NaN in gaps
    peak_m: float
    time_s: float
    below_m: float  # the lower level's own peak displacement
    noise_m: float
    wider_peaks_m: tuple[float, float]  # with the corner one and two octaves lower
    floor_m: float | None


def movement(lower: Level, upper: Level, settings: Settings, high_pass_hz: float) -> Movement:
    below = motion_of(lower)
    difference = motion_of(upper) - below
    relative = settings.motion(difference)
    history_m = relative.displacement(high_pass_hz)
    # Noise and tilt grow about threefold with each octave down, where real drift has little.
    wider_m = relative.displacement(high_pass_hz / 2)
    noise_m = peak(wider_m - history_m) / 2
    wider_peaks_m = peak(wider_m), peak(relative.displacement(high_pass_hz / 4))
    history_m[np.isnan(difference)] = np.nan

    sensors = [*lower, *upper]
    suspect = np.logical_or.reduce([sensor.suspect for sensor in sensors])
    suspect[0] |= settings.starts_late
    suspect[-1] |= settings.ends_early
    sound = ~widen(suspect, round(0.4 / high_pass_hz * settings.rate_hz))

    one_clock = len({sensor.clock for sensor in sensors}) == 1
    clock_s = SHARED_CLOCK_S if one_clock else settings.tolerances.clock_s
    ground = settings.motion(below)
    below_m = peak(ground.displacement(high_pass_hz))
    floor_m = None
    if clock_s is not None and sound.any() and not any("dropout" in s.flags for s in sensors):
        allowance_m = (
            (settings.tolerances.gain + _skew(lower, upper)) * below_m
            + clock_s * peak(ground.velocity(high_pass_hz))
            + noise_m
        )
        floor_m = max(peak(history_m[sound]) - allowance_m, 0.0)
    at = int(np.abs(zero_in_gaps(history_m)).argmax())
    return Movement(
        history_m, peak(history_m), at / settings.rate_hz, below_m, noise_m, wider_peaks_m, floor_m
    )


def _skew(lower: Level, upper: Level) -> float:
    """How much of the motion across the axis passes for drift; it may be the larger one."""
    gap_deg = max(
        axis_gap_deg(a.channel.azimuth_deg or 0, b.channel.azimuth_deg or 0)
        for a in lower
        for b in upper
    )
    return 1.5 * float(np.sin(np.radians(gap_deg)))
