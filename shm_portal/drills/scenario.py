"""What an engineer chooses for a drill."""

from typing import Self

from pydantic import Field, model_validator

from domain.channel import Text
from domain.damage import Value


class Scenario(Value):
    name: Text | None = None
    magnitude: float = Field(default=6.7, ge=4, le=8)
    latitude: float | None = Field(
        default=None, ge=-90, le=90, description="Unset, the middle of the portfolio."
    )
    longitude: float | None = Field(default=None, ge=-180, le=180)
    silent_share: float = Field(
        default=0.1, ge=0, le=1, description="Of the shaken stations, those that send nothing."
    )
    seed: int | None = Field(
        default=None, ge=0, lt=2**31, description="The same seed plays the same shaking again."
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("an epicentre needs both latitude and longitude")
        return self
