from dataclasses import replace

import numpy as np
import pytest

from inference.novelty.fitting import detect, fit
from inference.novelty.model import Model
from inference.novelty.scoring import State, score, start
from tests.support.slow_walls import altered, day, every, walls

pytestmark = pytest.mark.filterwarnings("error")
TABLE = walls()


@pytest.fixture(scope="module")
def model():
    return fit(TABLE, day(0), day(60))


def scored(model, table):
    return score(model, table, start(model, table, day(60)))[0]


def lasting(scores):
    return [alarm for alarm in scores.alarms if alarm.lasting]


def test_sound_series_are_scored_and_quiet(model):
    scores = scored(model, TABLE)
    assert np.isfinite(scores.ratio).all() and not scores.alarms
    assert np.std(TABLE.values[:3, 60 * 24 :] - scores.predicted) < 0.08


@pytest.mark.parametrize("name", ["g0", "g1", "g2"])
@pytest.mark.parametrize("size", [0.5, -3.0, 1000.0])
def test_a_step_is_blamed_on_its_own_sensor_with_its_time_and_size(model, name, size):
    (alarm,) = lasting(scored(model, altered(TABLE, name, size, 70)))
    (change,) = alarm.changes
    assert (change.name, change.pattern, alarm.shared, alarm.ended) == (name, "jump", False, False)
    assert abs(change.began_hour - day(70)) <= 3 and day(70) <= change.first_hour < day(71)
    assert change.size == pytest.approx(size, abs=0.05 if size == 0.5 else 0.3)
    assert alarm.lasting_hour == change.first_hour + 24
    assert "One sensor alone" in alarm.words


@pytest.mark.parametrize("names", ["g0 g1", "g0 g1 g2"])
def test_a_shared_change_does_not_cancel(model, names):
    (alarm,) = lasting(scored(model, altered(TABLE, names, -3.0, 70)))
    assert sorted(alarm.names) == names.split() and alarm.shared
    assert [change.size for change in alarm.changes] == pytest.approx([-3] * len(alarm.names), 0.1)


def test_a_later_change_gets_its_own_alarm_and_names_the_earlier(model):
    table = altered(altered(TABLE, "g0", 2.0, 65), "g1", 2.0, 80)
    first, second = lasting(scored(model, table))
    assert (first.names, second.names, second.alongside) == (("g0",), ("g1",), ("g0",))
    assert "follows a recent change in g0" in second.words


def test_faults_are_named(model):
    def pattern(change):
        return scored(model, altered(TABLE, "g1", change, 70)).alarms[0].changes[0].pattern

    assert pattern(lambda values: values[0] + 2) == "stuck"
    assert pattern(lambda values: values + np.linspace(0, 1, len(values))) == "gradual"
    assert pattern(lambda values: values + 50 * (np.arange(len(values)) % 2)) == "spikes"


def test_one_spike_is_no_alarm(model):
    assert not scored(model, altered(TABLE, "g1", 1e6, 70, 70 + 1 / 24)).alarms


def test_an_alarm_ends_when_readings_return_and_never_when_they_stop(model):
    table = altered(TABLE, "g0", 1.0, 70, 70.4)
    (brief,) = scored(model, table).alarms
    assert brief.ended and not brief.lasting
    (cut_off,) = scored(model, altered(table, "g0", np.nan, 70.4)).alarms
    assert not cut_off.ended and not cut_off.lasting


def test_a_gap_between_readings_beyond_the_limit_counts_as_time(model):
    table = altered(altered(TABLE, "g0", 3.0, 70), "g0", np.nan, 70.5, 80)
    (alarm,) = scored(model, table).alarms
    assert alarm.lasting_hour == day(80)


@pytest.mark.parametrize("apart_days", [1, 7])
def test_rare_readings_last_at_the_second_beyond_the_limit(apart_days):
    table = every(altered(walls(days=420), "g0", 3.0, 378), 24 * apart_days)
    (alarm,) = lasting(detect(table, day(350), mlp=False)[1])
    assert alarm.names == ("g0",)
    assert (alarm.first_hour, alarm.lasting_hour) == (day(378), day(378 + apart_days))


@pytest.mark.parametrize(
    ("name", "loss"),
    [("g0", np.nan), ("g0", np.inf), ("air", np.nan), ("air", -999.0), ("air", lambda _: 18.0)],
)
def test_a_lost_input_leaves_the_others_scored_and_watched(model, name, loss):
    table = altered(TABLE, name, loss, 70)
    scores = scored(model, table)
    assert np.isfinite(scores.ratio[1:]).all() and not lasting(scores)
    assert np.isfinite(scores.ratio[0, 11 * 24 :]).any() == (name != "g0")
    (alarm,) = lasting(scored(model, altered(table, "g2", 3.0, 80)))
    assert alarm.names == ("g2",)


def test_a_lone_series_is_not_scored_without_its_thermometer():
    table = altered(walls(1), "air", np.nan, 70, 80)
    scores = detect(altered(table, "g0", 3.0, 90), day(60))[1]
    assert not scores.scored[11 * 24 : 20 * 24].any() and scores.scored[20 * 24 :].all()
    assert [alarm.first_hour // 24 for alarm in scores.alarms] == [day(90) // 24]


def test_a_changed_series_drags_no_other_along_in_the_hours_that_it_misses(model):
    table = altered(TABLE, "g0", lambda row: np.where(np.arange(len(row)) % 9, row + 3, np.nan), 70)
    assert not (np.abs(scored(model, table).ratio[1:, 11 * 24 :]) > 1).any()


def test_unseen_weather_is_flagged_and_widens_no_limit():
    table = altered(walls(1), "g0", lambda row: row + np.linspace(0, 2.5, len(row)), 80)
    hot = altered(altered(table, "air", 20.0, 70), "g0", 2.0, 70)
    usual, flagged = (detect(each, day(60))[1] for each in (table, hot))
    assert flagged.outside[11 * 24 :].all() and usual.outside.mean() < 0.1
    limits = [each.residual[0, -1] / each.ratio[0, -1] for each in (usual, flagged)]
    assert limits[0] == pytest.approx(limits[1])
    assert flagged.alarms[-1].outside_weather and "outside" in flagged.alarms[-1].words


@pytest.mark.parametrize("seed", range(3))
def test_the_result_is_the_same_however_the_hours_are_cut(model, seed):
    rng, table = np.random.default_rng(seed), TABLE
    for _ in range(12):
        first = rng.uniform(60, 98)
        change = rng.choice([np.nan, 0.15, -0.3, 2.0, lambda values: values[0]])
        table = altered(table, rng.choice(table.names), change, first, first + rng.uniform(0.1, 6))
    table = replace(
        table, values=np.where(rng.random(table.values.shape) < 0.05, np.nan, table.values)
    )
    whole, state = scored(model, table), start(model, table, day(60))
    stored, parts, alarms = Model.from_bytes(model.to_bytes()), [], {}
    for stop in [*np.sort(rng.integers(day(60), day(100), 40)), day(100)]:
        part, state = score(stored, table.between(state.stop_hour, stop), state)
        state = State.model_validate_json(state.model_dump_json())
        parts.append(part)
        alarms |= {alarm.first_hour: alarm for alarm in part.alarms}
    for name in ("predicted", "residual", "ratio", "outside"):
        joined = np.concatenate([getattr(part, name) for part in parts], axis=-1)
        np.testing.assert_allclose(joined, getattr(whole, name), atol=1e-8)
    assert len(whole.alarms) >= 2
    assert [rounded(alarm) for alarm in alarms.values()] == list(map(rounded, whole.alarms))


def rounded(alarm):
    changes = [
        change.model_dump()
        | {"size": round(change.size, 6), "peak_ratio": round(change.peak_ratio, 6)}
        for change in alarm.changes
    ]
    return alarm.model_dump() | {"changes": changes}
