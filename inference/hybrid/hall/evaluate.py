"""Scores the hall's verdicts under unseen earthquakes, beside five baselines."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from domain.assessment import Assessment
from domain.damage import grade
from domain.trace import Trace
from inference.batches import Progress, Split, in_batches
from inference.hybrid.dataset import Dataset, dataset, stacked
from inference.hybrid.families import HALL
from inference.hybrid.recipes import BASELINES
from inference.hybrid.study.hour import hour_inputs, hour_scores
from inference.hybrid.study.scoring import baseline_grades, graded, load_network, reset_scores
from inference.hybrid.study.verdicts import Table, judged, loaded, metrics, table_of
from inference.scores import UNKNOWN, Grades, class_scores, confusion, grade_number
from inference.simulation import hall
from inference.simulation.motions import recorded_motions
from inference.simulation.population import Case

Row = dict[str, Any]
Condition = Callable[[Generator, Case], Case]


def _without_strain(rng: Generator, case: Case) -> Case:
    return hall.with_only(case, [c for c in case.structure.channels if c.quantity != "strain"])


# Each is applied to the very cases of the headline.
CONDITIONS: dict[str, Condition] = {
    "third_of_sensors_missing": partial(hall.without_sensors, share=1 / 3),
    "noise_10_db": partial(hall.with_noise, snr_db=10),
    "no_strain_gauges": _without_strain,
}


def evaluate(
    folder: Path,
    seed: int,
    count: int,
    baseline_count: int,
    ground_motions: Sequence[Trace],
    progress: Progress,
) -> dict[str, Any]:
    """The headline is for the published hall with all its sensors, under stochastic motions."""
    card, network = loaded(folder, HALL.name).card, load_network(folder, HALL.name)
    svm = _svm(card.training["seed"], baseline_count, progress)

    def scored(
        split: Split, recipe: hall.Recipe, wanted: int, conditions: Sequence[str] = ()
    ) -> dict[str, Any]:
        work = partial(_batch, folder, recipe, conditions)
        batches = list(in_batches(work, split, seed, wanted, progress))
        cases = [case for batch in batches for case in batch]
        table = table_of([case["row"] for case in cases])
        windows = stacked(case["window"] for case in cases)
        seen = np.array([case["window"] is not None for case in cases])
        guesses = {"svm": svm(windows)} | {
            name: baseline_grades(HALL.name, name, windows) for name in BASELINES
        }
        resets = reset_scores(graded(network, windows).resets, windows)
        return {
            "cases": len(cases),
            "metrics": metrics(table) | resets,
            "baselines": {"measured_thresholds": class_scores(table["true"], table["measured"])}
            | {name: _scores_of(grades, seen, table) for name, grades in guesses.items()},
            "confusion": confusion(table["true"], table["given"]),
            "conditions": {name: _report([case[name] for case in cases]) for name in conditions},
        }

    published = hall.Recipe()
    report = {"data": "simulated", "seed": seed, "weights_sha256": card.sha256}
    report |= scored(Split.TEST, published, count, tuple(CONDITIONS))
    report["svm_training_cases"] = baseline_count
    report["hour"] = hour_scores(network.liquid, hour_inputs(HALL, seed))
    others = replace(published, other_hall_share=1)
    report["other_halls"] = scored(Split.OTHER_HALLS_TEST, others, max(count // 4, 6))
    if ground_motions:
        recorded = replace(published, motions=recorded_motions(ground_motions))
        report["recorded"] = scored(Split.RECORDED_TEST, recorded, count)
    return report


def _svm(seed: int, count: int, progress: Progress) -> Callable[[Dataset], Grades]:
    """Fitted to the model's own training cases, with every measured number that it is given."""
    from sklearn.feature_selection import SelectKBest, VarianceThreshold
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    data = dataset(HALL, Split.TRAINING, seed, count, progress)
    choices = {"selectkbest__k": (12, 48), "svc__C": (10, 100)}
    steps = make_pipeline(VarianceThreshold(), StandardScaler(), SelectKBest(), SVC())
    search = GridSearchCV(steps, choices, cv=3).fit(data["context"], data["grade"])
    return lambda windows: search.predict(windows["context"])


def _batch(
    folder: Path, recipe: hall.Recipe, conditions: Sequence[str], rng: Generator, count: int
) -> list[Row]:
    rows = []
    for case in hall.cases(rng, count, recipe):
        row, window = _row(case, folder, rng)
        spoiled = {name: _row(CONDITIONS[name](rng, case), folder)[0] for name in conditions}
        rows.append({"row": row, "window": window, **spoiled})
    return rows


def _row(
    case: Case, folder: Path, window_rng: Generator | None = None
) -> tuple[Row, Dataset | None]:
    result = judged(case, folder, HALL.name, window_rng)
    return result.row | {"measured": _by_thresholds(result.verdict)}, result.window


def _by_thresholds(verdict: Assessment) -> int:
    """The worst of drift, strain and residual as measured. Frequency would only add noise."""
    read = [(r.value, r.limits.limits) for axis in verdict.directions for r in axis.readings]
    read += [(d.peak_drift, d.thresholds.limits) for d in verdict.directions if d.peak_drift]
    return max((grade_number(grade(*each)) for each in read), default=UNKNOWN)


def _scores_of(grades: Grades, seen: np.ndarray, table: Table) -> dict[str, float | None]:
    given = np.full(len(seen), UNKNOWN)
    given[seen] = grades
    return class_scores(table["true"], given)


def _report(rows: list[Row]) -> dict[str, Any]:
    table = table_of(rows)
    return {
        "cases": len(rows),
        "metrics": metrics(table),
        "baselines": {"measured_thresholds": class_scores(table["true"], table["measured"])},
    }
