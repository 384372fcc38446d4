"""What the live page and the API show of a stream. It reads the database and runs no model."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet
from pydantic import BaseModel

from domain.ticks import moment_of
from shm_portal.live.indexes import Indexes
from shm_portal.live.models import Cursor, Event, Output
from shm_portal.structures.models import Structure

_LAST_TICK = 2**62
NO_MODELS = (
    "The live models could not be loaded, so there are no indexes and no provisional class or "
    "alert. Earthquakes still get their verdict. The consumer's log has the cause."
)


class Band(BaseModel):
    """Each is a list for each axis, of a value for each of the forecast's ticks."""

    low: list[list[float | None]]
    middle: list[list[float | None]]
    high: list[list[float | None]]


class Forecast(BaseModel):
    """Of the top relative to the base, in SI."""

    azimuths_deg: list[float | None]
    past_ticks: list[int] = []
    past_displacement: list[list[float | None]] = []  # as measured, for each axis
    ticks: list[int]
    displacement: Band
    velocity: Band
    acceleration: Band
    damage_index: Band


@dataclass(frozen=True)
class Status:
    tick: int  # the first that has not been stepped
    stepped_until: datetime  # that tick, by the station's clock
    stepped_at: datetime
    alive_at: datetime | None  # the last sample of a channel that works
    fault: str  # why the stream cannot be followed, in words
    warning: str  # what it is followed without, in words
    forecast: Forecast | None


def status(structure: Structure) -> Status | None:
    """None until the consumer has met the structure's stream."""
    cursor = Cursor.objects.filter(structure=structure).defer("state").first()
    if cursor is None or not (cursor.tick or cursor.alive_at or cursor.fault):
        return None
    return Status(
        tick=cursor.tick,
        stepped_until=moment_of(cursor.tick),
        stepped_at=cursor.stepped_at,
        alive_at=cursor.alive_at,
        fault=cursor.fault,
        warning=NO_MODELS * cursor.lacks_models,
        forecast=Forecast.model_validate_json(cursor.forecast) if cursor.forecast else None,
    )


def indexes(structure: Structure, after_tick: int, stop_tick: int = _LAST_TICK) -> Indexes:
    """Both ends are left out. Those of quiet time are there for a few minutes only."""
    rows = Output.objects.filter(
        structure=structure, last_tick__gt=after_tick, first_tick__lt=stop_tick
    )
    return Indexes.of(list(rows.order_by("last_tick")), after_tick, stop_tick)


def events(structure: Structure) -> QuerySet[Event]:
    """The latest first. One that has been cut has a `record`, which holds its final verdict."""
    rows = Event.objects.filter(Q(is_felt=True) | Q(record__isnull=False), structure=structure)
    return rows.exclude(ending=Event.Ending.ASKED)
