"""Times in the zone of the structure that they concern."""

from datetime import datetime
from zoneinfo import ZoneInfo


def local_time(moment: datetime, zone_name: str | None) -> str:
    """Always with the zone's name; in UTC if there is no zone."""
    local = moment.astimezone(ZoneInfo(zone_name or "UTC"))
    return f"{local:%Y-%m-%d %H:%M:%S}\N{NO-BREAK SPACE}{local:%Z}"
