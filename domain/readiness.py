"""What a structure's sensors can and cannot tell, before any earthquake."""

from enum import StrEnum

from pydantic import Field

from domain.damage import Value
from domain.resting import Resting


class Standing(StrEnum):
    BLOCKED = "blocked"  # until it is fixed, no record can show "no damage"
    LIMITED = "limited"
    READY = "ready"


class Check(Value):
    topic: str = Field(description="Such as drift, floor, channel or period.")
    standing: Standing
    words: str
    fix: str | None = None


class Pair(Value):
    """Two levels between which drift is measured."""

    lower_m: float
    upper_m: float
    line: str | None
    storeys: float = Field(description="How many share this drift.")
    sets_floor: bool
    noise_drift: float | None = Field(description="What the noise at rest passes for.")


class DirectionReadiness(Value):
    azimuth_deg: float = Field(description="The axis, from 0 to 180.")
    pairs: tuple[Pair, ...]
    isolator_travel: bool
    checks: tuple[Check, ...]


class Readiness(Value):
    standing: Standing = Field(description="Under `blocked`, no record can be graded `none`.")
    summary: str
    model_applies: bool
    directions: tuple[DirectionReadiness, ...] = Field(description="Those with a working sensor.")
    checks: tuple[Check, ...] = Field(description="Of the structure as a whole.")
    offered_frequencies_hz: tuple[float, ...] = Field(
        description="Found at rest and not yet stated. Save them as `frequencies_hz` to accept."
    )
    resting: Resting | None = Field(description="What the latest ambient record shows.")
