import io
import re
from datetime import UTC, datetime

import numpy as np
import obspy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.errors import InputError
from domain.timing import cut
from domain.trace import Trace
from ingest.miniseed_writer import seed_ids, write_miniseed

START = datetime(2022, 4, 4, 15, 16, 25, 123457, tzinfo=UTC)


@pytest.mark.parametrize("rate_hz", [1 / 600, 50, 99.99873, 128, 1000, 51200])
@settings(max_examples=10, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 999),
    lost=st.sampled_from([0, 0.01, 0.4]),
    quantity=st.sampled_from(["acceleration", "counts"]),
    blocks=st.integers(1, 3),
)
def test_write_then_read_gives_the_same_samples(read, seed, rate_hz, lost, quantity, blocks):
    rng = np.random.default_rng(seed)
    values = rng.normal(0, 1e6, (2, 1200))
    values = values.round() if quantity == "counts" else values
    values[:, 1:-1][rng.random((2, 1198)) < lost] = np.nan
    traces = [Trace(f"Roof {n}", row, rate_hz, quantity, START) for n, row in enumerate(values)]
    ids, span_s = seed_ids(traces), traces[0].duration_s / blocks
    parts = (cut(traces, n * span_s, (n + 1) * span_s) for n in range(blocks))
    content = b"".join(write_miniseed(part, ids) for part in parts)
    for trace, again in zip(traces, read({"a": content}, unit=traces[0].unit), strict=True):
        assert (again.name, again.start, again.flags) == (ids[trace.name], START, ())
        assert again.rate_hz == pytest.approx(rate_hz, rel=1e-7)
        np.testing.assert_array_equal(again.values, trace.values)


def test_obspy_reads_each_side_of_a_gap(read):
    values = np.array([0.1, 1 / 3, np.nan, np.nan, -1e-12])
    early, late = obspy.read(
        io.BytesIO(write_miniseed([Trace("CI.CLC..HNE", values, 100, start=START)]))
    )
    assert (early.id, early.data.tolist(), late.data.tolist()) == (
        "CI.CLC..HNE",
        [0.1, 1 / 3],
        [-1e-12],
    )
    assert late.stats.starttime - early.stats.starttime == pytest.approx(0.04)


def test_counts_that_are_whole_in_only_some_blocks_read_back(read):
    trace = Trace("a", np.array([1, 2, 3.5, 4, 5, 6]), 1, "counts", START)
    content = b"".join(write_miniseed(cut([trace], at_s, at_s + 2)) for at_s in (0, 2, 4))
    np.testing.assert_array_equal(read({"a": content}, unit="counts")[0].values, trace.values)


def test_every_name_gets_its_own_valid_id():
    names = ["roof east", "roof-east", "屋上", "7", "XX.ROOFE..HN1", "BO.AOM008..EW", "C0001"]
    ids = seed_ids([Trace(name, np.zeros(1), 200) for name in names])
    assert (ids["XX.ROOFE..HN1"], ids["7"]) == ("XX.ROOFE..HN1", "XX.7..HN1")
    assert len(set(ids.values())) == len(names)
    assert all(re.fullmatch(r"XX\.[A-Z0-9]{1,5}\.\.HN1", seed_id) for seed_id in ids.values())


def test_an_undated_trace_is_refused():
    with pytest.raises(InputError, match=r"^roof: has no clock time"):
        write_miniseed([Trace("roof", np.zeros(3), 100)])


def test_a_rate_that_the_format_cannot_hold_is_refused():
    with pytest.raises(InputError, match="export it as CSV"):
        write_miniseed([Trace("roof", np.zeros(3), 51200.3, start=START)])
