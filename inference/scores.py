"""Scores for graded verdicts. Grades count from 0, `none`; `unknown` is never right."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from domain.damage import GRADES, DamageClass

Grades = NDArray[np.int64]
Probabilities = NDArray[np.floating]  # a row for each case, a column for each grade
UNKNOWN = -1
RELIABILITY_BINS = 10


class ReliabilityBin(NamedTuple):
    """The cases whose likeliest class was given about the same probability."""

    confidence: float  # the mean of that probability
    accuracy: float  # how often that class was the true one
    cases: int


def grade_number(damage_class: DamageClass) -> int:
    return GRADES.index(damage_class) if damage_class in GRADES else UNKNOWN


def share(hits: NDArray[np.bool_]) -> float | None:
    return round(float(hits.mean()), 4) if len(hits) else None


def class_scores(true: Grades, given: Grades) -> dict[str, float | None]:
    f1 = [
        2
        * np.sum((true == grade) & (given == grade))
        / (np.sum(true == grade) + np.sum(given == grade))
        for grade in np.unique(true)
    ]
    return {
        "accuracy": share(given == true),
        "macro_f1": round(float(np.mean(f1)), 4),
        "severe_recall": share(given[true == 3] == 3),
        "false_alarm_rate": share(given[true == 0] > 0),
        "missed_damage_rate": share(given[true > 0] == 0),
        "two_classes_low_rate": share((given != UNKNOWN) & (true - given >= 2)),
        "unknown_rate": share(given == UNKNOWN),
    }


def confusion(true: Grades, given: Grades) -> dict[str, dict[str, int]]:
    """Counts by true class, then by the class given."""
    return {
        row.value: {
            column.value: int(np.sum((true == grade_number(row)) & (given == grade_number(column))))
            for column in DamageClass
        }
        for row in GRADES
    }


def reliability(
    true: Grades, probabilities: Probabilities, bins: int = RELIABILITY_BINS
) -> list[ReliabilityBin]:
    """Bins of equal width, from the least confident up. Empty ones are left out."""
    if not len(true):
        return []
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == true
    places = np.ceil(confidence * bins).clip(1, bins)
    return [
        ReliabilityBin(float(confidence[held].mean()), float(right[held].mean()), int(held.sum()))
        for held in (places == place for place in np.unique(places))
    ]


def calibration_error(
    true: Grades, probabilities: Probabilities, bins: int = RELIABILITY_BINS
) -> float | None:
    """The expected calibration error: the gap between confidence and accuracy, over the bins."""
    gaps = (
        b.cases * abs(b.confidence - b.accuracy) for b in reliability(true, probabilities, bins)
    )
    return round(sum(gaps) / len(true), 4) if len(true) else None
