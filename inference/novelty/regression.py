"""One series' baseline: choosing its inputs, fitting its candidates and setting their limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from domain.novelty import FEWEST_READINGS, Candidate
from domain.trace import Quantity, Samples
from inference.novelty import networks
from inference.novelty.folds import blocked_folds, fit_lines, rms, scatters, smoothed
from inference.novelty.inputs import (
    YEAR_HOURS,
    Design,
    Indices,
    Input,
    design,
    still_for,
    trailing_sum,
)
from inference.novelty.model import SMOOTHING_HOURS, Lines, Regression, Watched

MOST_WEATHER_INPUTS = 5
MOST_PEERS = 4
SHORTLIST = 8
# An input must cut the out-of-fold scatter to this share.
WORTH_ADDING = 0.95
WORTH_PEER = 0.97
WORTH_ANOTHER_GROUP = 0.9
CHANCE = 5e-5
WIDEN = 1.0
SWING = 0.7
CAP = 2.0
ALONE = 1.3
# For a series that never moved, and so never showed its resolution.
LEAST_CHANGE: dict[Quantity, float] = {"displacement": 2e-5, "strain": 5e-6, "tilt": 5e-5}
LEAST_SHARE = 0.005


@dataclass(frozen=True, eq=False)
class Healthy:
    """The healthy period, as every series' fit sees it."""

    columns: Mapping[Input, Samples]
    thermometers: Sequence[Input]
    weather: Sequence[Input]
    orders: Mapping[str, int | None]  # of each watched series


@dataclass(frozen=True, eq=False)
class Fitted:
    regression: Regression
    residual: Samples  # out of fold
    candidates: tuple[Candidate, ...]
    hidden_units: int
    limit: float
    shared_limit: float | None


def fit_series(name: str, quantity: Quantity, healthy: Healthy, mlp: bool) -> Fitted:
    values = healthy.columns[Input(name=name, kind="peer")][0]
    level = float(np.nanmean(values))
    target, folds = values - level, blocked_folds(values)
    is_flat = np.nanmax(values) == np.nanmin(values)
    inputs = [] if is_flat else _choose_inputs(name, target, folds, healthy)
    weather_bits = (1 << sum(each.kind != "peer" for each in inputs)) - 1
    subsets = np.arange(1 << len(inputs))
    everything = int(subsets[-1])

    standard, centre, spread = _standardised(inputs, healthy, target)
    weights, residuals = fit_lines(standard, target, folds, subsets)
    read = np.isfinite(target)
    days = np.ptp(np.flatnonzero(read)) / 24
    spacing = max(np.median(np.diff(np.flatnonzero(read))) / 24, 1)
    floor = _resolution(values, quantity)
    sigmas = 3.5 + 0.5 * np.log(len(healthy.orders))
    unseen = max(1 - len(np.unique(np.flatnonzero(read) // 24)) * spacing / 270, 0)
    mild = read & ~standard.frosty
    if mild.sum() < read.sum() / 4:
        mild = read

    def limit(residual: Samples, bits: int) -> Samples:
        if np.isfinite(residual).sum() < max(FEWEST_READINGS / 2, read.sum() / 5):
            return np.full(2, np.nan)
        slow = smoothed(residual)
        scatter = np.array([rms(slow[mild]), rms(slow[standard.frosty])])
        scatter = np.fmax(scatter, scatter[0])
        swing = rms((target - residual)[mild] - np.nanmean((target - residual)[mild]))
        allowance = min(swing * SWING, CAP * scatter[0])
        scatter = scatter * (ALONE if bits <= weather_bits else 1) + allowance * unseen
        if not bits:
            scatter *= max(YEAR_HOURS / 24 / days, 1) ** 0.5
        return np.maximum(scatter * sigmas, floor)

    limits = np.array([limit(residual, bits) for bits, residual in enumerate(residuals)])
    if weather_bits:
        # Without its first weather input or any peer, it would alarm at the next season.
        limits[(subsets <= weather_bits) & (subsets & 1 == 0)] = np.nan

    residual, line_scatter = residuals[everything], float(rms(smoothed(residuals[everything])))
    shares, units, found = {0: 1.0}, 0, {}
    best = {bits: limits[bits, 0] for bits in (weather_bits, everything)}
    for bits in sorted(best) if mlp and days > 330 else ():
        columns = standard.columns[standard.bits & bits > 0]
        search = networks.search(columns, target, folds, residuals[bits])
        shares = {0: 1.0, **search.shares}
        if search.best and (narrower := limit(search.residual, bits))[0] < limits[bits, 0]:
            found[bits] = replace(search.best, limits=narrower)
            best[bits], units = narrower[0], len(search.best.hidden)
            if bits == everything:
                residual = np.where(np.isfinite(search.residual), search.residual, residual)

    per_window = float(np.median(trailing_sum(read, SMOOTHING_HOURS)[read]))
    slow = max(float(rms(smoothed(residual))), floor / sigmas)
    series = Watched(
        name=name,
        quantity=quantity,
        inputs=tuple(inputs),
        level=level,
        readings_per_window=per_window,
        roughness=max(float(rms(residual)) ** 2 / slow**2 - 1, 0),
        longest_still=int(still_for(values).max()),
        networks=tuple(found),
    )
    low, high = (end(standard.columns[:, read], axis=1) for end in (np.nanmin, np.nanmax))
    lines = Lines(centre, spread, low, high, weights, limits)
    return Fitted(
        Regression(series, lines, tuple(found.values())),
        residual,
        tuple(Candidate(hidden_units=n, scatter=s * line_scatter) for n, s in shares.items()),
        units,
        float(np.fmin(best[everything], best[weather_bits])),
        float(best[weather_bits]) if np.isfinite(best[weather_bits]) else None,
    )


def _standardised(
    inputs: Sequence[Input], healthy: Healthy, target: Samples
) -> tuple[Design, Samples, Samples]:
    raw = design(inputs, healthy.columns, len(target))
    centre, spread = np.nanmean(raw.columns, axis=1), np.nanstd(raw.columns, axis=1)
    spread = np.where(spread > 1e-9 * np.abs(centre), spread, np.inf)
    return replace(raw, columns=(raw.columns - centre[:, None]) / spread[:, None]), centre, spread


def _choose_inputs(name: str, target: Samples, folds: Indices, healthy: Healthy) -> list[Input]:
    """Forward selection out of fold: the weather first, then the peers that explain the rest."""
    read = np.isfinite(target)
    chosen: list[Input] = []

    def residual_with(inputs: Sequence[Input]) -> Samples:
        standard = _standardised(inputs, healthy, target)[0]
        return fit_lines(standard, target, folds, np.array([(1 << len(inputs)) - 1]))[1][0]

    def add_best(offered: Mapping[Input, float]) -> bool:
        """Each is offered with the share that it must cut the scatter to."""
        before = residual_with(chosen)
        has, merits = np.isfinite(before), {}
        shared = {
            each: has & np.isfinite(healthy.columns[each]).all(axis=0)
            for each in offered
            if each not in chosen
        }
        enough = max(FEWEST_READINGS, read.sum() / 3, has.sum() / 2)
        usable = [each for each, hours in shared.items() if hours.sum() >= enough]
        if len(usable) > SHORTLIST:
            usable.sort(key=lambda each: -_promise(each, chosen, before, healthy))
        for each in usable[:SHORTLIST]:
            after, earlier = scatters(residual_with([*chosen, each]), before)
            if after < earlier * offered[each] or offered[each] == np.inf:
                merits[each] = after / earlier / min(offered[each], 2)
        if merits:
            chosen.append(min(merits, key=merits.__getitem__))
        return bool(merits)

    # A thermometer is taken even if it is of no use yet: a short baseline cannot show its worth.
    add_best(dict.fromkeys(healthy.thermometers, np.inf))
    weather = dict.fromkeys(healthy.weather, WORTH_ADDING)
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
    columns = np.vstack([residual, healthy.columns[each][-1], *map(healthy.columns.get, chosen)])
    columns = columns[:, :: max(len(residual) // 2000, 1) | 1]
    columns = columns[:, np.isfinite(columns).all(axis=0)]
    if columns.shape[1] < FEWEST_READINGS:
        return 0.0
    columns -= columns.mean(axis=1, keepdims=True)
    columns /= np.linalg.norm(columns, axis=1, keepdims=True) + 1e-300
    precision = np.linalg.inv(columns @ columns.T + 1e-6 * np.eye(len(columns)))
    return float(precision[0, 1] ** 2 / (precision[0, 0] * precision[1, 1]))


def _resolution(values: Samples, quantity: Quantity) -> float:
    """No limit is narrower than a count and a half of the logger."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) > 1:
        return max(1.5 * float(np.diff(distinct).min()), 1e-6 * float(np.ptp(distinct)))
    return LEAST_CHANGE.get(quantity) or LEAST_SHARE * abs(float(distinct[0])) or LEAST_SHARE
