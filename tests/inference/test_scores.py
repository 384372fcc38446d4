import numpy as np
import pytest
from sklearn.metrics import f1_score

from inference.scores import UNKNOWN, class_scores


def test_scores_of_a_small_table():
    true = np.array([0, 0, 0, 0, 1, 2, 2, 3, 3, 3])
    given = np.array([0, 0, 1, UNKNOWN, 1, 0, 2, 3, 1, UNKNOWN])
    assert class_scores(true, given) == pytest.approx(
        {
            "accuracy": 0.5,
            "macro_f1": f1_score(true, given, labels=[0, 1, 2, 3], average="macro"),
            "severe_recall": 1 / 3,
            "false_alarm_rate": 0.25,
            "missed_damage_rate": 1 / 6,
            "two_classes_low_rate": 0.2,
            "unknown_rate": 0.2,
        },
        abs=1e-4,
    )
