"""What a baseline learnt from a healthy period, and the alarms that it raises afterwards.

Times are hours as `domain.hourly` counts them. Sizes are in their series' own unit: SI, or as
written where the quantity is "other".
"""

from typing import Literal

from pydantic import Field

from domain.damage import Value
from domain.errors import listed
from domain.trace import Quantity

LASTING_HOURS = 24
SHORTEST_BASELINE_DAYS = 7
FEWEST_READINGS = 20

Pattern = Literal["jump", "gradual", "stuck", "spikes", "unknown"]
PATTERN_WORDS: dict[Pattern, str] = {
    "jump": "jumped",
    "gradual": "moved gradually",
    "stuck": "is stuck at one value",
    "spikes": "has spikes",
    "unknown": "changed",  # after a gap, or between rare readings
}
ALONE = "One sensor alone: it may be faulty, or there may be damage close to it."
SHARED = "Several series changed together, which one sensor's fault would not explain."
ALONGSIDE = "It follows a recent change in {}, so the cause may be the same."
OUTSIDE_WEATHER = "The weather was outside the baseline's range, which may be the cause."


class Stationarity(Value):
    """An augmented Dickey-Fuller test. A small p-value says that the series does not wander."""

    statistic: float
    p_value: float

    @property
    def stationary(self) -> bool:
        return self.p_value < 0.05


class Candidate(Value):
    hidden_units: int = Field(description="Of an MLP; 0 is the line.")
    scatter: float = Field(description="Of its smoothed out-of-fold residual.")
    with_peers: bool = Field(False, description="Given other series as well as the weather.")
    chosen: bool = False


class SeriesReport(Value):
    name: str
    quantity: Quantity
    readings: int = Field(description="Hours of the healthy period that have one.")
    left_out: str = Field("", description="Why it is not scored. Empty if it is.")
    note: str = Field("", description="What weakens its scores, as sentences.")
    order: int | None = Field(None, description="Of integration: 0 is stationary as it is.")
    series_test: Stationarity | None = None
    residual_test: Stationarity | None = None
    predictors: tuple[str, ...] = Field((), description="Weather and other series.")
    candidates: tuple[Candidate, ...] = ()
    hidden_units: int = Field(0, description="Of the model with the narrowest limit; 0 is a line.")
    limit: float | None = Field(None, description="The least slow change of its own that alarms.")
    shared_limit: float | None = Field(
        None, description="The least that alarms when its predictors change with it."
    )
    jump_limit: float | None = Field(None, description="The least jump within a day that alarms.")

    @property
    def model_words(self) -> str:
        return f"MLP of {self.hidden_units} units" if self.hidden_units else "Line"


class WeatherRange(Value):
    name: str
    quantity: Quantity
    low: float
    high: float


class BaselineReport(Value):
    first_hour: int
    stop_hour: int
    series: tuple[SeriesReport, ...]
    weather: tuple[WeatherRange, ...]
    notes: tuple[str, ...] = Field((), description="What the whole baseline cannot do.")


class Change(Value):
    """One series' part in an alarm."""

    name: str
    quantity: Quantity
    began_hour: int = Field(description="When it seems to have started, at or before first_hour.")
    first_hour: int = Field(description="Its first reading beyond the limit.")
    last_hour: int = Field(description="Its latest reading beyond the limit.")
    hours_beyond: int = Field(description="Time between successive readings beyond the limit.")
    size: float = Field(description="Measured less predicted, over its latest days beyond it.")
    level: float = Field(description="Its mean in the healthy period, to take a share of.")
    peak_ratio: float = Field(description="The furthest that it went, in limits.")
    pattern: Pattern
    ended: bool = Field(description="Readings have been back inside the limit for a day.")


class Alarm(Value):
    """Changes that began together. No two alarms of a baseline have the same `first_hour`."""

    first_hour: int
    changes: tuple[Change, ...]
    alongside: tuple[str, ...] = Field(
        (), description="Series whose own alarms had lately begun, and were still open."
    )
    lasting_hour: int | None = Field(description="When a change had been beyond for 24 hours.")
    outside_weather: bool = Field(description="For most of its readings.")

    @property
    def last_hour(self) -> int:
        return max(change.last_hour for change in self.changes)

    @property
    def ended(self) -> bool:
        return all(change.ended for change in self.changes)

    @property
    def lasting(self) -> bool:
        return self.lasting_hour is not None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(change.name for change in self.changes)

    @property
    def shared(self) -> bool:
        return len(self.changes) > 1

    @property
    def words(self) -> str:
        """Without times and sizes, which each reader is shown in their own zone and units."""
        did = "changed" if self.shared else PATTERN_WORDS[self.changes[0].pattern]
        return f"{listed(self.names)} {did}. {self.cause_words}"

    @property
    def cause_words(self) -> str:
        others = ALONGSIDE.format(listed(self.alongside)) if self.alongside else ALONE
        what = SHARED if self.shared else others
        return f"{what} {OUTSIDE_WEATHER}" if self.outside_weather else what
