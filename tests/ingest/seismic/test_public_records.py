"""Every figure that the public records' SOURCE.md tables give."""

from datetime import UTC, datetime

import pytest

import ingest
from ingest.source import Hints, SourceFile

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


def assert_points(header, words):
    word = words.split()[0].title()
    assert header.azimuth_deg == (int(word) % 360 if word.isdigit() else None)
    assert (header.vertical, header.direction) == (word == "Up", word * (word in ("Tran", "Long")))


def rows_with(folder, column):
    return [row for rows in tables(folder).values() for row in rows if column in row]


V0_M_S2 = 0.794729e-6 / 1.2 * G  # for one count, from that file's header
SAMPLES = {  # the start, SI for one of the table's units, and what is asked for
    "cosmos/NP1795-n.305.v0c": ("2019-05-05T06:47:39.932", V0_M_S2, ""),
    "cosmos/Cosmos12TimeSeriesTest.v1": ("2005-06-16T20:53:04.4", 0.01, ""),
    "cosmos/*.V2c": ("2018-11-30T17:29:39.137", 0.01, ""),
    "csmip/CE89146.V1": ("2012-02-13T21:06:45", G, ""),
    "csmip/CE89146.V2": ("2012-02-13T21:06:45", 0.01, ""),
    "csmip/ce36456p_CE36456.V2": ("1983-05-02T23:42:48.2", 0.01, ""),
    "esm/*.ASC": ("2019-07-28T16:09:05.7", 0.01, ""),
    "knet/AOM*": ("as listed", 0.01, ""),
    "miniseed/C*[ds]": ("as listed", 1, ""),
    "peer-at2/*.AT2": (None, G, ""),
    "sac/CRLZ*": ("as listed", 1, ""),
    "sac/*.sac*": ("as listed", 1, "unit"),
    "smc/0111a.smc": ("1989-10-18T00:04", 0.01, ""),
}


@pytest.mark.parametrize("pattern", SAMPLES)
def test_format_samples(real_data, pattern):
    start, scale, lacks = SAMPLES[pattern]
    paths = list((real_data / "formats").glob(pattern))
    assert paths
    for path in paths:
        traces = ingest.survey([SourceFile("renamed", path)], Hints())
        for trace, row in zip(traces, tables(path.parent)[path.name], strict=True):
            peak = float(row["largest absolute value"].split()[0]) * scale
            assert (len(trace.values), trace.rate_hz) == (int(row["samples"]), int(row["rate Hz"]))
            assert (trace.peak, "".join(trace.lacks)) == (pytest.approx(peak, rel=1e-5), lacks)
            if start == "as listed":
                assert (trace.name, trace.start) == (row["channel"], utc(row["start"]))
            else:
                assert trace.start == (start and utc(start))


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def test_miniseed_with_its_stationxml(real_data, read_path):
    (trace,) = read_path(*(real_data / "formats/miniseed").glob("CI.CLC.*"))
    assert (trace.quantity, trace.peak) == ("acceleration", pytest.approx(682232 / 213945))
    assert trace.header.azimuth_deg == 90


def test_miniseed_gaps(real_data, read_path):
    path = real_data / "formats/miniseed/gaps.mseed"
    (trace,), rows = read_path(path), tables(path.parent)[path.name]
    assert trace.recorded == sum(int(row["samples"]) for row in rows)
    for row in rows:
        first = round((utc(row["start"]) - trace.start).total_seconds() * 200)
        segment = trace.values[first : first + int(row["samples"])]
        assert abs(segment).max() == int(row["largest absolute value"])


def test_film_record(real_data, read_path):
    (trace,) = read_path(real_data / "formats/smc/891018_1.sma-1.0444a.smc")
    assert (trace.start, trace.flags) == (utc("1989-10-18T00:04"), ("jitter",))
    assert trace.duration_s == pytest.approx(30.07, abs=0.01)
    assert trace.recorded == 20624
    assert trace.peak == pytest.approx(0.80191, rel=1e-3)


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
            assert trace.header.place == row["place (header)"]
            assert_points(trace.header, row["direction"])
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
        assert trace.header.place == row["place (header)"]
        assert_points(trace.header, row["azimuth"])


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


def test_two_unclocked_earthquakes_keep_their_own_times(real_data, read_path):
    paths = sorted((real_data / "painter-street-overpass").glob("petrolia*.zip"))
    both, (main, after) = read_path(*paths), (read_path(path) for path in paths)
    for whole, early, late in zip(both, main, after, strict=True):
        assert (whole.start, whole.recorded) == (early.start, early.recorded + late.recorded)
        apart_s = (late.start - early.start).total_seconds()
        assert whole.duration_s == pytest.approx(apart_s + late.duration_s, abs=0.02)
