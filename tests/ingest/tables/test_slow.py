"""Slow tables as loggers and people write them: no reading is invented, and none is lost."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from domain.errors import InputError
from domain.hourly import from_traces, hour_at
from domain.slow_names import meaning_of

START = datetime(2023, 1, 2, tzinfo=UTC)
RNG = np.random.default_rng(7)
TIMES_S = {
    "many gaps": 3600 * np.cumsum(RNG.choice([1, 1, 2, 3, 800], 300)),
    "weekly by hand": 604_800 * np.arange(120) + 60 * RNG.integers(-2000, 2000, 120),
    "weekly dates": 86_400 * (7 * np.arange(60) + RNG.integers(0, 3, 60)),
    "a rate that falls": np.r_[600 * np.arange(500), 300_000 + 3600 * np.arange(1, 500)],
    "a rate that rises": np.r_[86_400 * np.arange(-100, 0), 300 * np.arange(2000)],
    "a restart out of step": np.r_[1800 * np.arange(99), 180_000 + 1380 + 1800 * np.arange(99)],
    "uneven": np.cumsum(RNG.integers(900, 2700, 400)) // 60 * 60,
    "two rows": np.array([1500, 700_020]),
    "one row": np.array([2220]),
}


def table(times_s, values, heading="time,crack (m)"):
    stamps = (f"{START + timedelta(seconds=int(s)):%Y-%m-%dT%H:%M:%SZ}" for s in times_s)
    return "\n".join([heading, *map("{},{}".format, stamps, values), ""])


def assert_hourly(traces, times_s, values):
    hours = hour_at(START) + np.asarray(times_s) // 3600
    found = from_traces(traces)
    expected = np.full(np.ptp(hours) + 1, np.nan)
    for hour in set(hours):
        expected[hour - hours.min()] = np.mean(np.asarray(values)[hours == hour])
    assert found.first_hour == hours.min()
    np.testing.assert_allclose(found.values[0], expected)


@pytest.mark.parametrize("order", ["rising", "newest first", "shuffled", "twice"])
@pytest.mark.parametrize("kind", TIMES_S)
def test_each_reading_stays_in_its_hour_as_written(read, kind, order):
    times_s, rng = TIMES_S[kind], np.random.default_rng(1)
    values, rows = np.sin(times_s // 3600).round(4), np.arange(len(times_s))
    rows = {
        "rising": rows,
        "newest first": rows[::-1],
        "shuffled": rng.permutation(rows),
        "twice": np.repeat(rows, min(len(rows), 2)),
    }[order]
    (trace,) = read(table(times_s[rows], values[rows]))
    assert set(trace.values[~np.isnan(trace.values)]) == set(values)
    assert 0.98 * len(values) <= trace.recorded <= len(values)
    assert_hourly([trace], times_s, values)


def test_stamps_a_few_seconds_out_keep_their_loggers_steps(read):
    times_s = 3600 * np.arange(200) + np.random.default_rng(0).integers(-9, 9, 200)
    (trace,) = read(table(times_s, range(200)))
    assert trace.values.tolist() == list(range(200))
    assert_hourly([trace], 3600 * np.arange(200), range(200))


def test_a_clock_that_is_set_back_loses_no_reading(read):
    times_s = np.r_[1800 * np.arange(50), 1800 * np.arange(48, 100)]
    (trace,) = read(table(times_s, range(102)))
    assert (trace.values[47:51].tolist(), trace.flags) == ([47, 49, 50, 52], ("averaged",))


def test_two_recordings_under_one_name_are_refused(read):
    with pytest.raises(InputError, match="runs backward at line 52"):
        read(table(np.tile(3600 * np.arange(50), 2), range(100)))


@pytest.mark.parametrize("step_min", [10, 60])
def test_the_hour_that_comes_twice_is_two_hours(read, step_min):
    minutes = np.r_[0:180:step_min, 120:360:step_min]
    rows = (f"2023-10-29 {m // 60:02}:{m % 60:02},{n}" for n, m in enumerate(minutes))
    (trace,) = read("\n".join(["time,crack (m)", *rows, ""]), timezone="Europe/Rome")
    assert trace.values.tolist() == list(range(len(minutes)))


def test_a_column_that_is_seldom_filled_keeps_every_reading(read):
    times_s, hand = 600 * np.arange(3000), {5: 1.5, 1013: 2.5, 1014: 3.5, 2990: 4.5}
    cells = (f"{n},{hand.get(n, '')},{'9.5' * (n == 700)}" for n in range(3000))
    _, sparse, once = read(table(times_s, cells, "time,a (m),hand (m),once (m)"))
    assert_hourly([sparse], times_s[list(hand)], list(hand.values()))
    assert_hourly([once], [times_s[700]], [9.5])


def test_those_who_take_turns_at_reading_are_no_sensors(read):
    cells = (f"{n},{('inspector', 'engineer')[n % 2]}" for n in range(20))
    (trace,) = read(table(604_800 * np.arange(20), cells, "time,crack (m),Read by"))
    assert (trace.name, trace.recorded) == ("crack", 20)


def test_files_at_other_intervals_join(read):
    early, late = 3600 * np.arange(30), 200_000 // 600 * 600 + 600 * np.arange(30)
    traces = read({"a.csv": table(early, range(30)), "b.csv": table(late, range(30, 60))})
    assert len(traces) == 1
    assert_hourly(traces, np.r_[early, late], range(60))


def test_one_row_of_acceleration_is_still_no_record(read):
    with pytest.raises(InputError, match="fewer than two"):
        read(table([0], [0.1], "time,roof (g)"))


def test_one_unit_for_the_gauges_is_not_the_thermometers(read):
    traces = read(table([0, 3600], ["3.9,12", "3.8,13"], "time,f1,Temp"), unit="kHz")
    assert [(t.quantity, t.peak) for t in traces] == [("frequency", 3900), ("other", 13)]


def test_a_logger_that_runs_through_the_skipped_hour_is_on_standard_time(read):
    rows = (f"2023-03-26 {hour:02}:00,{hour}" for hour in range(6))
    (trace,) = read("\n".join(["time,crack (m)", *rows, ""]), timezone="Europe/Rome")
    assert (trace.values.tolist(), trace.flags) == (list(range(6)), ("standard_time",))
    assert trace.start == datetime(2023, 3, 25, 23, tzinfo=UTC)


@pytest.mark.parametrize(
    ("meaning", "names"),
    [
        ("temperature", "Temp,TC_1_Avg,all_temp_TH 1,T_air,AirTC_Avg,Tair,T2,PTemp_C,Température"),
        ("temperature", "crack_1_temp,Temperatura,AirT,T_wall_north,Thermistor 3,temp1"),
        ("temperature", "Lufttemperatur,Tavg,Tmax,t2m"),
        ("bookkeeping", "damage_state,DamageClass,ground truth,scenario,Seq,target"),
        ("humidity", "RH,RH_Avg,rel. humidity,RHout,Hum1,Luftfeuchte"),
        ("frequency", "f1,Freq_2,expfreq 3,mode 1"),
        ("bookkeeping", "label,BattV_Min,is_damaged,QC flag"),
        ("other weather", "WS_ms_Avg,wind speed,Rain_mm_Tot"),
        (None, "TT_1,CG_1,Tilt_in,temp_compensated_strain,T_top_strain,Temple east,Window crack"),
        (None, "Tower,Tendon 2,Rhine pier,attempt,target 3"),
    ],
)
def test_what_names_say(meaning, names):
    assert {name: meaning_of(name) for name in names.split(",")} == dict.fromkeys(
        names.split(","), meaning
    )
