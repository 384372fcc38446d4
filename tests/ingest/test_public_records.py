"""Every figure that the public records' SOURCE.md tables give."""

import re
from datetime import UTC, datetime

import pytest

from domain.errors import InputError

G = 9.80665


@pytest.fixture
def read_path(read):
    return lambda *paths, **hints: read({path.name: path.read_bytes() for path in paths}, **hints)


def tables(folder):
    """The rows of each table in SOURCE.md, by the heading above it."""
    found, heading, names = {}, "", None
    for line in (folder / "SOURCE.md").read_text().splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if not line.startswith("|"):
            heading, names = line.lstrip("# ") if line.startswith("#") else heading, None
        elif names is None:
            names = cells
        elif not line.startswith("|---"):
            found.setdefault(heading, []).append(dict(zip(names, cells, strict=True)))
    return found


def rows_with(folder, column):
    return [row for rows in tables(folder).values() for row in rows if column in row]


@pytest.mark.parametrize(
    ("path", "start"),
    [
        ("csmip/CE89146.V2", datetime(2012, 2, 13, 21, 6, 45, tzinfo=UTC)),
        ("csmip/ce36456p_CE36456.V2", datetime(1983, 5, 2, 23, 42, 48, 200000, tzinfo=UTC)),
        ("smc/0111a.smc", datetime(1989, 10, 18, 0, 4, tzinfo=UTC)),
        ("peer-at2/RSN753_LOMAP_CLS000.AT2", None),
        ("peer-at2/IELC180.AT2", None),
    ],
)
def test_format_samples(real_data, read_path, path, start):
    path = real_data / "formats" / path
    for trace, row in zip(read_path(path), tables(path.parent)[path.name], strict=True):
        peak = float(row["largest absolute value"]) * {"g": G, "cm/s2": 0.01}[row["unit"]]
        assert (len(trace.values), trace.rate_hz) == (int(row["samples"]), int(row["rate Hz"]))
        assert (trace.start, trace.peak) == (start, pytest.approx(peak, rel=1e-5))


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("csmip/*.V1", "V1"),
        ("smc/891018*", "uneven"),
        *[(f"{name.lower()}/*", name) for name in ("COSMOS", "ESM", "HDF5", "LVM", "SAC", "TDMS")],
        *[("knet/*", "K-NET"), ("mat/*", "MATLAB"), ("miniseed/*", "miniSEED|StationXML")],
        *[("toa5/*", "TOA5"), ("uff58/*", "UFF"), ("xlsx/*", "spreadsheet")],
    ],
)
def test_other_formats_are_refused_by_name(real_data, read_path, pattern, words):
    paths = [path for path in (real_data / "formats").glob(pattern) if path.name != "SOURCE.md"]
    assert paths
    for path in paths:
        with pytest.raises(InputError) as refusal:
            read_path(path, unit="g", rate_hz=100)
        assert re.search(words, refusal.value.cause)


@pytest.mark.parametrize(
    ("name", "zips"), [("painter-street-overpass", 7), ("ridgecrest-brown-road-bridge", 3)]
)
def test_bridge_zips(real_data, read_path, name, zips):
    folder = real_data / name
    events = rows_with(folder, "event")
    assert len(events) == zips
    for event in events:
        path = folder / event["path"].strip("`").rpartition("/")[2]
        expected = {row["station channel"]: row for row in tables(folder)[path.name]}
        traces = read_path(path)
        assert [trace.name for trace in traces] == list(expected)
        origin = datetime.fromisoformat(event["event"][:19] + "Z")
        for trace in traces:
            row = expected[trace.name]
            assert len(trace.values) == int(row["samples"])
            assert trace.rate_hz == int(event["rate Hz"])
            assert trace.peak * 100 == pytest.approx(abs(float(row["peak cm/s2"])), abs=0.002)
            # Brown Road's clocks are wrong by up to an hour.
            assert abs((trace.start - origin).total_seconds()) < (60 if zips == 7 else 3700)


def test_berkeley(real_data, read_path):
    folder = real_data / "berkeley-great-western-savings-2018"
    rows = rows_with(folder, "azimuth")
    assert len(rows) == 14
    for trace, row in zip(read_path(*(folder / row["file"] for row in rows)), rows, strict=True):
        assert (trace.name, len(trace.values), trace.rate_hz) == (row["file"], 8200, 200)
        assert trace.start == datetime(2018, 1, 4, 10, 39, tzinfo=UTC)
        assert trace.peak * 100 == pytest.approx(float(row["peak cm/s2"]), abs=0.006)


def test_imperial_county(real_data, read_path):
    folder = real_data / "imperial-county-services-1979"
    rows = rows_with(folder, "peak g")
    for trace, row in zip(read_path(folder / "record.csv"), rows, strict=True):
        assert (trace.name, len(trace.values), trace.rate_hz) == (f"ch{row['channel']}", 5805, 100)
        assert trace.peak / G == pytest.approx(float(row["peak g"]), abs=6e-5)


def test_san_bernardino(real_data, read_path):
    folder = real_data / "san-bernardino-6-storey-hotel"
    rows = rows_with(folder, "peak top accel.")
    assert len(rows) == 21
    for path, row in zip(sorted(folder.glob("event-*.csv")), rows, strict=True):
        roof = read_path(path)[2]
        assert (roof.name, roof.rate_hz) == ("roof", 50)
        assert len(roof.values) == int(row["samples before padding"])
        assert roof.peak * 100 == pytest.approx(float(row["peak top accel."]), abs=0.06)


@pytest.mark.parametrize(
    ("name", "count"), [("ground-motions-at2", 120), ("ground-motions-fema-p695", 44)]
)
def test_ground_motions(real_data, read_path, name, count):
    rows = rows_with(real_data / name, "PGA g")
    assert len(rows) == count
    for row in rows:
        (trace,) = read_path(real_data / name / row["file"], unit="g")
        assert (trace.name, len(trace.values)) == (row["file"], int(row["samples"]))
        assert trace.rate_hz == pytest.approx(1 / float(row["dt s"]), rel=1e-12)
        assert trace.peak / G == pytest.approx(float(row["PGA g"]), abs=6e-5)
