"""What a gauge shows over a whole record, and no one earthquake's window can."""

from collections.abc import Iterator, Sequence

import numpy as np

from domain.eras import Piece
from domain.structure import Structure
from domain.trace import Samples
from domain.windows import Kind
from inference.evidence.alignment import follows_shaking
from inference.evidence.gauges import RESIDUAL_S, per_si_unit, smallest_limit
from inference.evidence.layout import crosses_isolators
from inference.screening.activity import si_scale
from inference.screening.bursts import Span
from inference.screening.witnesses import with_doubt
from inference.signals import without_gaps

CLOCK_REACH_S = 3900.0  # a slow logger's clock may have missed summer time


def with_lasting_doubts(structure: Structure, piece: Piece, spans: list[Span]) -> list[Span]:
    """The spans, with a doubt on each earthquake that this gauge keeps from `none`."""
    channel = piece.channel
    quantity, scale = si_scale(channel, piece.trace)
    if quantity != channel.quantity or crosses_isolators(structure, channel):
        return spans
    quakes = sorted((s for s in spans if s.kind == Kind.EARTHQUAKE), key=lambda s: s.start_s)
    limit = smallest_limit(structure, channel) / per_si_unit(channel) / scale
    if not follows_shaking(piece.trace.rate_hz):
        found = {quake for quake in quakes if _slow_step(piece, quake, quakes) >= limit}
        words = "stepped past its limit at about that time, but is sampled too slowly to prove it"
    elif quantity == "displacement" and len(quakes) > 1:
        found = set(_adding_up(piece, quakes, limit))
        words = "has kept a little of each earthquake's movement, which adds up to past its limit"
    else:
        return spans
    return [with_doubt(s, f"channel {channel.name} {words}") if s in found else s for s in spans]


def _adding_up(piece: Piece, quakes: Sequence[Span], limit: float) -> Iterator[Span]:
    """The calm between them does not count, since the weather moves a gauge as far."""
    total, count = 0.0, round(RESIDUAL_S * piece.trace.rate_hz)
    for quake in quakes:
        for part in piece.within(quake.start_s, quake.stop_s):
            if len(known := without_gaps(part.trace.values)) < 2 * count:
                continue
            step = float(known[-count:].mean() - known[:count].mean())
            # A step past the limit is graded in its own window.
            if abs(step) < limit and abs(total := total + step) >= limit:
                yield quake


def _slow_step(piece: Piece, quake: Span, quakes: Sequence[Span]) -> float:
    """The largest from one calm reading to the next, near the earthquake or across it."""
    reach_s = CLOCK_REACH_S + 1 / piece.trace.rate_hz
    for part in piece.within(quake.start_s - reach_s, quake.stop_s + reach_s):
        values = part.trace.values
        times_s = part.begin_s + np.arange(len(values)) / part.trace.rate_hz
        is_calm = np.isfinite(values)
        for other in quakes:
            is_calm[slice(*times_s.searchsorted([other.start_s, other.stop_s]))] = False
        levels = _levels(values[is_calm], max(round(RESIDUAL_S * part.trace.rate_hz), 1))
        return float(np.abs(np.diff(levels)).max(initial=0.0))
    return 0.0


def _levels(values: Samples, size: int) -> Samples:
    return np.median(values[: len(values) // size * size].reshape(-1, size), axis=1)
