"""How strongly each accelerometer moves against its own background: STA/LTA, second by second."""

from dataclasses import dataclass

import numpy as np

from domain.channel import Channel
from domain.matching import calibrated
from domain.period import expected_period_s
from domain.structure import Structure
from domain.trace import Samples, Trace
from inference.evidence.layout import SAME_LEVEL_M
from inference.screening.seconds import running_quantile, seconds_of

LONG_TERM_S = 601
BASELINE_S, HELD_S = 7, 301
ISOLATED_S = 4.0
# A low quantile, since a mean would rise with the event, and a short record is mostly event.
BACKGROUND_SHARE = 0.2
MOST_HARMLESS_M_S2 = 0.3
CONCENTRATION, SOFTENING, AMPLIFICATION = 3.0, 1.5, 3.0


@dataclass(frozen=True)
class Activity:
    """On the record's own seconds. NaN where the channel is absent or frozen."""

    channel: Channel
    trace: Trace  # as the file has it
    begin_s: float
    scale: float  # from the trace's values to m/s2
    level: Samples  # the short-term average: RMS about the resting level
    background: Samples  # the long-term average
    peak: Samples
    held: Samples  # how far the resting level is from its usual place
    harmless_m_s2: float

    @property
    def ratio(self) -> Samples:
        return self.level / np.maximum(self.background, 1e-9)

    @property
    def is_on_ground(self) -> bool:
        return _is_on_ground(self.channel)


def activity(
    structure: Structure, channel: Channel, trace: Trace, begin_s: float, count: int
) -> Activity:
    seconds = seconds_of(trace)
    ends = calibrated(channel, Trace("", np.array([0.0, 1.0]), 1, trace.quantity)).values
    scale = abs(float(ends[1] - ends[0]))
    # A median follows a sensor's drift and steps, and not the swaying about them.
    sway_s = ISOLATED_S if structure.isolation else expected_period_s(structure, 0)
    baseline = running_quantile(seconds.mean, max(round(3 * SOFTENING * sway_s), BASELINE_S), 0.5)
    step = np.nan_to_num(np.abs(np.diff(baseline, prepend=baseline[0])))
    level = np.sqrt(seconds.variance + (seconds.mean - baseline) ** 2 + (step / 4) ** 2)
    held = np.abs(baseline - running_quantile(seconds.mean, HELD_S, 0.5))
    peak = np.maximum(seconds.high - baseline, baseline - seconds.low) + step / 2
    # A second of samples scattered among gaps has no mean, and may still be violent.
    peak = np.where(np.isnan(peak), (seconds.high - seconds.low) / 2, peak)
    frozen = seconds.is_flat
    level[frozen] = np.nan
    peak[frozen & ~(peak > 0)] = np.nan
    background = running_quantile(level, LONG_TERM_S, BACKGROUND_SHARE)

    # Blocks are a second long only to the nearest sample: none is skipped, and some repeat.
    places = np.floor(begin_s + (np.arange(len(level)) + 0.5) * seconds.step_s).clip(0, count - 1)
    nearest = np.floor((np.arange(count) + 0.5 - begin_s) / seconds.step_s).astype(int)
    inside = (nearest >= 0) & (nearest < len(level))

    def on_record(values: Samples) -> Samples:
        laid = np.where(inside, values[nearest.clip(0, len(values) - 1)], np.nan)
        np.fmax.at(laid, places.astype(int), values)
        return laid * scale

    harmless_m_s2 = _harmless(structure, channel)
    level, background, peak, held = map(on_record, (level, background, peak, held))
    return Activity(channel, trace, begin_s, scale, level, background, peak, held, harmless_m_s2)


def _is_on_ground(channel: Channel) -> bool:
    return channel.height_m < SAME_LEVEL_M or channel.role in ("foundation", "free-field")


def _harmless(structure: Structure, channel: Channel) -> float:
    """Sway at this acceleration leaves a softened structure's worst storey at half of `minor`."""
    azimuth_deg = channel.azimuth_deg or 0.0
    omega = 2 * np.pi / (SOFTENING * expected_period_s(structure, azimuth_deg))
    sway_m = structure.thresholds_along(azimuth_deg).minor / 2 * structure.height_m / CONCENTRATION
    at_top = min(sway_m * omega**2, MOST_HARMLESS_M_S2)
    if channel.vertical:
        return MOST_HARMLESS_M_S2 * (1 if _is_on_ground(channel) else AMPLIFICATION)
    share = 0.0 if _is_on_ground(channel) else min(channel.height_m / structure.height_m, 1.0)
    return float(at_top * max(share, 1 / AMPLIFICATION))
