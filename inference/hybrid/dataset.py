"""Simulated cases as labelled windows, made by the same code that serves real records."""

import numpy as np
from numpy.random import Generator

from inference.batches import Progress, Split, in_batches
from inference.evidence.measure import measure
from inference.hybrid.features import FRAME_S, WINDOW_FRAMES, samples_of, windows_of
from inference.simulation.population import Case, Recipe, cases

Dataset = dict[str, np.ndarray]

TRAINING_RECIPE = Recipe(one_level_share=0.12, faint_share=0.1)
OTHER_WINDOW_SHARE = 0.15  # the rest are the window with the largest measured drift


def dataset(split: Split, seed: int, count: int, progress: Progress) -> Dataset:
    batches = list(in_batches(_batch, split, seed, count, progress))
    return {key: np.concatenate([batch.pop(key) for batch in batches]) for key in list(batches[0])}


def _batch(rng: Generator, count: int) -> Dataset:
    rows = [row for case in cases(rng, count, TRAINING_RECIPE) if (row := _example(rng, case))]
    return {key: np.stack([row[key] for row in rows]) for key in rows[0]}


def _example(rng: Generator, case: Case) -> Dataset | None:
    evidence = measure(case.structure, case.traces)
    if not evidence.axes:
        return None
    axis = evidence.axes[0]
    windows = windows_of(case.structure, axis, evidence.rate_hz)
    peaks = np.flatnonzero(windows.anchor_drift == windows.anchor_drift.max())
    index = rng.choice(len(windows.anchor_drift) if rng.random() < OTHER_WINDOW_SHARE else peaks)
    first, anchor = int(windows.first_frames[index]), windows.anchor_drift[index]

    rate_hz, limits = case.traces[0].rate_hz, np.array(axis.thresholds.limits)
    onsets = np.zeros(WINDOW_FRAMES, dtype=bool)
    for limit in limits[limits <= case.peak_drift]:
        frame = int(np.argmax(case.true_drift >= limit) / rate_hz / FRAME_S) - first
        if 0 <= frame < WINDOW_FRAMES:
            onsets[frame] = True
    true_drift = case.true_drift[samples_of(first, rate_hz)].max()
    return {
        "liquid": windows.liquid[index].astype(np.float16),
        "signals": windows.signals[index].astype(np.float16),
        "context": windows.context[index],
        "recorded": windows.recorded[index],
        "log_ratio": np.array(np.log(true_drift / anchor), dtype=np.float32),
        "log_limits": np.log(limits / anchor).astype(np.float32),
        "onsets": onsets,  # frames in which the true drift enters a worse class
    }
