"""Loggers whose clocks disagree though their waveforms line up. The offset would pass for drift."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from domain.channel import SAME_AXIS_DEG, Channel, axis_gap_deg
from domain.period import expected_period_s
from domain.structure import Structure
from domain.timing import begins_s, shifted
from domain.trace import Samples, Trace, name_key
from inference.screening.seconds import seconds_of
from inference.signals import Motion, one_blas_thread, peak

SHORTEST_S, COMPARED_S = 5, 150
GRID_HZ = 100.0
LEAST_CORRELATION = 0.8
LEAST_TOGETHER = 0.5  # at the one lag that equal lengths foretell
LEAST_COHERENCE = 0.42  # unrelated simulated records stay under 0.4
COHERENCE_BINS = 16
SURE_CORRELATION = 0.96
SAME_EARTHQUAKE_S = 30
REAL_LAG_S = 0.3  # floors lag the ground by as much
MOST_PAIRS = 12


@dataclass(frozen=True)
class _Match:
    correlation: float
    lag_s: float
    is_as_stated: bool


@one_blas_thread()
def offsets_s(
    structure: Structure, traces: Sequence[Trace], matched: Sequence[tuple[Channel, Trace]]
) -> dict[str, float]:
    """By trace name, the shift that puts each on one clock; empty if none needs one.

    Well under its first mode a structure moves as one, so its levels can be matched there.
    """
    begin_of = {trace.name: s for trace, s in zip(traces, begins_s(traces), strict=True)}
    clocks: dict[tuple[float, str], list[tuple[Channel, Trace]]] = {}
    for channel, trace in matched:
        if (
            channel.quantity == "acceleration"
            and trace.rate_hz >= 10
            and trace.duration_s >= SHORTEST_S
        ):
            key = round(begin_of[trace.name], 4), name_key(channel.logger or "")
            clocks.setdefault(key, []).append((channel, trace))
    if len(clocks) < 2:
        return {}

    # Nothing says which clock is right. The middle one is the least likely to be far out.
    votes = sorted(key for key, group in clocks.items() for _ in group)
    first = votes[(len(votes) - 1) // 2]
    waiting = [key for key in clocks if key != first]
    placed = [(channel, trace, first[0]) for channel, trace in clocks[first]]
    shifts_s = {}
    # A logger with no direction in common with the first may have one with another.
    for key in waiting * 2:
        group = clocks[key]
        if any(group[0][1] is trace for _, trace, _ in placed):
            continue
        if (begin_s := _true_begin_s(structure, group, key[0], placed)) is not None:
            placed += [(channel, trace, begin_s) for channel, trace in group]
            if begin_s != key[0]:
                shifts_s[key] = begin_s - key[0]

    named = {trace.name: key for key, group in clocks.items() for _, trace in group}
    unnamed = {begin_s: (begin_s, logger) for begin_s, logger in clocks if begin_s != first[0]}
    keys = {n: named.get(n) or unnamed.get(round(begin_s, 4)) for n, begin_s in begin_of.items()}
    return {name: round(shifts_s[key], 6) for name, key in keys.items() if key in shifts_s}


def aligned(trace: Trace, by_s: float) -> Trace:
    return replace(shifted(trace, by_s), clock_shift_s=by_s, flags=(*trace.flags, "aligned"))


def _true_begin_s(
    structure: Structure,
    group: Sequence[tuple[Channel, Trace]],
    stated_s: float,
    placed: Sequence[tuple[Channel, Trace, float]],
) -> float | None:
    pairs = [
        (channel, trace, other, other_trace, begin_s)
        for channel, trace in group
        for other, other_trace, begin_s in placed
        if _parallel(channel, other)
    ]
    pairs.sort(key=lambda pair: (pair[0].vertical, abs(pair[0].height_m - pair[2].height_m)))
    matches = []
    for channel, trace, other, other_trace, begin_s in pairs[:MOST_PAIRS]:
        period_s = expected_period_s(structure, channel.azimuth_deg or 0)
        polarity = _sign(channel, other) * channel.polarity * other.polarity
        match = _match(other_trace, trace, stated_s - begin_s, period_s, polarity)
        if match and match.is_as_stated:
            return stated_s
        matches += [(match.correlation, begin_s + match.lag_s)] if match else []
    return max(matches)[1] if matches else None


def _match(
    first: Trace, second: Trace, stated_lag_s: float, period_s: float, polarity: float
) -> _Match | None:
    """How much later than the first the second begins, if their waveforms tell."""
    (one, one_s), (other, other_s) = _strongest_part(first), _strongest_part(second)
    corner_hz = float(np.clip(0.4 / period_s, 0.15, 1.0))
    correlation = polarity * _correlation(_slow(one, corner_hz), _slow(other, corner_hz))
    is_reversed = _clearly_better(-correlation.min(), correlation.max())  # or half a period out
    correlation *= -1 if is_reversed else 1
    lags_s = np.arange(len(correlation)) / GRID_HZ
    lags_s[lags_s > one.duration_s] -= len(correlation) / GRID_HZ
    best, real_s = int(correlation.argmax()), max(REAL_LAG_S, 0.25 * period_s)
    strength, lag_s = float(correlation[best]), float(lags_s[best]) + one_s - other_s

    # Swaying repeats, so the stated time stands unless another is clearly better.
    as_stated = correlation[np.abs(lags_s + one_s - other_s - stated_lag_s) <= real_s]
    if len(as_stated) and not _clearly_better(strength, as_stated.max()):
        return _Match(strength, stated_lag_s, True) if strength >= LEAST_CORRELATION else None
    # Recorders that trigger together keep equal lengths, whatever their clocks say.
    together = len(first.values) == len(second.values) and abs(lag_s) <= real_s
    if strength < (LEAST_TOGETHER if together else np.inf if is_reversed else LEAST_CORRELATION):
        return None
    is_one_earthquake = (
        abs(lag_s - stated_lag_s) < SAME_EARTHQUAKE_S
        or strength >= SURE_CORRELATION
        or _coherence(one, other, float(lags_s[best]), period_s) >= LEAST_COHERENCE
    )
    return _Match(strength, 0.0 if together else lag_s, False) if is_one_earthquake else None


def _clearly_better(correlation: float, than: float) -> bool:
    return bool(correlation - than > np.clip(1 - correlation, 0.05, 0.1))


def _strongest_part(trace: Trace) -> tuple[Trace, float]:
    """With how far into the trace it begins."""
    if trace.duration_s <= COMPARED_S:
        return trace, 0.0
    seconds = seconds_of(trace)
    strongest_s = int(np.nan_to_num(seconds.variance).argmax()) * seconds.step_s
    first = max(round((strongest_s - COMPARED_S / 2) * trace.rate_hz), 0)
    values = trace.values[first : first + round(COMPARED_S * trace.rate_hz)]
    return replace(trace, values=values), first / trace.rate_hz


def _parallel(first: Channel, second: Channel) -> bool:
    if first.vertical or second.vertical:
        return first.vertical and second.vertical
    return axis_gap_deg(first.azimuth_deg or 0, second.azimuth_deg or 0) <= SAME_AXIS_DEG


def _sign(first: Channel, second: Channel) -> float:
    apart = (
        0 if first.vertical else np.radians((first.azimuth_deg or 0) - (second.azimuth_deg or 0))
    )
    return float(np.sign(np.cos(apart)))


def _slow(trace: Trace, corner_hz: float) -> Samples:
    """Scaled to a norm of 1, so that neither unit nor gain matters."""
    velocity = Motion(trace.values, trace.rate_hz).velocity(corner_hz / 3, corner_hz)
    times_s = np.arange(round(trace.duration_s * GRID_HZ)) / GRID_HZ
    slow = np.interp(times_s * trace.rate_hz, np.arange(len(velocity)), velocity)
    return slow / (np.linalg.norm(slow) if peak(slow) else 1.0)


def _coherence(first: Trace, second: Trace, lag_s: float, period_s: float) -> float:
    """Over a wide band. Any two bursts of slow swaying correlate well at some lag."""
    times_s = np.arange(round(first.duration_s * GRID_HZ)) / GRID_HZ
    size = round(min(max(2.0, 1.5 * period_s) * GRID_HZ, len(times_s) / 4))
    spectra = []
    for trace, late_s in ((first, 0.0), (second, lag_s)):
        motion = Motion(trace.values, trace.rate_hz).acceleration(0.1, GRID_HZ / 5)
        at = (times_s - late_s) * trace.rate_hz
        even = np.interp(at, np.arange(len(motion)), motion, left=0, right=0)
        segments = sliding_window_view(even, size)[:: max(size // 4, 1)]
        spectra.append(fft.rfft(segments * np.hanning(size))[:, 1:COHERENCE_BINS])
    a, b = spectra
    powers = (np.abs(a) ** 2).sum(axis=0) * (np.abs(b) ** 2).sum(axis=0)
    return float(np.mean(np.abs((a * b.conj()).sum(axis=0)) ** 2 / (powers + 1e-300)))


def _correlation(first: Samples, second: Samples) -> Samples:
    size = fft.next_fast_len(len(first) + len(second), real=True)
    return np.asarray(fft.irfft(fft.rfft(first, size) * fft.rfft(second, size).conj(), size))
