"""Follows modes from one identification to the next, in order of time.

A mode joins a track at once only if it lies where the track expects it. Any other begins a
candidate. A candidate that recurs either carries on a track that vanished as it appeared, which is
what damage does, or becomes a track of its own. So no single spurious mode can move a track far.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from pydantic import BaseModel
from scipy.optimize import linear_sum_assignment

from domain.trace import Samples
from inference.modal import succession
from inference.modal.chains import (
    FEWEST_SIGHTINGS,
    HORIZON,
    NEAR,
    NEAR_AT_MOST,
    PATIENCE,
    SURE_MAC,
    Chain,
    Found,
    Place,
    Shape,
    agreement,
    likeness,
    peaking_at_one,
    side_by_side,
)
from inference.modal.succession import DROP, RISE

DAY_S = 86_400.0
SCATTERS = 3.5  # mean deviations, within which a mode that scatters is still near
WEATHER_IN_A_DAY, WEATHER_AT_MOST = 0.05, 0.15  # how far a mode may move while nothing is recorded
JUMP_COST = 1.6  # all modes are taken to have jumped if that finds so many more tracks
LEAST_MAC = 0.7
TELLING_CHANNELS = 4  # on fewer, a chance shape reaches SURE_MAC too often
FAINTEST = 0.2  # of its peak: a mode that moves the channels present less is not looked for
LOST_AFTER, LOST_AFTER_S = 3, 2 * DAY_S
SAME_SIGHTING = 1e-4
_SHIFTS = np.arange(round(DROP * 200), round(RISE * 200)) / 200


class Origin(BaseModel):
    """What a track was when it was born. By this it gets its number back in a replay."""

    frequency_hz: float
    shape: Shape


class Tracker(BaseModel):
    """All that the past leaves behind: as JSON, it is a checkpoint."""

    tracks: list[Chain] = []
    candidates: list[Chain] = []
    seen: int = 0
    time_s: float = 0.0

    def is_lost(self, track: Chain) -> bool:
        return track.misses >= LOST_AFTER and self.time_s - track.last_s >= LOST_AFTER_S

    def follow(
        self, history: Sequence[Found], origins: dict[int, Origin]
    ) -> dict[Place, int | None]:
        """The track of each of these modes, and of earlier ones that were still candidates.

        `origins` holds every track that there ever was, by number, and gains the new ones.
        """
        labels: dict[Place, int | None] = {p: None for c in self.candidates for p in c.places}
        for found in history:
            if len(found.frequencies_hz):  # an empty one says nothing against any track
                labels |= self._step(found)
                labels |= self._promote(origins)
        return labels

    def _step(self, found: Found) -> dict[Place, int | None]:
        chains, count = self.tracks + self.candidates, len(self.tracks)
        gap_s = found.time_s - self.time_s
        for chain in chains:
            chain.hits = (chain.hits << 1) % (1 << 2 * HORIZON)
            chain.gap_s = max(chain.gap_s, gap_s)
        self.seen, self.time_s = self.seen + 1, found.time_s
        references = side_by_side([chain.shape for chain in chains], found.channels)
        is_in_view = (np.abs(references) < FAINTEST).sum(axis=1) < len(found.channels)
        macs, shared = agreement(references, found.shapes)
        macs[~is_in_view] = 0
        moved = np.log(found.frequencies_hz / np.array([[c.expected_hz for c in chains]]).T)
        could_be = (macs >= LEAST_MAC)[:count]
        if shift := _common_shift(np.where(could_be, moved[:count], np.inf), gap_s):
            for chain in chains:
                chain.recent_hz = [hz * math.exp(shift) for hz in chain.recent_hz]
        costs = _costs(chains, moved - shift, macs, shared)
        taken = _paired(costs[:count])
        costs[:, list(taken.values())] = np.inf
        taken |= {count + row: mode for row, mode in _paired(costs[count:]).items()}

        labels: dict[Place, int | None] = {}
        for row, chain in enumerate(chains):
            if row in taken:
                chain.extend(found, taken[row])
                labels[found.key, taken[row]] = chain.number
            elif is_in_view[row] or chain.number is None:
                chain.misses += 1
        self.candidates = [chain for chain in self.candidates if chain.misses < PATIENCE]
        for mode in sorted(set(range(len(found.frequencies_hz))) - set(taken.values())):
            labels[found.key, mode] = None
            self.candidates.append(
                Chain(
                    shape=peaking_at_one(found.shape_of(mode)),
                    frequency_hz=found.frequencies_hz[mode],
                    recent_hz=[found.frequencies_hz[mode]],
                    first_s=found.time_s,
                    last_s=found.time_s,
                    places=[(found.key, mode)],
                )
            )
        return labels

    def _promote(self, origins: dict[int, Origin]) -> dict[Place, int | None]:
        # Those that have only just begun bid too, or the first to recur would take another's track.
        bidders = [c for c in self.candidates if c.count > 1]
        if not any(c.count >= FEWEST_SIGHTINGS and not c.misses for c in bidders):
            return {}
        costs = np.array([[succession.cost(t, c) for t in self.tracks] for c in bidders])
        heirs = {row: self.tracks[column] for row, column in _paired(costs).items()}
        spoken_for = {track.number for track in heirs.values()}
        labels: dict[Place, int | None] = {}
        newborn = []
        for row, candidate in enumerate(bidders):
            if row in heirs:
                if succession.has_replaced(heirs[row], candidate):
                    labels |= succession.carry_on(heirs[row], candidate)
            # One that has only been outbid waits, as the winner may yet fade.
            elif candidate.count >= succession.sightings_needed(self.seen) * (
                1 + (costs[row] < 1).any()
            ):
                free = [track for track in self.tracks if track.number not in spoken_for]
                if not (ladder := succession.ladder(free, candidate)):
                    newborn.append(candidate)
                elif ladder[-1].absence > ladder[-1].longest_absence:
                    labels |= self._step_down(candidate, ladder)
        in_use = {track.number for track in self.tracks}
        _number(sorted(newborn, key=lambda chain: chain.frequency_hz), origins, in_use)
        for track in newborn:
            labels |= dict.fromkeys(track.places, track.number)
            track.places = []
        self.tracks += newborn
        self.candidates = [chain for chain in self.candidates if chain.places]
        return labels

    def _step_down(self, candidate: Chain, ladder: Sequence[Chain]) -> dict[Place, int | None]:
        """Each track on the ladder moves to the mode below it, from now on."""
        for lower, upper in pairwise([candidate, *ladder]):
            lower.number, lower.first_s, lower.count = upper.number, upper.first_s, upper.count
        self.tracks = [track for track in self.tracks if track is not ladder[-1]] + [candidate]
        places, candidate.places = candidate.places, []
        return dict.fromkeys(places, candidate.number)


def _weather(gap_s: Samples | float) -> Samples:
    return np.asarray(np.minimum(WEATHER_IN_A_DAY * np.sqrt(gap_s / DAY_S), WEATHER_AT_MOST))


def _common_shift(moved: Samples, gap_s: float) -> float:
    """How far the tracks have moved together, given how far each mode is from each track.

    It carries those that were missed along, and tells a close pair apart where shapes cannot.
    """
    if not moved.size:
        return 0.0
    fits = np.maximum(1 - ((moved - _SHIFTS[:, None, None]) / NEAR) ** 2, 0)
    explained = np.minimum(fits.max(axis=1).sum(axis=1), fits.max(axis=2).sum(axis=1))
    costs = np.minimum((_SHIFTS / (NEAR + 2 * _weather(gap_s))) ** 2, JUMP_COST)
    return float(_SHIFTS[np.argmax(explained - costs)])


def _costs(chains: Sequence[Chain], moved: Samples, macs: Samples, shared: Samples) -> Samples:
    """Of each mode for each chain; infinite where it is not where that is expected."""
    facts = [(chain.scatter, chain.gap_s, chain.misses) for chain in chains]
    scatter, gap_s, misses = np.array(facts).reshape(-1, 3).T[:, :, None]
    is_sure = (shared >= TELLING_CHANNELS) & (macs >= SURE_MAC)
    gate = np.maximum(np.clip(SCATTERS * scatter, NEAR, NEAR_AT_MOST), _weather(gap_s))
    # A track that has long been missing would wander off after spurious modes.
    is_near = (np.abs(moved) <= gate) & (macs >= LEAST_MAC) & ((misses < PATIENCE) | is_sure)
    # Where identifications are days apart, waiting for a jump to recur would take too long.
    has_jumped = is_sure & (gap_s >= DAY_S) & (misses < PATIENCE) & (moved > DROP) & (moved < RISE)
    costs = 0.3 * np.minimum((moved / gate) ** 2, 1 + np.abs(moved)) + 1.5 * (1 - macs)
    return np.where(is_near | has_jumped, costs, np.inf)


def _paired(costs: Samples) -> dict[int, int]:
    """Columns by row, one to one. A row that goes without costs 1."""
    rows, columns = linear_sum_assignment(np.minimum(costs, 1))
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {row: column for row, column in pairs if costs[row, column] < 1}


def _number(newborn: Sequence[Chain], origins: dict[int, Origin], in_use: set[int | None]) -> None:
    free = [number for number in origins if number not in in_use]
    costs = np.full((len(newborn), len(free)), np.inf)
    for row, column in np.ndindex(costs.shape):
        chain, origin = newborn[row], origins[free[column]]
        moved = abs(math.log(chain.frequency_hz / origin.frequency_hz))
        alike, shared = likeness(origin.shape, chain.shape)
        if moved < SAME_SIGHTING:  # the very same birth, though a correction has altered its shape
            alike = 1.0
        reach = -DROP if shared >= TELLING_CHANNELS and alike >= SURE_MAC else WEATHER_AT_MOST
        if moved <= (reach if alike >= LEAST_MAC else NEAR / 2):
            costs[row, column] = 2 * moved**2 + 0.5 * (1 - alike)
    known = _paired(costs)
    for row, chain in enumerate(newborn):
        chain.number = free[known[row]] if row in known else max(origins, default=0) + 1
        origins[chain.number] = Origin(frequency_hz=chain.frequency_hz, shape=chain.shape)
