"""Every series at a glance: a small chart of its last year, the alarmed ones first."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from domain.hourly import start_of
from domain.trace import Samples
from shm_portal.monitoring import stretches
from shm_portal.monitoring.status import SeriesStatus, Standing, Status
from shm_portal.pages.monitoring_plots import span_so_far
from shm_portal.series import reading
from shm_portal.structures.models import Structure

YEAR_HOURS = 365 * 24
MOST_BARS = 74
HEIGHT = 20  # of a chart, whose limit is half-way up
MARKS = {  # words and tone, in the order of the list
    Standing.ALARMED: ("Alarm", "alarm"),
    Standing.EXPLAINED: ("Reviewed", "caution"),
    Standing.STALE: ("Stale", "caution"),
    Standing.WAITING: ("Not scored yet", ""),
    Standing.UNCHANGED: ("No change", "sound"),
    Standing.NOT_WATCHED: ("Not watched", ""),
    Standing.WEATHER: ("Weather", ""),
}


class Glance(NamedTuple):
    name: str
    words: str
    tone: str
    bars: dict[str, str]  # SVG paths, by their class


@dataclass(frozen=True)
class Overview:
    start: datetime
    end: datetime
    width: int  # in bars
    rows: list[Glance]


def ordered(status: Status) -> list[SeriesStatus]:
    """Among the alarmed, those that have been longest beyond their limit come first."""
    hours: Counter[str] = Counter()
    for alarm in status.alarms:
        hours.update({change.name: change.hours_beyond for change in alarm.found.changes})
    ranks = list(MARKS)
    return sorted(status.series, key=lambda s: (ranks.index(s.standing), -hours[s.series.name]))


def overview(structure: Structure, status: Status) -> Overview:
    """A scored series shows how near its limit it came, and any other its readings."""
    series = ordered(status)
    first, stop = span_so_far([each.series for each in series])
    first = max(first, stop - YEAR_HOURS)
    scored = stretches.daily(structure, first, stop)
    ratios = dict(zip(scored.names, _binned(np.abs(scored.ratios), np.fmax), strict=True))
    is_watched = {each.series.name: not each.why for each in series}
    plain = [name for name, watched in is_watched.items() if not (watched and name in ratios)]
    read = reading.daily(structure, first, stop, plain)
    lows, highs = _binned(read.lows, np.fmin), _binned(read.highs, np.fmax)
    bars = {name: _ratio_bars(row) for name, row in ratios.items()}
    bars |= {name: _range_bars(*row) for name, *row in zip(read.names, lows, highs, strict=True)}
    rows = [
        Glance(each.series.name, *MARKS[each.standing], bars.get(each.series.name, {}))
        for each in series
    ]
    return Overview(start_of(first), start_of(stop - 1), lows.shape[1], rows)


def _binned(days: Samples, extreme: np.ufunc) -> Samples:
    starts = np.arange(0, days.shape[1], -(-days.shape[1] // MOST_BARS))
    binned: Samples = extreme.reduceat(days, starts, axis=1)
    return binned


def _ratio_bars(ratios: Samples) -> dict[str, str]:
    tops, zeros = np.minimum(ratios / 2, 1), np.zeros(len(ratios))
    return {
        "within": _path(zeros, np.where(ratios <= 1, tops, np.nan)),
        "beyond": _path(zeros, np.where(ratios > 1, tops, np.nan)),
    }


def _range_bars(lows: Samples, highs: Samples) -> dict[str, str]:
    low, high = np.fmin.reduce(lows), np.fmax.reduce(highs)
    return {"readings": _path(*(0.95 * (edge - low) / (high - low or 1) for edge in (lows, highs)))}


def _path(bottoms: Samples, tops: Samples) -> str:
    """Bars between shares of the height, each tall enough to be seen."""
    places = np.flatnonzero(np.isfinite(tops))
    starts = HEIGHT * (1 - bottoms[places])
    lengths = np.maximum(HEIGHT * (tops - bottoms)[places], 1)
    bars = zip(places.tolist(), starts.tolist(), lengths.tolist(), strict=True)
    return "".join(f"M{place}.5 {start:.3g}v-{length:.3g}" for place, start, length in bars)
