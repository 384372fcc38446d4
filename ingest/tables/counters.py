"""What a time that comes as a number counts: a calendar's seconds or days, or elapsed time."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from domain.trace import Samples
from domain.units import seconds_in

_UNIX = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_1995_S = 7.9e8
_LOGGER_RATES_HZ = np.array([10, 20, 25, 40, 50, 100, 125, 128, 200, 250, 256, 400, 500, 1000])
_SERIES_STEPS_S = np.outer([1, 60, 3600], [1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30])


@dataclass(frozen=True)
class Calendar:
    low: float  # the plausible values
    high: float
    tick_s: float
    in_1970: float = 0.0
    is_utc: bool = True  # or else a wall clock

    def since_1970_s(self, number: float) -> float:
        return (number - self.in_1970) * self.tick_s

    def moment(self, number: float) -> datetime:
        seconds = self.since_1970_s(number)
        if self.is_utc:
            return _UNIX + timedelta(seconds=seconds)
        # A day number is no finer.
        return _UNIX.replace(tzinfo=None) + timedelta(seconds=round(seconds, 4))


_CALENDARS = (
    Calendar(7.1e5, 7.7e5, 86400.0, 719529.0, is_utc=False),  # MATLAB's days, 1943 to 2108
    Calendar(2.9e9, 5e9, 1.0, 2082844800.0),  # LabVIEW's seconds since 1904, 1995 to 2062
    *(Calendar(3e8 / tick, 2.9e9 / tick, tick) for tick in (1.0, 1e-3, 1e-6, 1e-9)),  # 1979 to 2061
)


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def tick_s(name: str, unit: str | None) -> float | None:
    """A unit may also stand in the name, as in "time_ms"."""
    return next(filter(None, map(seconds_in, [unit or "", *words(f"{unit or ''} {name}")])), None)


def calendar_of(number: float, unit_s: float | None = None) -> Calendar | None:
    fitting = (c for c in _CALENDARS if c.low < number < c.high and unit_s in (None, c.tick_s))
    return next(fitting, None)


def counted_by(
    first: Samples, name: str, unit_s: float | None, rate_hz: float | None
) -> Calendar | None:
    """By the first values. A logger's time since it was switched on grows as large as a date."""
    calendar = calendar_of(float(first[0]), unit_s)
    if not calendar or unit_s or {"unix", "epoch", "day", "date", "datenum"} & {*words(name)}:
        return calendar
    if (first % 1).any():
        return calendar
    if not calendar.is_utc:
        return None
    step_s = _step(first) * calendar.tick_s
    is_early = calendar.since_1970_s(float(first[0])) < _YEAR_1995_S
    is_uptime = (
        np.isclose(step_s * _LOGGER_RATES_HZ, 1e6, rtol=0.02).any()
        or (is_early and step_s and not 4e-4 < step_s < 1)
        or _is_finer(step_s, rate_hz)
    )
    return None if is_uptime else calendar


def are_seconds(values: Samples, rate_hz: float | None) -> bool:
    """With no unit, fractions are seconds; whole steps may be milliseconds or a row count."""
    step = _step(values[:1000])
    return step < 0.999 and bool((values[:100_000] % 1).any()) and not _is_finer(step, rate_hz)


def check_no_day_numbers(first: Samples, name: str) -> None:
    """For times with no unit that no calendar explains."""
    steps = np.abs(np.diff(first))
    if not (steps.any() and (3e4 < first[0] < 7e4 or 7e5 < first[0] < 8e5)):
        return
    as_days_s = np.array([np.median(steps), steps.mean()])[:, None, None] * 86_400
    fits_days = as_days_s[1] < 1 or np.isclose(as_days_s, _SERIES_STEPS_S, rtol=2e-3).any()
    if fits_days or re.search("date|stamp", name, re.I):
        raise ValueError(
            f"{f'column {name}' if name else 'its first column'} seems to hold day numbers, such "
            f"as {first[0]:g}; format it as dates and times, or add its unit, as in 'time (s)'"
        )


def _step(first: Samples) -> float:
    return float(np.median(np.abs(np.diff(first)))) if len(first) > 1 else 0.0


def _is_finer(step_s: float, rate_hz: float | None) -> bool:
    """Whether a given rate shows the seconds to be milliseconds or microseconds."""
    return bool(np.isclose(step_s * (rate_hz or 0), [1e3, 1e6], rtol=0.02).any())
