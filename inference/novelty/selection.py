"""Chooses a series' inputs, one at a time and out of fold."""

from collections.abc import Mapping, Sequence

import numpy as np

from domain.novelty import FEWEST_READINGS
from domain.trace import Samples
from inference.novelty.folds import fit_lines, scatters, standardised
from inference.novelty.healthy import Healthy
from inference.novelty.inputs import LAG_HOURS, Indices, Input, design
from inference.novelty.limits import THREE_SEASONS_DAYS

MOST_WEATHER_INPUTS = 5
MOST_PEERS = 4
SHORTLIST = 8
# An input must cut the scatter to this share.
WORTH_WEATHER = 0.95
SLOW_LAG_DOUBT = 0.4  # in a short period a slow lag can pass for the date, so it must do more
LAG_KNOWN = 2 / 3  # of readings; one that gaps take from a season is not learnt for that season
WORTH_PEER = 0.97
# Series of unequal order should not cointegrate, but the test of a few months often errs.
WORTH_ANOTHER_GROUP = 0.9


def choose_inputs(name: str, target: Samples, folds: Indices, healthy: Healthy) -> list[Input]:
    """The weather first, then the peers that explain the rest."""
    chosen: list[Input] = []

    def residual_with(inputs: Sequence[Input]) -> Samples:
        standard = standardised(design(inputs, healthy.columns, len(target)))[0]
        return fit_lines(standard, target, folds, np.array([(1 << len(inputs)) - 1]))[1][0]

    def add_best(offered: Mapping[Input, float]) -> bool:
        before = residual_with(chosen)
        has = np.isfinite(before)
        enough = max(FEWEST_READINGS, np.isfinite(target).sum() / 3, has.sum() / 2)
        usable = [
            each
            for each in offered
            if each not in chosen and (has & healthy.hours_with(each)).sum() >= enough
        ]
        if len(usable) > SHORTLIST:
            usable.sort(key=lambda each: -_promise(each, chosen, before, healthy))
        shares = {}
        for each in usable[:SHORTLIST]:
            after, earlier = scatters(residual_with([*chosen, each]), before)
            if after < earlier * offered[each]:
                shares[each] = after / earlier
        if shares:
            chosen.append(min(shares, key=shares.__getitem__))
        return bool(shares)

    # A thermometer is taken even if it is of no use yet: a short baseline cannot show its worth.
    add_best(dict.fromkeys(healthy.thermometers, np.inf))
    read = np.isfinite(target)
    lacking = max(1 - len(target) / (24 * THREE_SEASONS_DAYS), 0)
    weather = {
        each: WORTH_WEATHER - SLOW_LAG_DOUBT * lacking * (each.kind == "weeks")
        for each in healthy.weather
        if each.kind not in LAG_HOURS or healthy.hours_with(each)[read].mean() >= LAG_KNOWN
    }
    while len(chosen) < MOST_WEATHER_INPUTS and add_best(weather):
        pass
    peers = {
        Input(name=peer, kind="peer"): (
            WORTH_PEER if order == healthy.orders[name] else WORTH_ANOTHER_GROUP
        )
        for peer, order in healthy.orders.items()
        if peer != name
    }
    for _ in range(MOST_PEERS):
        if not add_best(peers):
            break
    return chosen


def _promise(each: Input, chosen: Sequence[Input], residual: Samples, healthy: Healthy) -> float:
    """A quick guess at an input's worth: its partial correlation with what is left."""
    hours = np.flatnonzero(np.isfinite(residual) & healthy.hours_with(each))
    hours = hours[:: len(hours) // 1000 | 1]
    blocks = [residual[None], healthy.columns[each][-1:], *(healthy.columns[c] for c in chosen)]
    columns = np.concatenate([block[:, hours] for block in blocks])
    columns -= columns.mean(axis=1, keepdims=True)
    columns /= np.linalg.norm(columns, axis=1, keepdims=True) + 1e-300
    precision = np.linalg.inv(columns @ columns.T + 1e-6 * np.eye(len(columns)))
    return float(precision[0, 1] ** 2 / (precision[0, 0] * precision[1, 1]))
