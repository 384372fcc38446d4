"""Scores for graded verdicts. Grades count from 0, `none`; `unknown` is never right."""

import numpy as np
from numpy.typing import NDArray

from domain.damage import GRADES, DamageClass

Grades = NDArray[np.int64]
UNKNOWN = -1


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
