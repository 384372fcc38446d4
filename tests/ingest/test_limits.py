import tracemalloc

import pytest

from benchmarks.ingest_files import peer_at2, zipped
from domain.errors import InputError
from ingest import limits

AT2 = peer_at2([0.1] * 10)


@pytest.mark.parametrize(
    ("limit", "value", "files"),
    [
        ("MAX_FILE_BYTES", len(AT2) - 1, {"b": AT2}),
        ("MAX_RECORD_BYTES", len(AT2) + 1, {"a": AT2, "b": AT2}),
        ("MAX_FILES", 1, {"a": AT2, "b": AT2}),
        ("MAX_FILES", 1, {"b": zipped({"x": AT2, "y": AT2})}),
        ("MAX_UNZIPPED_BYTES", len(AT2) + 1, {"a": zipped({"x": AT2}), "b": zipped({"y": AT2})}),
        ("MAX_CHANNELS", 1, {"a": AT2, "b": AT2}),
        ("MAX_TABLE_LINES", 2, {"b": "t (s),a (g)\n0,1\n1,1\n2,1\n"}),
        ("MAX_SAMPLES", 19, {"a": AT2, "b": AT2}),
        ("MAX_SAMPLES", 5, {"b": "t (s),a (g),b (g)\n0,1,2\n1,1,2\n2,1,2\n"}),
    ],
)
def test_each_limit_refuses_and_names_the_file(read, monkeypatch, limit, value, files):
    assert read(files)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=r"^b: .*(limit|past)"):
        read(files)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"t (s),a (g)\n0,1\n0.01,1\n0.02,1\n90000000,1\n90000000.01,1\n", "jumps at line 5"),
        (peer_at2([0.1], "NPTS=999999999, DT= .01 SEC"), "samples"),
        (zipped({"a.csv": bytes(limits.MAX_UNZIPPED_BYTES + 1)}), "unzips to more"),
    ],
    ids=["time jump", "header count", "zip"],
)
def test_a_small_file_cannot_claim_much_memory(read, content, words):
    read("t (s),a (g)\n0,1\n1,1\n")  # so that imports are not counted
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=words):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("rate_hz", [0, -1, float("nan"), float("inf")])
def test_an_impossible_rate_is_refused(read, rate_hz):
    with pytest.raises(InputError, match="not plausible"):
        read("a (g)\n1\n2\n", rate_hz=rate_hz)
