import numpy as np
import pytest

from inference.simulation.climate import CLIMATES, draw_air, lagging, wandering
from inference.simulation.masonry import CHANGE_KINDS, draw_change, draw_masonry

COUNTS = {"strain": 2, "displacement": 2, "tilt": 2, "frequency": 2}


def series(table, name):
    return table.only([name]).values[0]


def test_a_lag_and_a_wander_have_their_known_answers():
    assert lagging(np.append(0.0, np.ones(50)), 50)[-1] == pytest.approx(1 - np.exp(-1))
    wander = wandering(np.random.default_rng(0), 200_000, 20)
    assert wander.std() == pytest.approx(1, abs=0.03)
    assert np.corrcoef(wander[20:], wander[:-20])[0, 1] == pytest.approx(np.exp(-1), abs=0.03)


@pytest.mark.parametrize("climate", CLIMATES.values(), ids=CLIMATES)
def test_the_weather_keeps_its_climate_and_its_clock(climate):
    air = draw_air(np.random.default_rng(1), climate, 0, 24 * 365 * 8, longitude=-30)
    years = air.temperature_c.reshape(8, 365, 24)
    july_less_january = years[:, 181:212].mean() - years[:, :31].mean()
    assert years.mean() == pytest.approx(climate.mean_c, abs=1.5)
    assert july_less_january * np.sign(climate.latitude) / 2 == pytest.approx(climate.season_c, 0.3)
    assert 15 <= years.mean(axis=(0, 1)).argmax() <= 18  # in UTC, two hours after its own time
    assert np.ptp(years[:, :60].mean(axis=(1, 2))) > 2  # years differ
    assert air.rain.mean() == pytest.approx(climate.rainy_share, rel=0.35)
    assert air.humidity_percent[air.rain > 0].mean() > air.humidity_percent.mean() + 10
    assert air.sun_w_m2.mean(axis=1).argmax() == (2 if climate.latitude > 0 else 0)


@pytest.mark.parametrize("seed", range(4))
def test_warmth_closes_cracks_and_both_warmth_and_frost_stiffen(seed):
    true = draw_masonry(seed, 730, COUNTS, climate=CLIMATES["continental"]).true
    air_c = lagging(series(true, "temperature"), 72)
    frost, cool, hot = air_c < -4, (air_c > 3) & (air_c < 7), air_c > 18
    crack, frequency = series(true, "crack_1"), series(true, "frequency_1")
    assert 2e-5 < crack[cool].mean() - crack[hot].mean() < 6e-4
    for stiffer in (frost, hot):
        assert 1.005 < frequency[stiffer].mean() / frequency[cool].mean() < 1.12


def test_a_longer_run_begins_as_the_shorter():
    short, long = (draw_masonry(5, days).table() for days in (200, 400))
    np.testing.assert_array_equal(long.values[:, : 200 * 24], short.values)
    assert 0.001 < np.isnan(long.values).mean() < 0.3


@pytest.mark.parametrize("kind", CHANGE_KINDS)
def test_a_change_is_of_its_stated_size_and_time_and_touches_nothing_else(kind):
    masonry = draw_masonry(2, 200, COUNTS)
    size = 0.03 if kind == "softening" else 20
    hour = masonry.true.first_hour + 2400
    change = draw_change(np.random.default_rng(0), masonry, kind, hour, size)
    sound, changed = masonry.table(), masonry.table(change)
    assert (len(change.sizes) > 1) == (kind in ("shared", "softening"))
    for name, moved in zip(sound.names, changed.values - sound.values, strict=True):
        assert not np.nansum(np.abs(moved[:2400]))
        if kind == "stuck" and name in change.sizes:
            assert np.nanstd(series(changed, name)[2400:]) == pytest.approx(0)
        else:
            assert np.nanmean(moved[-240:]) == pytest.approx(change.sizes.get(name, 0), rel=0.02)
