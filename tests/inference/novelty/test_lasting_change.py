from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks.lasting import z24
from domain.hourly import Hourly, hour_at
from domain.lasting import Shock, episodes
from inference.novelty import lasting
from inference.simulation.masonry import draw_masonry

DAY = 24
SHOCK = 30 * DAY
HOURS = np.arange(60 * DAY)
SINCE = HOURS >= SHOCK


def readings(share=0.0, warming=0.0, seed=0):
    """Two modes that lose 0.3 % for each degree, and `share` from the shock on."""
    rng = np.random.default_rng(seed)
    spells = np.interp(HOURS, HOURS[:: 3 * DAY], rng.normal(0, 3, 20))
    degrees = 15 + spells + 4 * np.sin(2 * np.pi * HOURS / DAY) + warming * SINCE
    factor = (1 - 0.003 * (degrees - 15)) * (1 + share * SINCE)
    modes = [hz * factor * (1 + rng.normal(0, 0.003, len(HOURS))) for hz in (2, 7)]
    kinds = ("frequency", "frequency", "temperature")
    return Hourly(0, ("f1", "f2", "air"), kinds, np.array([*modes, degrees]))


def found(table, shocks=(SHOCK,), is_harmful=True, **more):
    [episode] = episodes([Shock(hour, 1.0, is_harmful) for hour in shocks])
    return lasting.lasting_change(table, episode, 0.05, **more).frequencies


def test_a_drop_that_all_modes_share_is_measured_through_a_cold_spell_that_hides_it():
    for one in found(readings(-0.06, warming=-10)):
        assert (one.finding, one.matters) == ("stays_down", True)
        assert one.low < -0.06 < one.high and one.change == pytest.approx(-0.06, abs=0.01)
        assert one.uncorrected > -0.05


def test_a_heat_wave_is_no_drop_and_is_said_to_be_outside_the_range():
    one, _ = found(readings(warming=20))
    assert one.uncorrected < -0.05 and not one.matters and one.low < 0 < one.high
    assert one.notes == (lasting.OUTSIDE_WEATHER,)


def test_a_thermometer_that_dies_in_the_earthquake_widens_the_interval():
    table = readings(warming=5)
    sound, _ = found(table)
    table.values[2, SINCE] = -999
    one, _ = found(table)
    assert one.notes == (lasting.NO_THERMOMETER,) and one.low < 0 < one.high
    assert one.high - one.low > 3 * (sound.high - sound.low)


def test_softening_that_passes_and_stray_poles_are_no_lasting_change():
    table = readings()
    table.values[0] *= 1 - 0.17 * SINCE * np.exp(-np.abs(HOURS - SHOCK) / 12)
    table.values[1, SHOCK::7] = 4.0
    assert [one.finding for one in found(table)] == ["recovered", "unchanged"]


def test_a_small_drop_stays_down_and_matters_only_if_it_did_while_the_limit_is_in_reach():
    assert [(c.finding, c.matters) for c in found(readings(-0.02), mattered=["f1"])] == [
        ("stays_down", False)
    ] * 2
    assert [c.matters for c in found(readings(-0.0485), mattered=["f1"])] == [True, False]


def test_too_few_readings_never_say_no_change():
    table = readings(-0.2)
    for first, stop, finding in (
        (0, SHOCK + 2 * DAY, "too_early"),
        (0, SHOCK - DAY, "too_early"),
        (SHOCK - 5 * DAY, len(HOURS), "too_little_before"),
        (SHOCK + DAY, len(HOURS), "too_little_before"),
    ):
        changes = found(table.between(first, stop))
        assert [(one.finding, one.change) for one in changes] == [(finding, None)] * 2


def test_readings_every_four_days_are_enough():
    table = readings(-0.08)
    table.values[:, HOURS % (4 * DAY) != 10] = np.nan
    one, _ = found(table)
    assert one.matters and one.low < -0.08 < one.high and one.days_before == 8


def test_an_aftershocks_damage_is_not_diluted_and_is_not_cleared_by_the_days_before_it():
    table, aftershock = readings(), SHOCK + 20 * DAY
    table.values[:2, aftershock:] *= 0.93
    shocks = (SHOCK, aftershock)
    assert found(table.between(0, aftershock + 8), shocks)[0].finding == "too_early"
    one, _ = found(table.between(0, aftershock + 3 * DAY), shocks)
    assert one.matters and one.change == pytest.approx(-0.07, abs=0.005)
    assert found(readings(-0.1).between(0, aftershock + 8), shocks)[0].matters


@pytest.mark.parametrize(
    ("heir_hz", "is_harmful", "matters"),
    [(1.6, False, True), (1.99, True, False), (np.nan, True, True), (np.nan, False, False)],
)
def test_a_mode_that_is_no_longer_found(heir_hz, is_harmful, matters):
    table = readings()
    table.values[0, SINCE] = np.nan
    table = Hourly(
        0,
        (*table.names, "new"),
        (*table.quantities, "frequency"),
        np.vstack([table.values, np.where(SINCE, heir_hz, np.nan)]),
    )
    one, other, *_ = found(table, is_harmful=is_harmful)
    assert (one.finding, one.matters, other.finding) == ("not_found", matters, "unchanged")


def test_a_mode_that_an_aftershock_takes_away_is_missed():
    table = readings()
    table.values[0, SHOCK + 10 * DAY :] = np.nan
    one, _ = found(table, (SHOCK, SHOCK + 10 * DAY))
    assert (one.finding, one.matters) == ("not_found", True)


def test_episodes_join_aftershocks_and_never_reach_across_a_repair():
    def days(*shocks, repairs=()):
        shocks = [Shock(day * DAY, m_s2, m_s2 > 0.4) for day, m_s2 in shocks]
        return [
            ([shock.hour // DAY for shock in e.shocks], e.first_hour // DAY, e.stop_hour // DAY)
            for e in episodes(shocks, [day * DAY for day in repairs])
        ]

    assert days((0, 0.05), (2, 3), (20, 1), (40, 0.1), (50, 0.1)) == [
        ([0], -365, 2),
        ([2, 20, 40], -363, 50),
        ([50], 27, 170),
    ]
    assert days((0, 3), (10, 1), repairs=[5]) == [([0], -365, 5), ([10], 7, 130)]
    assert len(days(*((7 * week, 0.05) for week in range(52)))) == 13


def test_shocks_with_too_few_readings_between_them_share_a_comparison():
    def leading_days(*shocks):
        shocks = [Shock(day * DAY, m_s2, m_s2 > 0.4) for day, m_s2 in shocks]
        weekly = episodes(shocks, days_read=lambda first, stop: (stop - first) // (7 * DAY))
        return [[hour // DAY for hour in episode.leading_hours] for episode in weekly]

    assert leading_days((0, 0.2), (2, 3), (40, 3), (70, 0.1)) == [[0, 2, 40], [70]]
    assert leading_days((0, 3), (70, 3)) == [[0], [70]]


def test_the_interval_covers_sound_masonry():
    changes = []
    for seed in range(12):
        table = replace(draw_masonry(seed, 60, {"frequency": 1}).table(), first_hour=0)
        changes += [one for one in found(table) if one.change is not None]
    assert sum(one.low < 0 < one.high for one in changes) >= 11
    assert np.median([one.high - one.low for one in changes]) < 0.04


def test_z24_stays_down_once_its_pier_settles_and_not_when_it_thaws(real_data):
    table = z24(real_data)
    settled = found(table, [hour_at(datetime(1998, 8, 10, tzinfo=UTC))])
    assert [one.name for one in settled if one.matters] == ["f2"]
    thawed = found(table, [hour_at(datetime(1998, 2, 6, tzinfo=UTC))])
    assert min(one.uncorrected for one in thawed) < -0.05
    assert not any(one.matters for one in thawed)
