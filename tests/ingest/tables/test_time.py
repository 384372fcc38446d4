from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from domain.errors import InputError, NeedsInput

START = datetime(2024, 3, 21, 14, 59, 59, tzinfo=UTC)
MOMENTS = [START + timedelta(seconds=n / 50) for n in range(120)]


def table(heading, times, numbers=None):
    rows = zip(times, range(len(times)) if numbers is None else numbers, strict=True)
    return f"{heading};a (m/s2)\n" + "".join(f"{time};{number}\n" for time, number in rows)


@pytest.mark.parametrize(
    ("heading", "pattern", "hours_ahead", "zone"),
    [
        ("time", "%Y-%m-%dT%H:%M:%S.%fZ", 0, "Asia/Tokyo"),
        ("time", "%Y-%m-%d %H:%M:%S.%f+09:00", 9, None),
        ("time", "%Y-%m-%d %H:%M:%S,%f -0700", -7, None),
        ("time", "%Y/%m/%d %H:%M:%S.%f PDT", -7, None),
        ("time", "%Y%m%dT%H%M%S.%fZ", 0, None),
        ("Time (UTC)", "%d.%m.%Y %H:%M:%S.%f", 0, "Asia/Tokyo"),
        ("timestamp_utc", "%m/%d/%y %I:%M:%S.%f %p", 0, None),
        ("time", "%d-%b-%Y %H:%M:%S.%f", 1, "Europe/Rome"),
        ("time", "%a, %d %B %Y %H:%M:%S.%f GMT", 0, None),
        ("when", "%b %d, %Y %H:%M:%S.%f", -7, "america/los_angeles"),
        ("Date;Time", "%d/%m/%Y;%H:%M:%S.%f", 9, "Asia/Tokyo"),
        ("Time;Date", "%H:%M:%S.%f;%Y-%m-%d", 5.5, "+05:30"),
        ("date;time", "%Y%m%d;%H:%M:%S.%f", 0, "UTC"),
    ],
)
def test_date_spellings(read, heading, pattern, hours_ahead, zone):
    times = [(moment + timedelta(hours=hours_ahead)).strftime(pattern) for moment in MOMENTS]
    (trace,) = read(table(heading, times), timezone=zone)
    assert (trace.start, trace.rate_hz, trace.values.tolist()) == (START, 50, list(range(120)))


@pytest.mark.parametrize("separator", [",", " "])
def test_stamps_that_drop_an_empty_fraction_beside_remarks(read, separator):
    rows = [f"{str(moment)[:-6]},{n}.5,ok\n" for n, moment in enumerate(MOMENTS)]
    (trace,) = read("".join(["time,a(g),note\n", *rows]).replace(",", separator), timezone="UTC")
    assert (trace.start, trace.rate_hz, len(trace.values)) == (START, 50, 120)


def test_many_columns_of_words_do_not_make_a_stamps_space_the_separator(read):
    rows = "".join(f"{moment},1.5,on,ok,dry,calm\n" for moment in MOMENTS)
    (trace,) = read("time,a (g),power,state,rain,wind\n" + rows)
    assert (trace.start, trace.rate_hz, len(trace.values)) == (START, 50, 120)


@pytest.mark.parametrize(("heading", "scale"), [("time", 1), ("epoch (ms)", 1e3), ("time", 1e9)])
def test_epoch(read, heading, scale):
    (trace,) = read(table(heading, [f"{m.timestamp() * scale:.2f}" for m in MOMENTS]))
    assert (trace.start, trace.rate_hz) == (START, 50)


@pytest.mark.parametrize("heading", ["time (ms)", "Time_ms", "t [msec]", "millis"])
def test_elapsed_milliseconds(read, heading):
    (trace,) = read(table(heading, range(-500, 500, 5)))
    assert (trace.rate_hz, trace.start, trace.elapsed_start_s) == (200, None, -0.5)


def test_whole_steps_with_no_unit_need_a_rate_and_still_show_gaps(read):
    text = table("time", [0, 10, 20, 40, 50])
    with pytest.raises(NeedsInput) as asked:
        read(text)
    assert asked.value.lacks == ("rate",)
    np.testing.assert_array_equal(read(text, rate_hz=100)[0].values, [0, 1, 2, np.nan, 3, 4])


def test_time_of_day_is_undated_and_runs_past_midnight(read):
    times = [(moment + timedelta(hours=9)).strftime("%H:%M:%S.%f") for moment in MOMENTS]
    (trace,) = read(table("time", times))
    assert (trace.start, trace.rate_hz, len(trace.values)) == (None, 50, 120)


def test_day_and_month_order(read):
    text = table("time", ["01/02/2024 10:00:00Z", "01/02/2024 10:00:01Z"])
    with pytest.raises(NeedsInput) as asked:
        read(text)
    assert asked.value.lacks == ("date_order",)
    assert read(text, date_order="day-first")[0].start.month == 2
    assert read(text, date_order="month-first")[0].start.month == 1
    assert read(text.replace("01/", "13/"), date_order="month-first")[0].start.day == 13
    past_midnight = table("time", ["01/02/2024 23:59:59Z", "02/02/2024 00:00:00Z"])
    assert read(past_midnight)[0].start.month == 2


def test_the_hour_that_comes_twice(read):
    clock = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    (trace,) = read(table("time", [f"2024-10-27 {t}" for t in clock]), timezone="Europe/Rome")
    assert trace.start == datetime(2024, 10, 26, 23, 30, tzinfo=UTC)
    assert trace.values.tolist() == list(range(6))
    with pytest.raises(NeedsInput, match="came twice"):
        read(table("time", [f"2024-10-27 {t}" for t in clock[1:3]]), timezone="Europe/Rome")


@pytest.mark.parametrize(
    ("times", "zone", "words"),
    [
        (["2024-03-31 02:10:00", "2024-03-31 02:10:01"], "Europe/Rome", "does not exist"),
        (["2024-03-01 02:10", "2024-03-01 02:20"], "Mars/Olympus", "not a time zone"),
        (["2024-03-01 02:10", "2024-13-01 02:20"], "UTC", "line 3"),
        (["2024-03-01 02:10Z", "2024-03-01 02:20"], "UTC", "only some"),
        (["45352.25", "45352.5"], "UTC", "day numbers"),
    ],
)
def test_times_that_cannot_be_right(read, times, zone, words):
    with pytest.raises(InputError, match=words):
        read(table("date", times), timezone=zone)


@pytest.mark.parametrize("length", [400, 6000])
@pytest.mark.parametrize(
    ("rate_hz", "decimals"),
    [
        *[(rate_hz, 3) for rate_hz in (60, 128, 256, 300, 400, 512, 800, 1024, 2000)],
        *[(rate_hz, 2) for rate_hz in (30, 40, 60, 80, 125, 200, 250)],
        (51.2, 4),
        (100, 0),
    ],
)
def test_rounded_times_give_the_true_rate(read, rate_hz, decimals, length):
    (trace,) = read(
        table("time (s)", [f"{n / rate_hz + 1e-9:.{decimals}f}" for n in range(length)])
    )
    assert (trace.rate_hz, trace.values.tolist()) == (rate_hz, list(range(length)))


@pytest.mark.parametrize(
    ("rate_hz", "decimals"), [(100, 2), (200, 3), (256, 3), (128, 4), (400, 3)]
)
@pytest.mark.parametrize("seed", range(8))
def test_missing_rows_are_gaps_in_their_place(read, rate_hz, decimals, seed):
    rng = np.random.default_rng(seed)
    expected = np.arange(3000.0)
    for first in rng.integers(1, 2000, 1 + seed):
        expected[first : first + rng.choice([1, 1, 2, 900 // (1 + seed)])] = np.nan
    kept = expected[~np.isnan(expected)]
    (trace,) = read(table("time (s)", [f"{n / rate_hz:.{decimals}f}" for n in kept], kept))
    assert trace.rate_hz == rate_hz
    np.testing.assert_array_equal(trace.values, expected)


def test_rows_that_begin_within_a_stamps_second_are_counted_back_from_its_end(read):
    (trace,) = read(table("time (s)", [n // 100 for n in range(37, 400)]))
    assert (trace.rate_hz, trace.elapsed_start_s) == (100, pytest.approx(0.37))
    with pytest.raises(InputError, match="changes only once"):
        read(table("time (s)", [n // 100 for n in range(37, 150)]))


def test_rows_lost_under_coarse_stamps_are_refused(read):
    times = [n // 100 for n in range(2000) if n != 950]
    with pytest.raises(InputError, match="repeats the time"):
        read(table("time (s)", times))


def test_a_change_of_order_at_midnight_beats_a_hint_and_daily_rows_are_asked_about(read):
    hourly = [f"0{1 + n // 24}/02/2024 {n % 24}:00Z" for n in range(72)]
    assert read(table("time", hourly), date_order="month-first")[0].start.month == 2
    with pytest.raises(NeedsInput, match="day-first or month-first"):
        read(table("time", hourly[::24]))


@pytest.mark.parametrize("step", [1, -1])
def test_hourly_rows_through_the_end_of_summer_time(read, step):
    times = [f"2024-10-27 0{hour}:00" for hour in (0, 1, 2, 2, 3, 4)]
    (trace,) = read(table("time", times[::step], range(6)[::step]), timezone="Europe/Rome")
    assert (trace.values.tolist(), trace.flags) == (list(range(6)), ())


def test_the_repeated_hour_with_no_zone_is_asked_about(read):
    times = [f"2024-10-27 02:{minute:02}" for minute in range(60)] * 2
    with pytest.raises(NeedsInput) as asked:
        read(table("time", times))
    assert asked.value.lacks == ("timezone",)
    assert read(table("time", times), timezone="Europe/Rome")[0].recorded == 120


def test_midnight_may_be_written_as_24(read):
    times = ["2024-03-01 23:00:00", "2024-03-01 24:00:00", "2024-03-02 01:00:00"]
    (trace,) = read(table("time", times), timezone="UTC")
    assert (trace.rate_hz, trace.values.tolist()) == (1 / 3600, [0, 1, 2])


@pytest.mark.parametrize("step_s", [0.01, 10, 600, 3600])
def test_day_numbers_are_not_taken_for_seconds(read, step_s):
    with pytest.raises(InputError, match="day numbers"):
        read(table("time", [45372.4 + n * step_s / 86_400 for n in range(50)]))
    assert read(table("time", [45372.4 + n / 100 for n in range(50)]))[0].rate_hz == 100


def test_a_total_under_dated_rows_is_a_footer(read):
    assert read(table("time", [*MOMENTS, "Total"]))[0].recorded == 120
