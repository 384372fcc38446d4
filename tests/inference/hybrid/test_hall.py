from dataclasses import replace

import numpy as np
import pytest

from inference.card import SHIPPED
from inference.evidence.measure import measure
from inference.hybrid.dataset import stacked
from inference.hybrid.families import HALL
from inference.hybrid.hall import evaluate
from inference.hybrid.hall.stiffness import Loop
from inference.hybrid.study.verdicts import judged, loaded, metrics, table_of
from inference.simulation import hall
from inference.verdict import assess


@pytest.fixture(scope="module")
def cases():
    return list(hall.cases(np.random.default_rng(21), 30, hall.Recipe()))


@pytest.fixture(scope="module")
def verdicts(cases):
    return [judged(case, SHIPPED, "hall", np.random.default_rng(0)) for case in cases]


def windows(case):
    evidence = measure(case.structure, case.traces)
    return HALL.windows_of(case.structure, evidence.axes[0], evidence.rate_hz)


def changed(case, name, change):
    traces = [replace(t, values=change(t.values)) if t.name == name else t for t in case.traces]
    return replace(case, traces=traces)


def verdict(case):
    return assess(case.structure, case.traces, loaded(SHIPPED, "hall"))


def test_the_shipped_weights_grade_unseen_earthquakes(verdicts):
    scores = metrics(table_of([each.row for each in verdicts]))
    assert scores["accuracy"] >= 0.9
    assert scores["two_classes_low_rate"] == scores["outside_training_rate"] == 0


def test_any_layout_gives_finite_inputs_of_one_shape(cases):
    rng = np.random.default_rng(0)
    others = hall.cases(rng, 8, hall.Recipe(other_hall_share=1, slow_share=0.5))
    for case in [*others, *cases[:8]]:
        accelerometer = case.structure.channels[int(rng.integers(2))]
        kept = [c for c in case.structure.channels if c is accelerometer or rng.random() < 0.4]
        made = windows(hall.with_only(case, kept))
        assert made.context.shape[1] == HALL.preset.context_inputs
        assert made.liquid.shape[2] == len(HALL.liquid_inputs)
        arrays = made.context, made.signals, made.liquid, np.log(made.anchors)
        assert all(np.isfinite(array).all() for array in arrays)


def test_a_gauge_s_sign_and_zero_mean_nothing(cases):
    case = next(case for case in cases if case.damage_class == "moderate")
    usual = windows(case)
    for name in ("joint_1a", "joint_2b", "sway_1b"):
        turned = windows(changed(case, name, lambda values: 0.002 - values))
        np.testing.assert_allclose(turned.anchors, usual.anchors, rtol=1e-6, err_msg=name)
        np.testing.assert_allclose(turned.context, usual.context, atol=1e-3, err_msg=name)


def test_a_lightly_loaded_joint_does_not_dilute_the_worst(cases):
    case = next(case for case in cases if case.damage_class == "moderate")
    for tier in "123":
        case = changed(case, f"joint_{tier}b", lambda values: 0.3 * values)
    assert windows(case).anchors[0, 1] == pytest.approx(case.truth["strain"], rel=0.12)


def test_lost_stiffness_is_read_from_force_and_sway_whatever_their_gains():
    times = np.arange(1200) / 16
    sway = np.sin(2 * np.pi * times) * np.exp(-(((times - 30) / 14) ** 2))
    force = sway * np.where(times < 30, 1.0, 0.8)
    for gain in (1, -300):
        after, tail = Loop(gain * force, sway).change()[2:4]
        assert 0.04 * np.sinh([after, tail]) == pytest.approx(-np.log(0.8), rel=1e-6)


def test_intervals_widen_when_the_gauges_are_gone(cases):
    case = next(case for case in cases if case.damage_class == "moderate")
    bare = hall.with_only(case, [c for c in case.structure.channels if not c.is_gauge])
    full, fewer = (
        {m.measure: m.estimate.high / m.estimate.low for m in verdict(each).measures}
        for each in (case, bare)
    )
    assert all(fewer[measure] > full[measure] for measure in ("drift", "strain", "residual"))


@pytest.mark.thorough
def test_evaluation_reports_every_baseline_and_condition(verdicts, monkeypatch):
    monkeypatch.setattr(evaluate, "dataset", lambda *_: stacked(each.window for each in verdicts))
    monkeypatch.setattr(evaluate, "hour_inputs", lambda *_: np.ones((1, 9, 16), np.float32))
    report = evaluate.evaluate(SHIPPED, 0, 4, 30, [], lambda *_: None)
    assert list(report["baselines"]) == ["measured_thresholds", "svm", "lstm", "cnn_lstm", "liquid"]
    assert sum(sum(row.values()) for row in report["confusion"].values()) == 4
    for part in (report, report["other_halls"], *report["conditions"].values()):
        assert part["metrics"]["own_accuracy"] >= 0.5
