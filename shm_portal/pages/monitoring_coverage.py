"""What an engineer should know of a period before calling it healthy."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from domain.errors import listed
from domain.hourly import WEATHER, hour_at
from domain.novelty import FEWEST_READINGS, WeatherRange
from domain.trace import Samples
from inference.novelty.inputs import trailing_mean
from shm_portal.everyday import obstacles
from shm_portal.monitoring.models import Alarm
from shm_portal.monitoring.status import when
from shm_portal.series import reading
from shm_portal.series.models import Series
from shm_portal.structures.models import Structure

SPELL_HOURS = 7 * 24


@dataclass(frozen=True)
class Covered:
    period: WeatherRange
    ever: WeatherRange
    percent: int  # of all its readings


@dataclass(frozen=True)
class Coverage:
    days: int  # with a reading of any series
    weather: list[Covered]
    cautions: list[str]


def coverage(
    structure: Structure, rows: Sequence[Series], start: datetime, end: datetime
) -> Coverage:
    first, stop = reading.span(rows)
    first, stop = max(first, hour_at(start)), min(stop, hour_at(end))
    period = reading.table_of(rows, first, stop)
    is_read = np.isfinite(period.values)
    ever = reading.table_of([row for row in rows if row.quantity in WEATHER])
    weather = []
    for name, quantity, values in zip(ever.names, ever.quantities, ever.values, strict=True):
        seen = period.values[period.names.index(name)]
        if np.isfinite(seen).any():
            ranges = [
                WeatherRange(name=name, quantity=quantity, low=np.nanmin(of), high=np.nanmax(of))
                for of in (seen, values)
            ]
            hours = slice(max(first - ever.first_hour, 0), stop - ever.first_hour)
            weather.append(Covered(ranges[0], ranges[1], _percent_covered(values, hours)))

    cautions = []
    if obstacle := obstacles.first_within(obstacles.of(structure), start, end):
        cautions.append(f"It spans {obstacle.words}, so it cannot be used.")
    alarms = Alarm.objects.filter(structure=structure, started_at__lt=end, last_at__gt=start)
    if alarm := alarms.marking().last():
        since = when(alarm.started_at, structure)
        cautions.append(
            f"It holds the change of {since}, which the baseline might learn as normal."
        )
    counts = zip(period.names, is_read.sum(axis=1), strict=True)
    if few := [name for name, count in counts if count < FEWEST_READINGS]:
        cautions.append(f"Fewer than {FEWEST_READINGS} readings, too few to use: {listed(few)}.")
    if not weather:
        cautions.append("It has no weather readings, so only other series can explain a series.")
    days = len(np.unique(np.flatnonzero(is_read.any(axis=0)) // 24))
    return Coverage(days, weather, cautions)


def _percent_covered(values: Samples, period: slice) -> int:
    """Walls follow spells of weather, so one cold night does not stand for a cold week."""
    both = np.array([values, trailing_mean(values, SPELL_HOURS)[0]])
    lows, highs = (of(both[:, period], axis=1, keepdims=True) for of in (np.nanmin, np.nanmax))
    inside = ((lows <= both) & (both <= highs)).all(axis=0)
    return int(100 * inside.sum() // np.isfinite(values).sum())
