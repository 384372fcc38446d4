"""The logic that MAT, HDF5 and NumPy files share, tried through each of them."""

from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks import laboratory_files as make
from domain.errors import InputError
from ingest import spool
from ingest.formats.laboratory.arrays import stored

ROWS = np.random.default_rng(0).normal(size=(1200, 3))
X, T = ROWS[:, 0], np.arange(1200) / 200
START = datetime(2024, 3, 1, 12, tzinfo=UTC)
DAY_NUMBER = 739312.5
WITH_GAP = np.r_[0:500, 540:1200]


@pytest.fixture(params=[make.mat, make.mat73, make.hdf5, make.npz], ids=lambda save: save.__name__)
def saved(request, survey):
    return lambda variables, **hints: survey(request.param(variables), **hints)


@pytest.mark.parametrize(
    "stated", [{"dt": 0.005}, {"Fs": 200}, {"sampling_rate": 200.0}, {"dt_ms": 5}, {"t": T}]
)
def test_the_rate_comes_from_a_scalar_or_a_time_vector(saved, stated):
    (trace,) = saved({"roof": X, **stated}).values()
    assert (trace.name, trace.rate_hz, set(trace.lacks)) == ("roof", 200, {"unit"})


@pytest.mark.parametrize(
    "stated",
    [
        {"dt": np.float32(0.005)},
        {"SampleRate": "200 Hz"},
        {"fs_khz": 0.2},
        {"fs": 200, "dt": 0.005},
        {"time_ms": T * 1000},
        {"time": T.astype("f4") + 3000},
        {"time": T * 1000, "time_unit": "ms"},
        {"time": np.arange(1200), "fs": 200},
        {"roof_fs": 200, "fs": 1},
        {"info": {"fs": 200}},
    ],
)
def test_other_ways_to_give_the_rate(survey, stated):
    (trace,) = survey(make.mat({"roof": X, **stated})).values()
    assert trace.rate_hz == 200


@pytest.mark.parametrize("stated", [{}, {"time": np.arange(1200) * 5}, {"Ts": 0.005}])
def test_a_rate_is_never_guessed(survey, stated):
    assert "rate" in survey(make.mat({"roof": X, **stated}))["roof"].lacks


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"roof": X, "fs": 200, "dt": 0.01}, "has no one sample rate"),
        ({"roof": X, "fs": 100, "t": T}, "a rate of 100 Hz, but its times"),
        ({"roof": X, "t1": T, "t2": T * 2}, "which of t1, t2 holds the times of roof"),
        ({"roof": X, "start_time": "the 3rd"}, "has 'the 3rd' as its start_time"),
        ({"roof": X, "t": np.where(T == 1, np.nan, T)}, "sample 201 of roof has no time"),
        ({"roof": X, "fs": 0}, "not plausible"),
        ({"K": np.eye(12)}, "K is 12 by 12, which does not tell samples from channels"),
        ({"cube": np.ones((3, 4, 500))}, "cube has 3 dimensions"),
        ({"spectrum": X * 1j}, "spectrum is complex"),
        ({"roof": X, "scale": 0.001}, "scale = 0.001, which may or may not have been applied"),
        ({"roof": X, "calibration": {"slope": 4.0}}, "slope = 4"),
        ({"roof": X, "fs": 200, "t": 1.7e9 + T * 1000}, "a rate of 200 Hz, but its times"),
        ({"acc": ROWS, "gains": [1, 2, 1]}, "gains = 2"),
        ({"roof": X.astype("i2"), "unit": "g", "sensitivity": 2000}, "sensitivity = 2000"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(survey, variables, cause):
    with pytest.raises(InputError, match=f"record.bin: .*{cause}"):
        survey(make.mat(variables))


@pytest.mark.parametrize("turn", [np.asarray, np.transpose, np.asfortranarray])
def test_a_matrix_may_lie_either_way(saved, turn):
    traces = saved({"acc": turn(ROWS)})
    assert list(traces) == ["acc 1", "acc 2", "acc 3"]
    assert np.array_equal([trace.values for trace in traces.values()], ROWS.T)


def test_a_time_vector_tells_which_way_a_wide_matrix_lies(saved):
    traces = saved({"strain": ROWS[:20].reshape(4, 15), "t": T[:4]})
    assert (len(traces), len(traces["strain 15"].values)) == (15, 4)


@pytest.mark.parametrize(
    ("times", "start", "lacks"),
    [
        (T + 7, None, set()),
        (T + START.timestamp(), START, set()),
        ((T * 1e3).round().astype("i8") + int(START.timestamp() * 1e3), START, set()),
        (T + START.timestamp() + 2082844800, START, set()),
        (T / 86400 + DAY_NUMBER, START, {"timezone"}),
    ],
    ids=["elapsed", "epoch", "epoch ms", "labview", "day numbers"],
)
@pytest.mark.parametrize("kept", [np.arange(1200), WITH_GAP], ids=["whole", "gap"])
@pytest.mark.parametrize("as_column", [False, True])
def test_times_give_the_rate_the_start_and_the_gaps(survey, times, start, lacks, kept, as_column):
    joined = {"d": np.column_stack([times, ROWS])[kept]}
    traces = survey(make.npz(joined if as_column else {"d": ROWS[kept], "time": times[kept]}))

    expected = np.full_like(ROWS, np.nan)
    expected[kept] = ROWS[kept]
    np.testing.assert_array_equal([trace.values for trace in traces.values()], expected.T)
    trace = traces["d 3"]
    assert (trace.rate_hz, trace.start, set(trace.lacks) - {"unit"}) == (200, start, lacks)
    assert trace.elapsed_start_s == (0 if start else 7)


@pytest.mark.parametrize("kept", [np.arange(1200), WITH_GAP], ids=["whole", "gap"])
@pytest.mark.parametrize("kind", ["M8[ms]", "U30"])
def test_stamps_are_on_the_wall_clock(survey, kept, kind):
    stamps = (np.datetime64("2024-03-01T21:00") + kept * np.timedelta64(5, "ms")).astype(kind)
    (trace,) = survey(make.npz({"date": stamps, "roof": X[kept]}), timezone="Asia/Tokyo").values()
    assert (trace.start, trace.rate_hz, trace.recorded) == (START, 200, len(kept))


def test_a_gap_in_a_count_of_samples_stays_a_gap(survey):
    (trace,) = survey(make.npz({"t": WITH_GAP, "roof": X[WITH_GAP]}), rate_hz=200).values()
    assert (len(trace.values), trace.recorded, trace.rate_hz) == (1200, 1160, 200)


def test_each_signal_takes_the_times_that_are_named_for_it(saved):
    traces = saved({"acc1": X, "t1": T, "acc2": X, "t2": T * 2, "temp": X[:90], "t_temp": T[:90]})
    assert {n: t.rate_hz for n, t in traces.items()} == {"acc1": 200, "acc2": 100, "temp": 200}


def test_a_named_ramp_beside_a_rate_is_a_slow_push_and_no_time(survey):
    rows, names = np.column_stack([T / 7, X]), np.array(["jack", "roof"], object)
    assert list(survey(make.mat({"channels": rows[:300], "names": names, "fs": 10}))) == [*names]


def test_a_wandering_t_and_a_signal_with_a_large_offset_are_no_times(survey):
    assert set(survey(make.mat({"T": X + 20, "raw": X + 7.3e5, "fs": 1}))) == {"T", "raw"}


@pytest.mark.parametrize(
    "stated",
    [
        {"start_time": "2024-03-01T13:00:00+01:00"},
        {"StartTime": "01-Mar-2024 21:00:00", "timezone": "Asia/Tokyo"},
        {"start_time": "12:00:00", "date": "2024-03-01", "tz": "UTC"},
        {"t0": START.timestamp()},
        {"starttime": int(START.timestamp()) * 10**9},
        {"start_time_utc": DAY_NUMBER},
        {"start_utc": [2024, 3, 1, 12, 0, 0]},
    ],
)
def test_the_start_in_its_usual_spellings(survey, stated):
    (trace,) = survey(make.mat({"roof": X, "fs": 200, "unit": "g", **stated})).values()
    assert (trace.start, trace.lacks) == (START, {})


def test_an_unclear_date_is_asked_about(survey):
    content = make.mat({"roof": X, "fs": 200, "unit": "g", "start_time": "01/03/2024 12:00:00"})
    assert set(survey(content)["roof"].lacks) == {"date_order", "timezone"}
    assert survey(content, date_order="day-first", timezone="UTC")["roof"].start == START


def test_names_and_units_may_list_the_time_column_or_not(survey):
    rows = np.column_stack([T, ROWS])
    for names, units in (
        (["time", "base", "roof", "air"], ["s", "g", "cm/s2", "degC"]),
        (["base", "roof", "air"], ["g", "cm/s2", "degC"]),
        ("t (s), base (g), roof [cm/s2], air (degC)", ""),
    ):
        traces = survey(make.hdf5({"d": rows}, {"d": {"columns": names, "units": units}}))
        assert {name: (t.source_unit, t.rate_hz) for name, t in traces.items()} == {
            "base": ("g", 200),
            "roof": ("cm/s2", 200),
            "air": ("degC", 200),
        }


def test_a_matrix_with_one_unit_still_has_its_time_column(survey):
    traces = survey(make.hdf5({"d": np.column_stack([T, ROWS])}, {"d": {"unit": "g"}}))
    assert [(t.rate_hz, t.source_unit) for t in traces.values()] == [(200, "g")] * 3


def test_names_that_do_not_fit_their_matrix_are_refused(survey):
    with pytest.raises(InputError, match="has 2 names for the 3 channels of acc"):
        survey(make.hdf5({"acc": ROWS}, {"acc": {"names": ["base", "roof"]}}))


def test_a_shared_unit_is_not_given_to_another_quantity(saved):
    traces = saved({"acc": X, "vel": X, "disp": X, "disp_unit": "mm", "units": "g"})
    assert {n: t.source_unit for n, t in traces.items()} == {"acc": "g", "vel": "", "disp": "mm"}


def test_lists_of_settings_and_bytes_of_text_are_no_signals(saved):
    notes = np.frombuffer(b'{"site": "hall", "operator": null}' * 50, np.uint8)
    assert list(saved({"roof": X, "heights": np.arange(12.0), "notes": notes})) == ["roof"]


@pytest.mark.parametrize("save", [make.mat, make.mat73, make.hdf5])
def test_groups_keep_their_own_settings(survey, save):
    groups = {"base": {"data": X, "fs": 100}, "roof": {"data": X, "unit": "gal"}}
    traces = survey(save({**groups, "fs": 200, "unit": "g"}))
    assert {name: (t.rate_hz, t.source_unit) for name, t in traces.items()} == {
        "base/data": (100, "g"),
        "roof/data": (200, "gal"),
    }


def test_a_struct_array_names_its_channels(survey):
    channels = [{"name": "base", "y": X, "unit": "g"}, {"name": "roof", "y": -X, "unit": "gal"}]
    record = np.array([tuple(c.values()) for c in channels], [(key, "O") for key in channels[0]])
    for content in (make.mat({"ch": record, "dt": 0.01}), make.mat73({"ch": channels, "dt": 0.01})):
        traces = survey(content)
        assert list(traces) == ["base", "roof"]
        np.testing.assert_allclose(traces["roof"].values, -X / 100)


@pytest.mark.parametrize("save", [make.npy, lambda table: make.hdf5({"log": table})])
def test_the_fields_of_a_table_are_channels(survey, save):
    fields = [("n", "i4"), ("time", ">f8"), ("ok", "S2"), ("roof (g)", "f4"), ("xy", "f8", 2)]
    table = np.zeros(1200, fields)
    table["n"], table["time"], table["roof (g)"], table["xy"] = range(1200), T, X, ROWS[:, 1:]
    traces = survey(save(table))

    assert list(traces) == ["roof", "xy 1", "xy 2"]
    np.testing.assert_allclose(traces["roof"].values, X * 9.80665, rtol=1e-6)
    assert np.array_equal(traces["xy 2"].values, ROWS[:, 2])
    assert traces["roof"].rate_hz == 200


def test_packed_values_are_unpacked_whole(survey):
    packed = np.array([10, -32767, 30] * 10, "i2")
    stated = {"scale_factor": 0.5, "add_offset": -1.0, "_FillValue": -32767, "units": "m/s2"}
    since = {"units": "seconds since 2024-03-01 12:00:00"}
    content = make.hdf5({"roof": packed, "time": T[:30]}, {"roof": stated, "time": since})
    trace = survey(content)["roof"]
    np.testing.assert_array_equal(trace.values, [4, np.nan, 14] * 10)
    assert (trace.start, trace.rate_hz, trace.lacks) == (START, 200, {})

    with pytest.raises(InputError, match="offset = 3"):
        survey(make.hdf5({"roof": packed}, {"roof": {"scale_factor": 0.5, "offset": 3}}))


def test_integers_are_counts_and_a_hint_cannot_skip_their_scale(survey):
    counts = (X * 1000).astype("i2")
    assert survey(make.mat({"roof": counts}))["roof"].quantity == "counts"
    assert survey(make.mat({"roof": counts}), unit="mg")["roof"].quantity == "acceleration"
    assert survey(make.mat({"roof": counts, "gain": 8}), unit="mg")["roof"].quantity == "counts"


def test_a_neutral_scale_and_a_sensor_s_sensitivity_change_nothing(survey):
    stated = {"unit": "m/s2", "scale": 1, "offset": 0, "sensitivity": 100}
    assert np.array_equal(survey(make.hdf5({"roof": X}, {"roof": stated}))["roof"].values, X)


def test_attributes_describe_the_sensor(survey):
    stated = {"name": "A7", "azimuth": 450.0, "location": "Roof: east end", "height_m": 21}
    header = survey(make.hdf5({"ch": X}, {"ch": stated}))["A7"].header
    assert (header.azimuth_deg, header.place, header.height_m) == (90, "Roof: east end", 21)


def test_a_long_matrix_is_turned_round_through_the_disk(survey, monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 5000)
    monkeypatch.setattr(stored, "_BLOCK_BYTES", 4000)
    monkeypatch.setattr(stored, "_TILE_BYTES", 700)
    assert np.array_equal([trace.values for trace in survey(make.npy(ROWS)).values()], ROWS.T)


def test_a_loggers_microseconds_are_no_unix_time(saved):
    variables = {"roof": X, "time": 1.5e9 + 5000 * np.arange(1200)}
    assert "rate" in saved(variables)["roof"].lacks
    trace = saved(variables, rate_hz=200)["roof"]
    assert (trace.rate_hz, trace.start) == (200, None)


def test_a_spreadsheets_day_numbers_are_not_taken_for_seconds(saved):
    with pytest.raises(InputError, match="day numbers"):
        saved({"roof": X, "time": 45372.5 + np.arange(1200) / 144})


def test_pandas_names_its_columns_beside_their_block(survey):
    items = np.array([b"base (g)", b"third (g)", b"roof (cm/s2)"])
    traces = survey(make.hdf5({"df": {"block0_items": items, "block0_values": ROWS}}))
    np.testing.assert_allclose(traces["roof"].values, ROWS[:, 2] / 100)


@pytest.mark.parametrize(("code", "kind"), [(-9999, "f8"), (9999.9, "f4"), (32767, "i2")])
def test_a_logger_code_is_a_gap(saved, code, kind):
    values = (X * 50).astype(kind)
    values[300] = code
    (trace,) = saved({"roof": values, "fs": 200}, unit="g").values()
    assert np.flatnonzero(np.isnan(trace.values)).tolist() == [300]


@pytest.mark.parametrize("is_one_matrix", [False, True])
def test_date_vectors_are_times(saved, is_one_matrix):
    dates = [[2024, 2, 29, 23, 59, 57 + t] if t < 3 else [2024, 3, 1, 0, 0, t - 3] for t in T]
    parts = [np.array(dates)[WITH_GAP], ROWS[WITH_GAP]]
    variables = {"acc": np.hstack(parts)} if is_one_matrix else {"when": parts[0], "acc": parts[1]}
    traces = saved(variables, unit="m/s2", timezone="UTC")
    assert list(traces) == ["acc 1", "acc 2", "acc 3"]
    trace = traces["acc 1"]
    assert (trace.rate_hz, trace.start) == (200, datetime(2024, 2, 29, 23, 59, 57, tzinfo=UTC))
    assert np.array_equal(trace.values[WITH_GAP], X[WITH_GAP])


def test_the_items_of_a_cell_array_take_their_own_names_and_units(survey):
    variables = {"acc": [X, X * 1000], "units": ["g", "mg"], "names": ["base", "roof"], "fs": 200}
    traces = survey(make.mat73(variables), unit="g")
    np.testing.assert_allclose(traces["roof"].values, traces["base"].values)


def test_a_list_of_units_beside_separate_vectors_is_not_overruled(survey):
    vectors = {"base": X, "roof": X, "fs": 200}
    assert (
        survey(make.mat73({**vectors, "units": ["mg", "mg"]}), unit="g")["roof"].source_unit == "mg"
    )
    with pytest.raises(InputError, match="which of its units is that of base"):
        survey(make.mat73({**vectors, "units": ["g", "mg"]}), unit="g")
