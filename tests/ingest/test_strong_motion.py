from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks.ingest_files import csmip_v2, peer_at2, usgs_smc, zipped
from domain.errors import InputError

VALUES = np.random.default_rng(0).uniform(-990, 990, 43).round(1)
V3 = b"Response and Fourier amplitude spectra (78 periods)\n 1.0 2.0\n 3.0 4.0\n"


@pytest.mark.parametrize("old_layout", [False, True])
def test_v2_gives_acceleration_by_station_channel(read, old_layout):
    both = csmip_v2(VALUES, 12, old_layout=old_layout) + csmip_v2(-VALUES, 7, old_layout=old_layout)
    seven, twelve = read({"station.dat": both + b"\x1a" * 20}, unit="g", rate_hz=5)
    assert (seven.name, twelve.name, seven.aliases, seven.rate_hz) == ("7", "12", (), 100)
    np.testing.assert_allclose(twelve.values, VALUES / 100)
    np.testing.assert_allclose(seven.values, -VALUES / 100)


@pytest.mark.parametrize(
    ("time_line", "start"),
    [
        ("Start time: 12/20/22, 10:34: 1.0 UTC (GPS)", (2022, 12, 20, 10, 34, 1)),
        ("Trigger time: 05/02/83, 16:42:48.2 PDT", (1983, 5, 2, 23, 42, 48, 200000)),
        ("Trigger time: 12/31/99, 20:00:00.0 PST", (2000, 1, 1, 4)),
        ("Start time:  8/22/19, 20:47:17.*(*LoQ*)", (2019, 8, 22, 20, 47, 17)),
        ("", (2022, 4, 4, 15, 16, 20, 500000)),
    ],
)
def test_v2_start_is_utc(read, time_line, start):
    (trace,) = read({"a": csmip_v2(VALUES, time_line=time_line)}, timezone="Asia/Tokyo")
    assert trace.start == datetime(*start, tzinfo=UTC)


def test_the_origin_time_never_stands_beside_a_real_start(read):
    clocked, unclocked = read({"a": csmip_v2(VALUES, 1), "b": csmip_v2(VALUES, 2, time_line="")})
    assert clocked.start is not None
    assert unclocked.start is None


def test_a_zip_gives_each_channel_once_and_passes_over_the_rest(read):
    one, two = csmip_v2(VALUES, 1), csmip_v2(-VALUES, 2)
    members = {
        "ALL.V2": one + two,
        "event/CHAN002.V2": two,
        "CHAN002.V3": V3,
        "CHAN002.V1": b"Uncorrected Accelerogram Data\n 1 2\n",
        "ReadMe.txt": b"Channels\n17 18\n19 20\n",
        "map.png": b"\x89PNG\0\0",
        "__MACOSX/._ALL.V2": b"\0\5",
    }
    traces = read({"event.zip": zipped({"inner.zip": zipped(members)})})
    assert [(t.name, t.aliases) for t in traces] == [("1", ()), ("2", ("CHAN002.V2", "CHAN002"))]


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_folders_notes_do_not_spoil_its_record(read, is_zipped):
    folder = {
        "record.csv": b"time (s),roof (g)\n0,1\n0.01,2\n",
        "NOTES.md": b"| Channel | Height |\n|---|---|\n| 1 | 24.9 |\n| 2 | 0.0 |\n| 3 | 5.1 |\n",
        "structure.toml": b'name = "Town hall"\n',
    }
    traces = read({"folder.zip": zipped(folder)} if is_zipped else folder)
    assert [trace.name for trace in traces] == ["roof"]


@pytest.mark.parametrize("record", [csmip_v2(VALUES, 1), b"time (s),1 (g)\n0,1\n0.01,2\n"])
def test_a_list_of_stations_does_not_hold_up_a_record(read, record):
    stations = {"stations.csv": b"channel,height,azimuth\n1,0,90\n2,0,0\n3,7.5,90\n"}
    traces = read({"event.zip": zipped(stations | {"record": record})}, wanted=frozenset({"1"}))
    assert [trace.name for trace in traces] == ["1"]
    with pytest.raises(InputError, match="no column that is named"):
        read(stations, wanted=frozenset({"1"}))


def test_two_different_copies_of_a_channel_are_refused(read):
    with pytest.raises(InputError, match=r"b\.v2: holds channel 1 as a\.v2 does"):
        read({"a.v2": csmip_v2(VALUES), "b.v2": csmip_v2(-VALUES)})


@pytest.mark.parametrize("content", [b"", b"\0" * 500])
def test_a_wrecked_member_is_not_passed_over(read, content):
    with pytest.raises(InputError, match=r"event\.zip/2\.V2"):
        read({"event.zip": zipped({"1.V2": csmip_v2(VALUES), "2.V2": content})})


def test_a_lost_end_mark_does_not_hide_the_next_channel(read):
    with pytest.raises(InputError, match="damaged"):
        read({"a": csmip_v2(VALUES, 1).replace(b"/&", b"") + csmip_v2(VALUES, 2)})


@pytest.mark.parametrize(
    ("header", "microsecond"), [((1989, 291, 0, 4, 15, 250), 250000), ((1989, 10, 18, 0, 4, 15), 0)]
)
def test_smc_start_by_day_of_year_or_by_month(read, header, microsecond):
    (trace,) = read({"folder/roof_a.smc": usgs_smc(VALUES, start=header)})
    assert (trace.name, trace.aliases, trace.rate_hz) == ("roof_a.smc", ("roof_a",), 200)
    assert trace.start == datetime(1989, 10, 18, 0, 4, 15, microsecond, tzinfo=UTC)
    np.testing.assert_allclose(trace.values, VALUES / 100)


def test_velocity_and_displacement_are_never_acceleration(read):
    siblings = {
        "v.smc": usgs_smc(VALUES, "3 VELOCITY"),
        "d.smc": usgs_smc(VALUES, "4 DISPLACEMENT"),
        "v.VT2": peer_at2(VALUES).replace(b"ACCELERATION", b"VELOCITY"),
    }
    assert [trace.name for trace in read({**siblings, "a.smc": usgs_smc(VALUES)})] == ["a.smc"]
    for name, content in siblings.items():
        with pytest.raises(InputError, match="holds no accelerations"):
            read({name: content}, unit="g", rate_hz=100)


def test_uneven_smc_is_refused(read):
    with pytest.raises(InputError, match="uneven"):
        read({"a.smc": usgs_smc(VALUES, "1 UNCORRECTED ACCELEROGRAM", rate_hz=1.7e38)})


@pytest.mark.parametrize("sizes", ["NPTS={count}, DT= .00500 SEC", "{count}   0.0050    NPTS, DT"])
@pytest.mark.parametrize("spacing", [b"  ", b" "])
def test_at2_headers_and_spacing(read, sizes, spacing):
    (trace,) = read({"x.AT2": peer_at2(VALUES / 1000, sizes).replace(b"  ", spacing)}, unit="gal")
    assert (trace.name, trace.aliases, trace.rate_hz, trace.start) == ("x.AT2", ("x",), 200, None)
    np.testing.assert_allclose(trace.values, VALUES / 1000 * 9.80665)


@pytest.mark.parametrize(
    "content",
    [csmip_v2(VALUES), usgs_smc(VALUES), peer_at2(VALUES), zipped({"a": peer_at2(VALUES)})],
    ids=["v2", "smc", "at2", "zip"],
)
def test_a_file_cut_anywhere_is_refused_or_has_lost_nothing(read, content):
    (whole,) = read({"cut": content})
    refused = 0
    for length in [*range(0, len(content), 7), *range(len(content) - 80, len(content))]:
        try:
            (trace,) = read({"cut": content[:length]})
        except InputError as error:
            refused += error.source == "cut"
        else:
            np.testing.assert_array_equal(trace.values, whole.values)
    assert refused > len(content) // 8


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"Dear all,\nthe record follows.\n", "no known format"),
        (bytes(range(256)), "no known format"),
        (b"TDSm\x0e\0\0\0", "TDMS"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"Corrected acceleration    (Format v01.20 with 13 text lines)\n", "COSMOS"),
        (V3, "send the V2 file"),
        (zipped({"xl/workbook.xml": b"<a/>"}), "spreadsheet"),
        ("time (s),a (g)\n0,1\n1,2\n".encode("utf-16"), "UTF-8"),
        ("time (s),a (m/s²)\n0,1\n1,2\n".encode("cp1252"), r"UTF-8 text \(see line 1\)"),
    ],
)
def test_a_file_that_is_not_read_is_told_what_it_is(read, content, words):
    with pytest.raises(InputError, match=f"^odd.csv: .*{words}"):
        read({"odd.csv": content})
