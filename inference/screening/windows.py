"""Cuts a record into its earthquakes, and says what the rest of it holds."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from domain.channel import Channel
from domain.matching import read_quantity
from domain.structure import Structure
from domain.timing import begins_s, origin
from domain.trace import Trace
from domain.windows import Kind, Window
from inference.evidence.coverage import LONGEST_BLIND_S
from inference.evidence.faults import LOWEST_RATE_HZ
from inference.screening.activity import MOST_HARMLESS_M_S2, Activity, activity
from inference.screening.kinds import is_harmless, kind_of, too_strong
from inference.signals import Mask, runs

TRIGGERED_S = 300  # a record no longer than this was cut out for one earthquake
# Floors ring at their own frequency, so their short-term average wanders more than the ground's.
TRIGGER_GROUND, TRIGGER_ABOVE, TRIGGER_CONTINUOUS, RELEASE = 3.5, 6.0, 8.0, 2.5
FAINTEST_M_S2 = 0.01  # in a continuous record; a busy street does as much
PAUSE_S = 5
QUIET_BETWEEN_S = 30
LONGEST_OUTAGE_S = 600  # within one earthquake
MARGIN_S = 30
SHORTEST_AMBIENT_S = 20
BREEZE_M_S2 = 0.01
SLOW_RATE_HZ = 1.0
LONGEST_WINDOW_S, SHORTEST_WINDOW_S, WINDOW_SAMPLES = 1800, 120, 12_000_000

InTurn = Callable[[Iterable[Trace]], Iterable[Trace]]


@dataclass(frozen=True)
class _Span:
    kind: Kind
    start_s: float
    stop_s: float
    grounds: str = ""


def longest_window_s(traces: Sequence[Trace]) -> float:
    """What can be worked on at once in bounded memory."""
    allowed_s = WINDOW_SAMPLES / sum(min(trace.rate_hz, 1000) for trace in traces)
    return float(np.clip(allowed_s, SHORTEST_WINDOW_S, LONGEST_WINDOW_S))


def whole(traces: Sequence[Trace], kind: Kind = Kind.EARTHQUAKE, grounds: str = "") -> Window:
    ends_s = (s + trace.duration_s for s, trace in zip(begins_s(traces), traces, strict=True))
    return Window(kind, 0.0, max(ends_s), origin(traces), grounds)


def find_windows(
    structure: Structure,
    traces: Sequence[Trace],
    matched: Sequence[tuple[Channel, Trace]],
    in_turn: InTurn = iter,
) -> list[Window]:
    """In order of time. An ambient window may hold knocks and wind; the others never overlap."""
    if all(c.quantity != "acceleration" and t.rate_hz <= SLOW_RATE_HZ for c, t in matched):
        return [whole(traces, Kind.SLOW, "it has no accelerations, and a sample a second at most")]
    begin_of = {id(trace): s for trace, s in zip(traces, begins_s(traces), strict=True)}
    shaken = [
        (channel, trace, begin_of[id(trace)])
        for channel, trace in matched
        if read_quantity(channel, trace) == "acceleration"
        and trace.rate_hz >= 0.99 * LOWEST_RATE_HZ
    ]
    groups = _overlapping(shaken)
    continuous = any(trace.duration_s > TRIGGERED_S for _, trace, _ in shaken)
    if len(groups) != 1 and not continuous:
        return [whole(traces)]

    spans = []
    for group in groups:
        first_s = min(begin_s for _, _, begin_s in group)
        length_s = max(begin_s + trace.duration_s for _, trace, begin_s in group) - first_s
        channels = [
            activity(structure, channel, trace, begin_s - first_s, max(round(length_s), 1))
            for (channel, _, begin_s), trace in zip(
                group, in_turn(trace for _, trace, _ in group), strict=True
            )
        ]
        found = _spans(channels, length_s, continuous, longest_window_s([t for _, t, _ in group]))
        spans += [_Span(s.kind, s.start_s + first_s, s.stop_s + first_s, s.grounds) for s in found]
    if not continuous and [span.kind for span in spans] == [Kind.EARTHQUAKE]:
        return [whole(traces)]
    first = origin(traces)
    return [
        Window(
            span.kind,
            span.start_s,
            span.stop_s - span.start_s,
            first and first + timedelta(seconds=span.start_s),
            span.grounds,
        )
        for span in sorted(spans, key=lambda span: (span.start_s, -span.stop_s))
    ]


_Placed = tuple[Channel, Trace, float]


def _overlapping(placed: Sequence[_Placed]) -> list[list[_Placed]]:
    groups: list[list[_Placed]] = []
    end_s = -np.inf
    for channel, trace, begin_s in sorted(placed, key=lambda each: each[2]):
        if begin_s >= end_s:
            groups.append([])
        groups[-1].append((channel, trace, begin_s))
        end_s = max(end_s, begin_s + trace.duration_s)
    return groups


def _spans(
    channels: Sequence[Activity], length_s: float, continuous: bool, longest_s: float
) -> list[_Span]:
    seen = np.logical_or.reduce([np.isfinite(channel.level) for channel in channels])
    is_cut = any("truncated" in channel.trace.flags for channel in channels)
    is_blind = any(stop - start > LONGEST_BLIND_S for start, stop in runs(~seen))
    if not continuous and (is_cut or is_blind or not seen.any()):
        return [_Span(Kind.EARTHQUAKE, 0, length_s)]

    bursts = []
    for start, stop in _bursts(channels, continuous):
        kind, grounds = kind_of(channels, slice(start, stop), continuous)
        bursts.append(_Span(kind, start, min(stop, length_s), grounds))
    # What is missing from a broken file, or from a dead logger, may have been an earthquake.
    ends_shaking = any(b.kind == Kind.EARTHQUAKE and b.stop_s > length_s - 60 for b in bursts)
    if (is_cut or seen.sum() < SHORTEST_AMBIENT_S) and not ends_shaking and (is_cut or not bursts):
        bursts.append(_Span(Kind.EARTHQUAKE, max(length_s - 1, 0), length_s))

    quakes = _merged([burst for burst in bursts if burst.kind == Kind.EARTHQUAKE], seen)
    others = _outside(bursts, quakes)
    # A faint knock beside an earthquake does it no harm, and may be its first arrival.
    sharp = [
        span
        for span in others
        if span.kind == Kind.CALIBRATION
        or not is_harmless(channels, slice(int(span.start_s), math.ceil(span.stop_s)))
    ]
    quakes = list(_with_margins(quakes, sharp, length_s, MARGIN_S if continuous else length_s))
    others = _outside(others, quakes)
    taken = [*quakes, *(span for span in others if span.kind == Kind.CALIBRATION)]
    resting = _resting(channels, taken, seen, length_s) if continuous or not bursts else []
    return [*(part for quake in quakes for part in _split(quake, longest_s)), *others, *resting]


def _bursts(channels: Sequence[Activity], continuous: bool) -> Iterator[tuple[int, int]]:
    triggered = np.zeros(len(channels[0].level), dtype=bool)
    lively = triggered.copy()
    for channel in channels:
        ratio, strong = channel.ratio, too_strong(channel, slice(None))
        if continuous:
            ratio = np.where(channel.peak > FAINTEST_M_S2 / RELEASE, ratio, 0)
            triggered |= (ratio > TRIGGER_CONTINUOUS) & (channel.peak > FAINTEST_M_S2)
            lively |= ratio > 2 * RELEASE
        else:
            triggered |= ratio > (TRIGGER_GROUND if channel.is_on_ground else TRIGGER_ABOVE)
            lively |= ratio > RELEASE * (1 if channel.is_on_ground else 2)
        triggered |= strong
        lively |= channel.held > np.maximum(MOST_HARMLESS_M_S2, 30 * channel.background)
    lively |= triggered
    for start, stop in runs(~lively):
        if stop - start <= PAUSE_S and start > 0 and stop < len(lively):
            lively[start:stop] = True
    return ((start, stop) for start, stop in runs(lively) if triggered[start:stop].any())


def _outside(spans: Sequence[_Span], quakes: Sequence[_Span]) -> list[_Span]:
    return [s for s in spans if not any(q.start_s <= s.start_s < q.stop_s for q in quakes)]


def _merged(quakes: Sequence[_Span], seen: Mask) -> list[_Span]:
    """Only quiet that was recorded parts two earthquakes: a gap may hide the worst of one."""
    merged: list[_Span] = []
    for quake in quakes:
        between = seen[int(merged[-1].stop_s) : int(quake.start_s)] if merged else None
        if between is None or between.sum() >= QUIET_BETWEEN_S or len(between) > LONGEST_OUTAGE_S:
            merged.append(quake)
        else:
            merged[-1] = _Span(Kind.EARTHQUAKE, merged[-1].start_s, quake.stop_s)
    return merged


def _with_margins(
    quakes: Sequence[_Span], sharp: Sequence[_Span], length_s: float, margin_s: float
) -> Iterator[_Span]:
    """They stop short of a knock or a pulse, which would pass for drift."""
    for quake in quakes:
        before = [s.stop_s for s in sharp if s.stop_s <= quake.start_s]
        before += [(q.stop_s + quake.start_s) // 2 for q in quakes if q.stop_s < quake.start_s]
        after = [s.start_s - 1 for s in sharp if s.start_s > quake.stop_s]
        after += [(q.start_s + quake.stop_s) // 2 for q in quakes if q.start_s > quake.stop_s]
        yield _Span(
            Kind.EARTHQUAKE,
            max(0, quake.start_s - margin_s, *before),
            min(length_s, quake.stop_s + margin_s, *after),
        )


def _split(quake: _Span, longest_s: float) -> Iterator[_Span]:
    """Each part of shaking that never stops is cut mid-motion, so none of them reads `none`."""
    parts = math.ceil((quake.stop_s - quake.start_s) / longest_s)
    edges = np.linspace(quake.start_s, quake.stop_s, parts + 1).tolist()
    return (_Span(Kind.EARTHQUAKE, *edges[n : n + 2]) for n in range(parts))


def _resting(
    channels: Sequence[Activity], taken: Sequence[_Span], seen: Mask, length_s: float
) -> list[_Span]:
    free = np.ones(len(seen), dtype=bool)
    for span in taken:
        free[int(span.start_s) : math.ceil(span.stop_s)] = False
    spans = []
    for start, stop in runs(free):
        if seen[start:stop].sum() >= SHORTEST_AMBIENT_S:
            kind, grounds = _steady_kind(channels, slice(start, stop))
            spans.append(_Span(kind, start, length_s if stop == len(free) else stop, grounds))
    return spans


def _steady_kind(channels: Sequence[Activity], span: slice) -> tuple[Kind, str]:
    ground, above = (
        [np.median(np.nan_to_num(c.level[span])) for c in channels if c.is_on_ground == on_ground]
        for on_ground in (True, False)
    )
    if ground and max(above, default=0) > max(BREEZE_M_S2, 10 * max(ground)):
        return Kind.WIND, "the structure sways gently and steadily while the ground is still"
    return Kind.AMBIENT, "the motion is steady, and too weak to do harm"
