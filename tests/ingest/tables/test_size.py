"""A table too large for memory reads as a small one does, and one past a limit is refused."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import ingest
from domain.errors import InputError
from ingest import limits
from ingest.source import Hints, SourceFile
from ingest.tables import frames, rows, store, text
from tests.ingest.tables.files import parquet

START = datetime(2024, 3, 21, tzinfo=UTC)
KEPT = [*range(2000), *range(1990, 2500), *range(2600, 4000)]
FRAME = pl.DataFrame(
    {
        "time": [f"{START + timedelta(seconds=n / 100):%d/%m/%Y %H:%M:%S.%f}Z" for n in KEPT],
        "fast (g)": [np.sin(n) for n in KEPT],
        "note": ["ok"] * len(KEPT),
        "slow (mm)": [float(n) if n % 50 == 7 else None for n in KEPT],
    }
)
CSV = FRAME.write_csv()
FILES = {
    "clean": CSV.encode(),
    "double spaced": CSV.replace("\n", "\r\n\r\n").encode(),
    "padded": CSV.replace(",", " , ").encode(),
    "comments": CSV.replace("7.0\n", "7.0\n# checked\n").encode(),
    "carriage returns": CSV.replace("\n", "\r").encode(),
    "parquet": parquet(FRAME),
}


@pytest.mark.parametrize("kind", FILES)
def test_in_pieces_and_on_disk_is_the_same(read, monkeypatch, tmp_path, kind):
    expected = read(CSV)
    assert [(t.rate_hz, t.recorded, t.flags) for t in expected] == [
        (100, 3900, ("duplicate",)),
        (2, 78, ()),
    ]
    monkeypatch.setattr(text, "STRETCH_BYTES", 40_000)
    monkeypatch.setattr(store, "IN_MEMORY_BYTES", 60_000)
    monkeypatch.setattr(frames, "_TEXT_BLOCK_ROWS", 1500)
    (path := tmp_path / "[a] *.dat").write_bytes(FILES[kind])
    for found, trace in zip(ingest.read([SourceFile("a", path)], Hints()), expected, strict=True):
        assert (found.name, found.start, found.marks) == (trace.name, trace.start, trace.marks)
        np.testing.assert_array_equal(found.values, trace.values)


def test_a_fault_far_down_keeps_its_line(read, monkeypatch):
    monkeypatch.setattr(text, "STRETCH_BYTES", 70_000)
    with pytest.raises(InputError, match="line 7005 has 'x'"):
        read(FILES["double spaced"].replace(repr(float(np.sin(KEPT[3501]))).encode(), b"x"))


def wide(channels):
    header = ",".join(["time (s)", *(f"c{n} (g)" for n in range(channels))])
    return "\n".join([header, *(f"{n}" + ",0.5" * channels for n in range(3)), ""])


def test_a_thousand_channels_are_read(read):
    assert len(read(wide(1000))) == 1000


@pytest.mark.parametrize("channels", [1001, 50_000])
def test_more_are_refused_before_any_row_is_read(read, monkeypatch, channels):
    monkeypatch.delattr(rows.RowReader, "read")
    with pytest.raises(InputError, match="limit of 1,000 channels"):
        read(wide(channels))


@pytest.mark.parametrize("kind", ["clean", "parquet"])
def test_too_many_rows_are_refused_before_any_is_read(read, monkeypatch, kind):
    monkeypatch.delattr(rows.RowReader, "read")
    monkeypatch.setattr(limits, "MAX_CHANNEL_SAMPLES", len(KEPT) - 1)
    with pytest.raises(InputError, match="past the limit of 3,909 samples"):
        read(FILES[kind])
