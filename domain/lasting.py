"""What an earthquake left of each natural frequency, once the weather is allowed for.

Changes are shares of the frequency before: -0.06 is 6 % lower.
"""

from collections.abc import Callable, Iterable, Sequence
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
RECOVERY_HOURS = 12  # after a shock, which no comparison uses
SETTLING_HOURS = 7 * 24  # after harmful shaking, by when most of the recovery is over
FEWEST_DAYS_BEFORE, FEWEST_DAYS_AFTER = 7, 3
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
    earlier: float = Field(0, description="What earlier earthquakes left, if the limit counts it.")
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
    leading_hours: list[int]  # of the shocks that a comparison waits for readings after

    @property
    def is_harmful(self) -> bool:
        return any(shock.is_harmful for shock in self.shocks)


def episodes(
    shocks: Iterable[Shock],
    repair_hours: Sequence[int] = (),
    days_read: Callable[[int, int], int] | None = None,
) -> list[Episode]:
    """A comparison never reaches across a repair, or back across harmful shaking.

    `days_read` counts the days with a frequency between two hours.
    """
    runs: list[tuple[list[Shock], list[int]]] = []  # each with its leading hours
    for shock in sorted(shocks, key=lambda shock: (shock.hour, -shock.shaking_m_s2)):
        run, leading = runs[-1] if runs else ([], [])
        is_open = run and not any(run[0].hour <= hour < shock.hour for hour in repair_hours)
        if is_open and _is_aftershock(shock, run, leading[-1]):
            leading += [shock.hour] * shock.is_harmful
        elif is_open and days_read and _lacks_readings_before(shock, run, days_read):
            leading.append(shock.hour)
        else:
            runs.append((run := [], [shock.hour]))
        run.append(shock)
    found = []
    harmed_until: list[int] = []
    for number, (run, leading) in enumerate(runs):
        first, last = run[0].hour, leading[-1]
        since = [hour + 1 for hour in repair_hours if hour < first] + harmed_until
        until = [hour for hour in repair_hours if hour >= first]
        until += [later[0].hour for later, _ in runs[number + 1 : number + 2]]
        span = max([first - LOOKS_BACK_HOURS, *since]), min([last + LOOKS_ON_HOURS, *until])
        found.append(Episode(tuple(run), *span, sorted(set(leading))))
        if found[-1].is_harmful:
            harmed_until = [_main_hour(run) + SETTLING_HOURS]
    return found


def left_by(changes: Iterable[LastingChange]) -> dict[str, float]:
    """By series, what successive earthquakes took that has not yet reached the limit."""
    left: dict[str, float] = {}
    for one in (one for change in changes for one in change.frequencies):
        if one.matters:
            left.pop(one.name, None)  # it has called for its inspection
        elif one.change is not None and one.finding in ("stays_down", "stays_up"):
            left[one.name] = min((1 + left.get(one.name, 0)) * (1 + one.change) - 1, 0)
    return left


def _is_aftershock(shock: Shock, run: Sequence[Shock], leading_hour: int) -> bool:
    strongest_m_s2 = max(each.shaking_m_s2 for each in run if each.hour == leading_hour)
    is_like = not shock.is_harmful and shock.shaking_m_s2 <= STRONGER * strongest_m_s2
    is_soon = shock.hour - leading_hour <= LULL_HOURS
    return (is_like or any(each.is_harmful for each in run)) and is_soon


def _lacks_readings_before(
    shock: Shock, run: Sequence[Shock], days_read: Callable[[int, int], int]
) -> bool:
    """Apart, the run would have too few after it, or the shock too few before: a drop unseen."""
    hour = _main_hour(run)
    if shock.hour - hour > LOOKS_BACK_HOURS:
        return False
    if shock.is_harmful and any(each.is_harmful for each in run):
        return days_read(hour + SETTLING_HOURS, shock.hour) < FEWEST_DAYS_BEFORE
    return days_read(hour + RECOVERY_HOURS + 1, shock.hour) < FEWEST_DAYS_AFTER


def _main_hour(run: Sequence[Shock]) -> int:
    """Of its last harmful shock, or else its first."""
    return max((shock.hour for shock in run if shock.is_harmful), default=run[0].hour)
