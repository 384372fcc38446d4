"""How well modes are followed through simulated histories, beside nearest-frequency matching."""

from collections.abc import Sequence
from statistics import median
from time import process_time

import numpy as np

from benchmarks.timing import Row
from inference.modal.chains import Found
from inference.modal.tracking import Tracker
from inference.simulation.mode_histories import MODES, Score, Story, history, score

SEEDS = range(1000, 1020)  # the tracker's settings were chosen on seeds under 100
NEAREST_WITHIN = 0.05
STORIES = {
    "weather": Story(),
    "gaps": Story(gaps=6),
    "crossing": Story(crossing=True),
    "frost": Story(frost=True),
    "damage": Story(damage=True),
    "sensors_retired": Story(retired=True),
    "sensors_turned": Story(turned=True),
    "spells": Story(spells=True),
    "vanishing": Story(vanishing=True),
    "all_at_once": Story(gaps=6, crossing=True, frost=True, damage=True, retired=True),
    "monthly_damage": Story(count=60, every_h=731, damage=True),
    "two_sensors_damage": Story(channels=2, damage=True),
    "two_sensors_spells": Story(channels=2, spells=True),
    "one_sensor_spells": Story(channels=1, spells=True),
    "one_sensor": Story(channels=1, gaps=6, frost=True),
    "one_sensor_damage": Story(channels=1, damage=True),
}


def rows() -> list[Row]:
    return [_row(name, story) for name, story in STORIES.items()]


def _row(name: str, story: Story) -> Row:
    ours, nearest, spent_s = [], [], 0.0
    for seed in SEEDS:
        found, truth = history(seed, story)
        began = process_time()
        labels = Tracker().follow(found, {})
        spent_s += process_time() - began
        tracks = [[labels[at, mode] for mode in range(len(held))] for at, held in enumerate(truth)]
        ours.append(score(truth, tracks))
        nearest.append(score(truth, _nearest(found, truth)))
    note = f"an identification; {_said(ours)}; nearest frequency: {_said(nearest)}"
    return Row(name, spent_s / len(SEEDS) / story.count, note=note)


def _nearest(found: Sequence[Found], truth: Sequence[Sequence[int]]) -> list[list[int | None]]:
    """It is told where each true mode first is, and then takes what is nearest its last five."""
    recent_hz: dict[int, list[float]] = {}
    tracks = []
    for one, held in zip(found, truth, strict=True):
        labels: list[int | None] = [None] * len(held)
        for mode in set(held) & set(range(MODES)):
            recent_hz.setdefault(mode + 1, [one.frequencies_hz[held.index(mode)]])
        gaps = sorted(
            (abs(hz / median(recent[-5:]) - 1), number, at)
            for number, recent in recent_hz.items()
            for at, hz in enumerate(one.frequencies_hz)
        )
        for gap, number, at in gaps:
            if gap <= NEAREST_WITHIN and labels[at] is None and number not in labels:
                labels[at] = number
                recent_hz[number].append(one.frequencies_hz[at])
        tracks.append(labels)
    return tracks


def _said(scores: Sequence[Score]) -> str:
    followed, swapped, intruders, extra, ends = np.mean(scores, axis=0)
    return (
        f"{followed:.1%} followed, {swapped:.2%} swapped, {intruders:.2%} spurious, "
        f"{extra:.2f} extra tracks, {ends * len(scores):.0f} of {len(scores)} end right"
    )
