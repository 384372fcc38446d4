"""Cuts a record into its earthquakes, and says what the rest of it holds."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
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
from inference.screening.activity import Activity, activity
from inference.screening.bursts import Span, earthquakes, outside, triggered
from inference.screening.kinds import kind_of
from inference.signals import Mask, runs

TRIGGERED_S = 300  # a record no longer than this was cut out for one earthquake
SHORTEST_AMBIENT_S = 20
BREEZE_M_S2 = 0.01
SLOW_RATE_HZ = 1.0
LONGEST_WINDOW_S, SHORTEST_WINDOW_S, WINDOW_SAMPLES = 1800, 120, 12_000_000

InTurn = Callable[[Iterable[Trace]], Iterable[Trace]]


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
        spans += [Span(s.kind, s.start_s + first_s, s.stop_s + first_s, s.grounds) for s in found]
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
) -> list[Span]:
    seen = np.logical_or.reduce([np.isfinite(channel.level) for channel in channels])
    is_cut = any("truncated" in channel.trace.flags for channel in channels)
    is_blind = any(stop - start > LONGEST_BLIND_S for start, stop in runs(~seen))
    if not continuous and (is_cut or is_blind or not seen.any()):
        return [Span(Kind.EARTHQUAKE, 0, length_s)]

    bursts = [
        Span(kind, span.start, min(span.stop, length_s), grounds)
        for span in triggered(channels, continuous)
        for kind, grounds in [kind_of(channels, span, continuous)]
    ]
    # What is missing from a broken file, or from a dead logger, may have been an earthquake.
    if is_cut or (seen.sum() < SHORTEST_AMBIENT_S and not bursts):
        bursts.append(Span(Kind.EARTHQUAKE, max(length_s - 1, 0), length_s))

    quakes = earthquakes(channels, bursts, seen, length_s, continuous)
    others = outside([burst for burst in bursts if burst.kind != Kind.EARTHQUAKE], quakes)
    taken = [*quakes, *(span for span in others if span.kind == Kind.CALIBRATION)]
    resting = _resting(channels, taken, seen, length_s) if continuous or not bursts else []
    found = [*(part for quake in quakes for part in _split(quake, longest_s)), *others, *resting]
    return found or [Span(Kind.EARTHQUAKE, 0, length_s)]


def _split(quake: Span, longest_s: float) -> Iterator[Span]:
    """Each part of shaking that never stops is cut mid-motion, so none of them reads `none`."""
    parts = math.ceil((quake.stop_s - quake.start_s) / longest_s)
    edges = np.linspace(quake.start_s, quake.stop_s, parts + 1).tolist()
    return (Span(Kind.EARTHQUAKE, edges[n], edges[n + 1]) for n in range(parts))


def _resting(
    channels: Sequence[Activity], taken: Sequence[Span], seen: Mask, length_s: float
) -> list[Span]:
    free = np.ones(len(seen), dtype=bool)
    for span in taken:
        free[span.seconds] = False
    spans = []
    for start, stop in runs(free):
        if seen[start:stop].sum() >= SHORTEST_AMBIENT_S:
            kind, grounds = _steady_kind(channels, slice(start, stop))
            spans.append(Span(kind, start, length_s if stop == len(free) else stop, grounds))
    return spans


def _steady_kind(channels: Sequence[Activity], span: slice) -> tuple[Kind, str]:
    ground, above = (
        [np.median(np.nan_to_num(c.level[span])) for c in channels if c.is_on_ground == on_ground]
        for on_ground in (True, False)
    )
    if ground and max(above, default=0) > max(BREEZE_M_S2, 10 * max(ground)):
        return Kind.WIND, "the structure sways gently and steadily while the ground is still"
    return Kind.AMBIENT, "the motion is steady, and too weak to do harm"
