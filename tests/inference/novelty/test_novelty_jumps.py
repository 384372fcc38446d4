from dataclasses import replace

import numpy as np
import pytest

from inference.novelty.fitting import detect, fit
from inference.novelty.holds import Hold
from inference.novelty.inputs import fading_means
from inference.novelty.scoring import State, score, start
from tests.support.slow_walls import altered, day, every, walls, wander

pytestmark = pytest.mark.filterwarnings("error")
SLOW = 0.3 * np.sin(2 * np.pi * np.arange(2400) / (45 * 24))  # a wander that nothing explains
TABLE = altered(walls(), "g0", SLOW, 0)
STEP = 1.0


@pytest.fixture(scope="module")
def model():
    return fit(TABLE, day(0), day(60))


def scored(model, table):
    return score(model, table, start(model, table, day(60)))[0]


def test_a_step_inside_the_limit_is_found_as_a_jump_and_held(model):
    report = model.report.series[0]
    assert report.jump_limit < STEP < report.limit - SLOW.max()
    assert not scored(model, TABLE).alarms
    table = altered(TABLE, "g0", STEP, 75)
    scores = scored(model, table.between(day(0), day(90)))
    (alarm,) = scores.alarms
    assert alarm.names == ("g0",) and alarm.lasting and not alarm.ended
    assert alarm.changes[0].pattern == "jump" and abs(alarm.changes[0].began_hour - day(75)) <= 3
    assert scores.alarmed[16 * 24 :].all()


@pytest.mark.parametrize("size", [STEP, 5.0])
def test_coming_back_is_no_jump(model, size):
    scores = scored(model, altered(TABLE, "g0", size, 75, 80))
    (alarm,) = scores.alarms
    assert alarm.ended and not scores.alarmed[21 * 24 :].any()


def test_a_jump_towards_the_prediction_is_not_held_for_ever(model):
    table = walls()
    hold = Hold(subset=0, before=-50, limit=20, first_hour=day(50))
    state = start(model, table, day(60)).model_copy(update={"holds": {"g1": (hold,)}})
    (alarm,) = (each for each in score(model, table, state)[0].alarms if "g1" in each.names)
    assert alarm.ended and day(90) <= alarm.last_hour <= day(91)


def test_a_gap_does_not_release_a_held_chart(model):
    scores = scored(model, altered(altered(TABLE, "g0", STEP, 75), "g0", np.nan, 77, 86))
    assert scores.alarmed[26 * 24 : 28 * 24].all()


def test_a_held_chart_is_the_same_day_by_day(model):
    table = altered(TABLE, "g0", STEP, 75, 84)
    state, parts = start(model, table, day(72)), []
    for stop in range(day(72) + 17, day(90), 17):
        part, state = score(model, table.between(state.stop_hour, stop), state)
        state = State.model_validate_json(state.model_dump_json())
        parts.append(part.ratio)
    joined = np.hstack(parts)
    whole = scored(model, table).ratio[:, 12 * 24 :][:, : joined.shape[1]]
    np.testing.assert_allclose(joined, whole, atol=1e-8)


def test_a_change_that_hovers_about_its_limit_is_one_alarm():
    table = every(walls(1), 48)  # too rare for jumps
    model = fit(table, day(0), day(60))
    errors = table.values[0, 60 * 24 :] - scored(model, table).predicted[0]
    hovering = np.where(np.arange(len(errors)) // (8 * 24) % 2, 0.85, 1.2)
    table = altered(table, "g0", hovering * model.report.series[0].limit - errors, 60)
    assert len(scored(model, table).alarms) == 1


def test_frost_in_a_frequency_without_a_thermometer_does_not_blunt_its_chart():
    rng = np.random.default_rng(0)
    frost = 3 * (wander(rng, 2400, 100) - 0.8).clip(0) * (np.arange(2400) < 60 * 24)
    table = walls(2).only(["g0", "g1"])
    table = altered(altered(table, "g0", frost, 0), "g1", frost**2 / 3, 0)
    limits = [
        detect(replace(table, quantities=(quantity,) * 2), day(60))[0].report.series[0].limit
        for quantity in ("frequency", "other")
    ]
    assert limits[0] < 0.8 * limits[1]


def test_a_fading_mean_is_a_first_order_lag_and_is_unknown_after_a_long_gap():
    values = np.r_[np.zeros(1200), np.ones(200), np.full(200, np.nan), np.ones(200)]
    (mean,) = fading_means(values, [50])
    assert mean[1249] == pytest.approx(1 - np.exp(-1))
    assert np.isnan(mean[1450:1650]).all() and mean[-1] == pytest.approx(1, 1e-4)
