"""A trace with its signal turned down for a span of time."""

from dataclasses import replace

import numpy as np

from domain.trace import Trace
from inference.signals import Motion, resting_levels

LEFT_IN_SPAN = 0.5  # silence would hide the peak no better, and distort the motion twice as much
SLOWEST_FADES = 2.5  # the longest period that is taken out of an acceleration, in fades


def halved(trace: Trace, from_s: float, to_s: float, fade_s: float, is_gauge: bool) -> Trace:
    """What is taken from an acceleration must have no slow part, which would integrate to drift."""
    weaker = weakened(trace, from_s, to_s, fade_s, LEFT_IN_SPAN)
    if is_gauge:
        return weaker
    slowest_s = SLOWEST_FADES * fade_s
    taken = Motion(trace.values - weaker.values, trace.rate_hz, padding_s=4 * slowest_s)
    return replace(trace, values=trace.values - taken.acceleration(1 / slowest_s))


def weakened(trace: Trace, from_s: float, to_s: float, fade_s: float, gain: float) -> Trace:
    """About its level at rest, with a fade centred on each end of that span of its own time."""
    times_s = np.arange(len(trace.values)) / trace.rate_hz
    outside = np.maximum(from_s - times_s, times_s - to_s) / fade_s + 0.5
    gains = gain + (1 - gain) * np.sin(np.pi / 2 * outside.clip(0, 1)) ** 2
    rest, _ = resting_levels(trace.values)
    return replace(trace, values=rest + gains * (trace.values - rest))
