"""The earthquakes in a QuakeML or GeoJSON file, whatever it is called."""

from domain.earthquake import Details
from domain.errors import InputError
from ingest.earthquakes import quakeml, usgs_geojson
from ingest.earthquakes.parsing import check_size
from ingest.source import SourceFile

MAX_BYTES = 20 << 20


def read(file: SourceFile) -> list[Details]:
    """At least one. An event that cannot be read does not spoil a feed's others."""
    check_size(file.name, file.size_bytes, MAX_BYTES)
    is_xml = file.head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
    reader = quakeml if is_xml else usgs_geojson
    found, faults = [], []
    for event in reader.events(file.name, file.content):
        try:
            found.append(reader.described(event))
        except (ValueError, OverflowError) as error:
            faults.append(f"its earthquake cannot be used: {str(error)[:200]}")
    if not found:
        raise InputError(file.name, faults[0] if faults else "holds no earthquake")
    return found
