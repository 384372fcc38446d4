"""Cuts a record into its earthquakes, and says what the rest of it holds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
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
from inference.screening.bursts import MARGIN_S, Span, earthquakes, outside, triggered
from inference.screening.kinds import kind_of
from inference.signals import Mask, runs

TRIGGERED_S = 300  # a record no longer than this was cut out for one earthquake
SHORTEST_AMBIENT_S = 20
SHORTEST_OUTAGE_S = 10
BREEZE_M_S2 = 0.01
SLOW_RATE_HZ = 1.0
LONGEST_WINDOW_S, SHORTEST_WINDOW_S, WINDOW_SAMPLES = 1800, TRIGGERED_S, 12_000_000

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
    """In order of time. A calm window may hold knocks, and an earthquake part of an outage."""
    if all(
        c.quantity != "acceleration" and (t.rate_hz <= SLOW_RATE_HZ or t.duration_s > TRIGGERED_S)
        for c, t in matched
    ):
        return [whole(traces, Kind.SLOW, "it holds no accelerometer")]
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
        spans += [replace(s, start_s=s.start_s + first_s, stop_s=s.stop_s + first_s) for s in found]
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
            span.doubts,
            span.is_faint and not span.doubts,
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
        for span in triggered(channels, seen, continuous, _ends_on_time(channels, length_s))
        for kind, grounds in [kind_of(channels, span, continuous)]
    ]
    # What is missing from a broken file, or from a dead logger, may have been an earthquake.
    if is_cut or (seen.sum() < SHORTEST_AMBIENT_S and not bursts):
        bursts.append(Span(Kind.EARTHQUAKE, max(length_s - 1, 0), length_s))

    quakes = earthquakes(channels, bursts, seen, length_s, continuous)
    others = outside([burst for burst in bursts if burst.kind != Kind.EARTHQUAKE], quakes)
    outages = [
        Span(Kind.OUTAGE, start, min(stop, length_s), "no accelerometer was recording")
        for start, stop in runs(~seen)
        if stop - start >= SHORTEST_OUTAGE_S and seen.any()
    ]
    taken = [*quakes, *outages, *(span for span in others if span.kind == Kind.CALIBRATION)]
    resting = _resting(channels, taken, seen, length_s) if continuous or not bursts else []
    parts = [
        part
        for quake in _doubted(quakes, outages)
        for part in _split(channels, quake, longest_s if continuous else length_s)
    ]
    return [*parts, *others, *outages, *resting] or [Span(Kind.EARTHQUAKE, 0, length_s)]


def _ends_on_time(channels: Sequence[Activity], length_s: float) -> bool:
    """On a whole minute of its own length, or of the clock."""
    first = origin([channel.trace for channel in channels])
    ends_s = (length_s, (first.timestamp() if first else 0) + length_s)
    return any(abs((end_s + 30) % 60 - 30) < 0.1 for end_s in ends_s)


def _doubted(quakes: Sequence[Span], outages: Sequence[Span]) -> Iterator[Span]:
    """What follows an outage may be an aftershock, unless the logger records only its triggers."""
    begins_s = [0.0, *(outage.stop_s for outage in outages)]
    lost = [
        outage
        for begin_s, outage in zip(begins_s, outages, strict=False)
        if outage.start_s - begin_s > TRIGGERED_S
        or not any(q.start_s < outage.start_s and q.stop_s > begin_s for q in quakes)
    ]
    for quake in quakes:
        lost_s = sum(o.stop_s - o.start_s for o in lost if 0 < o.start_s < quake.stop_s - MARGIN_S)
        doubt = f"the {lost_s:,.0f} s that were not recorded before it may hide a main shock"
        yield replace(quake, doubts=(doubt,)) if lost_s else quake


def _split(channels: Sequence[Activity], quake: Span, longest_s: float) -> Iterator[Span]:
    """Shaking that never stops is cut in its lulls."""
    while quake.stop_s - quake.start_s > longest_s:
        late = slice(int(quake.start_s + longest_s / 2), int(quake.start_s + longest_s * 0.9))
        cut_s = late.start + int(np.nansum([c.level[late] for c in channels], axis=0).argmin())
        yield replace(quake, stop_s=cut_s)
        quake = replace(quake, start_s=cut_s)
    yield quake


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
