"""Gaps, blows and new settings within an earthquake's window, which ends at them where it can."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from domain.trace import Samples
from domain.windows import Kind
from inference.screening.activity import Activity, is_harmless
from inference.screening.bursts import QUIET_SHARE, Span
from inference.signals import peak, runs

EDGE_S = 2
BLOW_FACTOR = 3.0  # times the peaks of the seconds either side
LEAST_BLOW_SHARE = 0.1  # of the channel's peak; a smaller one does not pass for a fault


@dataclass(frozen=True)
class Break:
    start: int  # in seconds
    stop: int
    may_hide_a_shock: bool = False  # so that what follows it is no mere coda
    doubt: str = ""  # for one that no window may span, if shaking goes on across it
    is_blow: bool = False


def parted(
    channels: Sequence[Activity], window: Span, bursts: Sequence[Span], breaks: Sequence[Break]
) -> Iterator[Span]:
    """The window's earthquakes and the blows between them. A break in the shaking stays in it."""
    first, last = window.seconds.start, window.seconds.stop
    horizontal = [c for c in channels if not c.channel.vertical] or channels
    breaks = [b for b in breaks if b.stop > first and b.start < last]
    breaks += _blows(horizontal, window.seconds)
    if not breaks:
        yield window
        return
    levels = np.array([channel.level[first:last] for channel in horizontal])
    for each in breaks:
        levels[:, max(each.start - first, 0) : each.stop - first] = np.nan
    strongest = np.fmax.reduce(levels, axis=1, keepdims=True)

    def is_idle(side: slice, at: Break) -> bool:
        """No earthquake, or only the harmless fringe of the one on the other side."""
        if not any(b.start_s < side.stop and b.stop_s > side.start for b in bursts):
            return True
        own = levels[:, side.start - first : side.stop - first]
        is_fringe = not at.may_hide_a_shock and peak(_loudness(own, strongest)) < QUIET_SHARE
        return is_fringe and is_harmless(channels, side)

    def dies_away(side: slice, step: int) -> bool:
        """Towards its end, or with a `step` of -1 towards its start."""
        own = levels[:, side.start - first : side.stop - first]
        edge = own[:, ::step][:, -EDGE_S:]
        loudness = _loudness(edge, np.fmax.reduce(own, axis=1, keepdims=True, initial=0))
        seconds = range(side.start, side.stop)[::step][-EDGE_S:]
        is_quiet = np.isfinite(loudness).any() and peak(loudness) < QUIET_SHARE
        return bool(is_quiet) and is_harmless(channels, slice(min(seconds), max(seconds) + 1))

    for at in sorted(breaks, key=lambda each: each.start):
        start = window.seconds.start
        if at.stop <= start:
            continue
        before, after = slice(start, max(at.start, start)), slice(min(at.stop, last), last)
        sides = [(before, 1), (after, -1)]
        whole = [dies_away(side, step) for side, step in sides]
        idle = [side.start == side.stop or is_idle(side, at) for side, _ in sides]
        is_clean = not all(idle) and all(a or b for a, b in zip(whole, idle, strict=True))
        if not (is_clean or at.doubt):
            continue
        if not is_clean:
            window = replace(window, doubts=(*window.doubts, at.doubt))
            idle = [before.start == before.stop, after.start == after.stop]
        if not idle[0]:
            yield replace(window, stop_s=at.start)
        if at.is_blow:
            grounds = "it is a brief blow beside an earthquake"
            yield Span(Kind.KNOCK, at.start, at.stop, grounds)
        if idle[1]:
            return
        window = replace(window, start_s=at.stop)
    yield window


def _loudness(levels: Samples, strongest: Samples) -> Samples:
    """The channels' mean share of their own strongest. NaN where none is known."""
    shares = levels / np.where(strongest > 0, strongest, np.nan)
    known = np.isfinite(shares).sum(axis=0)
    return np.asarray(np.nansum(shares, axis=0) / np.where(known, known, np.nan))


def _blows(channels: Sequence[Activity], span: slice) -> list[Break]:
    """A second or two that tower over those around them: a door, which would pass for a fault."""
    struck = []
    for channel in channels:
        peaks = channel.peak[span]
        around = np.pad(peaks, 3, constant_values=np.nan)
        # A blow may fall across two seconds.
        beside = np.maximum(
            np.maximum(around[1:-5], around[5:-1]), np.minimum(around[2:-4], around[4:-2])
        )
        towers = peaks > np.maximum(BLOW_FACTOR * beside, LEAST_BLOW_SHARE * peak(peaks))
        for second in np.flatnonzero(towers).tolist():
            towers[second] = not _is_spike(channel, span.start + second)
        struck.append(towers)
    live = sum(bool(np.isfinite(channel.peak[span]).any()) for channel in channels)
    found = []
    for start, stop in runs(np.logical_or.reduce(struck)):
        # With the second after, in which it rings down.
        seconds = slice(span.start + start, span.start + stop + 1)
        is_local = sum(bool(towers[start:stop].any()) for towers in struck) <= live / 2
        if stop - start <= 2 and (is_local or is_harmless(channels, seconds)):
            found.append(Break(seconds.start, seconds.stop, is_blow=True))
    return found


def _is_spike(channel: Activity, second: int) -> bool:
    """One bad sample, which a verdict passes over by itself."""
    samples = channel.samples(slice(second, second + 1), 1)
    size = np.abs(samples - np.nanmedian(samples))
    return bool(np.count_nonzero(size > peak(size) / 3) < 2)
