"""How strongly each accelerometer moves against its own background: STA/LTA, second by second."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domain.channel import Channel
from domain.eras import Piece
from domain.matching import calibrated
from domain.structure import Structure
from domain.trace import Quantity, Samples, Trace
from inference.screening.harmless import SOFTENING, Harmless, harmless, is_on_ground
from inference.screening.seconds import running_quantile, seconds_of
from inference.signals import Mask, Motion, blocks, peak

LONG_TERM_S = 601
BASELINE_S, HELD_S = 7, 301
SLOWEST_HZ = 0.02
# A low quantile, since a mean would rise with the event, and a short record is mostly event.
BACKGROUND_SHARE = 0.2
LOUDEST_BACKGROUND_M_S2 = 0.05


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
    harmless: Harmless

    @property
    def ratio(self) -> Samples:
        return self.level / np.maximum(self.background, 1e-9)

    @property
    def is_on_ground(self) -> bool:
        return is_on_ground(self.channel)

    def too_strong(self, span: slice) -> Mask:
        """A sine's peak is 1.4 times its RMS. Noise and spikes peak higher, and move nothing."""
        return np.fmin(1.5 * self.level[span], self.peak[span]) > self.harmless.m_s2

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
        motion, limits = Motion(channel.samples(span, 5), channel.trace.rate_hz), channel.harmless
        if any(peak(motion.displacement(0.25 / s)) > size_m for s, size_m in limits.sways):
            return False
        # Sway far slower than expected, as on soft bearings, would slip under that filter.
        if peak(motion.acceleration(SLOWEST_HZ, 0.5 / limits.period_s)) > limits.m_s2:
            return False
    return True


def si_scale(channel: Channel, trace: Trace) -> tuple[Quantity, float]:
    """What a trace holds once it is calibrated, and the factor that takes it there."""
    probe = calibrated(channel, Trace("", np.array([0.0, 1.0]), 1, trace.quantity))
    return probe.quantity, float(np.ptp(probe.values))


def activity(structure: Structure, piece: Piece, first_s: float, count: int) -> Activity:
    """On `count` seconds from `first_s`."""
    channel, trace, begin_s = piece.channel, piece.trace, piece.begin_s - first_s
    seconds, (_, scale) = seconds_of(trace), si_scale(channel, trace)
    limits = harmless(structure, channel)
    # A median follows a sensor's drift and steps, and not the swaying about them.
    sway_s, _ = limits.sways[-1]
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
    return Activity(channel, trace, begin_s, scale, level, background, top, held, limits)
