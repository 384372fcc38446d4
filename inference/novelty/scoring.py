"""Scores new hours against a baseline. The result does not depend on how the hours are cut."""

from dataclasses import dataclass
from math import isnan

import numpy as np
from pydantic import Field

from domain.damage import Value
from domain.hourly import Hourly
from domain.novelty import Alarm
from domain.trace import Samples
from inference.novelty.alarms import Episode, Track, alarms_of, follow
from inference.novelty.inputs import YEAR_HOURS, Flags, trailing_mean
from inference.novelty.judging import Holds, judge
from inference.novelty.model import MEMORY_HOURS, RECENT_HOURS, SMOOTHING_HOURS, Model

# Judged again at each call, for an alarm that opens to look back on.
DRAWN_HOURS = 4 * 24


class State(Value):
    stop_hour: int
    recent: dict[str, tuple[float | None, ...]]  # the hours before `stop_hour`
    episodes: tuple[Episode, ...] = ()
    holds: Holds = Field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Scores:
    """The arrays of series are (series, hours), and NaN where it was not scored."""

    first_hour: int
    names: tuple[str, ...]
    predicted: Samples
    residual: Samples  # measured less predicted, smoothed
    ratio: Samples  # the control chart, whose limits are -1 and 1
    outside: Flags  # (hours,): the weather is outside the baseline's range
    alarms: tuple[Alarm, ...]  # each that was open in these hours, as it stands at their end

    @property
    def scored(self) -> Flags:
        return np.asarray(np.isfinite(self.ratio).any(axis=0))

    @property
    def alarmed(self) -> Flags:
        return np.asarray((np.abs(self.ratio) > 1).any(axis=0))


def start(model: Model, table: Hourly, hour: int) -> State:
    """With no alarm open, and the table's readings before that hour in mind."""
    return _state(model, _gathered(model, table, hour - MEMORY_HOURS, hour), (), {})


def score(model: Model, table: Hourly, state: State | None = None) -> tuple[Scores, State]:
    """From where the state stops to where the table does. Series are matched by name."""
    state = state or start(model, table, table.first_hour)
    first_hour, stop_hour = state.stop_hour, max(table.stop_hour, state.stop_hour)
    known = _gathered(model, table, first_hour - MEMORY_HOURS, stop_hour)
    known.values[:, :MEMORY_HOURS] = np.nan
    for name, row in zip(known.names, known.values, strict=True):
        recent = np.array(state.recent[name], float)
        row[MEMORY_HOURS - len(recent) : MEMORY_HOURS] = recent

    drawn_from, holds, years = first_hour - DRAWN_HOURS, state.holds, []
    for hour in range(drawn_from, stop_hour, YEAR_HOURS):  # a year at a time bounds the memory
        year, holds = judge(
            model, known, hour, min(hour + YEAR_HOURS, stop_hour), first_hour, holds
        )
        years.append(year)
    predicted, ratio, before, outside = (np.hstack(part) for part in zip(*years, strict=True))
    values = known.only(model.names).values[:, -ratio.shape[1] :]
    errors = values - predicted
    ratio[np.isnan(errors)] = np.nan
    residual = np.where(np.isfinite(ratio), trailing_mean(errors, SMOOTHING_HOURS)[0], np.nan)
    tracks = [
        Track(regression.series, drawn_from, first_hour, *rows)
        for regression, *rows in zip(
            model.regressions, values, errors, ratio, before, outside, strict=True
        )
    ]
    episodes = follow(tracks, state.episodes)
    new = slice(DRAWN_HOURS, None)
    scores = Scores(
        first_hour,
        model.names,
        predicted[:, new],
        residual[:, new],
        ratio[:, new],
        np.asarray(outside[:, new].any(axis=0)),
        alarms_of(episodes),
    )
    still_open = {episode.alarm_hour for episode in episodes if not episode.change.ended}
    kept = tuple(episode for episode in episodes if episode.alarm_hour in still_open)
    return scores, _state(model, known, kept, holds)


def _gathered(model: Model, table: Hourly, first_hour: int, stop_hour: int) -> Hourly:
    """The model's own series, whichever of them the table has."""
    wanted = {gauge.name: gauge.quantity for gauge in model.gauges}
    wanted |= {each.series.name: each.series.quantity for each in model.regressions}
    known = table.between(first_hour, stop_hour).with_series(wanted)
    known.values[np.isinf(known.values)] = np.nan
    return known


def _state(model: Model, known: Hourly, episodes: tuple[Episode, ...], holds: Holds) -> State:
    recent = {}
    for index, (name, row) in enumerate(zip(known.names, known.values, strict=True)):
        kept = row[-MEMORY_HOURS if index < len(model.gauges) else -RECENT_HOURS :]
        recent[name] = tuple(None if isnan(value) else value for value in kept.tolist())
    return State(stop_hour=known.stop_hour, recent=recent, episodes=episodes, holds=holds)
