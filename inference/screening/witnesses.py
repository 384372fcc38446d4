"""Channels that the search cannot use, and that may still show that something happened."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from domain.channel import Channel
from domain.eras import Piece
from domain.structure import Structure
from domain.trace import Quantity, Samples
from domain.windows import Kind
from inference.screening.activity import si_scale
from inference.screening.bursts import QUIET_BETWEEN_S, Span
from inference.screening.harmless import CONCENTRATION, harmless
from inference.screening.seconds import seconds_of
from inference.signals import runs

USUAL_YIELD_STRAIN = 0.0017  # of 350 MPa steel
SWING_S = 5
MARGIN_S, CODA_S = 10, 30  # a residual shows only once the swinging has died down
MOST_WINDOWS = 20  # a broken gauge must not bring thousands of verdicts


@dataclass(frozen=True)
class Alarm:
    start_s: float
    stop_s: float
    doubt: str
    is_grave: bool  # too large for an undamaged structure, whatever the accelerometers say


def swing_limits(structure: Structure, channel: Channel, quantity: Quantity) -> tuple[float, float]:
    """From trough to crest: what is harmless, and how many times that is grave."""
    limits = harmless(structure, channel)
    omega = 2 * np.pi / limits.period_s
    travel_m = limits.travel_m or limits.sway_m
    minor = structure.thresholds_along(channel.azimuth_deg or 0).minor
    # A hall's damage begins well under yield.
    harmless_yields = min(0.5, *(structure.limits_of("strain", 0) or ()))
    return {
        "acceleration": (2 * limits.m_s2, np.inf),
        "velocity": (2 * limits.sway_m * omega, np.inf),
        "displacement": (2 * travel_m, 2 * CONCENTRATION),
        "tilt": (minor, 2.0),
        "strain": ((channel.yield_strain or USUAL_YIELD_STRAIN) * harmless_yields, 4.0),
    }.get(quantity, (np.inf, np.inf))


def alarms(structure: Structure, piece: Piece, doubt: str = "") -> list[Alarm]:
    """Where a channel swings past its harmless level within seconds, as the weather cannot."""
    channel, trace = piece.channel, piece.trace
    quantity, scale = si_scale(channel, trace)
    harmless_swing, grave = swing_limits(structure, channel, quantity)
    # Between slow readings, the weather moves joints and footings as far as an earthquake does.
    is_slow = trace.rate_hz < 1
    if harmless_swing == np.inf or (is_slow and quantity not in ("strain", "acceleration")):
        return []

    if is_slow:
        step_s, size, high, low = 1 / trace.rate_hz, 2, trace.values, trace.values
    else:
        seconds = seconds_of(trace)
        step_s, size = seconds.step_s, SWING_S
        reach = 1.5 * np.sqrt(seconds.variance)  # a spike moves nothing
        high = np.fmin(seconds.high, seconds.mean + reach)
        low = np.fmax(seconds.low, seconds.mean - reach)
    # A gauge that comes back from a gap at another level may have yielded meanwhile.
    known = np.flatnonzero(np.isfinite(high)) if quantity == "strain" else np.arange(len(high))
    if not (size := min(size, len(known))):
        return []
    high, low, least = high[known], low[known], 1.0
    if trace.is_slow and quantity == "strain":
        # Stray readings are no damage, and a step short of yield in a gauge that is not graded is
        # for everyday monitoring to report.
        high = low = _lasting(high)
        least = 1.0 if channel.is_gauge else 2.0
    swing = np.fmax.reduce(sliding_window_view(high, size), axis=1)
    swing -= np.fmin.reduce(sliding_window_view(low, size), axis=1)
    times = scale * swing / harmless_swing

    doubt = doubt or f"channel {channel.name} shows more {quantity} than is harmless"
    return [
        Alarm(
            piece.begin_s + int(known[start]) * step_s,
            piece.begin_s + int(known[stop + size - 2]) * step_s + (0 if is_slow else step_s),
            doubt,
            bool(times[start:stop].max() > grave),
        )
        for start, stop in runs(times > least)
    ]


def _lasting(values: Samples) -> Samples:
    """Without departures of one or two readings. At either end, nothing shows one to be stray."""
    from scipy.ndimage import median_filter  # slow to import

    return np.asarray(median_filter(values, 5, mode="nearest"))


def beside(alarm: Alarm, searched: Sequence[Piece]) -> Alarm:
    """A graded gauge's alarm. The verdict weighs it, unless no accelerometer was recording."""
    is_graded = not searched or any(
        piece.begin_s - SWING_S <= alarm.start_s and alarm.stop_s <= piece.end_s + SWING_S
        for piece in searched
    )
    return replace(alarm, is_grave=not is_graded)


def with_alarms(
    spans: Sequence[Span], raised: Sequence[Alarm], length_s: float, longest_s: float
) -> list[Span]:
    """An alarm that no earthquake explains is one itself, and takes its time from the calm."""
    spans, unexplained = list(spans), []
    quakes = [number for number, span in enumerate(spans) if span.kind == Kind.EARTHQUAKE]
    for alarm in raised:
        during = [n for n in quakes if _shared_s(spans[n], alarm) > 0]
        beyond_s = alarm.stop_s - alarm.start_s - sum(_shared_s(spans[n], alarm) for n in during)
        for n in during if alarm.is_grave or beyond_s > SWING_S else ():
            spans[n] = with_doubt(spans[n], alarm.doubt)
        unexplained += [] if during else [alarm]

    found: list[Span] = []
    for alarm in sorted(unexplained, key=lambda each: each.start_s):
        stop_s = min(alarm.stop_s + CODA_S, length_s)
        start_s = max(alarm.start_s - MARGIN_S, stop_s - longest_s, 0)
        if not found or start_s - found[-1].stop_s > QUIET_BETWEEN_S:
            found.append(Span(Kind.EARTHQUAKE, start_s, stop_s))
        stop_s = min(max(stop_s, found[-1].stop_s), found[-1].start_s + longest_s)
        found[-1] = with_doubt(replace(found[-1], stop_s=stop_s), alarm.doubt)
    for quake in found[:MOST_WINDOWS]:
        spans = [*(part for span in spans for part in _around(span, quake)), quake]
    return spans


def is_watched(alarm: Alarm, spans: Sequence[Span]) -> bool:
    """Whether the search saw all of that time."""
    lost = (span for span in spans if span.kind == Kind.OUTAGE)
    return any(_shared_s(s, alarm) > 0 for s in spans) and all(
        _shared_s(span, alarm) == 0 for span in lost
    )


def _shared_s(span: Span, alarm: Alarm) -> float:
    return max(min(span.stop_s, alarm.stop_s) - max(span.start_s, alarm.start_s), 0)


def with_doubt(span: Span, doubt: str) -> Span:
    return replace(span, doubts=tuple(dict.fromkeys((*span.doubts, doubt))))


def _around(span: Span, quake: Span) -> Iterator[Span]:
    if span.kind not in (Kind.AMBIENT, Kind.WIND):
        yield span
        return
    if span.start_s < quake.start_s:
        yield replace(span, stop_s=min(span.stop_s, quake.start_s))
    if span.stop_s > quake.stop_s:
        yield replace(span, start_s=max(span.start_s, quake.stop_s))
