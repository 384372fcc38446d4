"""The control charts, and which series is to blame when several of them pass their limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from domain.trace import Samples
from inference.novelty.inputs import Flags, Indices, Input, design, iced
from inference.novelty.jumps import daily_change, day_on_day
from inference.novelty.model import RANGE_MARGIN, Regression


@dataclass(frozen=True, eq=False)
class Charts:
    """One series' charts for each subset of its peers: the first has none, the last has all."""

    errors: Samples  # (subsets, hours): measured less predicted
    predicted: Samples
    # Also at an hour without a reading, since its earlier ones are still in its peers' means.
    ratios: Samples
    jumps: Samples  # what is left of its change from one day to the next, over its limit
    jump_limits: Samples
    thawing: Flags  # frost on either day of a jump
    outside: Flags


def charts_of(regression: Regression, columns: Mapping[Input, Samples]) -> Charts:
    series, lines = regression.series, regression.lines
    values = columns[Input(name=series.name, kind="peer")][0]
    raw = iced(design(series.inputs, columns, len(values)), values, series.icy_above)
    target, usual = values - series.level, series.readings_per_window
    allowed = _allowed(series.weather_count, series.peers)

    predicted, limits = lines.predict(raw, allowed)
    moved, moves = day_on_day(series.jump_inputs, columns, target, raw.frosty, usual)
    gauges = len({each.name for each in series.jump_inputs if each.kind != "peer"})
    expected, jump_limits = regression.jump_lines.predict(moved, _allowed(gauges, series.peers))
    jumps = moves - expected
    for inputs, network in zip(series.network_inputs, regression.networks, strict=True):
        curve = network.predict(design(inputs, columns, len(values)).columns)
        may = (allowed == allowed[-1])[:, None] | (inputs[-1].kind != "peer")
        its_limits = network.limits[raw.frosty.astype(np.intp)]
        predicted, limits = _narrower(predicted, limits, np.where(may, curve, np.nan), its_limits)
        its_jumps = np.where(may, daily_change(target - curve, usual), np.nan)
        its_limits = network.jump_limits[moved.frosty.astype(np.intp)]
        jumps, jump_limits = _narrower(jumps, jump_limits, its_jumps, its_limits)
    predicted = np.where(np.isfinite(limits), predicted + series.level, np.nan)
    ratios = series.chart((values - predicted) / limits)

    standard = lines.standardised(raw.columns)
    margin = RANGE_MARGIN * (lines.high - lines.low)
    beyond = (standard < (lines.low - margin)[:, None]) | (
        standard > (lines.high + margin)[:, None]
    )
    outside = np.asarray(beyond[raw.bits <= allowed[0]].any(axis=0))
    return Charts(
        values - predicted,
        predicted,
        ratios,
        jumps / jump_limits,
        jump_limits,
        moved.frosty,
        outside,
    )


def _allowed(weather_count: int, peers: Sequence[str]) -> Indices:
    """The bits of all the weather, with those of each subset of the peers."""
    return np.arange(1 << len(peers)) << weather_count | (1 << weather_count) - 1


def _narrower(
    values: Samples, limits: Samples, others: Samples, their_limits: Samples
) -> tuple[Samples, Samples]:
    better = np.isfinite(others) & (their_limits < limits)
    return np.where(better, others, values), np.where(better, their_limits, limits)


def blame(regressions: Sequence[Regression], ratios: Sequence[Samples], changed: Flags) -> Indices:
    """Which of its charts each series is judged on, at each hour. Those known to have `changed`
    are no peers.

    A series that has changed drags those that it predicts past their limits. But it alone is off
    whichever peers are used, so it is found by that, barred as a peer, and the rest looked at
    again. A change that its peers share shows on the chart that has none.
    """
    names = [regression.series.name for regression in regressions]
    peers = [[names.index(peer) for peer in each.series.peers] for each in regressions]
    sizes = [np.nan_to_num(np.abs(ratio)) for ratio in ratios]
    guilt = np.array([np.log(size + 0.1).mean(axis=0) for size in sizes])
    barred = changed.copy()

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
