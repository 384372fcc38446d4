"""A sensor's place on a structure, and how to read it."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from domain.damage import Value
from domain.trace import Quantity

Text = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Azimuth = Annotated[float, Field(ge=-360, le=360)]
Role = Literal["floor", "foundation", "bent", "abutment", "free-field"]

SAME_AXIS_DEG = 15.0


class Channel(Value):
    name: Text = Field(
        description="A column's name without its unit, a CSMIP channel number, "
        "or the name of a one-channel file. Letter case is ignored."
    )
    height_m: float = Field(ge=-200, le=1000, description="Above the structure's base.")
    azimuth_deg: Azimuth | None = Field(
        default=None, description="Where a positive reading points, clockwise from north."
    )
    vertical: bool = False
    line: Text | None = Field(
        default=None, description="A building's end or a bridge's bent; pairs channels for drift."
    )
    role: Role | None = None
    logger: Text | None = Field(
        default=None, description="Channels on different loggers do not share a clock."
    )
    unit: Text | None = Field(default=None, description="Used when the file names no unit.")
    quantity: Quantity = "acceleration"
    member: Text | None = None
    yield_strain: float | None = Field(default=None, gt=0, le=0.1)
    installed_on: date | None = Field(
        default=None, description="Before this day (UTC) the channel is neither needed nor read."
    )
    retired_on: date | None = Field(
        default=None, description="From this day (UTC) the channel is neither needed nor read."
    )

    @model_validator(mode="after")
    def _has_direction(self) -> Self:
        if self.is_horizontal_accelerometer and self.azimuth_deg is None:
            raise ValueError(f"channel {self.name} needs azimuth_deg, or vertical = true")
        return self

    @model_validator(mode="after")
    def _serves_a_day(self) -> Self:
        if self.installed_on and self.retired_on and self.retired_on <= self.installed_on:
            raise ValueError(f"channel {self.name} must be retired after it was installed")
        return self

    def in_service(self, day: date) -> bool:
        return (self.installed_on or date.min) <= day < (self.retired_on or date.max)

    @property
    def is_horizontal_accelerometer(self) -> bool:
        return self.quantity == "acceleration" and not self.vertical


def axis_gap_deg(first_deg: float, second_deg: float) -> float:
    """The angle between two axes, whichever way each points: 0 to 90."""
    return abs((first_deg - second_deg + 90) % 180 - 90)
