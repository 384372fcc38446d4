"""Long tables, tables side by side and sparse columns give each channel its own times."""

import numpy as np
import pytest

from domain.errors import InputError

ROWS = [(n / 100, name, n + 100 * place) for n in range(40) for place, name in enumerate("ab")]


def lines(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def summary(traces):
    return {t.name: (t.rate_hz, t.values[0], t.values[-1], t.recorded) for t in traces}


@pytest.mark.parametrize("key", ["channel", "Sensor ID", "what"])
@pytest.mark.parametrize("order", ["by time", "by channel", "newest first"])
def test_a_long_table(read, key, order):
    rows = {"by time": ROWS, "newest first": ROWS[::-1]}.get(
        order, sorted(ROWS, key=lambda r: r[1])
    )
    traces = read(lines(f"time (s),{key},value (m/s2)", rows))
    assert summary(traces) == {"a": (100, 0, 39, 40), "b": (100, 100, 139, 40)}


def test_sensors_that_take_turns_are_not_one_channel_at_twice_the_rate(read):
    rows = [(round(time + 0.005 * (name == "b"), 3), name, value) for time, name, value in ROWS]
    traces = read(lines("time (s),what,value (m/s2)", rows))
    assert summary(traces) == {"a": (100, 0, 39, 40), "b": (100, 100, 139, 40)}
    assert traces[1].elapsed_start_s == 0.005


def test_a_long_table_with_units_rates_and_dates_of_its_own(read):
    rows = [
        (f"2024-03-01T00:00:0{time:.2f}Z", name, value, {"a": "cm/s2", "b": "mm"}[name])
        for time, name, value in ROWS
        if name == "a" or value % 4 == 0
    ]
    a, b = read(lines("time,channel,value,unit", rows))
    assert (a.rate_hz, a.quantity, a.peak) == (100, "acceleration", 0.39)
    assert (b.rate_hz, b.quantity, b.peak) == (25, "displacement", 0.136)


def test_numbered_sensors_with_several_columns(read):
    rows = [(time, 7 + (name == "b"), value + 0.5, 1.5) for time, name, value in ROWS]
    traces = read(lines("time (s),node,x (m/s2),y (m/s2)", rows))
    assert {t.name: t.peak for t in traces} == {"7 x": 39.5, "8 x": 139.5, "7 y": 1.5, "8 y": 1.5}
    with pytest.raises(InputError, match="'k' may or may not number its sensors"):
        read(lines("time (s),k,x (m/s2),y (m/s2)", rows))


def test_a_column_of_states_does_not_split_a_channel(read):
    states = np.random.default_rng(0).choice(["ok", "low"], 200)
    (trace,) = read(lines("t (s),state,a (g)", [(n / 50, s, n) for n, s in enumerate(states)]))
    assert (trace.rate_hz, trace.recorded) == (50, 200)


@pytest.mark.parametrize(
    "header",
    [
        "t (s),a (m/s2),t (s),b (m/s2)",
        "time_a,a (m/s2),time_b,b (m/s2)",
        "Time 1 (s),a (m/s2),Time 2 (s),b (m/s2)",
        "a (m/s2),time (s),b (m/s2),time (s)",
    ],
)
def test_a_time_column_for_each_channel(read, header):
    rows = [(n / 100, n, *((1 + n / 50, -n) if n < 20 else ("", ""))) for n in range(40)]
    rows = [(x, t, y, u) for t, x, u, y in rows] if header[0] == "a" else rows
    traces = read(lines(header, rows))
    assert summary(traces) == {"a": (100, 0, 39, 40), "b": (50, 0, -19, 20)}
    assert traces[1].elapsed_start_s == 1


@pytest.mark.parametrize(
    ("header", "row", "words"),
    [
        ("t (s),t (s),a (g),b (g)", "{0},{1},1,2", "time columns disagree"),
        ("t,a (g),t,b (g)", "{2},1,{3},2", "in no stated unit"),
        ("sent,a (g),logged,b (g)", "2024-03-01 10:00:0{0}Z,1,2024-03-01 10:00:0{1}Z,2", "unclear"),
    ],
)
def test_time_columns_that_cannot_be_told_apart_are_refused(read, header, row, words):
    rows = [[row.format(n / 100, n / 50, n * 5, n * 10)] for n in range(9)]
    with pytest.raises(InputError, match=words):
        read(lines(header, rows), rate_hz=200)


@pytest.mark.parametrize("empty", ["", "NaN"])
def test_a_sparse_column_keeps_its_rate(read, empty):
    rows = [(n / 100, n, n if n % 10 == 3 and n != 53 else empty) for n in range(200)]
    fast, slow = read(lines("time (s),fast (m/s2),slow (degC)", rows))
    assert (fast.rate_hz, slow.rate_hz, slow.elapsed_start_s) == (100, 10, 0.03)
    np.testing.assert_array_equal(
        slow.values, [np.nan if n == 53 else n for n in range(3, 200, 10)]
    )


@pytest.mark.parametrize(("key", "labels"), [("what", "abc"), ("sensor", "123")])
def test_sensors_that_take_turns_and_lose_rows(read, key, labels):
    kept = np.flatnonzero(np.random.default_rng(0).random(900) > 0.1)
    rows = [(f"{n / 300:.5f}", labels[n % 3], n % 3 + 0.5) for n in kept]
    traces = read(lines(f"time (s),{key},value (m/s2)", rows))
    found = {t.name: (t.rate_hz, np.nanmin(t.values), t.peak) for t in traces}
    assert found == {label: (100, n + 0.5, n + 0.5) for n, label in enumerate(labels)}
