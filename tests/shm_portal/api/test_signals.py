import io
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

import ingest
from domain.flags import Effect
from domain.trace import STANDARD_GRAVITY_M_S2, Mark, Trace
from ingest.source import Hints, SourceFile
from shm_portal.records import export
from tests.support.fixtures import api_client
from tests.support.storing import START, store

NOISE = np.random.default_rng(0).normal(size=6000).astype(np.float32).astype(float)
ROOF = {"name": "roof", "height_m": 10.5, "azimuth_deg": 90}


@pytest.fixture
def stored(send):
    """The address of a record that holds these traces."""
    return lambda *traces: f"/api/v1/records/{store(send(b'bytes'), traces).pk}/"


def downloaded(response):
    assert response.status_code == 200, response.json()
    return b"".join(response.streaming_content)


def assert_is_envelope(series, values, rate_hz, begin_s=0):
    width, first = series["samples_per_point"], round((series["first_s"] - begin_s) * rate_hz)
    count = len(series["min"])
    part = values[first : first + width * count]
    points = np.pad(part, (0, width * count - len(part)), mode="edge").reshape(count, width)
    for name, extreme in (("min", np.fmin), ("max", np.fmax)):
        np.testing.assert_allclose(np.array(series[name], float), extreme.reduce(points, 1), 1e-6)
    assert series["gaps"] == np.flatnonzero(np.isnan(points).any(axis=1)).tolist()


def test_every_zoom_keeps_the_peaks_and_the_gaps(api, stored):
    rng = np.random.default_rng(1)
    values = rng.standard_t(2, size=1_500_001)
    for start in rng.integers(len(values), size=12):
        values[start : start + rng.choice([1, 50, 150_000])] = np.nan
    slow = Trace("air", NOISE[:20], 1 / 600, "temperature", start=START)
    url = stored(slow, Trace("roof", values, 200, start=START + timedelta(seconds=30)))
    for length_s, points in [(7500, 10), (7500, 150), *((7500 / 3**n, 1000) for n in range(13))]:
        from_s = 30 + rng.uniform(0, 7500 - length_s)
        query = {"from_s": from_s, "to_s": from_s + length_s, "points": points}
        air, roof = api.get(f"{url}zoom/", query).json()["results"]
        assert_is_envelope(roof, values, 200, begin_s=30)
        assert_is_envelope(air, slow.values, slow.rate_hz)
        for series in (air, roof):
            assert series["first_s"] <= from_s and 2 <= len(series["min"]) <= points + 3
            assert series["first_s"] + len(series["min"]) * series["step_s"] >= query["to_s"]
    assert roof["samples_per_point"] == 1


@pytest.mark.parametrize("points", [10, 100, 4000])
def test_readings_take_the_settings_of_their_own_time(api, stored, edit, points):
    change = {"since": START + timedelta(seconds=31.235), "gain": 50, "polarity": -1}
    settings = {"aliases": ["ch1"], "sensitivity": "2 V/g", "offset": 0.5, "changes": [change]}
    edit(channels=[ROOF | settings])
    url = stored(Trace("ch1", NOISE, 100, "voltage", start=START))
    expected = NOISE * STANDARD_GRAVITY_M_S2 / 2 - 0.5
    expected[3124:] *= -50

    (series,) = api.get(f"{url}zoom/", {"points": points, "channel": "ROOF"}).json()["results"]
    assert_is_envelope(series, expected, 100)
    assert series["unit"] == "m/s2"
    assert series["corrections"] == [
        "sensitivity 2 V/g, offset 0.5",
        "sensitivity 2 V/g, offset 0.5, gain 50, polarity reversed from 2024-03-09 23:50 UTC",
    ]
    response = api.get(f"{url}export/", {"corrected": "true"})
    assert "-corrected.csv" in response["Content-Disposition"]
    (trace,) = ingest.read([SourceFile("a", downloaded(response))], Hints())
    np.testing.assert_allclose(trace.values, expected, 1e-7)

    (series,) = api.get(f"{url}zoom/", {"points": points, "corrected": "false"}).json()["results"]
    assert_is_envelope(series, NOISE, 100)
    assert (series["unit"], series["corrections"]) == ("V", [])
    (trace,) = ingest.read([SourceFile("a", downloaded(api.get(f"{url}export/")))], Hints())
    np.testing.assert_allclose(trace.values, NOISE, 1e-7)  # uploaded again, it is corrected once


def test_a_retired_channel_corrects_nothing(api, stored, edit):
    edit(channels=[ROOF | {"gain": 2, "retired_on": START.date()}])
    url = stored(Trace("roof", NOISE, 100, start=START))
    (found,) = api.get(f"{url}channels/").json()["results"]
    assert (found["channel"], found["corrections"]) == (None, [])


def test_channels_come_with_their_flags_and_page(api, stored):
    roof = Trace("Roof", NOISE, 100, flags=("clipped",), marks=(Mark("clipped", 1, 2),))
    url = stored(roof, *(Trace(f"spare {n}", NOISE[:9], 50) for n in range(40)))
    listing = api.get(f"{url}channels/", {"page_size": 2}).json()
    first = listing["results"][0]
    assert (first["channel"], first["recorded_peak"]) == ("roof", roof.peak)
    rest = api.get(listing["next"].replace("page_size=2", "page_size=39")).json()
    assert (rest["results"][0]["name"], len(rest["results"]), rest["next"]) == ("spare 1", 39, None)
    assert first["flags"] == [{"flag": "clipped", "words": "is clipped", "effect": Effect.DOUBT}]
    assert first["marks"] == [{"flag": "clipped", "start_s": 1, "end_s": 2}]
    zoomed = api.get(f"{url}zoom/", {"from_s": 10}).json()
    rest = api.get(zoomed["next"]).json()
    assert (len(zoomed["results"]), len(rest["results"]), rest["next"]) == (32, 9, None)
    assert rest["results"][0]["min"] == []  # it ended long before


@pytest.fixture
def mixed(monkeypatch):
    """Two rates, a gap and a late start, exported in many blocks."""
    monkeypatch.setattr(export, "BLOCK_CELLS", 3000)
    values = NOISE.copy()
    values[2000:2050] = np.nan
    late = Trace("base", NOISE[:1000], 50, start=START + timedelta(seconds=15))
    return Trace("roof", values, 100, start=START), late


def test_a_range_reads_back_from_csv(api, stored, mixed):
    query = {"start": "2024-03-10T00:50:10+01:00", "to_s": 50}
    content = downloaded(api.get(f"{stored(*mixed)}export/", query))
    roof, base = ingest.read([SourceFile("a", content)], Hints())
    assert (roof.start, roof.rate_hz) == (START + timedelta(seconds=10), 100)
    assert (base.start, base.rate_hz) == (mixed[1].start, 50)
    np.testing.assert_allclose(roof.values, mixed[0].values[1000:5000], 1e-7)
    np.testing.assert_allclose(base.values, mixed[1].values, 1e-7)


def test_a_range_reads_back_from_miniseed(api, stored, mixed):
    import obspy

    url = stored(*mixed)
    content = downloaded(api.get(f"{url}export/", {"format": "miniseed", "from_s": 10, "to_s": 50}))
    stream = obspy.read(io.BytesIO(content)).merge()
    ids = [found["seed_id"] for found in api.get(f"{url}channels/").json()["results"]]
    (roof,), (base,) = (stream.select(id=seed_id) for seed_id in ids)
    assert roof.stats.starttime == obspy.UTCDateTime(START) + 10
    np.testing.assert_array_equal(roof.data.filled(np.nan), mixed[0].values[1000:5000])
    np.testing.assert_array_equal(base.data, mixed[1].values)


def test_an_export_leaps_over_years_between_channels(api, stored, django_assert_max_num_queries):
    early = Trace("roof", NOISE, 1000, start=START)
    url = stored(early, replace(early, name="base", start=START + timedelta(days=9000)))
    with django_assert_max_num_queries(20):
        assert downloaded(api.get(f"{url}export/")).count(b"\n") == 1 + 2 * len(NOISE)


@pytest.mark.parametrize(
    ("call", "query", "words"),
    [
        ("zoom", {"from_s": 70}, "runs from 0 to 60 s"),
        ("zoom", {"to_s": "nan"}, "finite"),
        ("zoom", {"points": 10**7}, "4000"),
        ("zoom", {"from": 3}, "from"),
        ("zoom", {"start": "2024-01-01T00:00Z"}, "is undated"),
        ("export", {"start": "2024-01-01T00:00"}, "timezone"),
        ("export", {"channel": "cellar"}, "none named cellar"),
        ("export", {"format": "xls"}, "miniseed"),
        ("export", {"format": "miniseed", "channel": "roof"}, "has no clock time"),
        ("export", {"channel": "bar"}, "needs the sample rate"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(api, stored, call, query, words):
    unpaced = Trace("bar", NOISE, 100, lacks={"rate": "the sample rate"})
    response = api.get(f"{stored(Trace('roof', NOISE, 100), unpaced)}{call}/", query)
    assert response.status_code == 400 and words in response.text


@pytest.mark.parametrize("call", ["channels", "zoom", "export"])
def test_signals_belong_to_one_agency(client, stored, outsider, agency, call):
    url = f"{stored(Trace('roof', NOISE, 100))}{call}/"
    assert client.get(url).status_code == 401
    assert api_client(outsider.agency).get(url).status_code == 404
    assert api_client(agency, "viewer").get(url).status_code == 200
