"""Whether an axis's channels have followed the shaking, frame by frame."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from domain.ticks import RATE_HZ
from domain.trace import STANDARD_GRAVITY_M_S2, Samples
from inference.stream.tracking import FRAME_TICKS

SHAKING_M_S2 = 0.03 * STANDARD_GRAVITY_M_S2  # from lowest to highest, in one frame
LONGEST_LOSS_S = 0.5  # of a channel near shaking. A longer one may have hidden the peak
MEMORY_S = 5.0  # for which a loss, or shaking, counts as near
CLIPS_FROM_M_S2 = 0.24 * STANDARD_GRAVITY_M_S2  # no strong-motion sensor's range is smaller
CLIPPED_TICKS = 4
SMOOTH_M_S2 = 0.02  # a crest that is reached by smaller steps is flat from rounding alone

LOST_S, SHAKING_FOR_S, SPOILT = range(3)  # what is carried. SPOILT lasts for the event
WATCH_SIZE = 3


@njit(cache=True, nogil=True)
def watch_frames(
    values: Samples, channels: NDArray[np.int64], watch: Samples, sound: NDArray[np.bool_]
) -> None:
    frame_s = FRAME_TICKS / RATE_HZ
    for frame in range(len(sound)):
        widest, lost_ticks, is_flat, is_absent = 0.0, 0, False, False
        for channel in channels:
            samples = values[channel, frame * FRAME_TICKS : (frame + 1) * FRAME_TICKS]
            width, absent, is_clipped = _look(samples)
            widest, lost_ticks = max(widest, width), max(lost_ticks, absent)
            is_flat |= width == 0 and absent == 0
            is_absent |= np.isnan(samples[-1])
            if is_clipped:
                watch[SPOILT] = 1
        if widest > SHAKING_M_S2:
            watch[SHAKING_FOR_S] = MEMORY_S
            if is_flat:  # stuck, while another moves
                lost_ticks = FRAME_TICKS
        kept = 1 - frame_s / MEMORY_S
        watch[LOST_S] = min(kept * watch[LOST_S] + lost_ticks / RATE_HZ, 3 * LONGEST_LOSS_S)
        if watch[SHAKING_FOR_S] > 0 and watch[LOST_S] > LONGEST_LOSS_S:
            watch[SPOILT] = 1
        watch[SHAKING_FOR_S] = max(watch[SHAKING_FOR_S] - frame_s, 0.0)
        sound[frame] = not (is_absent or watch[SPOILT])


@njit(cache=True)
def _look(samples: Samples) -> tuple[float, int, bool]:
    """From its lowest to its highest; how many are absent; whether it ran into a limit."""
    lowest, highest, absent, level_ticks, step, is_clipped = np.inf, -np.inf, 0, 1, 0.0, False
    for tick, now in enumerate(samples):
        if np.isnan(now):
            absent += 1
            continue
        lowest, highest = min(lowest, now), max(highest, now)
        if tick and abs(now - samples[tick - 1]) < 1e-9:
            level_ticks += 1
        elif tick:
            level_ticks, step = 1, abs(now - samples[max(tick - 2, 0)]) / 2
        if level_ticks >= CLIPPED_TICKS and abs(now) > CLIPS_FROM_M_S2 and step > SMOOTH_M_S2:
            is_clipped = True
    return max(highest - lowest, 0.0), absent, is_clipped
