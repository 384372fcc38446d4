"""What a sender may say about a record, where its files do not."""

from typing import Any, Literal

from pydantic import AliasChoices, Field, ValidationError, field_validator

from domain.channel import Text
from domain.damage import Value
from domain.errors import InputError, field_messages
from domain.structure import ZoneName
from domain.units import parse_unit
from ingest.limits import MAX_RATE_HZ
from ingest.source import Hints


class RecordHints(Value):
    """Each but `align_clocks` is used only where the files say nothing."""

    unit: Text | None = Field(default=None, description="Such as g, m/s2 or cm/s2.")
    rate_hz: float | None = Field(
        default=None, gt=0, le=MAX_RATE_HZ, validation_alias=AliasChoices("rate", "rate_hz")
    )
    timezone: ZoneName | None = Field(default=None, description="Such as UTC or Asia/Tokyo.")
    date_order: Literal["day-first", "month-first"] | None = None
    align_clocks: bool | None = Field(
        default=None,
        description="True accepts an assessment's `clock_offer_s`, and false undoes that.",
    )

    @field_validator("unit")
    @classmethod
    def _known_unit(cls, spelling: str | None) -> str | None:
        if spelling is not None:
            parse_unit(spelling)
        return spelling


def given(hints: Hints | RecordHints) -> dict[str, Any]:
    """The hints that were given, checked and as a record stores them."""
    if isinstance(hints, RecordHints):
        return hints.model_dump(exclude_none=True)
    values = {name: getattr(hints, name) for name in RecordHints.model_fields}
    # A reader's hints cannot tell "undo it" from "not said".
    values["align_clocks"] = hints.align_clocks or None
    try:
        return given(RecordHints(**{name: v for name, v in values.items() if v != ""}))
    except ValidationError as error:
        raise InputError(*field_messages(error)[0]) from error
