"""The control charts, and which series is to blame when several of them pass their limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from domain.trace import Samples
from inference.novelty.inputs import Flags, Indices, Input, design, trailing_mean
from inference.novelty.model import SMOOTHING_HOURS, Regression, with_ones

# No hour counts for more limits than this, so that one spike cannot hold a day's mean up.
MOST_LIMITS = 4.0
# How far past its healthy range a weather column may go unflagged, as a share of that range.
RANGE_MARGIN = 0.02


@dataclass(frozen=True, eq=False)
class Charts:
    """One series' chart for each subset of its peers: the first has none, the last has all."""

    predicted: Samples  # (subsets, hours)
    # Also at an hour without a reading, since its earlier ones are still in its peers' means.
    ratios: Samples
    outside: Flags


def charts_of(regression: Regression, columns: Mapping[Input, Samples]) -> Charts:
    series, lines = regression.series, regression.lines
    values = columns[Input(name=series.name, kind="peer")][0]
    raw = design(series.inputs, columns, len(values))
    standard = lines.standardised(raw.columns)
    rows = with_ones(np.nan_to_num(standard))
    weather_bits = (1 << series.weather_count) - 1
    allowed = np.arange(1 << len(series.peers))[:, None] << series.weather_count | weather_bits

    predicted = np.empty((len(allowed), len(values)))
    for present in np.unique(raw.present):
        hours = raw.present == present
        predicted[:, hours] = lines.weights[allowed[:, 0] & present] @ rows[:, hours]
    regime = raw.frosty.astype(np.intp)
    limits = lines.limits[allowed & raw.present, regime]
    for inputs, network in zip(series.network_inputs, regression.networks, strict=True):
        curve = network.predict(design(inputs, columns, len(values)).columns)
        better = np.isfinite(curve) & (network.limits[regime] < limits)
        if inputs[-1].kind == "peer":
            better[:-1] = False
        predicted = np.where(better, curve, predicted)
        limits = np.where(better, network.limits[regime], limits)
    predicted = np.where(np.isfinite(limits), predicted + series.level, np.nan)

    hourly = ((values - predicted) / limits).clip(-MOST_LIMITS, MOST_LIMITS)
    means, counts = trailing_mean(hourly, SMOOTHING_HOURS)
    # A mean of fewer readings than usual, as after a gap, is noisier.
    lacking = (1 / counts.clip(1) - 1 / series.readings_per_window).clip(0)
    ratios = means / np.sqrt(1 + series.roughness * lacking)

    margin = RANGE_MARGIN * (lines.high - lines.low)
    beyond = (standard < (lines.low - margin)[:, None]) | (
        standard > (lines.high + margin)[:, None]
    )
    return Charts(predicted, ratios, np.asarray(beyond[raw.bits <= weather_bits].any(axis=0)))


def blame(regressions: Sequence[Regression], charts: Sequence[Charts]) -> Indices:
    """Which of its charts each series is judged on, at each hour.

    A series that has changed drags those that it predicts past their limits. But it alone is off
    whichever peers are used, so it is found by that, barred as a peer, and the rest looked at
    again. A change that its peers share shows on the chart that has none.
    """
    names = [regression.series.name for regression in regressions]
    peers = [[names.index(peer) for peer in each.series.peers] for each in regressions]
    sizes = [np.nan_to_num(np.abs(chart.ratios)) for chart in charts]
    guilt = np.array([np.log(size + 0.1).mean(axis=0) for size in sizes])
    barred = np.zeros(guilt.shape, bool)

    def fair_charts(hours: Indices) -> Indices:
        chosen = np.zeros((len(names), len(hours)), np.intp)
        for subset, its_peers, size in zip(chosen, peers, sizes, strict=True):
            for bit, peer in enumerate(its_peers):
                subset[~barred[peer, hours]] |= 1 << bit
            subset[size[0, hours] > np.maximum(size[subset, hours], 1)] = 0
        return chosen

    hours = every_hour = np.arange(guilt.shape[1])
    while len(hours):
        judged = zip(sizes, fair_charts(hours), strict=True)
        beyond = np.array([size[subset, hours] > 1 for size, subset in judged]) & ~barred[:, hours]
        culprits = np.where(beyond, guilt[:, hours], -np.inf).argmax(axis=0)
        found = beyond.any(axis=0)
        hours = hours[found]
        barred[culprits[found], hours] = True
    return fair_charts(every_hour)
