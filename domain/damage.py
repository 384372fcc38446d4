"""Damage classes, and the limits that separate them."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Value(BaseModel):
    """Immutable, finite and strict about names, so that a misspelt setting fails."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True
    )


class DamageClass(StrEnum):
    NONE = "none"
    MINOR = "minor"
    MODERATE = "moderate"
    SEVERE = "severe"
    UNKNOWN = "unknown"


GRADES = (DamageClass.NONE, DamageClass.MINOR, DamageClass.MODERATE, DamageClass.SEVERE)

# Peak drift ratio; peak strain over yield; residual displacement in m; share of frequency lost.
Measure = Literal["drift", "strain", "residual", "frequency"]


def worst(*classes: DamageClass) -> DamageClass:
    """Damage outlasts `unknown`, and `unknown` outlasts `none`. Of nothing, it is `unknown`."""
    order = (DamageClass.NONE, DamageClass.UNKNOWN, *GRADES[1:])
    return max(classes, key=order.index, default=DamageClass.UNKNOWN)


DriftRatio = Annotated[float, Field(ge=1e-5, le=0.25)]


class Thresholds(Value):
    """Storey or column drift ratios at which each class begins: 0.005 is 0.5 %."""

    minor: DriftRatio
    moderate: DriftRatio
    severe: DriftRatio
    complete: DriftRatio | None = None

    @model_validator(mode="after")
    def _rise(self) -> Self:
        if not self.minor < self.moderate < self.severe < (self.complete or 1):
            raise ValueError("thresholds must rise from minor to moderate, severe and complete")
        return self

    @property
    def limits(self) -> tuple[float, float, float]:
        return self.minor, self.moderate, self.severe

    def classify(self, drift: float) -> DamageClass:
        return grade(drift, self.limits)


class Limits(Value):
    """The values of a measure other than drift at which each class begins."""

    minor: float = Field(ge=1e-5, le=100)
    moderate: float = Field(ge=1e-5, le=100)
    severe: float = Field(ge=1e-5, le=100)

    @model_validator(mode="after")
    def _rise(self) -> Self:
        if not self.minor < self.moderate < self.severe:
            raise ValueError("limits must rise from minor to moderate and severe")
        return self

    @classmethod
    def of(cls, limits: tuple[float, float, float]) -> Self:
        return cls(minor=limits[0], moderate=limits[1], severe=limits[2])

    @property
    def limits(self) -> tuple[float, float, float]:
        return self.minor, self.moderate, self.severe


def grade(value: float, limits: tuple[float, float, float]) -> DamageClass:
    return GRADES[sum(value >= limit for limit in limits)]
