"""How far a stream may be stepped: as far as all of its channels have come, or are waited for."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from domain.ticks import RATE_HZ
from ingest.blocks import NS, Run

WAIT_S = 3.0  # for a lagging channel or a block out of order
MOST_WAIT_S = 10.0  # channels that come in long blocks take turns, so a block's length is added
JITTER_TICKS = 2
_TICK_NS = NS // RATE_HZ


class Span(NamedTuple):
    """Data that has arrived and is not yet stepped."""

    first_tick: int
    stop_tick: int
    due_s: float  # Unix time, after which nothing more is waited for

    @classmethod
    def of(cls, run: Run) -> "Span":
        wait_s = min(WAIT_S + run.samples / run.rate_hz, MOST_WAIT_S)
        # A block that is dated ahead must not drag the cursor past data that is still to come.
        due_s = max(run.received_ns, run.first_ns) / NS + wait_s
        return cls(run.first_ns // _TICK_NS, stop_tick_of(run.last_ns, run.rate_hz), due_s)


def stop_tick_of(last_ns: int, rate_hz: float) -> int:
    return round((last_ns + NS / rate_hz) / _TICK_NS)


def joined(spans: Iterable[Span], now_s: float) -> list[Span]:
    """In order. Those that touch and are due become one, so that a backlog stays a short list."""
    found: list[Span] = []
    for span in sorted(spans):
        touches = found and span.first_tick <= found[-1].stop_tick + JITTER_TICKS
        if touches and max(span.due_s, found[-1].due_s) <= now_s:
            found[-1] = found[-1]._replace(stop_tick=max(span.stop_tick, found[-1].stop_tick))
        else:
            found.append(span)
    return found


def frontier(
    reached: int, spans: Sequence[Span], channel_stops: Iterable[int], now_s: float
) -> int:
    """Of spans in order. A channel that has once been left behind holds nothing up again."""
    forced = max([reached, *(span.stop_tick for span in spans if span.due_s <= now_s)])
    unbroken = forced
    for span in spans:
        if span.first_tick <= unbroken + JITTER_TICKS:
            unbroken = max(unbroken, span.stop_tick)
    awaited = [stop for stop in channel_stops if stop >= forced - JITTER_TICKS]
    return max(forced, min([unbroken, *awaited]))
