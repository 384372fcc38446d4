"""Several files make one record."""

import io
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.errors import InputError
from domain.trace import Mark, Trace
from ingest import spool
from ingest.source import Saved
from ingest.table_writer import write_csv

START = datetime(2024, 5, 1, tzinfo=UTC)
VALUES = np.random.default_rng(0).normal(size=1000)


def part(first, stop, values=VALUES, name="roof", rate_hz=100.0, start=START):
    when = {"start": start + timedelta(seconds=first / 100)} if start else {}
    return write_csv(
        [
            Trace(each, factor * values[first:stop], rate_hz, elapsed_start_s=first / 100, **when)
            for each, factor in ((name, 1), ("base", 2))
        ]
    )


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    cuts=st.lists(st.integers(1, 99), unique=True, max_size=4),
    overlap=st.integers(0, 5),
    start=st.sampled_from([START, None]),
    order=st.randoms(),
)
def test_a_record_cut_into_files_reads_whole_in_any_order(read, cuts, overlap, start, order):
    edges = [0, *sorted(10 * cut for cut in cuts), 1000]
    files = [
        (f"{first}.csv", part(first, stop + overlap, start=start))
        for first, stop in zip(edges, edges[1:], strict=False)  # noqa: RUF007
    ]
    order.shuffle(files)
    roof = next(trace for trace in read(dict(files)) if trace.name == "roof")
    np.testing.assert_array_equal(roof.values, VALUES)
    assert (roof.start, roof.flags) == (start, ("duplicate",) if overlap and cuts else ())


def test_time_between_files_is_a_gap(read):
    roof, _ = read({"a": part(0, 300), "b": part(450, 1000)})
    assert np.flatnonzero(np.isnan(roof.values)).tolist() == list(range(300, 450))


def test_where_files_disagree_neither_is_believed(read):
    roof, _ = read({"a": part(0, 520), "b": part(500, 1000, VALUES + 1)})
    assert np.flatnonzero(np.isnan(roof.values)).tolist() == list(range(500, 520))
    assert roof.marks == (Mark("overlap", 5.0, 5.2),)


def test_rates_that_differ_in_the_sixth_digit_are_one_rate(read):
    roof, _ = read({"a": part(0, 600), "b": part(600, 1000, rate_hz=100.0002)})
    np.testing.assert_array_equal(roof.values, VALUES)


def test_a_rate_that_changes_is_refused(read):
    with pytest.raises(InputError, match=r"^b: .*changes its rate"):
        read({"a": part(0, 600), "b": part(600, 1000, rate_hz=50)})


def test_earthquakes_a_year_apart_are_refused_and_take_no_memory(read):
    with pytest.raises(InputError, match=r"^b: .*one by one"):
        read({"a": part(0, 600), "b": part(0, 600, start=START + timedelta(days=365))})


def test_two_sensors_of_one_name_are_kept_apart(read):
    traces = read({"north.csv": part(0, 600), "south.csv": part(0, 600, VALUES[::-1])})
    assert {t.name for t in traces} == {"north/roof", "south/roof", "north/base", "south/base"}


def test_one_channel_files_are_never_joined_when_they_are_named_for_two_channels(read):
    files = {
        f"{name}.csv": write_csv([Trace("acc", VALUES, 100, start=START + timedelta(hours=hours))])
        for name, hours in (("roof", 0), ("base", 1))
    }
    traces = read(files, channels={"roof": Saved(), "base": Saved()})
    assert [(trace.name, len(trace.values)) for trace in traces] == [(n, 1000) for n in files]


def test_a_record_kept_on_disk_reads_the_same(read, monkeypatch):
    files = {"a": part(0, 520), "b": part(500, 1000)}
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(spool, "_FILE_BYTES", 10_000)
    monkeypatch.setattr("ingest.archive._IN_MEMORY_BYTES", 0)
    traces = read(zipped.getvalue())
    for _ in range(2):
        for trace, factor in zip(spool.in_turn(traces), (1, 2), strict=True):
            assert not trace.values.flags.writeable
            np.testing.assert_array_equal(trace.values, factor * VALUES)


def test_one_channel_files_of_one_name_go_by_their_folders(read):
    files = {"a/0.csv": "1.5\n2.5\n3.0\n", "b/0.csv": "4.5\n0.5\n1.0\n"}
    assert [trace.name for trace in read(files, unit="g", rate_hz=100)] == list(files)
