"""What an engineer should know of a period before calling it healthy."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import compress

import numpy as np

from domain.errors import listed
from domain.hourly import WEATHER, hour_at
from domain.novelty import WeatherRange
from domain.trace import Quantity, Samples
from inference.novelty.inputs import trailing_mean
from shm_portal.everyday import obstacles
from shm_portal.monitoring.models import Alarm
from shm_portal.monitoring.status import when
from shm_portal.pages.monitoring_plots import span_so_far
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
    days: int  # as far as the readings go
    weather: list[Covered]
    cautions: list[str]


def coverage(
    structure: Structure, rows: Sequence[Series], start: datetime, end: datetime
) -> Coverage:
    ever = reading.table_of([row for row in rows if row.quantity in WEATHER], *span_so_far(rows))
    first, stop = max(ever.first_hour, hour_at(start)), min(ever.stop_hour, hour_at(end))
    period = slice(*(max(hour - ever.first_hour, 0) for hour in (first, stop)))
    weather = [
        _covered(name, quantity, values, period)
        for name, quantity, values in zip(ever.names, ever.quantities, ever.values, strict=True)
        if np.isfinite(values[period]).any()
    ]

    cautions = []
    if obstacle := obstacles.first_within(obstacles.of(structure), start, end):
        cautions.append(f"It spans {obstacle.words}, so it cannot be used.")
    alarms = Alarm.objects.filter(structure=structure, started_at__lt=end, last_at__gt=start)
    if alarm := alarms.marking().last():
        since = when(alarm.started_at, structure)
        cautions.append(
            f"It holds the change of {since}, which the baseline might learn as normal."
        )
    daily = reading.daily(structure, first, stop)
    is_unread = (np.isnan(means).all() for means in daily.means)
    if unread := list(compress(daily.names, is_unread)):
        cautions.append(f"It has no reading of {listed(unread)}, which would be left out.")
    if not weather:
        cautions.append("It has no weather readings, so only other series can explain a series.")
    return Coverage(max(round((stop - first) / 24), 0), weather, cautions)


def _covered(name: str, quantity: Quantity, values: Samples, period: slice) -> Covered:
    """Walls follow spells of weather, so one cold night does not stand for a cold week."""
    both = np.array([values, trailing_mean(values, SPELL_HOURS)[0]])
    lows, highs = (of(both[:, period], axis=1, keepdims=True) for of in (np.nanmin, np.nanmax))
    inside = ((lows <= both) & (both <= highs)).all(axis=0)
    own, ever = (
        WeatherRange(name=name, quantity=quantity, low=np.nanmin(of), high=np.nanmax(of))
        for of in (values[period], values)
    )
    return Covered(own, ever, int(100 * inside.sum() // np.isfinite(values).sum()))
