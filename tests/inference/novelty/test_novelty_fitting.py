import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from domain.errors import InputError
from inference.novelty.fitting import detect, fit
from inference.novelty.folds import blocked_folds, fit_lines
from inference.novelty.inputs import Design
from inference.novelty.model import Model
from inference.novelty.scoring import score
from inference.novelty.stationarity import integration_order
from tests.support.slow_walls import altered, day, walls

pytestmark = pytest.mark.filterwarnings("error")


def test_each_subsets_line_is_least_squares_and_its_residual_is_out_of_fold():
    rng = np.random.default_rng(0)
    columns = rng.standard_normal((2, 500))
    target = 1 + 2 * columns[0] - 3 * columns[1] + rng.standard_normal(500)
    columns[1, ::3] = np.nan
    present = 1 + 2 * np.isfinite(columns[1])
    design = Design(columns, np.array([1, 2]), present, np.zeros(500, bool))
    folds = blocked_folds(target)
    weights, residuals = fit_lines(design, target, folds, np.array([1, 3]))
    assert weights[1] == pytest.approx([1, 2, -3], abs=0.15)
    assert weights[0] == pytest.approx([*np.polyfit(columns[0], target, 1)[::-1], 0], abs=0.01)
    without_first = np.polyfit(columns[0, 50:], target[50:], 1)
    expected = target[:50] - np.polyval(without_first, columns[0, :50])
    assert residuals[0, :50] == pytest.approx(expected, abs=0.01)
    assert np.isnan(residuals[1, ::3]).all()


def test_orders_of_integration():
    noise = np.random.default_rng(0).standard_normal(300)
    orders = [noise, noise.cumsum(), noise.cumsum().cumsum(), 0 * noise]
    assert [integration_order(each.repeat(24)) for each in orders] == [0, 1, 2, None]


def test_series_that_wander_together_cointegrate_without_weather():
    walk = np.random.default_rng(1).standard_normal(2400).cumsum() / 10
    table = altered(walls().only(["g0", "g1", "g2"]), "g0 g1 g2", walk, 0)
    model, scores = detect(altered(table, "g1", 1.5, 90), day(80))
    assert "no temperature" in model.report.notes[0]
    for report in model.report.series:
        assert report.order == 1 and report.residual_test.stationary
    assert [alarm.names for alarm in scores.alarms] == [("g1",)]


def test_the_mlp_is_taken_only_where_it_is_clearly_better_and_only_inside_its_range():
    straight = fit(walls(1, 320), day(0), day(320)).report.series[0]
    assert straight.hidden_units == 0 and len(straight.candidates) > 1

    table = walls(1, 340, bend=1.0)
    line, mlp = (fit(table, day(0), day(320), mlp=flag) for flag in (False, True))
    (chosen,) = (each for each in mlp.report.series[0].candidates if each.chosen)
    assert mlp.report.series[0].hidden_units == chosen.hidden_units > 0
    assert mlp.report.series[0].limit < line.report.series[0].limit / 2
    hot = altered(table, "air", 30.0, 330)
    ours, lines = (score(each, hot)[0] for each in (Model.from_bytes(mlp.to_bytes()), line))
    np.testing.assert_array_equal(ours.predicted[0, 330 * 24 :], lines.predicted[0, 330 * 24 :])
    assert np.nanstd(ours.residual[0, : 330 * 24]) < np.nanstd(lines.residual[0, : 330 * 24]) / 2
    assert fit(table, day(0), day(320)).to_bytes() == mlp.to_bytes()


def test_series_that_cannot_be_modelled_say_why_and_a_flat_one_is_watched():
    table = altered(walls(4), "g0", np.nan, 0, 60)
    table = altered(table, "g1", np.nan, 0, 57)
    table = altered(table, "g2", lambda _: 4.0, 0)
    model, scores = detect(altered(table, "g2", 0.1, 80), day(60))
    absent, short, flat, _ = model.report.series
    assert "no readings" in absent.left_out and "only 3.0 days" in short.left_out
    assert "did not move" in flat.note and model.names == ("g2", "g3")
    (alarm,) = scores.alarms
    assert alarm.names == ("g2",) and alarm.changes[0].size == pytest.approx(0.1)


def test_outliers_in_the_healthy_period_leave_the_limits_alone():
    table = walls()
    spoilt = table.values.copy()
    spoilt[0, 5:1400:100], spoilt[1, 300:320], spoilt[3, 700] = 12.0, -9999.0, 85.0
    clean, dirty = (fit(each, day(0), day(60)) for each in (table, replace(table, values=spoilt)))
    limits = [[report.limit for report in each.report.series] for each in (clean, dirty)]
    assert limits[1] == pytest.approx(limits[0], rel=0.1)


def test_the_unit_does_not_matter():
    table = altered(walls(), "g0", 0.3, 70)
    tiny = altered(table, "g0 g1", lambda values: values * 1e-7, 0)
    ratios = [detect(each, day(60))[1].ratio for each in (table, tiny)]
    np.testing.assert_allclose(*ratios, atol=1e-6)


@pytest.mark.parametrize(
    ("names", "first", "stop", "cause"),
    [
        (["g0", "air"], 0, 3, "too short: g0 has healthy readings over only 3.0 days"),
        (["g0", "air"], 200, 300, "no readings"),
        (["air"], 0, 60, "no series to watch"),
    ],
)
def test_refusals_name_the_cause(names, first, stop, cause):
    with pytest.raises(InputError, match=cause):
        fit(walls().only(names), day(first), day(stop))


@pytest.mark.parametrize("count", [1, 12])
def test_false_alarms_stay_rare_with_few_series_and_with_many(count):
    assert detect(walls(count, 240, seed=3), day(40))[1].alarmed.mean() < 0.005


def test_scoring_imports_no_library_for_fitting():
    heavy = "{'scipy', 'sklearn', 'statsmodels', 'torch'}"
    code = f"import sys, inference.novelty.scoring; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
