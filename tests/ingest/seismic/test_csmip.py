from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks.ingest_files import (
    csmip_v1,
    csmip_v2,
    zipped,
)
from domain.errors import InputError
from domain.trace import Header

G = 9.80665
START = datetime(2022, 4, 4, 15, 16, 25, tzinfo=UTC)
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
        ("Start time:  8/22/19, 20:47:17.*(*LoQ*)", (2019, 8, 22, 20, 47, 18)),
        ("Start time:  7/04/19, 18:21:59.1(*LoQ*)", (2019, 7, 4, 18, 21, 59, 100000)),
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


@pytest.mark.parametrize(
    ("words", "pointing"),
    [
        ("360 Deg", {"azimuth_deg": 0}),
        (" Up    ", {"vertical": True}),
        (" Down  ", {"vertical": True, "direction": "Down"}),
        (" TRAN  ", {"direction": "Tran"}),
        (" Long  ", {"direction": "Long"}),
    ],
)
def test_the_header_says_where_the_sensor_is(read, words, pointing):
    content = csmip_v2(VALUES).replace(b" 90 Deg", words.encode())
    (trace,) = read({"a": content.replace(b"Simulated station", b"5th & Main St/& Oak")})
    assert trace.header == Header(**pointing, place="Roof", logger="Etna s/n 2500")


def test_a_zip_gives_each_channel_once_and_passes_over_the_rest(read):
    one, two = csmip_v2(VALUES, 1), csmip_v2(-VALUES, 2)
    members = {
        "CHAN002.V1": csmip_v1(VALUES / 2000, 2),
        "CHAN003.V1": csmip_v1(VALUES / 2000, 3),
        "ALL.V2": one + two,
        "event/CHAN002.V2": two,
        "CHAN002.V3": V3,
        "ReadMe.txt": b"Channels\n17 18\n19 20\n",
        "map.png": b"\x89PNG\0\0",
        "__MACOSX/._ALL.V2": b"\0\5",
    }
    traces = read({"event.zip": zipped({"inner.zip": zipped(members)})})
    assert [t.aliases[:1] for t in traces] == [(), ("CHAN002.V2",), ("CHAN003.V1",)]
    assert [t.name for t in traces] == ["1", "2", "3"]
    np.testing.assert_allclose(traces[1].values, -VALUES / 100)
    np.testing.assert_allclose(traces[2].values, VALUES / 2000 * G)


def test_v1_gives_way_though_processing_moved_the_start(read):
    later = csmip_v2(VALUES, time_line="Start time:  4/04/22, 15:16:35.0 UTC")
    (trace,) = read({"a.v1": csmip_v1(VALUES / 2000), "a.v2": later})
    np.testing.assert_allclose(trace.values, VALUES / 100)


def test_old_v1_pairs_are_in_tenths_of_g_and_are_put_on_even_times(read):
    times_s = (np.arange(400) * 0.005 + np.random.default_rng(0).uniform(0, 0.002, 400)).round(3)
    times_s[0], times_s[51] = 0, times_s[50]
    (trace,) = read({"a.raw": csmip_v1(np.sin(6 * times_s) / 2, times_s=times_s)})
    assert (trace.recorded, trace.start, trace.flags) == (399, START, ("jitter",))
    expected = np.sin(6 * np.arange(399) / trace.rate_hz) / 2 * G
    np.testing.assert_allclose(trace.values, expected, atol=0.01)


def test_pairs_at_even_times_are_left_as_they_are(read):
    (trace,) = read({"a.raw": csmip_v1(VALUES / 1000, times_s=np.arange(43) * 0.02)})
    assert (trace.rate_hz, trace.flags) == (50, ())
    np.testing.assert_allclose(trace.values, VALUES / 1000 * G)


def test_pairs_out_of_order_are_refused(read):
    with pytest.raises(InputError, match="out of order"):
        read({"a.raw": csmip_v1([0.1] * 4, times_s=[0, 9.01, 0.02, 0.03])})


def test_too_many_samples_to_compare_are_refused(read, monkeypatch):
    monkeypatch.setattr("ingest.formats.seismic.files.MAX_COMPARED_SAMPLES", 50)
    with pytest.raises(InputError, match=r"^b: .*limit of 50 samples"):
        read({"a": csmip_v2(VALUES, 1), "b": csmip_v2(VALUES, 2)})


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_folders_notes_do_not_spoil_its_record(read, is_zipped):
    folder = {
        "record.csv": b"time (s),roof (g)\n0,1\n0.01,2\n",
        "NOTES.md": b"| Channel | Height |\n|---|---|\n| 1 | 24.9 |\n| 2 | 0.0 |\n| 3 | 5.1 |\n",
        "structure.toml": b'name = "Town hall"\n',
    }
    traces = read({"folder.zip": zipped(folder)} if is_zipped else folder)
    assert [trace.name for trace in traces] == ["roof"]


@pytest.mark.parametrize("content", [b"", b"\0" * 500])
def test_a_wrecked_member_is_not_passed_over(read, content):
    with pytest.raises(InputError, match=r"event\.zip/2\.V2"):
        read({"event.zip": zipped({"1.V2": csmip_v2(VALUES), "2.V2": content})})


def test_a_lost_end_mark_does_not_hide_the_next_channel(read):
    with pytest.raises(InputError, match="damaged"):
        read({"a": csmip_v2(VALUES, 1).replace(b"/&", b"") + csmip_v2(VALUES, 2)})
