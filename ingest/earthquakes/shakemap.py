"""A ShakeMap's grid.xml, from version 3.5 or 4, zipped or not."""

import io
import re
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from domain.earthquake import Details
from domain.errors import InputError
from domain.shaking import Grid
from domain.trace import STANDARD_GRAVITY_M_S2
from ingest import archive
from ingest.earthquakes.parsing import (
    UTF_16_MARKS,
    check_size,
    decoded,
    details,
    moment,
    number,
    xml_root,
)
from ingest.source import SourceFile

MAX_BYTES = 128 << 20
MAX_NODES = 2_000_000
MOST_G = 20
OFF_NODE = 0.25  # of the spacing; positions are rounded to four decimals
_UNITS_G = {"pctg": 0.01, "%g": 0.01, "g": 1.0}  # version 3.5 writes the first, 4 the second
_DATA = re.compile(rb"<grid_data\s*>")
_PEAKS = re.compile(rb"""name\s*=\s*["']pga["']""", re.IGNORECASE)


class ShakeMap(NamedTuple):
    earthquake: Details
    grid: Grid


def read(file: SourceFile) -> ShakeMap:
    check_size(file.name, file.size_bytes, MAX_BYTES)
    check_size(f"{file.name}, unzipped", archive.expanded_bytes(file), MAX_BYTES)
    with TemporaryDirectory() as folder:
        members = [_narrowed(member) for member in archive.unpack([file], Path(folder))]
        grids = [member for member in members if b"<shakemap_grid" in member.head]
        # An uncertainty.xml has the same form, and may lie beside it.
        with_peaks = [member for member in grids if _PEAKS.search(member.head)]
        if not grids:
            raise InputError(file.name, "is not a ShakeMap's grid.xml, or a zip that holds one")
        if not with_peaks:
            raise InputError(file.name, "has no PGA column; use grid.xml, not uncertainty.xml")
        if len(with_peaks) > 1:
            raise InputError(file.name, "holds several ShakeMap grids; send one")
        (chosen,) = with_peaks
        check_size(chosen.name, chosen.size_bytes, MAX_BYTES)
        try:
            return _read(chosen)
        except (ValueError, OverflowError) as error:
            raise InputError(chosen.name, f"is a faulty ShakeMap: {str(error)[:200]}") from error


def _narrowed(file: SourceFile) -> SourceFile:
    """Windows PowerShell saves a download as UTF-16, and the table is read as bytes."""
    if not file.head.startswith(UTF_16_MARKS):
        return file
    check_size(file.name, file.size_bytes, MAX_BYTES)
    with file.open() as stream:
        return SourceFile(file.name, decoded(stream.read()).encode())


def _read(file: SourceFile) -> ShakeMap:
    # Only the header is parsed as XML. The rest is one table of numbers, read line by line.
    if not (opening := _DATA.search(file.head)):
        raise ValueError("it has no grid_data")
    root = xml_root(file.name, decoded(file.head[: opening.start()]) + "</shakemap_grid>")
    if root.get("shakemap_event_type", "").upper() == "SCENARIO":
        raise InputError(file.name, "maps a scenario, not a real earthquake")
    event, spec = _element(root, "event"), _element(root, "grid_specification")
    earthquake = details(
        moment(_attribute(event, "event_timestamp")),
        event.get("event_description"),
        number(event.get("lon")),
        number(event.get("lat")),
        depth_km=number(event.get("depth")),
        magnitude=number(event.get("magnitude")),
    )
    rows, columns = int(_attribute(spec, "nlat")), int(_attribute(spec, "nlon"))
    if min(rows, columns) < 2 or rows * columns > MAX_NODES:
        cause = (
            f"has {columns:,} by {rows:,} nodes; the limits are 2 by 2, and {MAX_NODES:,} in all"
        )
        raise InputError(file.name, cause)

    fields = {field.get("name", "").upper(): field for field in root.iterfind("{*}grid_field")}
    if not fields.keys() >= {"LON", "LAT", "PGA"}:
        raise ValueError("it needs the columns LON, LAT and PGA")
    unit = fields["PGA"].get("units", "").lower()
    if unit not in _UNITS_G:
        raise ValueError(f"its PGA is in {unit!r}, not in per cent of g")
    wanted = [int(_attribute(fields[name], "index")) - 1 for name in ("LON", "LAT", "PGA")]
    if min(wanted) < 0:
        raise ValueError("its columns are not numbered from 1")
    nodes = _table(file, opening.end(), wanted, rows * columns)
    nodes[:, 2] *= _UNITS_G[unit]
    return ShakeMap(earthquake, _grid(spec, nodes, rows, columns))


def _table(file: SourceFile, offset: int, columns: list[int], count: int) -> NDArray[np.float64]:
    with file.open() as stream:
        # A file cut within its last figure would still have every row.
        stream.seek(max(file.size_bytes - 1024, offset))
        if b"</grid_data" not in stream.read():
            raise ValueError("it was cut short")
        stream.seek(offset)
        lines = (line.partition("<")[0] for line in io.TextIOWrapper(stream, "latin-1"))
        filled = filter(str.strip, lines)
        if not (first := next(filled, None)):
            raise ValueError("its grid_data is empty")
        table = chain([first], filled)
        nodes = np.loadtxt(table, usecols=columns, comments=None, max_rows=count + 1, ndmin=2)
    if len(nodes) != count:
        raise ValueError(f"it does not have the {count:,} rows that it states")
    return nodes


def _grid(spec: Any, nodes: NDArray[np.float64], rows: int, columns: int) -> Grid:
    """Each node goes where its own position says, whatever order they come in."""
    west, east, south, north = (
        float(_attribute(spec, name)) for name in ("lon_min", "lon_max", "lat_min", "lat_max")
    )
    width = east - west + 360 * (east < west)
    if not (abs(west) <= 360 and 0 < width < 360 and -90 <= south < north <= 90):
        raise ValueError("its bounds are not a region of the Earth")
    longitudes, latitudes, peaks_g = nodes.T
    if not (np.abs(nodes) <= 360).all() or not 0 <= peaks_g.min() <= peaks_g.max() <= MOST_G:
        raise ValueError(f"a position or PGA is missing, or a PGA is not from 0 to {MOST_G} g")
    step = width / (columns - 1)
    across = (longitudes - west + step / 2) % 360 / step - 0.5
    places = np.array([(latitudes - south) / (north - south) * (rows - 1), across])
    row, column = nearest = places.round()
    is_inside = row.min() >= 0 and row.max() < rows and column.max() < columns
    peaks_m_s2 = np.full((rows, columns), np.nan, np.float32)
    if is_inside and np.abs(places - nearest).max() <= OFF_NODE:
        peaks_m_s2[row.astype(int), column.astype(int)] = peaks_g * STANDARD_GRAVITY_M_S2
    if np.isnan(peaks_m_s2).any():
        raise ValueError("its rows do not fill the grid that it states")
    west = (west + 180) % 360 - 180
    return Grid(west, west + width, south, north, peaks_m_s2)


def _element(root: Any, tag: str) -> Any:
    if (element := root.find(f"{{*}}{tag}")) is None:
        raise ValueError(f"it has no {tag}")
    return element


def _attribute(element: Any, name: str) -> str:
    if not (value := element.get(name)):
        raise ValueError(f"it has no {name}")
    return str(value)
