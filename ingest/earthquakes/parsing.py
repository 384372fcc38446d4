"""What the readers of networks' files share."""

import codecs
import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from lxml import etree
from pydantic import ValidationError

from domain.earthquake import Details
from domain.errors import InputError, field_messages
from ingest import limits
from ingest.zones import fixed_zone

UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NAMED_ZONE = re.compile(r"(.*\d) ?([A-Za-z]+)")
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding=["']([\w-]+)""")
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!#?\w+;)", re.DOTALL)


def check_size(source: str, size_bytes: int, limit_bytes: int) -> None:
    if size_bytes > limit_bytes:
        raise InputError(source, f"is larger than the limit of {limits.size(limit_bytes)}")


def decoded(content: bytes) -> str:
    """An editor or a shell saves in its own encoding, and leaves the declaration as it was."""
    if content.startswith(UTF_16_MARKS):
        return content.decode("utf-16", "replace")
    declared = _DECLARED.search(content[:200])
    for encoding in ("utf-8-sig", declared[1].decode() if declared else "ascii"):
        with suppress(UnicodeError, LookupError):
            return content.decode(encoding)
    return content.decode("cp1252", "replace")


def xml_root(source: str, text: str) -> Any:
    """No entity is expanded, and nothing outside the file is opened."""
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    above, opening, rest = text.partition("<")  # a browser puts a sentence above what it shows
    mended = _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", opening + rest)
    try:
        root = etree.fromstring(mended.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        line = above.count("\n") + (error.lineno or 1)
        raise InputError(source, f"is not whole XML: see line {line}") from error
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
    """XML Schema spells a missing figure NaN."""
    value = float(text) if text and text.strip() else math.nan
    return None if math.isnan(value) else value
