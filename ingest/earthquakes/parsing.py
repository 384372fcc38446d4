"""What the readers of networks' files share."""

import re
from datetime import UTC, datetime
from typing import Any

from lxml import etree
from pydantic import ValidationError

from domain.earthquake import Details
from domain.errors import InputError, field_messages
from ingest import limits
from ingest.zones import fixed_zone

_NAMED_ZONE = re.compile(r"(.*\d) ?([A-Za-z]+)")


def check_size(source: str, size_bytes: int, limit_bytes: int) -> None:
    if size_bytes > limit_bytes:
        raise InputError(source, f"is larger than the limit of {limits.size(limit_bytes)}")


def xml_root(source: str, content: bytes) -> Any:
    """No entity is expanded, and nothing outside the file is opened."""
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(source, f"is not whole XML: see line {error.lineno}") from error
    if root.getroottree().docinfo.doctype:
        raise InputError(source, "has a DOCTYPE, which a seismic network's file never has")
    return root


def moment(text: str) -> datetime:
    """ISO 8601, in UTC unless it names a zone. Older ShakeMaps end in GMT or PDT."""
    text, zone = text.strip(), None
    if named := _NAMED_ZONE.fullmatch(text):
        text, zone = named[1], fixed_zone(named[2])
        if not zone:
            raise ValueError(f"the time zone {named[2][:20]} is not known")
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=zone or UTC)


def details(
    start: datetime, name: object, longitude: object, latitude: object, **sizes: object
) -> Details:
    """Raises ValueError, in one line."""
    if isinstance(longitude, float | int) and 180 < longitude <= 360:
        longitude -= 360
    words = "".join(c if c.isprintable() else " " for c in str(name or "")[:200])
    said = {"name": " ".join(words.split()) or None, "latitude": latitude, "longitude": longitude}
    try:
        return Details.model_validate({"start": start.astimezone(UTC)} | said | sizes)
    except ValidationError as error:
        raise ValueError(": ".join(filter(None, field_messages(error)[0]))) from error


def number(text: str | None) -> float | None:
    return float(text) if text and text.strip() else None
