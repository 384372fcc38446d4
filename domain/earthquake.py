"""What may be said of an earthquake, and how far a record's own date can be trusted."""

from datetime import UTC, datetime, timedelta
from typing import Self

from pydantic import AwareDatetime, Field, model_validator

from domain.channel import Text
from domain.damage import Value

SAME_EARTHQUAKE = timedelta(minutes=3)  # shear waves cross 600 km in this time
UNDATED_DELAY = timedelta(minutes=30)  # how long after an earthquake its undated records arrive
SILENCE_GRACE = timedelta(minutes=10)  # how long records may take before their lack is an alert
PEAK_LAG = timedelta(seconds=30)  # between the strongest moments of sites 100 km apart
ORIGIN_LAG = timedelta(seconds=90)  # from an origin time, perhaps typed to the minute, to the peak
CLOCK_DRIFT = timedelta(minutes=5)
# Where a clock starts again when its battery is flat: Unix, DOS and GPS, and most clock chips.
_RESTARTS = [datetime(year, 1, 1, tzinfo=UTC) for year in (1970, 1980, 2000)]
RESTARTED = [(at - timedelta(days=1), at + timedelta(days=90)) for at in _RESTARTS]
_GPS_ROLLOVER = timedelta(weeks=1024)


class Details(Value):
    """Typed, or taken from a seismic network's file."""

    start: AwareDatetime = Field(description="The origin time, or else when it was first felt.")
    name: Text | None = None
    magnitude: float | None = Field(default=None, ge=-2, le=10)
    latitude: float | None = Field(default=None, ge=-90, le=90)
    longitude: float | None = Field(default=None, ge=-180, le=180)
    depth_km: float | None = Field(default=None, ge=-10, le=800)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("an epicentre needs both latitude and longitude")
        if not 1900 <= self.start.year <= 2999:
            raise ValueError("the time must be between the years 1900 and 2999")
        return self


def is_believable(start: datetime | None, arrived_at: datetime) -> bool:
    """Not if it is missing, in the future, or just what a clock that has failed would say."""
    if start is None or start - arrived_at > CLOCK_DRIFT:
        return False
    restarted = any(first <= start < stop for first, stop in RESTARTED)
    return not restarted and abs(arrived_at - start - _GPS_ROLLOVER) > timedelta(days=7)


def ended_by(start: datetime | None, duration_s: float, arrived_at: datetime) -> datetime:
    """When a span of a record was over. Whatever it says, that was before it arrived."""
    if start is None or not is_believable(start, arrived_at):
        return arrived_at
    return start + min(timedelta(seconds=duration_s), arrived_at - start)
