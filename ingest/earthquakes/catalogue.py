"""The earthquakes in a QuakeML or GeoJSON file, whatever it is called."""

import re

from domain.earthquake import Details
from domain.errors import InputError
from ingest.earthquakes import quakeml, usgs_geojson
from ingest.earthquakes.parsing import check_size, decoded
from ingest.source import SourceFile

MAX_BYTES = 20 << 20
_PACKED = (b"PK\x03\x04", b"\x1f\x8b")
_XML = re.compile(r"[^<{]{0,500}<")
_WEB_PAGE = re.compile(r"\s*<(!doctype )?html", re.IGNORECASE)


def read(file: SourceFile) -> list[Details]:
    """At least one. An event that cannot be read does not spoil a feed's others."""
    check_size(file.name, file.size_bytes, MAX_BYTES)
    if file.head.startswith(_PACKED):
        raise InputError(file.name, "is compressed; send the QuakeML or GeoJSON that it holds")
    text = decoded(file.content)
    if not text.strip():  # what an FDSN search answers when it finds nothing
        raise InputError(file.name, "is empty")
    if _WEB_PAGE.match(text):
        raise InputError(file.name, "is a web page; download the event's QuakeML or GeoJSON")
    reader = quakeml if _XML.match(text) else usgs_geojson
    found, faults = [], []
    for event in reader.events(file.name, text):
        try:
            found.append(reader.described(event))
        except (ValueError, OverflowError) as error:
            faults.append(f"its earthquake cannot be used: {str(error)[:200]}")
    if not found:
        raise InputError(file.name, faults[0] if faults else "holds no earthquake")
    return found
