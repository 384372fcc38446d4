"""The lines of text that open each channel of a CSMIP file, in the old layouts and the new."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from domain.trace import Header
from ingest.formats.seismic.directions import pointing, printable
from ingest.zones import fixed_zone

_LINES = 8
_STATION_CHANNEL = re.compile(r"STA CHN: *(\d{1,4})", re.I | re.A)
_RECORDER_CHANNEL = re.compile(r"^ *CHAN *(\d{1,4}): *(.*?)(?:  |\(|LOCATION|$)", re.I | re.M)
_PLACE = re.compile(r"LOCATION:(.*)", re.I)
_RECORDER = re.compile(r"\d[EW] +(\S.{0,11}?)? *S/N *(\w+)", re.I)
_MOMENT = (
    r" *(\d\d?)/ ?(\d\d?)/ ?(\d{1,4}),? +(\d\d?): ?(\d\d?)"
    r"(?:: {0,2}(\d\d?\.?\d*|\.\d+))?(\*?) *([A-Z]*)"
)
_START = re.compile(r"(?:START|TRIGGER) TIME:" + _MOMENT, re.I)
_ORIGIN = re.compile(r"ORIGIN[^:\n]*:" + _MOMENT, re.I)
# The first strong-motion record dates from 1933, but CSMIP's own begin in 1971.
_FIRST_TWO_DIGIT_YEAR = 1960


@dataclass(frozen=True)
class Description:
    name: str
    start: datetime | None
    origin: datetime | None  # of the earthquake
    header: Header


def describe(opening: bytes) -> Description:
    """The ValueError completes "The file ..."."""
    text = "\n".join(line[:100] for line in opening.decode("latin-1").splitlines()[:_LINES])
    channel = _RECORDER_CHANNEL.search(text)
    number = _STATION_CHANNEL.search(text) or channel
    if not number:
        raise ValueError("is damaged: a header lacks its channel number")
    place, recorder = _PLACE.search(text), _RECORDER.search(text)
    header = replace(
        pointing(channel[2] if channel else ""),
        place=printable(place[1]) if place else "",
        logger=printable(f"{recorder[1] or ''} s/n {recorder[2]}") if recorder else "",
    )
    return Description(str(int(number[1])), _moment(_START, text), _moment(_ORIGIN, text), header)


def _moment(pattern: re.Pattern[str], text: str) -> datetime | None:
    """None for a time that is absent or unreadable. The format's times are UTC unless marked."""
    match = pattern.search(text)
    zone = match and fixed_zone(match[8] or "UTC")
    if not match or not zone:
        return None
    month, day, year, hour, minute = map(int, match.groups()[:5])
    if year < 100:
        year = _FIRST_TWO_DIGIT_YEAR + (year - _FIRST_TWO_DIGIT_YEAR) % 100
    # In "17.*" the tenths were rounded up to ten, which Fortran cannot fit in one place.
    seconds = float(match[6] or 0) + bool(match[7] and (match[6] or "").endswith("."))
    try:
        moment = datetime(year, month, day, hour, minute, tzinfo=zone)
        return (moment + timedelta(seconds=seconds)).astimezone(UTC) if year < 9000 else None
    except (ValueError, OverflowError):
        return None
