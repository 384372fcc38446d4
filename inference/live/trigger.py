"""Opens and closes a stream's events. It errs toward opening, since screening has the last word."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from domain.channel import Channel
from domain.live import Event
from domain.outage import SHORTEST_OUTAGE_S
from domain.structure import Structure
from domain.ticks import RATE_HZ
from domain.trace import Samples
from inference.causal import State
from inference.causal.grid import HOP_TICKS, Block
from inference.live.levels import Levels, Meter
from inference.screening.activity import BACKGROUND_SHARE
from inference.screening.bursts import QUIET_BETWEEN_S
from inference.screening.harmless import harmless
from inference.screening.rumble import (
    DECK_SHARE,
    FELT_RATIO,
    LOUD_HALVES,
    OF_HALVES,
    is_deck,
    loud_levels_m_s2,
)
from inference.screening.witnesses import swing_limits
from inference.signals import Mask

LEAD_IN_S, CODA_S = 60, QUIET_BETWEEN_S
LULL_FROM_S, LONGEST_S = 480, 600  # from its onset, an event ends in a lull, and then anyhow
OVERLAP_S = 20  # of the last event, that a lead-in may repeat
WARM_HOPS = 4
BACKGROUND_STEP = 0.01  # each hop, so that it takes minutes to rise
FADING = 1 - HOP_TICKS / RATE_HZ / 60  # each hop
STUCK_RATIO = 3.0
STEPPED_GAP_TICKS = (CODA_S + SHORTEST_OUTAGE_S + 5) * RATE_HZ  # nothing changes after that

_NEVER = -(2**62)
# Ticks, and last a bit for each recent hop that stirred.
_ONSET, _FIRST, _SHAKEN_AT, _LOUD_AT, _STIRRED_AT, _SEEN_AT, _STOPPED_AT, _HISTORY = range(8)
_BACKGROUND, _HOPS, _RECENT, _TOLERATED = range(4)
# A channel's limits, infinite where they do not apply, and then what it is.
_LEAST, _MOST, _QUICK, _SWING, _ALONE, _HORIZONTAL, _DECK = range(7)


class Hops(NamedTuple):
    """A block, hop by hop. The hop that closes an event is still part of it."""

    ticks: NDArray[np.int64]
    levels: Levels
    loud: Mask  # (hops, channels)
    is_alive: Mask
    is_open: Mask
    closes: Mask
    is_calm: Mask  # no event goes on after it, and none seems to be starting
    onset_ticks: NDArray[np.int64]
    first_ticks: NDArray[np.int64]

    def event(self, hop: int) -> Event:
        tick, onset, first = (int(t[hop]) for t in (self.ticks, self.onset_ticks, self.first_ticks))
        if not self.closes[hop]:
            return Event(tick, onset, first)
        return Event(tick, onset, first, tick + 1, "cut" if self.is_alive[hop] else "lost")


class Trigger:
    def __init__(self, structure: Structure) -> None:
        """Give the structure `at` the stream's time."""
        self._meter = Meter(structure)
        rows = [_limits(structure, channel) for channel in structure.channels]
        self._limits = np.array(rows, float).reshape(-1, _DECK + 1)

    def start(self) -> State:
        return {
            "next_tick": np.array([_NEVER]),
            "meter": self._meter.start(),
            "channels": np.zeros((len(self._limits), _TOLERATED + 1)),
            "event": np.array([_NEVER] * _HISTORY + [0]),
        }

    def with_gap(self, state: State, block: Block) -> Iterator[Block]:
        """What is left of the block, after as much of any gap before it as can change the state."""
        next_tick = int(state["next_tick"][0])
        if _NEVER < next_tick < block.first_tick:
            count = min(block.first_tick - next_tick, STEPPED_GAP_TICKS)
            yield Block(next_tick, np.full((len(self._limits), count), np.nan))
        yield block.between(next_tick, block.stop_tick)

    def step(self, state: State, block: Block) -> tuple[State, Hops]:
        """Of a block from `with_gap`."""
        state = {name: array.copy() for name, array in state.items()}
        state["next_tick"][0] = max(state["next_tick"][0], block.stop_tick)
        ticks, levels = block.hop_ticks, self._meter.step(state["meter"], block)
        loud = np.zeros(levels.seen.shape, bool)
        flags, spans = np.zeros((4, len(ticks)), bool), np.zeros((2, len(ticks)), np.int64)
        _follow(ticks, levels, self._limits, state["channels"], state["event"], loud, flags, spans)
        return state, Hops._make((ticks, levels, loud, *flags, *spans))


def _limits(structure: Structure, channel: Channel) -> list[float]:
    if channel.quantity != "acceleration":
        swing, _ = swing_limits(structure, channel, channel.quantity)
        return [np.inf, np.inf, np.inf, swing / 2, np.inf, False, False]
    limits, has_deck = harmless(structure, channel), any(map(is_deck, structure.channels))
    alone, _, _ = loud_levels_m_s2(channel, limits, has_horizontal=False, has_deck=has_deck)
    levels_m_s2 = loud_levels_m_s2(channel, limits, has_horizontal=True, has_deck=has_deck)
    return [*levels_m_s2, np.inf, alone, not channel.vertical, is_deck(channel)]


@njit(cache=True, nogil=True)
def _follow(
    ticks: NDArray[np.int64],
    levels: Levels,
    limits: Samples,
    channels: Samples,
    event: NDArray[np.int64],
    loud: Mask,
    flags: Mask,
    spans: NDArray[np.int64],
) -> None:
    for hop in range(len(ticks)):
        tick = ticks[hop]
        live, is_loud, is_swung, is_stirred = _listen(levels, hop, limits, channels, loud)
        event[_SEEN_AT] = tick if live else event[_SEEN_AT]
        event[_STIRRED_AT] = tick if is_stirred else event[_STIRRED_AT]
        event[_LOUD_AT] = tick if is_loud else event[_LOUD_AT]
        was_loud = tick - event[_LOUD_AT] < OF_HALVES * HOP_TICKS
        event[_HISTORY] = (2 * event[_HISTORY] + is_stirred) % (1 << OF_HALVES)
        count, since = 0, event[_STIRRED_AT]
        for age in range(OF_HALVES):
            if event[_HISTORY] >> age & 1:
                count, since = count + 1, tick - age * HOP_TICKS
        is_shaking = is_swung or (was_loud and count >= LOUD_HALVES)
        # An earthquake that cuts the power leaves only its first, faint second.
        is_cut_off = (
            tick - event[_SEEN_AT] == SHORTEST_OUTAGE_S * RATE_HZ
            and event[_SEEN_AT] - event[_STIRRED_AT] <= HOP_TICKS
            and event[_STIRRED_AT] > event[_STOPPED_AT]
        )
        if event[_ONSET] == _NEVER and (is_shaking or is_cut_off):
            event[_ONSET], event[_SHAKEN_AT] = max(since - HOP_TICKS, event[_STOPPED_AT]), since
            earliest = event[_STOPPED_AT] - OVERLAP_S * RATE_HZ
            event[_FIRST] = max(event[_ONSET] - LEAD_IN_S * RATE_HZ, earliest)
        flags[0, hop], flags[3, hop] = live > 0, not was_loud
        if event[_ONSET] == _NEVER:
            continue

        event[_SHAKEN_AT] = tick if is_shaking else event[_SHAKEN_AT]
        age_s, quiet_s = (tick - event[_ONSET]) / RATE_HZ, (tick - event[_SHAKEN_AT]) / RATE_HZ
        is_over = quiet_s >= (2 * CODA_S if was_loud else CODA_S)
        is_capped = age_s >= LONGEST_S or (age_s >= LULL_FROM_S and quiet_s >= OVERLAP_S)
        flags[1, hop], flags[2, hop] = True, is_over or is_capped
        flags[3, hop] = is_over and not was_loud
        spans[0, hop], spans[1, hop] = event[_ONSET], event[_FIRST]
        if is_over or is_capped:
            event[_ONSET], event[_STOPPED_AT], event[_HISTORY] = _NEVER, tick + 1, 0
        if age_s >= LONGEST_S:
            _tolerate_the_broken(channels, live)


@njit(cache=True)
def _listen(
    levels: Levels, hop: int, limits: Samples, channels: Samples, loud: Mask
) -> tuple[int, bool, bool, bool]:
    """How many channels live; whether one is loud, a gauge is, and one is at least half way."""
    has_horizontal, bounce_m_s2 = False, 0.0
    for row in range(len(limits)):
        has_horizontal |= limits[row, _HORIZONTAL] * levels.seen[hop, row] > 0
        bounce_m_s2 = max(bounce_m_s2, limits[row, _DECK] * levels.level[hop, row])
    live, is_loud, is_swung, is_stirred = 0, False, False, False
    for row in range(len(limits)):
        own, limit = channels[row], limits[row]
        if not levels.seen[hop, row] or min(limit[_MOST], limit[_SWING]) == np.inf:
            continue
        level, slow = levels.level[hop, row], levels.slow[hop, row]
        usual = max(FELT_RATIO * own[_BACKGROUND], DECK_SHARE * bounce_m_s2)
        most = limit[_MOST if has_horizontal else _ALONE]
        times = max(slow / min(max(usual, limit[_LEAST]), most), level / limit[_QUICK])
        times = max(times, level / limit[_SWING])
        own[_RECENT] = max(times, FADING * own[_RECENT])
        own[_TOLERATED] = min(own[_TOLERATED], STUCK_RATIO * own[_RECENT])
        loud[hop, row] = times > max(own[_TOLERATED], 1.0)
        live, is_loud = live + 1, is_loud or loud[hop, row]
        is_swung |= loud[hop, row] and limit[_SWING] < np.inf
        is_stirred |= loud[hop, row] or (2 * times > max(own[_TOLERATED], 1.0) and slow > usual)
        # Toward a low quantile, since a mean would rise with the event.
        if own[_HOPS] < WARM_HOPS:
            own[_BACKGROUND], own[_HOPS] = max(own[_BACKGROUND], slow), own[_HOPS] + 1
        else:
            own[_BACKGROUND] *= 1 + BACKGROUND_STEP * (BACKGROUND_SHARE - (slow < own[_BACKGROUND]))
    return live, is_loud, is_swung, is_stirred


@njit(cache=True)
def _tolerate_the_broken(channels: Samples, live: int) -> None:
    """A few sensors that are loud while the rest are still must not bring endless records."""
    stuck = 0
    for own in channels:
        stuck += own[_RECENT] > 1
    for own in channels:
        if own[_RECENT] > 1 and 2 * stuck <= live:
            own[_TOLERATED] = STUCK_RATIO * own[_RECENT]
