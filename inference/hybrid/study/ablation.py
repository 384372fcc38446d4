"""Each part of the network taken away in turn, at an equal budget and from several seeds."""

from collections.abc import Sequence
from concurrent.futures import as_completed
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from inference.batches import Progress, processes
from inference.hybrid.dataset import Dataset
from inference.hybrid.features import Floats
from inference.hybrid.presets import Preset
from inference.hybrid.recipes import ABLATIONS, Recipe, varied
from inference.hybrid.study.hour import hour_scores
from inference.hybrid.study.scoring import graded, reset_scores
from inference.hybrid.train import trained
from inference.scores import class_scores

Scores = dict[str, float | None]

PARTS = ("training", "validation", "test")


def ablate(
    preset: Preset,
    recipe: Recipe,
    data: tuple[Dataset, Dataset, Dataset],
    progress: Progress,
    *,
    hours: Floats | None = None,
    variants: Sequence[str] = tuple(ABLATIONS),
    seeds: int = 3,
    workers: int | None = None,
) -> dict[str, dict[str, Any]]:
    """For each variant and score: the `mean`, the standard deviation `spread`, and the `runs`.

    `data` is for training, validation and the test. Each run has a process and one thread.
    """
    runs = list(product(variants, range(seeds)))
    with TemporaryDirectory() as scratch, processes(workers) as pool:
        # Mapped from files, so that the processes share one copy.
        for part, rows in zip(PARTS, data, strict=True):
            for key, values in rows.items():
                np.save(Path(scratch, f"{part}.{key}.npy"), values)
        work = partial(_run, preset, recipe, Path(scratch), hours)
        futures = {run: pool.submit(work, *run) for run in runs}
        progress("Training each variant", 0, len(runs))
        for done, future in enumerate(as_completed(futures.values()), start=1):
            future.result()
            progress("Training each variant", done, len(runs))
    return {
        variant: summary([futures[variant, seed].result() for seed in range(seeds)])
        for variant in variants
    }


def _run(
    preset: Preset, recipe: Recipe, folder: Path, hours: Floats | None, variant: str, seed: int
) -> Scores:
    torch.set_num_threads(1)
    training, validation, test = (
        {path.stem.split(".")[1]: np.load(path, mmap_mode="c") for path in folder.glob(f"{part}.*")}
        for part in PARTS
    )
    preset, recipe = varied(variant, preset, recipe)
    cpu = torch.device("cpu")
    network = trained(preset, recipe, training, validation, seed=seed, device=cpu).network
    grades, resets = graded(network, test)
    scores = class_scores(test["grade"], grades) | reset_scores(resets, test)
    scores["threshold"] = network.liquid.threshold.item() if preset.resets else None
    return scores if hours is None else scores | hour_scores(network.liquid, hours)


def summary(runs: Sequence[Scores]) -> dict[str, Any]:
    found = {}
    for name in runs[0]:
        values = [value for run in runs if (value := run[name]) is not None]
        found[name] = {
            "mean": round(float(np.mean(values)), 4) if values else None,
            "spread": round(float(np.std(values, ddof=1)), 4) if len(values) > 1 else None,
            "runs": [round(value, 4) for value in values],
        }
    return found
