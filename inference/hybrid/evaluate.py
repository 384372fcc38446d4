"""Scores final verdicts on unseen simulated structures, beside two baselines."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from domain.trace import Trace
from inference.batches import Progress, Split, in_batches
from inference.evidence.measure import measure
from inference.hybrid.context import CONTEXT_INPUTS
from inference.hybrid.dataset import dataset
from inference.hybrid.families import HYBRID
from inference.hybrid.features import windows_of
from inference.hybrid.serving import HybridModel
from inference.scores import UNKNOWN, Grades, class_scores, confusion, grade_number, share
from inference.simulation.motions import recorded_motions, stochastic_motion
from inference.simulation.population import Case, Recipe, cases
from inference.verdict.assessment import assess_evidence

Table = dict[str, np.ndarray]

_loaded = cache(partial(HybridModel.load, name="hybrid"))


def evaluate(
    folder: Path,
    seed: int,
    count: int,
    baseline_count: int,
    ground_motions: Sequence[Trace],
    progress: Progress,
) -> dict[str, Any]:
    """The headline is for stochastic motions. Any recorded ones are scored under `recorded`."""
    card = _loaded(folder).card
    trees = _boosted_trees(card.training["seed"], baseline_count, progress)

    def scored(split: Split, recipe: Recipe, cases_wanted: int) -> dict[str, Any]:
        work = partial(_batch, folder, recipe)
        rows = [
            row for batch in in_batches(work, split, seed, cases_wanted, progress) for row in batch
        ]
        table = {key: np.array([row[key] for row in rows]) for key in rows[0]}
        table["boosted_trees"] = trees(table["context"])
        layouts = {
            str(name): _report(
                {key: column[table["layout"] == name] for key, column in table.items()}
            )
            for name in np.unique(table["layout"])
        }
        return _report(table) | {
            "layouts": layouts,
            "confusion": confusion(table["true"], table["given"]),
        }

    report = {"data": "simulated", "seed": seed, "weights_sha256": card.sha256}
    report |= scored(Split.TEST, Recipe(stochastic_motion), count)
    one_level = scored(Split.ONE_LEVEL_TEST, Recipe(one_level_share=1), max(count // 4, 6))
    report |= {"boosted_trees_training_cases": baseline_count, "one_level": one_level}
    if ground_motions:
        report["recorded"] = scored(
            Split.RECORDED_TEST, Recipe(recorded_motions(ground_motions)), count
        )
    return report


def _boosted_trees(seed: int, count: int, progress: Progress) -> Callable[[np.ndarray], Grades]:
    """Fitted to the model's own training cases, with every measured number that it is given."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    data = dataset(HYBRID, Split.TRAINING, seed, count, progress)
    trees = HistGradientBoostingClassifier(learning_rate=0.05, max_iter=600, random_state=0)
    return trees.fit(data["context"], data["grade"]).predict


def _batch(folder: Path, recipe: Recipe, rng: Generator, count: int) -> list[dict[str, Any]]:
    return [_row(case, _loaded(folder)) for case in cases(rng, count, recipe)]


def _row(case: Case, model: HybridModel) -> dict[str, Any]:
    evidence = measure(case.structure, case.traces)
    verdict = assess_evidence(case.structure, evidence, model)
    context = np.full(CONTEXT_INPUTS, np.nan)
    if evidence.axes:
        windows = windows_of(case.structure, evidence.axes[0], evidence.rate_hz)
        context = windows.context[windows.anchors[:, 0].argmax()]
    drift, estimate = verdict.measured.peak_drift, verdict.estimated_peak_drift
    thresholds = case.structure.thresholds_along(0)
    return {
        "layout": case.layout,
        "true": grade_number(case.damage_class),
        "given": grade_number(verdict.damage_class),
        "covered": bool(estimate and estimate.low <= case.peak_drift <= estimate.high),
        "measured_drift": UNKNOWN if drift is None else grade_number(thresholds.classify(drift)),
        "context": context,
    }


def _report(table: Table) -> dict[str, Any]:
    true = table["true"]
    return {
        "cases": len(true),
        "metrics": class_scores(true, table["given"])
        | {"interval_coverage": share(table["covered"])},
        "baselines": {
            name: class_scores(true, table[name]) for name in ("measured_drift", "boosted_trees")
        },
    }
