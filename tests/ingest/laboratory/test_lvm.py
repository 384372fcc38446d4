from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks.laboratory_files import lvm, lvm_segment
from domain.errors import InputError
from ingest import spool
from ingest.formats.laboratory import lvm_rows, lvm_text

X = np.random.default_rng(0).normal(size=100).round(6)
T = np.arange(100) / 100
START = datetime(2024, 3, 1, 12, 0, 0, 250_000, tzinfo=UTC)
SPECIAL = "***Start_Special***\nPacket_Notes\n1.5\t2.5\n***End_Special***\n"


def segment(x_columns="No", values=X, step_s=0.01, **tags):
    return lvm_segment({"roof": values}, step_s, x_columns, **{"Y_Unit_Label": "m/s^2", **tags})


@pytest.mark.parametrize("x_columns", ["No", "One", "Multi"])
@pytest.mark.parametrize("clock", ["stamps", "x", "both"])
def test_segments_follow_on_or_leave_a_gap(survey, x_columns, clock):
    segments = [
        segment(
            x_columns,
            x=T + at_s * (clock != "stamps"),
            Time=f"12:00:{at_s * (clock != 'x'):02}.25",
        )
        for at_s in (0, 1, 4)
    ]
    trace = survey(lvm(*segments, x_columns=x_columns), timezone="UTC")["roof"]
    np.testing.assert_array_equal(trace.values, np.r_[X, X, [np.nan] * 200, X])
    assert (trace.rate_hz, trace.start) == (100, START)


def test_a_rounded_step_gives_way_to_the_x_column_or_the_segments_starts(survey):
    values = np.tile(X, 41)[:4096]
    assert survey(lvm(segment("One", values, 1 / 1024), x_columns="One"))["roof"].rate_hz == 1024
    segments = [segment("No", values, 1 / 1024, Time=f"12:00:0{at_s}") for at_s in (0, 4, 8)]
    trace = survey(lvm(*segments))["roof"]
    assert (trace.rate_hz, len(trace.values), trace.flags) == (1024, 3 * 4096, ())


def test_the_step_that_labview_gives_a_plain_array_is_no_rate(survey):
    for x_columns in ("No", "One"):
        assert "rate" in survey(lvm(segment(x_columns, X, 1), x_columns=x_columns))["roof"].lacks


def test_single_readings_are_timed_by_x_or_by_their_headers(survey):
    by_x = lvm(segment("One", X[:20], 1, x=np.arange(20) / 2, Samples=1), x_columns="One")
    stamped = lvm(*(segment("No", [X[n]], 1, Time=f"12:00:{n / 2:04.1f}") for n in range(20)))
    for content in (by_x, stamped):
        trace = survey(content)["roof"]
        assert (trace.rate_hz, trace.flags) == (2, ())
        assert np.array_equal(trace.values, X[:20])


@pytest.mark.parametrize("x_columns", ["No", "One"])
def test_a_slower_channel_keeps_its_rate_over_several_blocks(survey, x_columns):
    channels, tags = {"air": X[:10], "roof": X}, {"Delta_X": ["0.100000", "0.010000"]}
    first, second = (
        lvm_segment(channels, 0.01, x_columns, T + at_s, Y_Unit_Label="m", **tags)
        for at_s in (0, 1)
    )
    traces = survey(lvm(first + second.partition("Comment\n")[2], x_columns=x_columns))
    assert [(t.rate_hz, t.flags) for t in traces.values()] == [(10, ()), (100, ())]
    assert np.array_equal(traces["air"].values, np.tile(X[:10], 2))


def test_an_absolute_x_dates_the_samples_in_utc(survey):
    content = lvm(segment("One", x=T + START.timestamp() + 2082844800), x_columns="One")
    trace = survey(content)["roof"]
    assert (trace.start, trace.rate_hz, trace.lacks) == (START, 100, {})


def test_1904_is_no_date_and_a_missing_unit_is_asked_for(survey):
    trace = survey(lvm(segment(Date="1903/12/31", Y_Unit_Label=None)))["roof"]
    assert (trace.start, set(trace.lacks)) == (None, {"unit"})


def test_names_and_units_are_utf8(survey):
    text = lvm(lvm_segment({"Träger\\2C Süd": X}, 0.01, Y_Unit_Label="µg")).decode("cp1252")
    trace = survey((text.removesuffix("\r\n") + "\tgeprüft\r\n").encode())["Träger, Süd"]
    np.testing.assert_allclose(trace.values, X * 9.80665e-6)


@pytest.mark.parametrize(("name", "unit"), [("roof", "µg"), ("roof (µg)", None)])
def test_a_unit_in_another_encoding_takes_only_an_answer_that_fits(survey, name, unit):
    content = lvm(lvm_segment({name: X}, 0.01, Y_Unit_Label=unit))
    for wrong in (None, "g", "mg"):
        assert "not UTF-8" in survey(content, unit=wrong)["roof"].lacks["unit"]
    np.testing.assert_allclose(survey(content, unit="ug")["roof"].values, X * 9.80665e-6)


@pytest.mark.parametrize("x_columns", ["No", "One"])
@pytest.mark.parametrize("x_runs_on", [False, True])
@pytest.mark.parametrize(
    ("date", "times"),
    [("2024/03/31", ("01:59:59", "03:00:00")), ("2024/10/27", ("02:59:59", "02:00:00"))],
)
def test_a_change_of_the_clocks_is_no_gap_or_overlap(survey, x_columns, x_runs_on, date, times):
    segments = (
        segment(x_columns, x=T + n * x_runs_on, Date=date, Time=time)
        for n, time in enumerate(times)
    )
    trace = survey(lvm(*segments, x_columns=x_columns), timezone="Europe/Rome")["roof"]
    assert (trace.start.isoformat()[11:], trace.flags, trace.lacks) == ("00:59:59+00:00", (), {})
    assert np.array_equal(trace.values, np.tile(X, 2))


def test_nan_is_a_gap_and_special_blocks_and_blank_lines_are_passed_over(survey):
    values = np.where(np.arange(100) == 5, np.nan, X)
    lines = segment(values=values).splitlines(keepends=True)
    text = "".join([*lines[:3], SPECIAL, *lines[3:50], "\t\n", SPECIAL, *lines[50:], "\n"])
    trace = survey(lvm(text))["roof"]
    np.testing.assert_array_equal(trace.values, values)
    assert "truncated" not in trace.flags


def test_a_spectrum_is_no_time_history(survey):
    with pytest.raises(InputError, match="holds no samples against time"):
        survey(lvm(segment(X_Dimension="Frequency")))


def test_a_last_block_that_is_not_whole_is_flagged(survey):
    assert survey(lvm(segment(Samples=50)))["roof"].flags == ()
    assert survey(lvm(segment(Samples=40)))["roof"].flags == ("truncated",)


def test_a_long_file_is_read_in_pieces(survey, monkeypatch):
    segments = [SPECIAL + segment(Time=f"12:00:{at_s:02}.25") for at_s in range(8)]
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr(lvm_rows, "_BATCH_BYTES", 1500)
    for block_bytes in (7, 100, 999):
        monkeypatch.setattr(lvm_text, "_BLOCK_BYTES", block_bytes)
        trace = survey(lvm(*segments))["roof"]
        assert np.array_equal(trace.values, np.tile(X, 8))
        assert not trace.flags
