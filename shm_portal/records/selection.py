"""Which part of a record a zoom or an export asks for. The pages and the API share these."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from django.http import QueryDict
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from domain.errors import InputError
from shm_portal.records.readings import Readings

CHANNELS_PER_PAGE = 32
LONGEST_S = 1e12
CORRECTED = "Applies each channel's dated sensitivity, offset, gain and polarity."


class Selection(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    from_s: float = Field(0, ge=0, le=LONGEST_S, description="From the record's earliest sample.")
    to_s: float | None = Field(None, gt=0, le=LONGEST_S, description="The record's end by default.")
    start: AwareDatetime | None = Field(None, description="With its zone, in place of from_s.")
    end: AwareDatetime | None = Field(None, description="With its zone, in place of to_s.")
    channel: list[str] = Field(
        [], description="Its name in the file or on the structure; repeat for more. All by default."
    )

    @model_validator(mode="after")
    def _says_each_end_once(self) -> Self:
        if (self.start and self.from_s) or (self.end and self.to_s):
            raise ValueError("give each end in seconds or as a time, and not both")
        return self

    def span_s(self, readings: Readings) -> tuple[float, float]:
        if not readings.rows:
            raise InputError("the record", "has no samples that have been read")
        from_s, to_s = self.from_s, self.to_s or readings.duration_s
        if self.start or self.end:
            if not readings.start:
                raise InputError("the record", "is undated, so give from_s and to_s")
            from_s = (self.start - readings.start).total_seconds() if self.start else from_s
            to_s = (self.end - readings.start).total_seconds() if self.end else to_s
        from_s, to_s = max(from_s, 0), min(to_s, readings.duration_s)
        if from_s >= to_s:
            raise InputError(
                "the range", f"is empty; the record runs from 0 to {readings.duration_s:.10g} s"
            )
        return from_s, to_s


class ZoomSelection(Selection):
    corrected: bool = Field(True, description=CORRECTED)
    points: int = Field(1000, ge=10, le=4000, description="About the most for each channel.")
    page: int = Field(1, ge=1, description=f"Of {CHANNELS_PER_PAGE} channels each.")


class ExportSelection(Selection):
    # Off, so that an export which is uploaded again does not take its gains twice.
    corrected: bool = Field(False, description=CORRECTED)
    format: Literal["csv", "miniseed"] = "csv"


def fields_of(query: QueryDict) -> Mapping[str, Any]:
    """A blank field of a form counts as left out."""
    given = {name: value for name, value in query.items() if value != ""}
    return given | {"channel": query.getlist("channel")}
