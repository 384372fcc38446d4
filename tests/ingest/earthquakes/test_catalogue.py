import json
from datetime import UTC, datetime
from pathlib import Path

import obspy
import pytest

from domain.earthquake import Details
from domain.errors import InputError
from ingest.earthquakes import catalogue
from ingest.source import SourceFile
from tests.support.networks import feature, feed, grid_xml

START = datetime(2019, 7, 4, 17, 33, 49, 250000, UTC)
WHOLE = Details(
    start=START, name="Harbour fault", magnitude=6.4, latitude=35.7, longitude=-117.5, depth_km=10.5
)
QUAKEML = """<?xml version="1.0" encoding="UTF-8"?>
<q:quakeml xmlns="http://quakeml.org/xmlns/bed/1.2" xmlns:q="http://quakeml.org/xmlns/quakeml/1.2">
<eventParameters><event>
  <description><type>Flinn-Engdahl region</type><text>SOMEWHERE</text></description>
  <description><type>earthquake name</type><text>Harbour
    fault</text></description>
  <preferredOriginID> smi:x/second </preferredOriginID>
  <preferredMagnitudeID>smi:x/moment</preferredMagnitudeID>
  <origin publicID="smi:x/first"><time><value>2019-07-04T17:33:40Z</value></time>
    <evaluationStatus>rejected</evaluationStatus></origin>
  <origin publicID="smi:x/second"><time><value>2019-07-04T17:33:49.25Z</value></time>
    <latitude><value>35.7</value></latitude><longitude><value>-117.5</value></longitude>
    <depth><value>10500</value></depth></origin>
  <magnitude publicID="smi:x/local"><mag><value>5.9</value></mag></magnitude>
  <magnitude publicID="smi:x/moment"><mag><value>6.4</value></mag></magnitude>
</event></eventParameters></q:quakeml>"""


def read(content):
    return catalogue.read(
        SourceFile("f", content.encode() if isinstance(content, str) else content)
    )


@pytest.mark.parametrize(
    "content",
    [
        QUAKEML,
        "\n" + QUAKEML.replace("\n", "\r\n"),
        QUAKEML.encode("utf-8-sig"),
        QUAKEML.replace("UTF-8", "UTF-16").encode("utf-16"),
        QUAKEML.replace("49.25Z", "49.2500"),
        QUAKEML.replace("17:33:49.25Z", "10:33:49.25-07:00"),
        QUAKEML.replace("-117.5", "242.5"),
        QUAKEML.replace(" smi:x/second ", ""),
        feed(feature(START)),
        json.dumps(feature(START)),
        json.dumps(feature(START)).encode("utf-8-sig"),
        feed(feature(START, at=(-117.5, 35.7, -10.5), time=START.isoformat(), depth=10.5)),
        feed(feature(START), feature(START, status="deleted"), feature(START, time=None)),
        QUAKEML.encode("utf-16"),
        ("\n" + QUAKEML).encode("utf-8-sig"),
        "The document tree is shown below.\n" + QUAKEML.partition("\n")[2],
        f"eqfeed_callback({json.dumps(feature(START))});\n",
        feed(feature(START, place=None, flynn_region="Harbour fault")),
    ],
    ids=range(18),
)
def test_each_spelling_gives_the_preferred_origin_with_its_depth_in_km(content):
    assert read(content) == [WHOLE]


@pytest.mark.parametrize("name", ["usgs_event", "iris_events", "neries_events", "preferred"])
@pytest.mark.filterwarnings("ignore")
def test_networks_own_files_read_as_obspy_reads_them(name):
    path = Path(obspy.__file__).parent / f"io/quakeml/tests/data/{name}.xml"
    events = obspy.read_events(path)
    found = {details.start: details for details in read(path.read_bytes())}
    assert events
    for event in events:
        origin = event.preferred_origin() or event.origins[0]
        ours = found[origin.time.datetime.replace(tzinfo=UTC)]
        assert (ours.latitude, ours.longitude) == (origin.latitude, origin.longitude)
        assert ours.depth_km == (origin.depth and origin.depth / 1000)
        assert ours.magnitude == (event.preferred_magnitude() or event.magnitudes[0]).mag


def test_what_a_feed_leaves_out_stays_out():
    old = datetime(1906, 4, 18, 13, 12, tzinfo=UTC)
    assert read(feed(feature(old, None, None) | {"geometry": None})) == [Details(start=old)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("M 6.4", "neither QuakeML nor"),
        (QUAKEML[:-30], "not whole XML"),
        ("<kml/>", "not QuakeML"),
        (grid_xml(START), "is a ShakeMap"),
        (QUAKEML.replace("<event>", "<event><type>not existing</type>"), "holds no earthquake"),
        (QUAKEML.replace("35.7", "135.7"), "latitude"),
        (QUAKEML.replace("6.4", "INF"), "magnitude"),
        (QUAKEML.replace("2019", "0001"), "1900"),
        ('<!DOCTYPE quakeml [<!ENTITY a "b">]><quakeml>&a;</quakeml>', "DOCTYPE"),
        ("[" * 100_000, "neither QuakeML nor"),
        ('{"features": [1]}', "not the GeoJSON"),
        (feed(), "holds no earthquake"),
        (feed(feature(START, time=1e300)), "cannot be used"),
        (feed(feature(START, time=START.timestamp())), "seconds since 1970"),
        (feed(feature(START, magnitude=[])), "magnitude"),
        (b" " * (catalogue.MAX_BYTES + 1), "limit of 20 MB"),
    ],
    ids=range(16),
)
def test_a_refusal_names_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("written", "declared", "saved"),
    [
        ("Évora &amp; Beja", "UTF-8", "cp1252"),
        ("Évora & Beja", "US-ASCII", "utf-8"),
        ("<![CDATA[Évora & Beja]]>", "ISO-8859-1", "latin-1"),
    ],
)
def test_a_name_survives_its_encoding(written, declared, saved):
    text = QUAKEML.replace("Harbour", written).replace("UTF-8", declared)
    assert read(text.encode(saved))[0].name == "Évora & Beja fault"


def test_a_figure_that_is_not_a_number_is_missing():
    assert read(QUAKEML.replace("10500", "NaN")) == [WHOLE.model_copy(update={"depth_km": None})]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("\n", "empty"), ("<!DOCTYPE html><p>M 6", "web page"), (b"\x1f\x8b\x08", "compressed")],
)
def test_a_wrong_download_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
