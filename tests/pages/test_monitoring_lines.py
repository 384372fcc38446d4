from datetime import UTC, datetime

import numpy as np
import pytest

from shm_portal.display.slow import amount
from shm_portal.pages.clock_ticks import calendar_ticks
from shm_portal.pages.monitoring_lines import alone, line


@pytest.mark.parametrize("seed", range(5))
def test_thinning_keeps_each_peak_and_each_gap_that_can_be_seen(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=87_600)
    values[rng.random(len(values)) < 0.05] = np.nan
    high, low, gap = (int(rng.integers(20_000)) + 25_000 * part for part in range(3))
    values[high], values[low], values[gap : gap + 300] = 50, -50, np.nan
    hours, kept = line(values, 400)
    assert len(kept) < 900
    assert (hours[np.nanargmax(kept)], hours[np.nanargmin(kept)]) == (high + 0.5, low + 0.5)
    (broken,) = np.flatnonzero(np.isnan(kept))
    assert hours[broken - 1] < gap and hours[broken + 1] > gap + 300


def test_weekly_readings_are_joined_until_one_is_missed():
    values = np.full(168 * 30, np.nan)
    values[: 168 * 20 : 168], values[168 * 20 :] = 1, 2  # and then a logger takes over
    values[168 * 8] = values[168 * 10] = np.nan
    hours, kept = line(values, 2000)
    assert np.isnan(kept).sum() == 2
    assert hours[alone(kept)].tolist() == [168 * 9 + 0.5]


def test_a_line_may_have_one_reading_or_none():
    assert len(line(np.full(5, np.nan), 100)[0]) == 0
    assert alone(line(np.array([np.nan, 1.0]), 100)[1]).tolist() == [True]


def test_ticks_fall_on_the_first_of_a_month_in_the_zone():
    start = datetime(2020, 2, 10, tzinfo=UTC)
    ticks = calendar_ticks(start, (0, 3650 * 86_400), 6, "Asia/Tokyo")
    assert ticks["ticktext"] == ["2022", "2024", "2026", "2028", "2030"]
    assert ticks["tickvals"][0] == (datetime(2021, 12, 31, 15, tzinfo=UTC) - start).total_seconds()


def test_amounts_are_in_an_engineers_units():
    given = ((-1.234e-5, "strain"), (1.2e-4, "displacement"), (0.002, "tilt"), (None, "tilt"))
    words = [amount(*each).replace("\N{NO-BREAK SPACE}", " ") for each in given]
    assert words == ["−12.3 µε", "0.120 mm", "2.00 mrad", "–"]
