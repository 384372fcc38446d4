"""Follows modes from one identification to the next, in order of time.

A mode joins a track at once only if it lies where the track expects it. Any other begins a
candidate. A candidate that recurs either carries on a track that vanished as it appeared, which is
what damage does, or becomes a track of its own. So no single spurious mode can move a track far.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy.optimize import linear_sum_assignment

from domain.modes import mac
from domain.trace import Samples

DAY_S = 86_400.0
# A distance in frequency is the logarithm of a ratio, so 0.03 is about 3 %.
NEAR, NEAR_AT_MOST, SCATTERS = 0.03, 0.08, 3.5
WEATHER_IN_A_DAY, WEATHER_AT_MOST = 0.05, 0.15  # how far a mode may move while nothing is recorded
DROP, RISE = -0.42, 0.25  # -34 % for damage; +28 % for frost or a repair
JUMP_COST = 1.6  # all modes are taken to have jumped if that finds so many more tracks
_SHIFTS = np.arange(round(DROP * 200), round(RISE * 200)) / 200
LEAST_MAC, LEAST_MAC_AFTER_DAMAGE, SURE_MAC = 0.7, 0.6, 0.9
TELLING_CHANNELS = 4  # on fewer, one chance shape in thirty or more reaches SURE_MAC
FAINTEST = 0.2  # of its peak: a mode that moves the channels present less is not looked for
SHAPE_MEMORY = 50  # sightings
# These count identifications.
FEWEST_SIGHTINGS, MOST_SIGHTINGS = 3, 8
PATIENCE = 12
HORIZON = 24
LOST_AFTER, LOST_AFTER_S = 3, 2 * DAY_S

Shape = dict[str, float]
Place = tuple[int, int]  # an identification's key, and a mode's position in it


class Found(NamedTuple):
    """One identification's modes."""

    key: int
    time_s: float
    channels: Sequence[str]
    frequencies_hz: Samples
    shapes: Samples  # (modes, channels); NaN where a channel cannot show a mode

    def shape_of(self, mode: int) -> Shape:
        pairs = zip(self.channels, self.shapes[mode].tolist(), strict=True)
        return {name: value for name, value in pairs if math.isfinite(value)}


class Origin(BaseModel):
    """What a track was when it was born. By this it gets its number back in a replay."""

    frequency_hz: float
    shape: Shape


class Chain(BaseModel):
    """A track, or a candidate for one."""

    number: int | None = None
    shape: Shape
    frequency_hz: float  # when it was last found
    recent_hz: list[float]  # its last three, moved on since as all modes have moved together
    first_s: float
    last_s: float
    count: int = 1
    scatter: float = 0.0
    hits: int = 1  # a bit for each of the last identifications that held it; the latest is lowest
    misses: int = 0  # running, of those that could have shown it
    longest_absence: int = 0
    gap_s: float = 0.0  # the longest time with no identification, since it was last found
    places: list[Place] = []  # a candidate's

    @property
    def expected_hz(self) -> float:
        return median(self.recent_hz)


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
        references = _side_by_side([chain.shape for chain in chains], found.channels)
        is_in_view = ~(np.abs(references) < FAINTEST).all(axis=1)
        macs, shared = _agreement(references, found.shapes)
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
                _extend(chain, found, taken[row])
                labels[found.key, taken[row]] = chain.number
            elif is_in_view[row] or chain.number is None:
                chain.misses += 1
        self.candidates = [chain for chain in self.candidates if chain.misses < PATIENCE]
        for mode in sorted(set(range(len(found.frequencies_hz))) - set(taken.values())):
            labels[found.key, mode] = None
            self.candidates.append(
                Chain(
                    shape=_peaking_at_one(found.shape_of(mode)),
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
        costs = np.array([[_succession(t, c) for t in self.tracks] for c in bidders])
        heirs = _paired(costs)
        labels: dict[Place, int | None] = {}
        newborn = []
        for row, candidate in enumerate(bidders):
            if row in heirs:
                if _has_replaced(track := self.tracks[heirs[row]], candidate):
                    labels |= _carry_on(track, candidate)
            # One that has only been outbid waits, as the winner may yet fade.
            elif candidate.count >= _sightings_needed(self.seen) * (1 + (costs[row] < 1).any()):
                if not (ladder := _ladder(self.tracks, candidate)):
                    newborn.append(candidate)
                elif _absence(ladder[-1]) > ladder[-1].longest_absence:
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


def _sightings_needed(chances: int) -> int:
    """The longer chance has had to line spurious modes up, the more it takes."""
    return min(FEWEST_SIGHTINGS + chances // 6, MOST_SIGHTINGS)


def _side_by_side(shapes: Sequence[Shape], channels: Sequence[str]) -> Samples:
    rows = [[shape.get(name, math.nan) for name in channels] for shape in shapes]
    return np.array(rows).reshape(len(shapes), len(channels))


def _agreement(references: Samples, shapes: Samples) -> tuple[Samples, Samples]:
    """The MAC on the channels that both know, and how many those are. With none, it is 1."""
    shared = np.isfinite(references).astype(float) @ np.isfinite(shapes).T
    return np.where(shared > 0, mac(references, shapes), 1), shared


def _likeness(first: Shape, second: Shape) -> tuple[float, float]:
    macs, shared = _agreement(*(_side_by_side([shape], list(first)) for shape in (first, second)))
    return macs.item(), shared.item()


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


def _peaking_at_one(shape: Shape) -> Shape:
    peak = max(shape.values(), key=abs) or 1.0
    return {name: value / peak for name, value in shape.items()}


def _extend(chain: Chain, found: Found, mode: int) -> None:
    frequency_hz = float(found.frequencies_hz[mode])
    chain.count += 1
    rate = 1 / min(chain.count, SHAPE_MEMORY)
    moved = min(abs(math.log(frequency_hz / chain.expected_hz)), NEAR_AT_MOST)
    if chain.number is None:
        chain.places.append((found.key, mode))
    else:
        chain.scatter += (moved - chain.scatter) / SHAPE_MEMORY
    chain.frequency_hz, chain.recent_hz = frequency_hz, [*chain.recent_hz[-2:], frequency_hz]
    chain.longest_absence = max(chain.longest_absence, min(chain.misses, HORIZON))
    chain.hits, chain.misses, chain.gap_s, chain.last_s = chain.hits | 1, 0, 0.0, found.time_s
    _learn(chain, found.shape_of(mode), rate)


def _learn(chain: Chain, shape: Shape, rate: float) -> None:
    """Slowly, and never from the blend that a close pair gives, which would turn it."""
    pairs = [(chain.shape[name], value) for name, value in shape.items() if name in chain.shape]
    product = sum(old * new for old, new in pairs)
    old_size, new_size = sum(old**2 for old, _ in pairs), sum(new**2 for _, new in pairs)
    if not pairs:
        chain.shape = _peaking_at_one(shape)
    elif product and (product**2 >= SURE_MAC * old_size * new_size or chain.number is None):
        scale = math.copysign(math.sqrt(old_size / new_size), product)
        learnt = dict(chain.shape)
        for name, value in shape.items():
            old = learnt.get(name, value * scale)
            learnt[name] = old + rate * (value * scale - old)
        chain.shape = _peaking_at_one(learnt)


def _ages(chain: Chain) -> list[int]:
    """How many identifications ago it was found, the latest first."""
    return [age for age in range(2 * HORIZON) if chain.hits >> age & 1]


def _absence(track: Chain) -> int:
    """A lone sighting since it went may be a spurious mode's."""
    latest, before = [*_ages(track), 2 * HORIZON, 2 * HORIZON][:2]
    return before - 1 if before - latest > FEWEST_SIGHTINGS else latest


def _jump(track: Chain, candidate: Chain) -> float:
    """From where it was or from where the others would have taken it, whichever is nearer."""
    froms_hz = (track.frequency_hz, track.expected_hz)
    return min((math.log(candidate.expected_hz / hz) for hz in froms_hz), key=abs)


def _succession(track: Chain, candidate: Chain) -> float:
    """The cost of taking the candidate for that track's mode, after a jump."""
    moved = _jump(track, candidate)
    if not DROP < moved < RISE or (track.hits & candidate.hits).bit_count() > candidate.count // 3:
        return math.inf
    if _absence(track) <= _ages(candidate)[:FEWEST_SIGHTINGS][-1]:
        return math.inf
    alike, _ = _likeness(track.shape, candidate.shape)
    # At the same frequency the shape may differ, as when a sensor was put back the wrong way.
    if alike < LEAST_MAC_AFTER_DAMAGE and abs(moved) > NEAR:
        return math.inf
    # Squared, so that modes which fall together keep their order.
    size = (moved / (DROP if moved < 0 else RISE)) ** 2
    return 0.4 * size + 0.9 * min(1 - alike, 0.6) + 0.03 * candidate.misses


def _ladder(tracks: Sequence[Chain], candidate: Chain) -> list[Chain]:
    """The tracks from the candidate up to one that vanished as it appeared, if they are all alike.

    Where shapes cannot tell modes apart, a damaged one may fall onto the track of the next below,
    which then seems not to have moved.
    """
    ladder = [candidate]
    for track in sorted(tracks, key=lambda track: track.expected_hz):
        below = ladder[-1]
        if DROP < _jump(track, below) < 0 and _likeness(track.shape, below.shape)[0] >= SURE_MAC:
            ladder.append(track)
            if MOST_SIGHTINGS - 1 <= _absence(track) <= candidate.hits.bit_length() + PATIENCE:
                return ladder[1:] if len(ladder) > 2 else []
    return []


def _has_replaced(track: Chain, candidate: Chain) -> bool:
    """A track that often goes missing for a while must first stay away for longer than ever."""
    alike, shared = _likeness(track.shape, candidate.shape)
    is_plain = alike >= SURE_MAC and (
        shared >= TELLING_CHANNELS or abs(_jump(track, candidate)) <= NEAR
    )
    has_gone = is_plain or _absence(track) > track.longest_absence
    return has_gone and candidate.count >= _sightings_needed(track.misses)


def _carry_on(track: Chain, candidate: Chain) -> dict[Place, int | None]:
    """Where an identification held both, the track keeps the mode that it had."""
    ages = _ages(candidate)
    doubled = {
        p for p, age in zip(candidate.places[::-1], ages, strict=False) if track.hits >> age & 1
    }
    places = [place for place in candidate.places if place not in doubled]
    if abs(_jump(track, candidate)) <= NEAR:
        absence = track.misses - candidate.hits.bit_length()
        track.longest_absence = max(track.longest_absence, min(absence, HORIZON))
    # Damage alters a shape, but one that still agrees is better known from all its sightings.
    if _likeness(track.shape, candidate.shape)[0] < SURE_MAC:
        track.shape = candidate.shape
    track.frequency_hz, track.recent_hz = candidate.frequency_hz, candidate.recent_hz
    track.gap_s = candidate.gap_s
    track.last_s, track.misses = max(track.last_s, candidate.last_s), candidate.misses
    track.hits, track.count = track.hits | candidate.hits, track.count + len(places)
    candidate.places = []
    return dict.fromkeys(places, track.number)


def _number(newborn: Sequence[Chain], origins: dict[int, Origin], in_use: set[int | None]) -> None:
    free = [number for number in origins if number not in in_use]
    costs = np.full((len(newborn), len(free)), np.inf)
    for row, column in np.ndindex(costs.shape):
        chain, origin = newborn[row], origins[free[column]]
        moved = abs(math.log(chain.frequency_hz / origin.frequency_hz))
        alike, shared = _likeness(origin.shape, chain.shape)
        reach = -DROP if shared >= TELLING_CHANNELS and alike >= SURE_MAC else WEATHER_AT_MOST
        if moved <= (reach if alike >= LEAST_MAC else NEAR / 2):
            costs[row, column] = 2 * moved**2 + 0.5 * (1 - alike)
    known = _paired(costs)
    for row, chain in enumerate(newborn):
        chain.number = free[known[row]] if row in known else max(origins, default=0) + 1
        origins[chain.number] = Origin(frequency_hz=chain.frequency_hz, shape=chain.shape)
