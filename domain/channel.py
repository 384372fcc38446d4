"""A sensor's place on a structure, and how to read it."""

from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from domain.damage import Value
from domain.hourly import SLOW_QUANTITIES
from domain.trace import Quantity, name_key
from domain.units import find_unit, parse_sensitivity, parse_unit


def _known_unit(spelling: str) -> str:
    parse_unit(spelling)
    return spelling


def _known_sensitivity(spelling: str) -> str:
    parse_sensitivity(spelling)
    return spelling


def _in_utc(moment: datetime) -> datetime:
    if not 1800 < moment.year < 9000:
        raise ValueError(f"the year {moment.year} is not plausible")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Text = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
UnitName = Annotated[Text, AfterValidator(_known_unit)]
Sensitivity = Annotated[Text, AfterValidator(_known_sensitivity)]
Azimuth = Annotated[float, Field(ge=-360, le=360)]
Height = Annotated[float, Field(ge=-200, le=1000)]
Gain = Annotated[float, Field(ge=1e-6, le=1e6)]
Rate = Annotated[float, Field(gt=0, le=1e6)]
Polarity = Literal[1, -1]
Role = Literal["floor", "foundation", "bent", "abutment", "free-field"]

SAME_AXIS_DEG = 15.0
SHORTEST_SPAN_M = 0.2
_PLACELESS = ("frequency", "temperature", "humidity", "other")


class Change(Value):
    """What differs from a moment on, as when a sensor is replaced or moved. The rest carries on."""

    since: Annotated[datetime, AfterValidator(_in_utc)] = Field(
        description="A date or a time; UTC unless it names an offset."
    )
    note: Text | None = None
    height_m: Height | None = None
    azimuth_deg: Azimuth | None = None
    line: Text | None = None
    unit: UnitName | None = None
    rate_hz: Rate | None = None
    sensitivity: Sensitivity | None = None
    gain: Gain | None = None
    offset: float | None = None
    polarity: Polarity | None = None


class Channel(Value):
    name: Text = Field(
        description="A column's name without its unit, a CSMIP or COSMOS channel number, "
        "a SEED id, or the name of a one-channel file. Letter case is ignored."
    )
    aliases: tuple[Text, ...] = Field(
        default=(), max_length=50, description="Other names that files give this channel."
    )
    height_m: Height = Field(description="Above the structure's base.")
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
    quantity: Quantity = "acceleration"
    unit: UnitName | None = Field(default=None, description="Used when the file names no unit.")
    rate_hz: Rate | None = Field(
        default=None, description="Used when the file gives no times or rate."
    )
    sensitivity: Sensitivity | None = Field(
        default=None,
        description="Such as 1.25 V/g or 213945 counts/(m/s2). Only for files in volts or counts.",
    )
    gain: Gain = Field(default=1.0, description="Corrects every reading, in any unit.")
    offset: float = Field(default=0.0, description="In SI; subtracted before the gain.")
    polarity: Polarity = Field(default=1, description="-1 when the sensor is wired backward.")
    member: Text | None = None
    yield_strain: float | None = Field(
        default=None, gt=0, le=0.1, description="Without it, a strain gauge is not graded."
    )
    from_height_m: Height | None = Field(
        default=None,
        description="The level that a displacement sensor measures height_m against, which makes "
        "it a drift. Without it, only the residual is graded.",
    )
    installed_on: date | None = Field(
        default=None, description="Before this day (UTC) the channel is neither needed nor read."
    )
    retired_on: date | None = Field(
        default=None, description="From this day (UTC) the channel is neither needed nor read."
    )
    changes: tuple[Change, ...] = Field(
        default=(), max_length=100, description="The settings above hold until the first of these."
    )

    @model_validator(mode="before")
    @classmethod
    def _spares_slow_channels(cls, given: Any) -> Any:
        """A saved unit may say what it measures. Weather and frequencies have no height."""
        if not isinstance(given, dict):
            return given
        unit = find_unit(spelling) if isinstance(spelling := given.get("unit"), str) else None
        if unit and unit.quantity in SLOW_QUANTITIES and not given.get("sensitivity"):
            given = {"quantity": unit.quantity, **given}
        return {"height_m": 0, **given} if given.get("quantity") in _PLACELESS else given

    @field_validator("changes")
    @classmethod
    def _in_order(cls, changes: tuple[Change, ...]) -> tuple[Change, ...]:
        if len({change.since for change in changes}) < len(changes):
            raise ValueError("two changes have the same time")
        return tuple(sorted(changes, key=lambda change: change.since))

    @model_validator(mode="after")
    def _has_direction(self) -> Self:
        if self.is_horizontal_accelerometer and self.azimuth_deg is None:
            raise ValueError(f"channel {self.name} needs azimuth_deg, or vertical = true")
        return self

    @model_validator(mode="after")
    def _spans_a_height(self) -> Self:
        if self.from_height_m is None:
            return self
        if self.quantity != "displacement" or self.vertical:
            raise ValueError(
                f"channel {self.name}: from_height_m is for horizontal displacement sensors"
            )
        moved_m = (change.height_m for change in self.changes if change.height_m is not None)
        if min([self.height_m, *moved_m]) - self.from_height_m < SHORTEST_SPAN_M:
            raise ValueError(
                f"channel {self.name}: from_height_m must be at least {SHORTEST_SPAN_M} m "
                "below height_m"
            )
        return self

    @model_validator(mode="after")
    def _serves_a_day(self) -> Self:
        if self.installed_on and self.retired_on and self.retired_on <= self.installed_on:
            raise ValueError(f"channel {self.name} must be retired after it was installed")
        return self

    def in_service(self, day: date) -> bool:
        return (self.installed_on or date.min) <= day < (self.retired_on or date.max)

    def at(self, moment: datetime | None) -> Self:
        """With the settings of that moment. An undated record takes the latest."""
        settings: dict[str, object] = {"changes": ()}
        for change in self.changes:
            if moment is None or change.since <= moment:
                settings |= change.model_dump(exclude={"since", "note"}, exclude_none=True)
        return self.model_copy(update=settings) if self.changes else self

    def without_changes_after(self, moment: datetime) -> Self:
        retired_on = self.retired_on if (self.retired_on or date.max) <= moment.date() else None
        changes = tuple(change for change in self.changes if change.since <= moment)
        return self.model_copy(update={"changes": changes, "retired_on": retired_on})

    @property
    def name_keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name_key(name) for name in (self.name, *self.aliases)))

    @property
    def is_horizontal_accelerometer(self) -> bool:
        return self.quantity == "acceleration" and not self.vertical

    @property
    def is_gauge(self) -> bool:
        """A strain gauge or displacement sensor that can be graded."""
        return self.quantity == "displacement" or (
            self.quantity == "strain" and self.yield_strain is not None
        )

    @property
    def span_m(self) -> float | None:
        return None if self.from_height_m is None else self.height_m - self.from_height_m


def axis_gap_deg(first_deg: float, second_deg: float) -> float:
    """The angle between two axes, whichever way each points: 0 to 90."""
    return abs((first_deg - second_deg + 90) % 180 - 90)
