"""Times in the zone of the structure that they concern."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Union
from zoneinfo import ZoneInfo

if TYPE_CHECKING:
    from shm_portal.agencies.models import Agency
    from shm_portal.structures.models import Structure

Place = Union["Structure", "Agency", str, None]

_agency_zone: ContextVar[str | None] = ContextVar("agency_zone", default=None)


@contextmanager
def agency_zone(zone_name: str) -> Iterator[None]:
    """Set for the request in hand, so that a list need not fetch each structure's agency."""
    before = _agency_zone.set(zone_name)
    try:
        yield
    finally:
        _agency_zone.reset(before)


def zone_of(place: Place) -> str:
    """A structure's own zone, or else its agency's."""
    if place is None or isinstance(place, str):
        return place or _agency_zone.get() or "UTC"
    if hasattr(place, "timezone"):  # an agency, or a structure's description
        return zone_of(place.timezone)
    return place.settings.get("timezone") or _agency_zone.get() or place.agency.timezone


def in_zone(moment: datetime, zone_name: str | None) -> datetime:
    try:
        return moment.astimezone(ZoneInfo(zone_name or "UTC"))
    except OverflowError:  # a wrong clock, within hours of the year 1 or 10000
        return moment.astimezone(UTC)


def zone_words(local: datetime) -> str:
    name = f"{local:%Z}"
    return name if name[0].isalpha() else f"UTC{name}"  # many zones are only "-03" or "+0545"


def local_time(moment: datetime, zone_name: str | None) -> str:
    """Always with the zone's name; in UTC if there is no zone."""
    local = in_zone(moment, zone_name)
    return f"{local:%Y-%m-%d %H:%M:%S}\N{NO-BREAK SPACE}{zone_words(local)}"
