"""What an earthquake left of each natural frequency, once the weather is allowed for.

Changes are shares of the frequency before: -0.06 is 6 % lower.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import Field

from domain.damage import Value
from domain.structure import Structure

CONFIDENCE = 0.99  # a structure has several modes, and meets many small earthquakes
MATTERS_FROM = 0.05  # a tenth of the stiffness; sound buildings lose a few per cent for good
LULL_HOURS = 21 * 24
LOOKS_BACK_HOURS = 365 * 24
LOOKS_ON_HOURS = 120 * 24  # time for three readings, where they are taken once a month
STRONGER = 2.0

Finding = Literal[
    "too_early",
    "too_little_before",
    "uncertain",
    "unchanged",
    "recovered",
    "stays_up",
    "stays_down",
    "not_found",
]
FINDING_WORDS: dict[Finding, str] = {
    "too_early": "Too early, or too few readings since",
    "too_little_before": "Too few readings before",
    "uncertain": "Too uncertain to say",
    "unchanged": "No lasting change shown",
    "recovered": "Fell and recovered",
    "stays_up": "Stays up",
    "stays_down": "Stays down",
    "not_found": "No longer found",
}


class FrequencyChange(Value):
    name: str = Field(description="Of its series.")
    finding: Finding
    before_hz: float | None = None
    change: float | None = Field(None, description="Less the weather: -0.06 is 6 % lower.")
    low: float | None = Field(None, description="Of its 99 % interval.")
    high: float | None = None
    uncorrected: float | None = Field(None, description="The plain difference.")
    days_before: int = Field(0, description="With readings that were used.")
    days_after: int = 0
    known_at: datetime | None = Field(None, description="When readings could first show it.")
    until: datetime | None = Field(None, description="The latest reading that was used.")
    notes: tuple[str, ...] = ()
    matters: bool = Field(False, description="It rules out `none` for the structure.")

    @property
    def words(self) -> str:
        return FINDING_WORDS[self.finding]


class LastingChange(Value):
    """Across an earthquake and its aftershocks. It follows the readings as they come."""

    first_shock: datetime = Field(description="The start of its hour.")
    last_shock: datetime
    limit: float = Field(description="The share lost from which a drop matters.")
    frequencies: tuple[FrequencyChange, ...]

    @property
    def deciding(self) -> FrequencyChange | None:
        """The largest measured drop that matters, or else a mode that is missed."""
        mattering = (one for one in self.frequencies if one.matters)
        return min(mattering, key=lambda one: one.change or 0.0, default=None)


def limit_of(structure: Structure) -> float:
    own = structure.limits_of("frequency", 0.0)
    return own[0] if own else MATTERS_FROM


class Shock(NamedTuple):
    hour: int
    shaking_m_s2: float
    is_harmful: bool


class Episode(NamedTuple):
    """Shocks too close together to tell apart, and the hours that speak of them alone."""

    shocks: tuple[Shock, ...]
    first_hour: int
    stop_hour: int

    @property
    def leading_hours(self) -> list[int]:
        """Of the shocks that the structure needs time to recover from."""
        return _leading_hours(self.shocks)

    @property
    def is_harmful(self) -> bool:
        return self.shocks[0].is_harmful


def episodes(shocks: Iterable[Shock], repair_hours: Sequence[int] = ()) -> list[Episode]:
    """A comparison never reaches across a repair, or back across harmful shaking."""
    runs: list[list[Shock]] = []
    for shock in sorted(shocks, key=lambda shock: (shock.hour, -shock.shaking_m_s2)):
        if runs and _joins(shock, runs[-1], repair_hours):
            runs[-1].append(shock)
        else:
            runs.append([shock])
    found = []
    harmed_until: list[int] = []
    for number, run in enumerate(runs):
        first, last = run[0].hour, _leading_hours(run)[-1]
        since = [hour + 1 for hour in repair_hours if hour < first] + harmed_until
        until = [hour for hour in repair_hours if hour >= first]
        until += [later[0].hour for later in runs[number + 1 : number + 2]]
        span = max([first - LOOKS_BACK_HOURS, *since]), min([last + LOOKS_ON_HOURS, *until])
        found.append(Episode(tuple(run), *span))
        if run[0].is_harmful:
            harmed_until = [last + 7 * 24]  # by when most of its recovery is over
    return found


def _joins(shock: Shock, run: Sequence[Shock], repair_hours: Sequence[int]) -> bool:
    first = run[0]
    is_like = not shock.is_harmful and shock.shaking_m_s2 <= STRONGER * first.shaking_m_s2
    is_soon = shock.hour - _leading_hours(run)[-1] <= LULL_HOURS
    was_repaired = any(first.hour <= hour < shock.hour for hour in repair_hours)
    return (first.is_harmful or is_like) and is_soon and not was_repaired


def _leading_hours(run: Sequence[Shock]) -> list[int]:
    return sorted({run[0].hour, *(shock.hour for shock in run if shock.is_harmful)})
