"""What attributes, properties and small variables say about a signal, under their usual names."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domain.errors import InputError, Lack
from domain.trace import Header
from domain.units import find_unit, seconds_in
from ingest.formats.laboratory import clock, labels
from ingest.reading import Reading
from ingest.source import Hints
from ingest.zones import find_zone

_SAMPLING = ("sample", "sampling", "samp")
_RATES = ["fs", "fsamp", "sr", "sps", "rate", "srate", "sfreq", "scanrate", "datarate"]
_RATES += [first + last for first in _SAMPLING for last in ("rate", "freq", "frequency")]
_STEPS = ["dt", "deltat", "timestep", "tstep"]
_STEPS += [first + last for first in _SAMPLING for last in ("interval", "period")]
RATES = {key + unit: hz for key in _RATES for unit, hz in (("", 1), ("hz", 1), ("khz", 1e3))}
STEPS = {
    key + unit: seconds_in(unit) or 1.0 for key in _STEPS for unit in ("", "s", "sec", "ms", "us")
}
UNITS = ("unit", "units", "unitstring", "channelunits", "dataunit", "dataunits", "yunit", "yunits")
_STARTS = ("starttime", "t0", "tstart", "timestart", "startdatetime", "start", "startingtime")
STARTS = (*_STARTS, *(f"{key}utc" for key in _STARTS))
_DATES = ("startdate", "date")
_NUMBER_WITH_UNIT = re.compile(r"(\d+(?:\.\d*)?(?:e[+-]?\d+)?) *(\S*)", re.I)


@dataclass(frozen=True)
class Fact:
    name: str
    value: NDArray[Any]  # flat; numbers, datetime64 or str
    unit: str | None = None

    @property
    def is_text(self) -> bool:
        return self.value.dtype.kind == "U"

    @property
    def text(self) -> str:
        return labels.tidy(self.value[0]) if self.is_text and len(self.value) == 1 else ""

    def of_column(self, column: int, columns: int) -> Any:
        """One value for all, or one each. A list may leave out a leading time column."""
        if len(self.value) == 1:
            return self.value[0]
        place = column - (columns - len(self.value))
        return self.value[place] if 0 <= columns - len(self.value) <= min(column, 1) else None


Scope = Mapping[str, Fact]


def key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def scope(named: Mapping[str, Any]) -> dict[str, Fact]:
    facts = (Fact(labels.tidy(name), flat(value)) for name, value in named.items())
    return {key(fact.name): fact for fact in facts if len(fact.value)}


def flat(value: Any) -> NDArray[Any]:
    array = np.asarray(value).ravel()
    if array.dtype.kind in "SO" and all(isinstance(item, str | bytes) for item in array):
        return np.array([labels.text(t) if isinstance(t, bytes) else t for t in array], str)
    return array if array.dtype.kind in "iufUM" else np.empty(0)


@dataclass(frozen=True)
class Facts:
    """Of one signal: its own scope, then those that it shares, the nearest first."""

    source: str
    scopes: Sequence[Scope]
    column: int = 0
    columns: int = 1
    after_time: bool = False  # whether column 0 is a time, which lists may leave out

    def found(self, keys: Collection[str]) -> Iterator[tuple[str, Fact, Any]]:
        """The key, the fact and this column's value, in the nearest scope that has any."""
        for known in self.scopes:
            facts = [(name, known[name]) for name in known.keys() & keys]
            valued = [(name, fact, self.value(fact)) for name, fact in sorted(facts)]
            if valued := [triple for triple in valued if triple[2] is not None]:
                yield from valued
                return

    def value(self, fact: Fact) -> Any:
        fits = len(fact.value) in (1, self.columns, self.columns - self.after_time)
        return fact.of_column(self.column, self.columns) if fits else None

    def first(self, *keys: str) -> Any:
        return next((value for _, _, value in self.found(keys)), None)

    def rate_hz(self) -> float | None:
        rates_hz = {
            fact.name: rate_hz
            for name, fact, value in self.found(RATES.keys() | STEPS.keys())
            if (rate_hz := _rate_hz(name, value, fact.unit)) is not None
        }
        if rates_hz and not np.ptp(list(rates_hz.values())) <= 1e-3 * abs(max(rates_hz.values())):
            stated = " and ".join(f"{name} gives {hz:g} Hz" for name, hz in rates_hz.items())
            raise InputError(self.source, f"has no one sample rate: {stated}")
        # A step is more often rounded than a rate is.
        return min(rates_hz.values(), key=lambda rate_hz: rate_hz % 1 != 0, default=None)

    def header(self) -> Header:
        azimuth, height = (self.first(*keys) for keys in (("azimuth", "azimuthdeg"), ("heightm",)))
        direction, place, logger = (
            labels.tidy(value) if isinstance(value := self.first(*keys), str) else ""
            for keys in (("direction", "orientation"), ("location",), ("logger", "device"))
        )
        return Header(
            azimuth_deg=float(azimuth) % 360 if _is_number(azimuth) else None,
            vertical=direction.casefold() in ("up", "down", "vertical"),
            direction=direction,
            place=place,
            height_m=float(height) if _is_number(height) else None,
            logger=logger,
        )

    def started(self, reading: Reading, hints: Hints) -> Reading:
        for name, fact in ((k, known[k]) for known in self.scopes for k in STARTS if k in known):
            value = self.value(fact)
            start: datetime | None = None
            lacks: dict[Lack, str] = {}
            if fact.is_text and value:
                start, lacks = self._written(labels.tidy(value), fact.name, hints)
            elif fact.value.dtype.kind == "M" and value is not None:
                start = value.astype("M8[us]").item()
            elif _is_date_vector(fact.value):
                start = _of_date_vector(fact.value)
            elif _is_number(value) and not (start := clock.moment(float(value))):
                if name == "start":
                    continue  # as often a sample's index as a time
                seconds = float(value) * (seconds_in(fact.unit or "") or 1)
                return clock.later(reading, seconds)
            if isinstance(start, datetime):
                zone = "UTC" if name.endswith("utc") else self.zone()
                start = clock.in_zone(start, find_zone(zone) if zone else None)
                return replace(reading, start=start, lacks=lacks)
        return reading

    def zone(self) -> str | None:
        zone = self.first("timezone", "tz")
        return zone if isinstance(zone, str) and find_zone(zone) else None

    def _written(
        self, text: str, name: str, hints: Hints
    ) -> tuple[datetime | None, dict[Lack, str]]:
        if re.match(r"\d\d?:\d\d", text):
            if not isinstance(date := self.first(*_DATES), str):
                return None, {}
            text = f"{date} {text}"
        if not re.search(r"\d", text):
            return None, {}
        if re.fullmatch(r"\d{9,19}(\.\d+)?", text) and (start := clock.moment(float(text))):
            return start, {}
        try:
            times, lacks = written_times(np.array([text]), hints)
        except ValueError as error:
            cause = f"has '{text}' as its {name}; write it like 2024-03-01T12:00:00.25Z"
            raise InputError(self.source, cause) from error
        return times.origin, lacks


def written_times(texts: NDArray[Any], hints: Hints) -> tuple[clock.Times, dict[Lack, str]]:
    """Dates and times as text, in any spelling that a table may have. Raises ValueError."""
    import polars as pl

    from ingest.tables import stamps

    series = pl.Series(texts.astype(str)).str.strip_chars()
    blocks = [(series, np.arange(1, len(texts) + 1))]
    read = stamps.dates_and_times(blocks.__iter__, series[0], hints.date_order)
    times = clock.times_of(read.ns.view("M8[ns]"))
    if read.has_zone:
        times = replace(times, origin=clock.in_zone(times.origin, UTC))
    order = f"whether the date in '{series[0]}' is day-first or month-first"
    return times, {"date_order": order} if read.is_order_unknown else {}


def _rate_hz(name: str, value: Any, unit: str | None) -> float | None:
    if isinstance(value, str):
        if not (match := _NUMBER_WITH_UNIT.fullmatch(value.strip())):
            return None
        value, unit = float(match[1]), match[2] or unit
    if not _is_number(value):
        return None
    number = float(str(value))  # as it was typed, and not as single precision rounds it
    if name in STEPS:
        scale_s = seconds_in(unit) if unit else STEPS[name]
        return clock.rate_of(number * scale_s) if scale_s else None
    if not unit or key(unit) in ("sps", "ss", "sampless", "1s"):
        return number * RATES[name]
    known = find_unit(unit)
    return number * known.scale if known and known.quantity == "frequency" else None


def _is_number(value: Any) -> bool:
    return isinstance(value, float | np.integer | np.floating) and bool(np.isfinite(value))


def _is_date_vector(value: NDArray[Any]) -> bool:
    """MATLAB's [year month day hour minute second]."""
    is_six = len(value) == 6 and value.dtype.kind in "iuf"
    return is_six and 1900 < value[0] < 2200 and 1 <= value[1] <= 12


def _of_date_vector(value: NDArray[Any]) -> datetime:
    year, month, day, hour, minute = (int(part) for part in value[:5])
    minute_start = datetime.fromisoformat(f"{year}-{month:02}-{day:02}T{hour:02}:{minute:02}")
    return minute_start + timedelta(seconds=float(value[5]))
