"""The test signals that loggers feed their sensors. Taken for motion, they would read `severe`."""

import numpy as np

from inference.screening.activity import Activity
from inference.signals import peak, runs

LONGEST_S = 120
MOST_EDGES = 16
LONGEST_EDGE = 8  # tenths of a second, with the ringing after it


def is_test_signal(channel: Activity, span: slice) -> bool:
    return span.stop - span.start <= LONGEST_S and (
        _is_pulse(channel, span) or _is_tone(channel, span)
    )


def _is_pulse(channel: Activity, span: slice) -> bool:
    """Sharp steps from rest, between which the level holds or droops but never turns back."""
    tenths = channel.tenths(span)
    swing, level = np.ptp(tenths, axis=1), tenths.mean(axis=1)
    level -= level[0]
    height = peak(level)
    if np.isnan(level).any():
        return False
    still = max(min(0.03 * height, channel.harmless.m_s2), 8 * channel.hiss(span))
    slope = np.abs(np.diff(level, prepend=0))
    steps = np.flatnonzero(slope > 0.25 * height)
    on_edge = np.zeros(len(level), dtype=bool)
    on_edge[(steps[:, None] + np.arange(-2, 3)).clip(0, len(level) - 1)] = True
    edges, holds = runs(on_edge), [slice(*run) for run in runs(~on_edge)]
    return bool(
        height > 3 * still
        and 0 < len(edges) <= MOST_EDGES
        and all(stop - start <= LONGEST_EDGE for start, stop in edges)
        and peak(level[: edges[0][0]]) <= still
        and abs(level[-1]) < 0.15 * height
        and peak(level[~on_edge]) > 0.25 * height
        and (swing <= still + 2 * slope)[~on_edge].all()
        and all(_turning(level[hold]) <= still for hold in holds)
    )


def _turning(level: np.ndarray) -> float:
    """How far it goes back against its own trend."""
    return min(peak(np.maximum.accumulate(way) - way) for way in (level, -level))


def _is_tone(channel: Activity, span: slice) -> bool:
    """Switched on, held at one strength and switched off, as neither ground nor structure can."""
    level, top = channel.level[span], channel.peak[span]
    loud = np.flatnonzero(level > max(min(0.05 * peak(level), 0.02), 4 * channel.hiss(span)))
    if len(loud) < 5:
        return False
    inner = slice(loud[0] + 1, loud[-1])
    return all(np.ptp(each[inner]) < 0.15 * peak(each) for each in (level, top))
