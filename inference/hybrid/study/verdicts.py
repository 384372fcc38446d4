"""Simulated cases judged as real records are, with what the model said before any floor."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from domain.assessment import Assessment
from domain.structure import Structure
from inference.evidence.axis import AxisEvidence
from inference.evidence.measure import measure
from inference.hybrid.dataset import Dataset, labelled
from inference.hybrid.serving import HybridModel
from inference.scores import UNKNOWN, calibration_error, class_scores, grade_number, share
from inference.simulation.population import Case
from inference.verdict.assessment import assess_evidence
from inference.verdict.direction import Prediction

Table = dict[str, np.ndarray]
Scores = dict[str, float | None]

loaded = cache(HybridModel.load)


class _Overheard:
    """A model that remembers its answer."""

    def __init__(self, model: HybridModel) -> None:
        self._model, self.identity = model, model.identity
        self.prediction: Prediction | None = None

    def model_for(self, structure: Structure) -> Self | None:
        return self if self._model.model_for(structure) else None

    def predict(self, structure: Structure, axis: AxisEvidence, rate_hz: float) -> Prediction:
        self.prediction = self._model.predict(structure, axis, rate_hz)
        return self.prediction


@dataclass(frozen=True)
class Judged:
    verdict: Assessment
    row: dict[str, Any]
    window: Dataset | None  # the one that moved most, if it was asked for and there is one


def judged(case: Case, folder: Path, name: str, window_rng: Generator | None = None) -> Judged:
    model = loaded(folder, name)
    evidence, heard = measure(case.structure, case.traces), _Overheard(model)
    verdict = assess_evidence(case.structure, evidence, heard)
    said, estimate = heard.prediction, verdict.estimated_peak_drift
    row = {
        "layout": case.layout,
        "true": grade_number(case.damage_class),
        "given": grade_number(verdict.damage_class),
        "own": int((np.cumsum(said.probabilities)[:-1] < 0.5).sum()) if said else UNKNOWN,
        "probabilities": said.probabilities if said else np.full(4, np.nan),
        "covered": bool(estimate and estimate.low <= case.peak_drift <= estimate.high),
        "outside": bool(said and said.outside),
    }
    window = labelled(window_rng, model.family, case, evidence, 0.0) if window_rng else None
    return Judged(verdict, row, window)


def table_of(rows: list[dict[str, Any]]) -> Table:
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def metrics(table: Table) -> Scores:
    """Of the final verdicts, and then of the model's own median class and probabilities."""
    true, answered = table["true"], table["own"] != UNKNOWN
    return class_scores(true, table["given"]) | {
        "interval_coverage": share(table["covered"]),
        "outside_training_rate": share(table["outside"]),
        "own_accuracy": share(table["own"] == true),
        "calibration_error": calibration_error(true[answered], table["probabilities"][answered]),
    }
