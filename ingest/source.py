"""What a reader is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class SourceFile:
    name: str
    content: bytes


@dataclass(frozen=True)
class Hints:
    """What the user or the structure's settings supply. The file's own word always wins."""

    unit: str | None = None
    rate_hz: float | None = None
    timezone: str | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    channel_units: Mapping[str, str] = field(default_factory=dict)  # by name_key; beats `unit`
    # When set, a unitless column whose name_key is not among these is left out, not asked about.
    wanted: frozenset[str] | None = None
