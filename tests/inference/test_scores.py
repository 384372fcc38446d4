import numpy as np
import pytest
from sklearn.metrics import f1_score

from inference.scores import UNKNOWN, calibration_error, class_scores, reliability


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


def test_reliability_of_a_small_table():
    probabilities = np.array(
        [[1, 0, 0, 0], [0.92, 0.08, 0, 0], [0, 0.4, 0.6, 0], [0, 0, 0.44, 0.56], [0.3, 0.7, 0, 0]]
    )
    true = np.array([0, 0, 1, 3, 0])
    np.testing.assert_allclose(
        reliability(true, probabilities), [(0.58, 0.5, 2), (0.7, 0, 1), (0.96, 1, 2)]
    )
    assert calibration_error(true, probabilities) == pytest.approx((0.16 + 0.7 + 0.08) / 5)
    assert calibration_error(true[:0], probabilities[:0]) is None


def test_honest_probabilities_have_no_calibration_error_and_boastful_ones_their_excess():
    rng = np.random.default_rng(0)
    honest = rng.dirichlet(np.full(4, 0.4), 40_000)
    true = rng.multinomial(1, honest).argmax(axis=1)
    assert calibration_error(true, honest) < 0.01
    boastful = np.eye(4)[honest.argmax(axis=1)]
    excess = 1 - honest.max(axis=1).mean()
    assert calibration_error(true, boastful) == pytest.approx(excess, abs=0.01)
