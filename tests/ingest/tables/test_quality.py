"""What the reader flags, and what it does with the samples concerned."""

import numpy as np
import pytest

from domain.errors import InputError
from domain.trace import Mark
from ingest.uneven import evened


def table(times, *columns):
    header = "time (s)" + "".join(f",c{n} (m/s2)" for n in range(len(columns)))
    rows = (",".join(map(str, row)) for row in zip(times, *columns, strict=True))
    return "\n".join([header, *rows, ""])


def spans(trace, flag):
    return [(round(m.start_s, 6), round(m.end_s, 6)) for m in trace.marks if m.flag == flag]


def test_rows_written_twice_are_kept_once_and_marked(read):
    rows = [*range(120), *range(100, 300)]
    (trace,) = read(table([n / 100 for n in rows], rows))
    assert trace.values.tolist() == list(range(300))
    assert (trace.flags, spans(trace, "duplicate")) == (("duplicate",), [(1, 1.2)])


@pytest.mark.parametrize("off_s", [0, 0.003, 0.005])
def test_a_clock_that_steps_back_leaves_a_hole_where_readings_differ(read, off_s):
    times = [n / 100 for n in range(120)] + [round(n / 100 - off_s, 3) for n in range(100, 300)]
    differing, steady = read(table(times, range(320), [5] * 320))
    ((first_s, last_s),) = spans(differing, "overlap")
    assert (first_s, last_s) == pytest.approx((1, 1.2), abs=0.011)
    assert np.isnan(differing.values[101:118]).all()
    assert differing.values[:98] == pytest.approx(range(98), abs=0.1)
    assert "overlap" not in steady.flags
    assert (steady.values == 5).all()


def test_one_time_with_two_values(read):
    (trace,) = read(table([n / 100 for n in (*range(31), *range(30, 60))], range(61)))
    assert np.flatnonzero(np.isnan(trace.values)).tolist() == [30]
    assert spans(trace, "overlap") == [(0.3, 0.31)]


def test_two_recordings_in_one_file_are_refused(read):
    with pytest.raises(InputError, match="runs backward at line 102"):
        read(table([n / 100 for n in range(100)] * 2, range(200)))


def test_rows_out_of_order_go_to_their_places(read):
    rows = [*range(10), 11, 10, *range(20, 40), *range(12, 20)]
    (trace,) = read(table([n * 600 for n in rows], rows))
    assert (trace.values.tolist(), trace.flags) == (list(range(40)), ())


@pytest.mark.parametrize("slip_s", [-9e7, 0, 9e7])
def test_one_wild_stamp_costs_one_sample(read, slip_s):
    (trace,) = read(table([slip_s if n == 30 else n * 600 for n in range(60)], range(60)))
    np.testing.assert_array_equal(trace.values, [np.nan if n == 30 else n for n in range(60)])


def test_a_slow_series_that_is_mostly_gaps(read):
    hours = np.cumsum(np.random.default_rng(0).choice([1, 2, 3, 3, 40], 300))
    (trace,) = read(table(hours * 3600, hours))
    assert (trace.rate_hz, trace.flags) == (1 / 3600, ())
    np.testing.assert_array_equal(trace.values[hours - hours[0]], hours)
    assert trace.recorded == 300


def test_slight_jitter_moves_no_value_and_is_no_gap(read):
    times = np.arange(2000) / 100 + np.random.default_rng(0).uniform(-0.003, 0.003, 2000)
    (trace,) = read(table(times.round(6), range(2000)))
    assert (trace.rate_hz, trace.values.tolist()) == (100, list(range(2000)))
    assert (trace.flags, spans(trace, "jitter")) == (("jitter",), [(0, 20)])


def test_rounding_is_not_jitter(read):
    assert read(table([f"{n / 256:.3f}" for n in range(999)], range(999)))[0].flags == ()


def test_a_logger_that_restarts_out_of_step_keeps_its_values(read):
    times = np.concatenate([n * 3.004 + np.arange(200) / 100 for n in range(9)]).round(3)
    (trace,) = read(table(times, times))
    assert (trace.rate_hz, trace.flags) == (100, ("jitter",))
    places = np.flatnonzero(~np.isnan(trace.values))
    np.testing.assert_array_equal(trace.values[places], times)
    assert np.abs(places / 100 - times).max() <= 0.005


def test_a_wandering_rate_is_evened_but_not_across_a_gap_or_a_code(read):
    times = np.cumsum([0.01] * 500 + [0.0125] * 200 + [2] + [0.0125] * 300).round(5)
    values = np.sin(3 * times)
    values[100] = -9999
    (trace,) = read(table(times, values))
    at_s = trace.elapsed_start_s + np.arange(len(trace.values)) / trace.rate_hz
    assert trace.flags == ("jitter",)
    assert np.isnan(trace.values[(at_s > 7.51) & (at_s < 9.49)]).all()
    assert trace.recorded == pytest.approx(1000, abs=3)
    assert np.nanmax(np.abs(trace.values - np.sin(3 * at_s))) < 0.02
    assert np.nanmedian(np.abs(trace.values - np.sin(3 * at_s))) < 2e-4


def test_a_triggered_burst_is_not_thinned_to_the_resting_rate(read):
    times = np.cumsum([0.1] * 600 + [0.005] * 400 + [0.1] * 300).round(3)
    (trace,) = read(table(times, np.arange(1300) % 2))
    assert (trace.rate_hz, trace.recorded) == (200, 1300)
    assert np.nansum(trace.values) == pytest.approx(650)


def test_stamps_in_bunches_are_refused(read):
    jitter = np.random.default_rng(0).uniform(0, 2e-4, 1000)
    times = np.arange(1000) // 10 / 10 + np.arange(1000) % 10 * 3e-4 + jitter
    with pytest.raises(InputError, match="bunches"):
        read(table(times.round(6), range(1000)))


def test_long_steps_may_be_declared_no_gaps():
    times_s = np.array([0, 0.01, 0.02, 0.03, 0.1])
    rate_hz, first_s, (values,), marks = evened(
        times_s + 2, [times_s * 100], rate_hz=100, longest_step_s=1
    )
    assert (rate_hz, first_s, marks) == (100, 2, (Mark("jitter", 0, 0.11),))
    assert values == pytest.approx(range(11))
    assert np.isnan(evened(times_s, [times_s])[2][0][4:10]).all()
    with pytest.raises(ValueError, match="do not rise"):
        evened(times_s[::-1], [times_s])


def test_an_elapsed_time_that_wraps_is_not_sorted(read):
    with pytest.raises(InputError, match="backward at line 102, to before its start"):
        read(table([(5900 + n) % 6000 / 100 for n in range(400)], range(400)))
