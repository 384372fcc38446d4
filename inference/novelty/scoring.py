"""Scores new hours against a baseline. The result does not depend on how the hours are cut."""

from dataclasses import dataclass
from math import isnan

import numpy as np

from domain.damage import Value
from domain.hourly import Hourly
from domain.novelty import Alarm
from domain.trace import Samples
from inference.novelty.alarms import Episode, Track, alarms_of, follow
from inference.novelty.charts import blame, charts_of
from inference.novelty.inputs import YEAR_HOURS, Flags, columns_by_input, trailing_mean
from inference.novelty.model import MEMORY_HOURS, RECENT_HOURS, SMOOTHING_HOURS, Model


class State(Value):
    stop_hour: int
    recent: dict[str, tuple[float | None, ...]]  # the hours before `stop_hour`
    episodes: tuple[Episode, ...] = ()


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
    return _state(model, _gathered(model, table, hour - MEMORY_HOURS, hour), ())


def score(model: Model, table: Hourly, state: State | None = None) -> tuple[Scores, State]:
    """From where the state stops to where the table does. Series are matched by name."""
    state = state or start(model, table, table.first_hour)
    first_hour, stop_hour = state.stop_hour, max(table.stop_hour, state.stop_hour)
    known = _gathered(model, table, first_hour - MEMORY_HOURS, stop_hour)
    known.values[:, :MEMORY_HOURS] = np.nan
    for name, row in zip(known.names, known.values, strict=True):
        recent = np.array(state.recent[name], float)
        row[MEMORY_HOURS - len(recent) : MEMORY_HOURS] = recent

    drawn_from = first_hour - RECENT_HOURS
    years = [  # a year at a time bounds the memory
        _judged(model, known, hour, min(hour + YEAR_HOURS, stop_hour))
        for hour in range(drawn_from, stop_hour, YEAR_HOURS)
    ]
    predicted, ratio, outside = (np.concatenate(part, axis=-1) for part in zip(*years, strict=True))
    values = known.only(model.names).values[:, -ratio.shape[1] :]
    errors = values - predicted
    ratio[np.isnan(errors)] = np.nan
    residual = np.where(np.isfinite(ratio), trailing_mean(errors, SMOOTHING_HOURS)[0], np.nan)
    tracks = [
        Track(regression.series, drawn_from, first_hour, *rows)
        for regression, *rows in zip(model.regressions, values, errors, ratio, outside, strict=True)
    ]
    episodes = follow(tracks, state.episodes)
    new = slice(RECENT_HOURS, None)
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
    return scores, _state(model, known, kept)


def _judged(
    model: Model, known: Hourly, first_hour: int, stop_hour: int
) -> tuple[Samples, Samples, Flags]:
    """Each series' prediction, chart and weather flag."""
    span = known.between(first_hour - MEMORY_HOURS, stop_hour)
    columns = {
        each: block[:, MEMORY_HOURS - SMOOTHING_HOURS :]
        for each, block in columns_by_input(span, model.gauges).items()
    }
    charts = [charts_of(regression, columns) for regression in model.regressions]
    hours = np.arange(SMOOTHING_HOURS, SMOOTHING_HOURS + stop_hour - first_hour)
    judged = list(zip(charts, blame(model.regressions, charts)[:, hours], strict=True))
    return (
        np.array([chart.predicted[subset, hours] for chart, subset in judged]),
        np.array([chart.ratios[subset, hours] for chart, subset in judged]),
        np.array([chart.outside[hours] for chart in charts]),
    )


def _gathered(model: Model, table: Hourly, first_hour: int, stop_hour: int) -> Hourly:
    """The model's own series, whichever of them the table has."""
    wanted = {gauge.name: gauge.quantity for gauge in model.gauges}
    wanted |= {each.series.name: each.series.quantity for each in model.regressions}
    span = table.between(first_hour, stop_hour)
    rows = dict(zip(span.names, span.values, strict=True))
    absent = np.full(stop_hour - first_hour, np.nan)
    values = np.array([rows.get(name, absent) for name in wanted])
    values[np.isinf(values)] = np.nan
    return Hourly(first_hour, tuple(wanted), tuple(wanted.values()), values)


def _state(model: Model, known: Hourly, episodes: tuple[Episode, ...]) -> State:
    recent = {}
    for index, (name, row) in enumerate(zip(known.names, known.values, strict=True)):
        kept = row[-MEMORY_HOURS if index < len(model.gauges) else -RECENT_HOURS :]
        recent[name] = tuple(None if isnan(value) else value for value in kept.tolist())
    return State(stop_hour=known.stop_hour, recent=recent, episodes=episodes)
