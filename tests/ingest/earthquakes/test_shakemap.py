from datetime import UTC, datetime

import numpy as np
import pytest

from domain.errors import InputError
from inference.shaking import from_grid
from ingest.earthquakes import shakemap
from ingest.source import SourceFile
from tests.support.networks import grid_xml, zipped

START = datetime(2019, 7, 4, 17, 33, 49, tzinfo=UTC)
GRID = grid_xml(START)
UNCERTAINTY = GRID.replace(b'"PGA"', b'"STDPGA"')


def read(content):
    return shakemap.read(SourceFile("grid.xml", content))


def percent_g(grid, *places):
    return list(from_grid(np.array(places, float), grid) / 9.80665 * 100)


def reversed_rows(content):
    lines = content.splitlines()
    return b"\n".join([*lines[:-8], *lines[-3:-9:-1], *lines[-2:]])


@pytest.mark.parametrize(
    "content",
    [
        GRID,
        grid_xml("2019-07-04T17:33:49GMT", unit="pctg"),
        grid_xml("2019-07-04T10:33:49PDT", bounds=(242, 243, 35, 36)),
        grid_xml("2019-07-04T17:33:49Z", [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]], unit="g"),
        b"\xef\xbb\xbf" + GRID.replace(b"\n", b"\r\n\r\n").replace(b" 6.1 ", b"\t6.1\t"),
        GRID.replace(b"<grid_data>\n", b"<grid_data>").replace(b"\n</grid_data", b"</grid_data"),
        reversed_rows(GRID),
        zipped({"grid.xml": GRID}),
        zipped({"a/uncertainty.xml": UNCERTAINTY, "a/grid.xml": GRID, "a/info.json": b"{}"}),
        GRID.decode().encode("utf-16"),
        GRID.replace(b"UTF-8", b"US-ASCII").replace(b"Harbour", "Évora & Beja".encode()),
        GRID.replace(b"Harbour", "Évora".encode("latin-1")),
        b"The document tree is shown below." + GRID.partition(b"?>")[2],
    ],
    ids=range(13),
)
def test_each_spelling_puts_the_same_peaks_in_the_same_places(content):
    earthquake, grid = read(content)
    assert (earthquake.start, earthquake.magnitude, earthquake.depth_km) == (START, 6.4, 10.5)
    corners_and_middle = [(36, -118), (36, -117), (35, -118), (35, -117), (35.5, -117.5)]
    assert percent_g(grid, *corners_and_middle) == pytest.approx([10, 30, 40, 60, 35])


@pytest.mark.parametrize("bounds", [(179, -179), (179, 181), (-181, -179)])
def test_a_grid_may_cross_the_antimeridian(bounds):
    grid = read(grid_xml(START, bounds=(*bounds, -18, -17))).grid
    assert percent_g(grid, (-17, 179), (-17, -179.5), (-18, 180)) == pytest.approx([10, 25, 50])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a ShakeMap"),
        (UNCERTAINTY, "not uncertainty.xml"),
        (zipped({"one.xml": GRID, "two.xml": GRID}), "several"),
        (zipped({"grid.xml": GRID})[:-30], "damaged zip"),
        (grid_xml(START, kind="SCENARIO"), "scenario"),
        (grid_xml(START, unit="ln(g)"), "not in per cent of g"),
        (grid_xml("2019-07-04T17:33:49XYZ"), "time zone XYZ"),
        (grid_xml(START, [[1, 2], [3, np.nan]]), "PGA is missing"),
        (grid_xml(START, [[1, 2], [3, -4]]), "from 0 to 20 g"),
        (GRID[: GRID.index(b"60 12.5") + 1], "cut short"),
        (GRID.replace(b'nlat="2"', b'nlat="3"'), "9 rows"),
        (GRID.replace(b'nlat="2"', b'nlat="9000000"'), "2,000,000 in all"),
        (GRID.replace(b"-117.5000 35.0000", b"-117.0000 35.0000"), "do not fill"),
        (GRID.replace(b'lat_max="36"', b'lat_max="nan"'), "bounds"),
        (GRID.replace(b'index="4"', b'index="40"'), "faulty"),
        (GRID.replace(b" 50 ", b" fifty "), "fifty"),
        (GRID.replace(b"?>", b"?><!DOCTYPE shakemap_grid>"), "DOCTYPE"),
    ],
    ids=range(17),
)
def test_a_refusal_names_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_zip_is_refused_on_the_size_that_it_declares(monkeypatch):
    monkeypatch.setattr(shakemap, "MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match="unzipped: is larger than the limit of 1 MB"):
        read(zipped({"grid.xml": GRID + b" " * (1 << 20)}))
