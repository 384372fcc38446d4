"""What the API says of everyday monitoring. Sizes are in their series' own unit."""

from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from pydantic import BaseModel, Field

from domain.hourly import start_of
from domain.novelty import BaselineReport, Change, Pattern
from domain.trace import Quantity
from shm_portal.everyday.actions import NamedFinding, spelt_out
from shm_portal.monitoring.models import Alarm, Baseline
from shm_portal.monitoring.status import Kind, SeriesStatus, Standing, Status


class StoredBaseline(BaseModel):
    id: UUID
    number: int
    origin: Annotated[Baseline.Origin, spelt_out(Baseline.Origin)]
    status: Annotated[Baseline.Status, spelt_out(Baseline.Status)]
    message: str = Field(description="Why its fit failed.")
    set_aside: str = Field(description="Why it may no longer score.")
    healthy_from: datetime
    healthy_until: datetime
    series: list[str]
    omitted: list[str]
    grows: bool
    chosen_by: str | None = Field(description="Null if the portal made it.")
    reason: str
    created_at: datetime
    fitted_at: datetime | None
    sha256: str = Field(description="Of its weights.")
    report: BaselineReport | None = Field(description="Its hours count from the Unix epoch.")

    @classmethod
    def of(cls, row: Baseline) -> Self:
        own = {"chosen_by": row.chosen_by and row.chosen_by.display_name, "report": row.learnt}
        return cls(**{name: getattr(row, name) for name in cls.model_fields} | own)


class SeriesChange(BaseModel):
    series: str
    quantity: Quantity
    began_at: datetime = Field(description="When it seems to have started.")
    size: float = Field(description="Measured less predicted, in its latest days beyond the limit.")
    pattern: Pattern
    ended: bool

    @classmethod
    def of(cls, change: Change) -> Self:
        return cls(series=change.name, began_at=start_of(change.began_hour), **dict(change))


class StoredAlarm(BaseModel):
    id: UUID = Field(description="It stays the same however often the hours are scored.")
    structure: str = Field(description="A slug.")
    baseline: int = Field(description="Its number.")
    words: str
    changes: list[SeriesChange]
    shared: bool = Field(description="Several series changed together.")
    outside_weather: bool = Field(description="The baseline has not seen such weather.")
    started_at: datetime
    last_at: datetime = Field(description="The end of its last hour beyond the limit.")
    lasted_at: datetime | None = Field(description="When it had gone on for 24 hours.")
    course: Alarm.Course
    marks: bool = Field(description="It makes the structure `changed`.")
    is_past: bool = Field(description="It was long over when it was found, so it never marked.")
    is_repaired: bool
    renews_id: UUID | None = Field(description="The reviewed alarm that it outgrew.")
    withdrawn_at: datetime | None = Field(description="Since then the data has not shown it.")
    finding: NamedFinding | None
    note: str
    reviewed_by: str | None
    reviewed_at: datetime | None
    updated_at: datetime

    @classmethod
    def of(cls, row: Alarm) -> Self:
        found = row.found
        own = {
            "structure": row.structure.slug,
            "baseline": row.baseline.number,
            "words": found.words,
            "changes": [SeriesChange.of(change) for change in found.changes],
            "shared": found.shared,
            "outside_weather": found.outside_weather,
            "finding": row.finding or None,
            "reviewed_by": row.reviewed_by and row.reviewed_by.display_name,
        }
        return cls(**{name: getattr(row, name) for name in cls.model_fields.keys() - own} | own)


class WatchedSeries(BaseModel):
    name: str
    standing: Annotated[Standing, spelt_out(Standing)]
    why: str = Field(description="It is not watched.")
    scored_until: datetime | None

    @classmethod
    def of(cls, each: SeriesStatus) -> Self:
        return cls(name=each.series.name, **vars(each))


class MonitoringStatus(BaseModel):
    status: Annotated[Kind, spelt_out(Kind)] = Field(
        description="Only `unchanged` says that nothing has changed."
    )
    words: str
    notes: list[str] = Field(description="What the answer does not cover.")
    scored_until: datetime | None = Field(description="The latest of any series.")
    is_updating: bool = Field(description="A job is waiting or running.")
    baseline: int | None = Field(description="The number of the one in force.")
    series: list[WatchedSeries]
    alarms: list[StoredAlarm] = Field(description="Those that are open or that mark it.")

    @classmethod
    def of(cls, status: Status) -> Self:
        own = {
            "status": status.kind,
            "baseline": status.baseline and status.baseline.number,
            "series": [WatchedSeries.of(each) for each in status.series],
            "alarms": [StoredAlarm.of(alarm) for alarm in status.alarms],
        }
        return cls(**vars(status) | own)


class HourScore(BaseModel):
    series: str
    start: datetime
    measured: float | None = Field(description="The hour's mean.")
    predicted: float | None
    residual: float | None = Field(description="Measured less predicted, smoothed over a day.")
    ratio: float = Field(description="The control chart, whose limits are -1 and 1.")
    alarmed: bool
    outside_weather: bool
    healthy: bool = Field(description="The baseline learnt from this hour, so it cannot alarm.")
    baseline: int = Field(description="Its number.")
