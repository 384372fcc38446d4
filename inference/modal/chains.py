"""A mode's run of sightings, and how alike two shapes are."""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from domain.modes import mac
from domain.trace import Samples

# A distance in frequency is the logarithm of a ratio, so 0.03 is about 3 %.
NEAR, NEAR_AT_MOST = 0.03, 0.08
SURE_MAC = 0.9
SHAPE_MEMORY = 50  # sightings
# These count identifications.
FEWEST_SIGHTINGS, MOST_SIGHTINGS = 3, 8
PATIENCE = 12  # misses that end a candidate
HORIZON = 24  # the longest absence that is waited out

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

    def extend(self, found: Found, mode: int) -> None:
        frequency_hz = float(found.frequencies_hz[mode])
        self.count += 1
        rate = 1 / min(self.count, SHAPE_MEMORY)
        moved = min(abs(math.log(frequency_hz / self.expected_hz)), NEAR_AT_MOST)
        if self.number is None:
            self.places.append((found.key, mode))
        else:
            self.scatter += (moved - self.scatter) / SHAPE_MEMORY
        self.frequency_hz, self.recent_hz = frequency_hz, [*self.recent_hz[-2:], frequency_hz]
        self.longest_absence = max(self.longest_absence, min(self.misses, HORIZON))
        self.hits, self.misses, self.gap_s, self.last_s = self.hits | 1, 0, 0.0, found.time_s
        self._learn(found.shape_of(mode), rate)

    def _learn(self, shape: Shape, rate: float) -> None:
        """Slowly, and never from the blend that a close pair gives, which would turn it."""
        pairs = [(self.shape[name], value) for name, value in shape.items() if name in self.shape]
        product = sum(old * new for old, new in pairs)
        old_size, new_size = sum(old**2 for old, _ in pairs), sum(new**2 for _, new in pairs)
        if not pairs:
            self.shape = peaking_at_one(shape)
        elif product and (product**2 >= SURE_MAC * old_size * new_size or self.number is None):
            scale = math.copysign(math.sqrt(old_size / new_size), product)
            learnt = dict(self.shape)
            for name, value in shape.items():
                old = learnt.get(name, value * scale)
                learnt[name] = old + rate * (value * scale - old)
            self.shape = peaking_at_one(learnt)

    @property
    def ages(self) -> list[int]:
        """How many identifications ago it was found, the latest first."""
        return [age for age in range(2 * HORIZON) if self.hits >> age & 1]

    @property
    def absence(self) -> int:
        """A lone sighting since it went may be a spurious mode's."""
        latest, before = [*self.ages, 2 * HORIZON, 2 * HORIZON][:2]
        return before - 1 if before - latest > FEWEST_SIGHTINGS else latest


def side_by_side(shapes: Sequence[Shape], channels: Sequence[str]) -> Samples:
    rows = [[shape.get(name, math.nan) for name in channels] for shape in shapes]
    return np.array(rows).reshape(len(shapes), len(channels))


def agreement(references: Samples, shapes: Samples) -> tuple[Samples, Samples]:
    """The MAC on the channels that both know, and how many those are. With none, it is 1."""
    shared = np.isfinite(references).astype(float) @ np.isfinite(shapes).T
    return np.where(shared > 0, mac(references, shapes), 1), shared


def likeness(first: Shape, second: Shape) -> tuple[float, float]:
    macs, shared = agreement(*(side_by_side([shape], list(first)) for shape in (first, second)))
    return macs.item(), shared.item()


def peaking_at_one(shape: Shape) -> Shape:
    peak = max(shape.values(), key=abs) or 1.0
    return {name: value / peak for name, value in shape.items()}
