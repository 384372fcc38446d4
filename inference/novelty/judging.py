"""Each series' one control chart over a span of hours, from all those that it has."""

from typing import NamedTuple

import numpy as np

from domain.hourly import Hourly
from domain.trace import Samples
from inference.novelty.charts import blame, charts_of
from inference.novelty.holds import Hold, Holding
from inference.novelty.inputs import Flags, Indices, columns_by_input
from inference.novelty.model import MEMORY_HOURS, RECENT_HOURS, Model

Holds = dict[str, tuple[Hold, ...]]


class Judged(NamedTuple):
    """Each is (series, hours)."""

    predicted: Samples
    ratio: Samples
    before: Samples  # the residual before a jump, where the chart is held to that; else 0
    outside: Flags


def judge(
    model: Model, known: Hourly, first_hour: int, stop_hour: int, new_hour: int, earlier: Holds
) -> tuple[Judged, Holds]:
    """The `earlier` holds are those of the hours before `new_hour`."""
    span = known.between(first_hour - MEMORY_HOURS, stop_hour)
    columns = {
        each: block[:, MEMORY_HOURS - RECENT_HOURS :]
        for each, block in columns_by_input(span, model.gauges).items()
    }
    charts = [charts_of(regression, columns) for regression in model.regressions]
    hours = np.arange(RECENT_HOURS + stop_hour - first_hour)
    nobody = np.zeros((len(charts), len(hours)), bool)
    trusted = blame(model.regressions, [chart.jumps for chart in charts], nobody)
    holds, drawn = {}, []
    for regression, chart, subsets in zip(model.regressions, charts, trusted, strict=True):
        series = regression.series
        holding = Holding(series, chart, subsets, first_hour - RECENT_HOURS)
        if its := holding.holds(earlier.get(series.name, ()), max(new_hour, first_hour)):
            holds[series.name] = its
        drawn.append(holding.drawn(its))
    held, before, held_subsets = np.stack(drawn, axis=1)
    # A peer that is off against the weather alone is no measure of another series.
    is_off = {name: np.abs(c.ratios[0]) > 1 for name, c in zip(model.names, charts, strict=True)}
    for regression, row, subset in zip(model.regressions, held, held_subsets, strict=True):
        for bit, peer in enumerate(regression.series.peers):
            row[is_off[peer] & (subset.astype(np.intp) >> bit & 1 > 0)] = 0

    def on(subsets: Indices, arrays: list[Samples]) -> Samples:
        return np.array([each[subset, hours] for each, subset in zip(arrays, subsets, strict=True)])

    ratios = [chart.ratios for chart in charts]
    subsets = blame(model.regressions, ratios, np.abs(held) > 1)
    ratio = on(subsets, ratios)
    is_held = (np.abs(held) > 1) & ~(np.abs(ratio) > 1)
    ratio = np.where(is_held | (np.abs(held) > np.fmax(np.abs(ratio), 1)), held, ratio)
    subsets = np.where(is_held, held_subsets.astype(np.intp), subsets)
    judged = Judged(
        on(subsets, [chart.predicted for chart in charts])[:, RECENT_HOURS:],
        ratio[:, RECENT_HOURS:],
        np.where(is_held, before, 0)[:, RECENT_HOURS:],
        np.array([chart.outside for chart in charts])[:, RECENT_HOURS:],
    )
    return judged, holds
