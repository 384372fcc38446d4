from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
from scipy import signal

from domain.channel import Channel
from domain.damage import Thresholds
from domain.structure import Structure
from domain.ticks import moment_of, tick_at
from domain.timing import cut
from domain.trace import Trace
from inference.causal import grid
from inference.causal.integration import at_rest, integrate
from inference.causal.plan import mixed, plan_of
from inference.causal.scale import index_of

START = datetime(2026, 5, 1, 12, 0, 0, 3700, tzinfo=UTC)
TIMES_S = np.arange(6000) / 100


def building(*channels):
    fields = {"kind": "building", "system": "C1", "code_level": "low", "storeys": 4, "height_m": 12}
    channels = channels or (Channel(name="roof", height_m=12, azimuth_deg=0),)
    return Structure(name="Annex", slug="annex", channels=channels, **fields)


def tone(rate_hz, hz):
    return Trace(
        "roof",
        9.8 + np.sin(2 * np.pi * hz * np.arange(10 * rate_hz) / rate_hz),
        rate_hz,
        start=START,
    )


def integrated(acceleration, corner_hz=0.1):
    return integrate(at_rest(1), acceleration[None], np.array([corner_hz]))[1]


@pytest.mark.parametrize("rate_hz", [20, 50, 100, 128, 200, 1000])
def test_a_tone_keeps_its_size_and_its_time_on_the_grid(rate_hz):
    block = grid.whole(building(), [tone(rate_hz, 2)])
    since_s = (moment_of(block.first_tick) - START).total_seconds() + TIMES_S[:1000]
    error = block.values[0] - 9.8 - np.sin(4 * np.pi * since_s)
    assert np.abs(error[20:-20]).max() < 0.015


def test_a_tone_too_high_for_the_grid_does_not_fold_into_a_slow_one():
    values = grid.whole(building(), [tone(1000, 99)]).values[0]
    assert np.nanmax(np.abs(values - 9.8)) < 0.01


@pytest.mark.parametrize("rate_hz", [20, 100, 250])
def test_a_span_with_its_reach_gives_what_the_whole_record_does(rate_hz):
    trace = tone(rate_hz, 3)
    whole = grid.whole(building(), [trace])
    first, reach_s = whole.first_tick + 300, grid.reach_s(rate_hz)
    from_s = (moment_of(first) - START).total_seconds()
    part = cut([trace], from_s - reach_s, from_s + 1 + reach_s)
    block = grid.on_grid(building(), part, first, first + 100)
    assert np.isfinite(block.values).all()
    np.testing.assert_allclose(block.values, whole.between(first, first + 100).values, atol=1e-9)


def test_gaps_slow_channels_and_raw_counts_are_never_filled_in():
    start = START.replace(microsecond=0)
    values = np.array([1.0, np.nan, 3.0, 4.0])
    roof = building(Channel(name="Roof", height_m=12, azimuth_deg=0, gain=2))
    block = grid.whole(roof, [Trace("roof", values, 100, start=start)])
    np.testing.assert_array_equal(block.values, [2 * values])
    assert moment_of(block.first_tick) == start
    assert tick_at(start - timedelta(microseconds=1)) == block.first_tick - 1
    assert np.isnan(grid.whole(roof, [Trace("roof", values, 1)]).values).all()
    assert np.isnan(grid.whole(roof, [Trace("roof", values, 100, "counts")]).values).all()


def test_outputs_fall_on_the_same_ticks_however_a_block_is_cut():
    block = grid.Block(149, np.zeros((1, 152)))
    parts = [block.between(*ends).hop_ticks for ends in pairwise([0, 150, 151, 250, 999])]
    assert np.concatenate(parts).tolist() == block.hop_ticks.tolist() == [150, 200, 250, 300]


def test_a_plan_turns_opposed_sensors_and_a_gap_spoils_only_the_rows_that_use_it():
    structure = building(
        Channel(name="up", height_m=0, vertical=True),
        Channel(name="base", height_m=0, azimuth_deg=90),
        Channel(name="first", height_m=3, azimuth_deg=90),
        Channel(name="roof", height_m=12, azimuth_deg=270),
    )
    (axis,) = plan_of(structure).axes
    assert [(span.height_m, span.storeys) for span in axis.spans] == [(3, 1), (9, 3)]
    weights = np.array([axis.base, axis.top, axis.overall.weights, axis.spans[0].weights])
    values = np.array([[np.nan, np.nan], [1, 1], [2, np.nan], [-5, -5]])
    np.testing.assert_array_equal(mixed(weights, values), [[1, 1], [5, 5], [4, 4], [1, np.nan]])


@pytest.mark.parametrize(("hz", "corner_hz"), [(0.3, 0.1), (1, 0.2), (3, 0.5)])
def test_the_settled_filter_is_a_third_order_butterworth(hz, corner_hz):
    omega = 2 * np.pi * hz
    analog = signal.butter(3, 2 * np.pi * corner_hz, "high", analog=True)
    passed = signal.freqs(*analog, [omega])[1] * np.exp(1j * omega * TIMES_S)
    found = integrated(9.8 - omega**2 * np.sin(omega * TIMES_S), corner_hz)
    for order, values in enumerate(found[:3]):
        expected = (passed * (1j * omega) ** order).imag
        assert np.abs(values[0] - expected)[3000:].max() < 0.02 * omega**order


@pytest.mark.parametrize("seed", range(5))
def test_a_start_or_a_gap_in_strong_shaking_sets_off_no_swing(seed):
    rng = np.random.default_rng(seed)
    omega = 2 * np.pi * rng.uniform(0.7, 4)
    acceleration = 9.8 - omega**2 * np.sin(omega * TIMES_S + rng.uniform(0, 7))
    acceleration[2000 : 2000 + rng.integers(1, 300)] = np.nan
    found = integrated(acceleration)
    assert np.nanmax(np.abs(found.displacement_m)) < 1.5  # a fixed filter gives 3 to 16
    assert np.array_equal(np.isnan(found.displacement_m[0]), np.isnan(acceleration))
    assert found.age_s[0, 2400] < 7 < found.age_s[0, 1999]


def test_integration_is_the_same_however_it_is_cut():
    rng = np.random.default_rng(0)
    values, corners_hz = rng.normal(size=(2, 2000)), np.array([0.1, 0.4])
    values[0, 700:720] = np.nan
    carried, parts = at_rest(2), []
    for part in np.split(values, np.sort(rng.integers(0, 2000, 40)), axis=1):
        carried, found = integrate(carried, part, corners_hz)
        parts.append(found)
    whole = integrate(at_rest(2), values, corners_hz)[1]
    np.testing.assert_array_equal(np.concatenate(parts, axis=2), whole)


def test_the_index_passes_a_quarter_at_each_threshold():
    thresholds = Thresholds(minor=0.004, moderate=0.008, severe=0.02)
    drifts = [0.002, 0.004, 0.014, 0.02, 0.05, 0.2]
    assert index_of(drifts, thresholds) == pytest.approx([0.125, 0.25, 0.625, 0.75, 1, 1])
