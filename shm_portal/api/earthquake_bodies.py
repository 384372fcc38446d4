"""What the API takes and gives about earthquakes and their sequences."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field

from domain.damage import DamageClass, Value
from domain.sequence import Loss
from shm_portal.api.filters import Moment
from shm_portal.earthquakes.models import Earthquake, ShakeMap
from shm_portal.triage import browsing, queries, sequences

MOST_WINDOWS = 900


class StoredShakeMap(BaseModel):
    name: str
    sha256: str
    west_deg: float
    east_deg: float = Field(description="Past 180 if the grid crosses that meridian.")
    south_deg: float
    north_deg: float


class StoredEarthquake(BaseModel):
    id: UUID
    start: datetime = Field(description="If it is undated, when its first record arrived.")
    name: str | None
    magnitude: float | None
    latitude: float | None
    longitude: float | None
    depth_km: float | None
    is_dated: bool
    is_described: bool = Field(description="By a person or a file, and not by records alone.")
    is_drill: bool
    is_listed: bool = Field(description="Not once it is merged, dismissed or left with no record.")
    merged_into: UUID | None
    recorded_count: int = Field(description="Of structures.")
    strongest_m_s2: float | None = Field(description="The strongest shaking recorded.")
    shakemap: StoredShakeMap | None
    updated_at: datetime

    @classmethod
    def all_of(cls, earthquakes: Sequence[Earthquake]) -> list[Self]:
        if not earthquakes:
            return []
        ids = [earthquake.pk for earthquake in earthquakes]
        listed = queries.earthquakes(earthquakes[0].agency).filter(pk__in=ids)
        listed_ids = set(listed.values_list("pk", flat=True))
        maps = ShakeMap.objects.filter(earthquake__in=ids).defer("peaks_m_s2")
        shakemaps = {row.earthquake_id: vars(row) for row in maps}
        return [
            cls.model_validate(
                vars(earthquake)
                | {
                    "name": earthquake.name or None,
                    "is_listed": earthquake.pk in listed_ids,
                    "merged_into": earthquake.merged_into_id,
                    "shakemap": shakemaps.get(earthquake.pk),
                }
            )
            for earthquake in earthquakes
        ]


class EarthquakeSequence(BaseModel):
    main_shock: UUID
    earthquakes: list[StoredEarthquake] = Field(description="In order of time.")


class PlacedWindow(BaseModel):
    """The span of one record that holds the earthquake."""

    id: int
    record: UUID
    structure: str
    start: datetime | None
    duration_s: float
    placed_by: Literal["time", "upload", "hand"] = Field(
        description="`upload` if it has no date to trust, and may be of another earthquake."
    )
    assessment: UUID | None
    damage_class: DamageClass | None
    is_drill: bool

    @classmethod
    def of(cls, window: Any) -> Self:
        return cls.model_validate(
            vars(window)
            | {
                "record": window.record_id,
                "structure": window.record.structure.slug,
                "placed_by": browsing.placed_by(window),
                "assessment": window.assessment_id,
                "is_drill": bool(window.record.drill_id),
            }
        )


class EarthquakeChoice(Value):
    time: Moment | None = Field(default=None, description="Picks one of a feed's earthquakes.")


class EarthquakeMerge(Value):
    into: UUID


class WindowMove(Value):
    windows: list[Annotated[int, Field(ge=1, lt=2**53)]] = Field(
        min_length=1, max_length=MOST_WINDOWS
    )
    to: UUID | None = Field(description="Null for a new earthquake; its own id confirms them.")


class AxisFrequencies(BaseModel):
    azimuth_deg: float
    before_hz: float | None
    after_hz: float | None


class StructureShock(BaseModel):
    earthquake: UUID
    start: datetime
    magnitude: float | None
    damage_class: DamageClass
    assessment: UUID | None
    recorded_m_s2: float | None
    estimate_m_s2: float | None = Field(description="Only where its records miss the shaking.")
    peak_drift: float | None
    frequencies: list[AxisFrequencies]
    is_placed_by_upload: bool

    @classmethod
    def of(cls, shock: sequences.Shock) -> Self:
        felt, assessment = shock.exposure, shock.exposure.assessment
        return cls(
            earthquake=felt.earthquake_id,
            start=felt.earthquake.start,
            magnitude=felt.earthquake.magnitude,
            damage_class=shock.damage_class,
            assessment=felt.assessment_id,
            recorded_m_s2=felt.recorded_m_s2 or None,
            estimate_m_s2=felt.estimate_m_s2,
            peak_drift=assessment.peak_drift if assessment else None,
            frequencies=assessment.frequencies if assessment else [],
            is_placed_by_upload=shock.is_placed_by_upload,
        )


class StructureSequence(BaseModel):
    shocks: list[StructureShock] = Field(description="In order of time.")
    worst_class: DamageClass
    frequency_lost: Loss | None = Field(description="Null if no record shows it.")
