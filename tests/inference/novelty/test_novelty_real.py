from dataclasses import replace

import numpy as np
import pytest

from inference.novelty.fitting import detect
from tests.support import real_series
from tests.support.real_series import day


def test_z24_is_quiet_through_summer_and_alarms_when_its_pier_is_lowered(real_data):
    z24 = real_series.z24(real_data)
    _, scores = detect(z24.table, z24.healthy_until)
    sound, changed = z24.shares(scores.alarmed)
    assert sound <= 0.01 and changed >= 0.95
    assert scores.alarmed[z24.changed_from - z24.healthy_until :][:24].any()
    last = scores.alarms[0].changes
    assert min(last, key=lambda change: change.size).name == "f2"


def test_z24_alarms_if_all_its_frequencies_drop_by_three_percent(real_data):
    z24, hour = real_series.z24(real_data), day(1998, 7, 1)
    values = z24.table.values.copy()
    values[:4, hour - z24.table.first_hour :] *= 0.97
    table = replace(z24.table, values=values).between(z24.table.first_hour, day(1998, 8, 1))
    _, scores = detect(table, z24.healthy_until)
    assert any(alarm.lasting and 0 <= alarm.first_hour - hour <= 48 for alarm in scores.alarms)


def test_the_quay_is_quiet_until_october_and_alarms_in_it(real_data):
    quay = real_series.quay(real_data)
    sound, changed = quay.shares(detect(quay.table, quay.healthy_until)[1].alarmed)
    assert sound <= 0.01 and changed >= 0.98


@pytest.mark.parametrize(("until", "without"), [((7, 15), ""), ((8, 15), "CG_2")])
@pytest.mark.thorough
def test_octobers_steps_are_found_in_other_cuts_of_the_quay(real_data, until, without):
    quay = replace(real_series.quay(real_data), healthy_until=day(2023, *until))
    table = quay.table.only([name for name in quay.table.names if name != without])
    sound, changed = quay.shares(detect(table, quay.healthy_until)[1].alarmed)
    assert sound <= 0.01 and changed >= 0.95


def test_sciris_cold_spell_is_scored_and_flagged_but_raises_no_lasting_alarm(real_data):
    sciri = real_series.sciri(real_data)
    _, scores = detect(sciri.table, sciri.healthy_until)
    coldest = np.nanargmin(sciri.table.values[-1]) - 9 * 24
    assert np.isfinite(scores.ratio[:, coldest]).all() and scores.outside[coldest]
    assert not any(alarm.lasting for alarm in scores.alarms)
