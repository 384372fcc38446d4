"""How strongly each accelerometer moves against its own background: STA/LTA, second by second."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domain.channel import Channel
from domain.matching import calibrated
from domain.period import expected_period_s
from domain.structure import Structure
from domain.trace import Samples, Trace
from inference.evidence.layout import SAME_LEVEL_M
from inference.screening.seconds import running_quantile, seconds_of
from inference.signals import Mask, Motion, blocks, peak

LONG_TERM_S = 601
BASELINE_S, HELD_S = 7, 301
ISOLATED_S = 4.0
# A low quantile, since a mean would rise with the event, and a short record is mostly event.
BACKGROUND_SHARE = 0.2
MOST_HARMLESS_M_S2 = 0.3
LOUDEST_BACKGROUND_M_S2 = 0.05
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
    period_s: float  # the structure's, as expected
    harmless_m: float  # sway that leaves its worst storey at half of `minor`

    @property
    def ratio(self) -> Samples:
        return self.level / np.maximum(self.background, 1e-9)

    @property
    def is_on_ground(self) -> bool:
        return _is_on_ground(self.channel)

    @property
    def harmless_m_s2(self) -> float:
        """What that sway would read here, on a structure that has softened."""
        if self.channel.vertical:
            return MOST_HARMLESS_M_S2 * (1 if self.is_on_ground else AMPLIFICATION)
        sway_m_s2 = self.harmless_m * (2 * np.pi / (SOFTENING * self.period_s)) ** 2
        return min(sway_m_s2, MOST_HARMLESS_M_S2 / (AMPLIFICATION if self.is_on_ground else 1))

    def too_strong(self, span: slice) -> Mask:
        """A sine's peak is 1.4 times its RMS. Noise and spikes peak higher, and move nothing."""
        return np.fmin(1.5 * self.level[span], self.peak[span]) > self.harmless_m_s2

    def hiss(self, span: slice) -> float:
        return min(peak(self.background[span]), LOUDEST_BACKGROUND_M_S2)

    def samples(self, span: slice, margin_s: int) -> Samples:
        """In m/s2."""
        ends_s = span.start - margin_s, span.stop + margin_s
        first, stop = (max(round((s - self.begin_s) * self.trace.rate_hz), 0) for s in ends_s)
        return self.scale * self.trace.values[first:stop]

    def tenths(self, span: slice) -> Samples:
        """Rows of a tenth of a second."""
        return blocks(self.samples(span, 1), max(round(self.trace.rate_hz / 10), 2))


def is_harmless(channels: Sequence[Activity], span: slice) -> bool:
    """Above the ground, quick motion may be strong and still move the structure very little."""
    for channel in (channel for channel in channels if channel.too_strong(span).any()):
        if channel.is_on_ground or channel.channel.vertical:
            return False
        motion = Motion(channel.samples(span, 5), channel.trace.rate_hz)
        if peak(motion.displacement(0.25 / channel.period_s)) > channel.harmless_m:
            return False
    return True


def activity(
    structure: Structure, channel: Channel, trace: Trace, begin_s: float, count: int
) -> Activity:
    """`structure` keeps its dated changes; `channel` is as set at the record's start."""
    seconds, scale = seconds_of(trace), _largest_scale(structure, channel, trace)
    period_s = expected_period_s(structure, channel.azimuth_deg or 0)
    # A median follows a sensor's drift and steps, and not the swaying about them.
    sway_s = ISOLATED_S if structure.isolation else period_s
    baseline = running_quantile(seconds.mean, max(round(3 * SOFTENING * sway_s), BASELINE_S), 0.5)
    step = np.nan_to_num(np.abs(np.diff(baseline, prepend=baseline[0])))
    level = np.sqrt(seconds.variance + (seconds.mean - baseline) ** 2 + (step / 4) ** 2)
    held = np.abs(baseline - running_quantile(seconds.mean, HELD_S, 0.5))
    top = np.maximum(seconds.high - baseline, baseline - seconds.low) + step / 2
    # A second of samples scattered among gaps has no mean, and may still be violent.
    top = np.where(np.isnan(top), (seconds.high - seconds.low) / 2, top)
    frozen = seconds.is_frozen
    level[frozen] = np.nan
    top[frozen & ~(top > 0)] = np.nan
    background = running_quantile(level, LONG_TERM_S, BACKGROUND_SHARE)

    # Blocks are a second long only to the nearest sample: none is skipped, and some repeat.
    places = np.floor(begin_s + (np.arange(len(level)) + 0.5) * seconds.step_s).clip(0, count - 1)
    nearest = np.floor((np.arange(count) + 0.5 - begin_s) / seconds.step_s).astype(int)
    inside = (nearest >= 0) & (nearest < len(level))

    def on_record(values: Samples) -> Samples:
        laid = np.where(inside, values[nearest.clip(0, len(values) - 1)], np.nan)
        np.fmax.at(laid, places.astype(int), values)
        return laid * scale

    level, background, top, held = map(on_record, (level, background, top, held))
    harmless_m = _harmless_m(structure, channel)
    return Activity(
        channel, trace, begin_s, scale, level, background, top, held, period_s, harmless_m
    )


def _is_on_ground(channel: Channel) -> bool:
    return channel.height_m < SAME_LEVEL_M or channel.role in ("foundation", "free-field")


def _harmless_m(structure: Structure, channel: Channel) -> float:
    minor = structure.thresholds_along(channel.azimuth_deg or 0).minor
    share = 0.0 if _is_on_ground(channel) else min(channel.height_m / structure.height_m, 1.0)
    return minor / 2 * structure.height_m / CONCENTRATION * max(share, 1 / AMPLIFICATION)


def _largest_scale(structure: Structure, channel: Channel, trace: Trace) -> float:
    """A gain that changes within the record must not hide what follows."""
    settings = [channel]
    if trace.start:
        dated = next(each for each in structure.channels if each.name == channel.name)
        settings += [
            dated.at(change.since)
            for change in dated.changes
            if 0 < (change.since - trace.start).total_seconds() < trace.duration_s
        ]
    probe = Trace("", np.array([0.0, 1.0]), 1, trace.quantity)
    return max(float(np.ptp(calibrated(each, probe).values)) for each in settings)
