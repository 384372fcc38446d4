"""What a burst of motion is. It is an earthquake unless it is shown to be something else."""

from collections.abc import Sequence

import numpy as np

from domain.trace import Samples
from domain.windows import Kind
from inference.screening.activity import Activity
from inference.signals import Mask, blocks, peak, runs, widen

FELT = 3.0  # times its own background
NEGLIGIBLE_M_S2 = 0.02  # RMS
LOUDEST_BACKGROUND_M_S2 = 0.05
LONGEST_KNOCK_S = 3
SHORTEST_EARTHQUAKE_S = 0.5
SHORTEST_WIND_S = 60
LONGEST_PULSE_S = 120
MOST_EDGES = 16


def kind_of(channels: Sequence[Activity], span: slice, continuous: bool) -> tuple[Kind, str]:
    """With its grounds. Only a continuous record shows that a still sensor is not a dead one."""
    live = [c for c in channels if np.isfinite(c.peak[span]).any()]
    moved = [c for c in live if peak(c.ratio[span]) > FELT or not is_harmless([c], span)]
    is_whole = bool(moved) and all(_seen_whole(channel, span) for channel in moved)
    if is_whole and _is_calibration(moved, span):
        return Kind.CALIBRATION, "the signal steps to a level, holds it and steps back"

    is_local = _is_local(live, moved, span)
    if is_whole and (reason := _why_a_knock(moved, span, is_local)):
        return Kind.KNOCK, reason
    if is_local and is_harmless(live, span):
        if _is_lasting(moved, span) and not any(channel.is_on_ground for channel in moved):
            return Kind.WIND, "the structure sways gently for minutes while the ground is still"
        if continuous:
            return Kind.KNOCK, "it is too weak to do harm, and other sensors did not feel it"
    return Kind.EARTHQUAKE, ""


def is_harmless(channels: Sequence[Activity], span: slice) -> bool:
    return not any(too_strong(channel, span).any() for channel in channels)


def too_strong(channel: Activity, span: slice) -> Mask:
    """A sine's peak is 1.4 times its RMS. Noise and spikes peak far higher, and move nothing."""
    swaying = np.fmin(1.5 * channel.level[span], channel.peak[span])
    return swaying > channel.harmless_m_s2


def _seen_whole(channel: Activity, span: slice) -> bool:
    """What ends at a gap or at the record's end may be only the start of something."""
    if span.start < 1 or span.stop + 2 > len(channel.peak):
        return False
    edges = [span.start - 1, span.stop, span.stop + 1]
    return bool(np.isfinite(channel.peak[span]).all() and np.isfinite(channel.level[edges]).all())


def _is_local(live: Sequence[Activity], moved: Sequence[Activity], span: slice) -> bool:
    """An earthquake comes through the ground and shakes every level."""
    strongest = max((peak(channel.level[span]) for channel in moved), default=0.0)
    felt = [c for c in moved if peak(c.level[span]) > strongest / 30]
    parts = ([c for c in live if c.is_on_ground == on_ground] for on_ground in (True, False))
    spared = any(part and not any(c is f for c in part for f in felt) for part in parts)
    return spared or len(felt) <= len(live) / 2


def _is_lasting(moved: Sequence[Activity], span: slice) -> bool:
    level = np.fmax.reduce([channel.level[span] for channel in moved]) if moved else np.zeros(0)
    return len(level) >= SHORTEST_WIND_S and bool(np.nanmedian(level) > 0.15 * peak(level))


def _why_a_knock(moved: Sequence[Activity], span: slice, is_local: bool) -> str:
    """All that lies outside the knock must be negligible, or a spike could hide an earthquake."""
    loud = np.logical_or.reduce([c.level[span] > _quiet_level(c, span) for c in moved])
    bursts = runs(loud)
    if not bursts or max(stop - start for start, stop in bursts) > LONGEST_KNOCK_S:
        return ""
    if is_local:
        return f"it lasts under {LONGEST_KNOCK_S} s, and other sensors did not feel it"
    for channel in moved:
        tenths = _tenths(channel, span)
        loud = np.nan_to_num(tenths.std(axis=1)) > 2 * _quiet_level(channel, span)
        if loud.sum() > 10 * SHORTEST_EARTHQUAKE_S * len(bursts):
            return ""
    return "it is over within half a second"


def _quiet_level(channel: Activity, span: slice) -> float:
    hiss = FELT * min(peak(channel.background[span]), LOUDEST_BACKGROUND_M_S2)
    negligible = min(NEGLIGIBLE_M_S2, channel.harmless_m_s2 / 2)
    return max(hiss, min(0.1 * peak(channel.level[span]), negligible))


def _tenths(channel: Activity, span: slice) -> Samples:
    """Rows of a tenth of a second in m/s2, from a second before the span to one after it."""
    rate_hz = channel.trace.rate_hz
    first, stop = (round((s - channel.begin_s) * rate_hz) for s in (span.start - 1, span.stop + 1))
    values = channel.scale * channel.trace.values[max(first, 0) : stop]
    return blocks(values, max(round(rate_hz / 10), 2))


def _is_calibration(moved: Sequence[Activity], span: slice) -> bool:
    return span.stop - span.start <= LONGEST_PULSE_S and all(_is_pulse(c, span) for c in moved)


def _is_pulse(channel: Activity, span: slice) -> bool:
    """A few sharp edges with stillness between them, which no clipped earthquake has."""
    tenths = _tenths(channel, span)
    swing, level = np.ptp(tenths, axis=1), tenths.mean(axis=1)
    away = np.abs(level - level[0])
    height = peak(away)
    noise = 8 * min(peak(channel.background[span]), LOUDEST_BACKGROUND_M_S2)
    still = max(min(0.02 * height, NEGLIGIBLE_M_S2), noise)
    moving = ~(swing <= still) | (np.abs(np.diff(level, prepend=level[0])) > still)
    edges = runs(widen(moving, 1))
    held = ~moving & (away > height / 2)
    return bool(
        height > 3 * still
        and held.sum() >= 3
        and away[-1] < height / 10
        and 0 < len(edges) <= MOST_EDGES
        and all(stop - start <= 5 for start, stop in runs(moving))
    )
