"""Whatever happens to a file, it is read or refused by name."""

import os
from datetime import timedelta
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import ingest_files as made
from domain.errors import InputError

EXAMPLES = int(os.environ.get("SHM_FUZZ_EXAMPLES", 50))
VALUES = np.linspace(-9, 9.5, 20)
COUNTS = np.random.default_rng(0).integers(-50_000, 50_000, 240)
RECORDS = {
    f"miniseed {n}": made.miniseed_records(COUNTS, version=n, record_bytes=256) for n in (2, 3)
}
FILES = {
    "v1": made.csmip_v1(VALUES / 10),
    "v1 pairs": made.csmip_v1(VALUES / 10, times_s=np.linspace(0, 0.1, 20)),
    "v2": made.csmip_v2(VALUES, 1),
    "v2 old": made.csmip_v2(VALUES, 2, old_layout=True),
    "cosmos v0": made.cosmos(COUNTS[:20], volume=0, reals={22: 0.5, 42: 1.25}),
    "cosmos v2": made.cosmos(VALUES),
    "smc": made.usgs_smc(VALUES),
    "smc pairs": made.usgs_smc(np.c_[np.linspace(0, 0.3, 20), VALUES].ravel(), rate_hz=1.7e38),
    "at2": made.peer_at2(VALUES),
    "esm": made.esm(VALUES),
    "knet": made.knet(COUNTS[:20]),
    "evt": made.kinemetrics_evt(COUNTS[:60].reshape(-1, 2), bitmap=0b11),
    "sac": made.sac(VALUES),
    "zip": made.zipped({"a.AT2": made.peer_at2(VALUES)}),
    "stationxml": made.station_xml(made.xml_channel(4e5)),
    **{kind: b"".join(records) for kind, records in RECORDS.items()},
}
SCRAPS = [bytes([code]) for code in b'\n\r,;\t "-.:#(09\0\x7f\x80\xff']
SCRAPS += [b"", b"e999", b"nan", b"9" * 20, b"\xff" * 4, b"\x7f\x80\0\0", b"\0" * 4]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 9999),
        st.sampled_from([None, None, None, 0, 1, 2, 9, 40, 9999]),  # None overwrites
        st.sampled_from(SCRAPS) | st.binary(max_size=4),
    ),
    min_size=1,
    max_size=4,
)


def upload(kind, content):
    beside = {"damaged not": FILES["miniseed 2"]} if kind == "stationxml" else {}
    return {"damaged": content} | beside


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", FILES)
@settings(max_examples=EXAMPLES, derandomize=True, deadline=timedelta(seconds=10))
@given(edits=EDITS)
def test_a_damaged_file_is_read_or_refused_by_name(read, kind, edits):
    content = FILES[kind]
    for place, removed, inserted in edits:
        place %= len(content) + 1
        end = place + (len(inserted) if removed is None else removed)
        content = content[:place] + inserted + content[end:]
    try:
        traces = read(upload(kind, content), unit="g", rate_hz=100, timezone="Europe/Rome")
    except InputError as error:
        assert str(error).startswith("damaged")
    else:
        assert traces
        for trace in traces:
            assert len(trace.values) and not np.isinf(trace.values).any()
            assert "".join((trace.name, trace.header.place, trace.header.logger)).isprintable()


@pytest.mark.parametrize("kind", FILES)
def test_a_cut_file_is_refused_or_flagged_or_has_lost_nothing(read, kind):
    content = FILES[kind]
    whole = read(upload(kind, content), unit="g")
    # Nothing in miniSEED says how many records there should be.
    unseen = set(accumulate(map(len, RECORDS.get(kind, ()))))
    lengths = {*range(100, len(content), 23), *range(len(content) - 90, len(content))} - unseen
    noticed = 0
    for length in lengths:
        try:
            traces = read(upload(kind, content[:length]), unit="g")
        except InputError as error:
            noticed += error.source.startswith("damaged")
            continue
        for trace, uncut in zip(traces, whole, strict=True):
            kept = len(trace.values) if "truncated" in trace.flags else None
            np.testing.assert_array_equal(trace.values, uncut.values[:kept])
        noticed += all("truncated" in trace.flags for trace in traces)
    assert noticed > len(lengths) * 0.6


@pytest.mark.parametrize("kind", ["v1", "v2", "cosmos v2"])
def test_a_cut_in_a_later_channel_is_refused(read, kind):
    for length in (3, 200, len(FILES[kind]) - 100):
        with pytest.raises(InputError, match="cut short"):
            read({"a": FILES[kind] + FILES[kind][:length]})


@pytest.mark.parametrize(
    "content",
    [
        FILES["v2"].replace(b"    20 points", b"999999999 points"),
        FILES["cosmos v2"].replace(b"      20 pts", b"999999999 pts"),
        FILES["esm"].replace(b"NDATA: 20", b"NDATA: 999999999"),
        FILES["knet"].replace(b"(s)  0.2", b"(s)  9999999"),
        FILES["sac"][:316] + b"\xff\xff\xff\x7f" + FILES["sac"][320:],
    ],
    ids=["v2", "cosmos", "esm", "knet", "sac"],
)
def test_a_header_that_promises_too_much_is_refused(read, content):
    with pytest.raises(InputError, match="limit"):
        read({"a": content})
