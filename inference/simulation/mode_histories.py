"""What a run of identifications would find on a made-up structure, with the truth beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from domain.trace import Samples
from inference.modal.chains import Found

SPURIOUS = -1
MODES = 5


@dataclass(frozen=True)
class Story:
    """What happens, half way through unless it says otherwise."""

    channels: int = 6
    count: int = 600
    every_h: float = 1.0
    gaps: int = 0  # of one to six weeks, anywhere
    crossing: bool = False  # the first two modes change places over the whole run
    frost: bool = False  # all stiffen by 10 to 18 % within two days, and thaw within hours
    damage: bool = False  # one mode or several lose 5 to 30 %, and their shapes change
    retired: bool = False  # half of the sensors go; before that, any is out now and then
    turned: bool = False  # a third of the sensors are put back the wrong way round
    spells: bool = False  # the two highest modes show only in spells of days, each its own
    vanishing: bool = False  # the first mode is never found again


def history(seed: int, story: Story) -> tuple[list[Found], list[list[int]]]:
    """Also, for each mode of each identification, which true mode it is, or SPURIOUS."""
    rng = np.random.default_rng(seed)
    steps_h = np.full(story.count, float(story.every_h))
    steps_h[rng.integers(story.count, size=story.gaps)] += rng.uniform(168, 1008, story.gaps)
    hours = np.cumsum(steps_h)
    is_after = np.arange(story.count) >= story.count // 2
    first_hz = rng.uniform(0.5, 4) * np.cumprod(
        [1, *rng.uniform((1.03, 1.1, 1.3, 1.05), (1.3, 1.5, 2.5, 1.4))]
    )
    true_hz = first_hz * (1 + _weather(rng, hours, story)[:, None] * rng.uniform(0.7, 1, MODES))
    if story.crossing:
        true_hz[:, 1] = true_hz[:, 0] * np.linspace(1.04, 0.96, story.count)
    shapes = np.tile(_shapes(rng, story.channels), (story.count, 1, 1))
    if story.damage:
        is_hit = (rng.random(MODES) < 0.6) | (np.arange(MODES) == 0)
        worst = rng.uniform(0.05, 0.3)
        true_hz[is_after] *= 1 - is_hit * np.maximum(worst * rng.uniform(0.6, 1, MODES), 0.05)
        shapes[is_after] += (
            (is_hit * worst)[:, None] * rng.normal(size=shapes.shape[1:]) * _rms(shapes[0])
        )
    if story.turned:
        shapes[is_after, :, : story.channels // 3] *= -1
    shapes += rng.normal(size=shapes.shape) * _rms(shapes) * rng.uniform(0.05, 0.2, (MODES, 1))
    true_hz *= 1 + rng.standard_t(4, true_hz.shape) * rng.uniform(0.001, 0.005, MODES)

    # Weak modes show mostly by day.
    chance = rng.uniform((0.85, 0.8, 0.6, 0.5, 0.3), 1)
    by_day = np.where(hours % 24 < 8, 1.6, 0.7)[:, None]
    is_found = rng.random(true_hz.shape) > (1 - chance) * by_day
    for mode in (3, 4) * story.spells:
        is_found[:, mode] &= np.sin(2 * np.pi * (hours / rng.uniform(70, 200) + rng.random())) > 0.3
    is_found[is_after, 0] &= not story.vanishing
    is_working = rng.random((story.count, story.channels)) > 0.05 * story.retired
    is_working[is_after, 1::2] &= not story.retired
    is_working[:, 0] = True

    found, truth = [], []
    for at, hour in enumerate(hours):
        spurious_hz = first_hz[0] * np.exp(rng.uniform(-0.7, 2, rng.poisson(0.7)))
        # Half of them borrow a true mode's shape, as a pole that has split does.
        borrowed = shapes[at, rng.integers(MODES, size=len(spurious_hz))]
        odd = np.where(
            rng.random((len(borrowed), 1)) < 0.5, borrowed, rng.normal(size=borrowed.shape)
        )
        frequencies_hz = np.r_[true_hz[at, is_found[at]], spurious_hz]
        order = np.argsort(frequencies_hz)
        seen = np.r_[shapes[at, is_found[at]], odd][order][:, is_working[at]]
        names = [f"sensor {number}" for number in np.flatnonzero(is_working[at])]
        seen *= rng.choice([-1, 1], (len(seen), 1)) / np.abs(seen).max(axis=1, keepdims=True)
        found.append(Found(at, hour * 3600, names, frequencies_hz[order], seen))
        truth.append(
            np.r_[np.flatnonzero(is_found[at]), [SPURIOUS] * len(odd)][order].astype(int).tolist()
        )
    return found, truth


def _weather(rng: np.random.Generator, hours: Samples, story: Story) -> Samples:
    """The share by which frequencies are up: day, spells of weather, season and frost."""
    waves = ((0.012, 24), (0.012, 131), (0.012, 407), (0.04, 8766))
    share = sum(size * np.sin(2 * np.pi * (hours / h + rng.random())) for size, h in waves)
    since_h = hours - hours[story.count // 2]
    frozen = np.interp(
        since_h, [0, rng.uniform(6, 48), 240, 240 + rng.uniform(2, 12)], [0, 1, 1, 0]
    )
    return np.asarray(share + story.frost * frozen * rng.uniform(0.1, 0.18) / 0.85)


def _shapes(rng: np.random.Generator, channels: int) -> Samples:
    """The first three differ if the sensors allow; the others are much like the first two."""
    basis = np.linalg.qr(rng.normal(size=(max(channels, 3),) * 2))[0][:3, :channels]
    shapes = np.r_[basis, basis[:2]]
    return np.asarray(shapes + 0.3 * rng.normal(size=shapes.shape) * _rms(shapes))


def _rms(shapes: Samples) -> Samples:
    return np.asarray(np.sqrt((shapes**2).mean(axis=-1, keepdims=True)))


class Score(NamedTuple):
    followed: float  # the share of true sightings that are on their mode's track
    swapped: float  # and that are on another mode's
    intruders: float  # spurious modes on a true mode's track, as a share of true sightings
    extra_tracks: int
    ends_followed: bool  # every mode's last sightings are mostly on its own track


def score(truth: Sequence[Sequence[int]], tracks: Sequence[Sequence[int | None]]) -> Score:
    """A mode's track is the one that holds most of it in the first third of the history."""
    pairs = [
        (at, mode, track or 0)
        for at, both in enumerate(zip(truth, tracks, strict=True))
        for mode, track in zip(*both, strict=True)
    ]
    at, mode, track = np.array(pairs).T
    is_early, is_true = (at < len(truth) / 3) & (track > 0), mode != SPURIOUS
    own = np.array([_commonest(track[is_early & (mode == number)]) for number in range(MODES)])
    is_right, is_on_any = is_true & (track == own[mode]), np.isin(track, own)
    ends = [is_right[mode == number][-20:].mean() for number in np.flatnonzero(own > 0)]
    return Score(
        float(is_right.sum() / is_true.sum()),
        float((is_true & is_on_any & ~is_right).sum() / is_true.sum()),
        float((~is_true & is_on_any).sum() / is_true.sum()),
        len(set(track.tolist()) - {0, *own.tolist()}),
        bool(min(ends) > 0.5),
    )


def _commonest(numbers: NDArray[np.intp]) -> int:
    return int(np.bincount(numbers).argmax()) if len(numbers) else -1
