"""One series' baseline: its lines, and the MLPs that are clearly better than they."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from domain.novelty import FEWEST_READINGS, Candidate
from domain.trace import Quantity, Samples
from inference.novelty import networks
from inference.novelty.folds import blocked_folds, fit_lines, rms, smoothed, standardised
from inference.novelty.healthy import Healthy
from inference.novelty.inputs import (
    Design,
    Indices,
    Input,
    design,
    iced,
    icy_level,
    usual_stillness,
)
from inference.novelty.jumps import day_on_day
from inference.novelty.limits import Limits
from inference.novelty.model import Lines, Network, Regression, Watched
from inference.novelty.selection import choose_inputs

SUBSETS_AT_ONCE = 32
# In less than a year, the slow lags would tell an MLP the date, and it would learn the drift.
FEWEST_DAYS_FOR_MLP = 300
# An MLP learns some of the sensor's wander, and errs more in a new year than in its folds.
MLP_MARGIN = 1.15
CLEARLY_BETTER = 0.85  # share of the line's scatter


@dataclass(frozen=True, eq=False)
class Fitted:
    regression: Regression
    residual: Samples  # out of fold
    candidates: tuple[Candidate, ...]
    hidden_units: int
    limit: float
    shared_limit: float


def fit_series(name: str, quantity: Quantity, healthy: Healthy, mlp: bool) -> Fitted:
    values = healthy.values(name)
    read, level = np.isfinite(values), float(np.nanmean(values))
    target, folds = values - level, blocked_folds(values)
    is_flat = np.nanmax(values) == np.nanmin(values)
    inputs = [] if is_flat else choose_inputs(name, target, folds, healthy)
    weather = [each for each in inputs if each.kind != "peer"]
    icy_above = icy_level(values) if quantity == "frequency" and not healthy.thermometers else None
    raw = iced(design(inputs, healthy.columns, len(values)), values, icy_above)
    limits = Limits(values, quantity, raw.frosty, len(healthy.orders), icy_above is not None)
    lines = _lines(raw, len(weather), target, folds, limits.of)
    quick = _weather_for_jumps(weather, healthy, read.sum())
    jump_inputs, gauges = (*quick, *inputs[len(weather) :]), len({each.name for each in quick})
    usual = limits.readings_per_window
    moved, moves = day_on_day(jump_inputs, healthy.columns, target, raw.frosty, usual)
    jump_lines = _lines(moved, gauges, moves, folds, limits.of_jump)

    # Two regressions matter most: on the weather alone, and on that and every peer.
    found, narrowest, candidates = {}, [], []
    for count in sorted({len(weather), len(inputs)}):
        bits, peers = (1 << count) - 1, inputs[len(weather) : count]
        jump_bits = (1 << gauges + len(peers)) - 1
        residual = _left(raw, target, folds, bits)
        scatter = float(rms(smoothed(residual)))
        narrowest.append(float(lines.limits[bits, 0]))
        trials, chosen_units = [], 0
        if mlp and count and limits.days >= FEWEST_DAYS_FOR_MLP:
            given = (*_weather_for_mlp(weather, healthy, read.sum()), *peers)
            columns = design(given, healthy.columns, len(values)).columns
            line = networks.Left(residual, _left(moved, moves, folds, jump_bits))
            trials = list(networks.search(columns, target, folds, line, usual))
        if best := min(trials, key=lambda trial: trial.mean_share, default=None):
            network = _limited(best, limits, has_peers=bool(peers), has_weather=bool(weather))
            if network.limits[0] < min(narrowest):
                narrowest[-1], chosen_units = float(network.limits[0]), best.hidden_units
                residual = np.where(np.isfinite(best.left.residual), best.left.residual, residual)
            else:
                network.limits[:] = np.nan
            if chosen_units or network.jump_limits[0] < jump_lines.limits[jump_bits, 0]:
                found[given] = network
        candidates += [
            Candidate(
                hidden_units=units,
                scatter=scatter * share,
                with_peers=bool(peers),
                chosen=units == chosen_units,
            )
            for units, share in [(0, 1.0), *((each.hidden_units, each.share) for each in trials)]
        ]

    slow = max(float(rms(smoothed(residual))), limits.least / limits.sigmas)
    series = Watched(
        name=name,
        quantity=quantity,
        inputs=tuple(inputs),
        jump_inputs=jump_inputs,
        level=level,
        readings_per_window=usual,
        roughness=max(float(rms(residual)) ** 2 / slow**2 - 1, 0),
        stillness=usual_stillness(values),
        icy_above=icy_above,
        network_inputs=tuple(found),
    )
    in_use = [each for each in candidates if each.chosen][int(np.argmin(narrowest))]
    regression = Regression(series, lines, jump_lines, tuple(found.values()))
    return Fitted(
        regression, residual, tuple(candidates), in_use.hidden_units, min(narrowest), narrowest[0]
    )


def _left(raw: Design, target: Samples, folds: Indices, bits: int) -> Samples:
    """The out-of-fold residual of the line on those inputs."""
    if np.isfinite(target).sum() < FEWEST_READINGS:
        return np.full(len(target), np.nan)
    return np.asarray(fit_lines(standardised(raw)[0], target, folds, np.array([bits]))[1][0])


def _limited(
    trial: networks.Trial, limits: Limits, *, has_peers: bool, has_weather: bool
) -> Network:
    """With limits for each chart on which it is clearly better than the line."""
    level = limits.of(trial.left.residual, has_peers=has_peers, has_weather=has_weather)
    jump = limits.of_jump(trial.left.moves, has_peers=has_peers, has_weather=has_weather)
    return replace(
        trial.network,
        limits=level * (MLP_MARGIN if trial.share < CLEARLY_BETTER else np.nan),
        jump_limits=jump * (MLP_MARGIN if trial.jump_share < CLEARLY_BETTER else np.nan),
    )


def _lines(
    raw: Design,
    weather_count: int,
    target: Samples,
    folds: Indices,
    limits_of: Callable[..., Samples],
) -> Lines:
    subsets = np.arange(2 * raw.bits.max() if len(raw.bits) else 1)
    if np.isfinite(target).sum() < FEWEST_READINGS:  # as when readings are days apart
        none, zeros = np.ones(len(raw.bits)), np.zeros((len(subsets), 1 + len(raw.bits)))
        return Lines(none, none, none, none, zeros, np.full((len(subsets), 2), np.nan))
    standard, centre, spread = standardised(raw)
    weights, found = [], []
    for some in np.array_split(subsets, -(-len(subsets) // SUBSETS_AT_ONCE)):
        part, residuals = fit_lines(standard, target, folds, some)
        weights.append(part)
        for bits, residual in zip(some, residuals, strict=True):
            has_peers, has_weather = bool(bits >> weather_count), bool(weather_count and bits & 1)
            if weather_count and not has_peers and not has_weather:
                found.append(np.full(2, np.nan))  # it would alarm at the next change of weather
            else:
                found.append(limits_of(residual, has_peers=has_peers, has_weather=has_weather))
    seen = standard.columns[:, np.isfinite(target)]
    low, high = np.nanmin(seen, axis=1), np.nanmax(seen, axis=1)
    return Lines(centre, spread, low, high, np.concatenate(weights), np.array(found))


def _weather_for_jumps(chosen: Sequence[Input], healthy: Healthy, readings: int) -> list[Input]:
    """The day's lags may add little to a year's level, but they explain much of a day's change."""
    kept = [each for each in chosen if each.kind not in ("months", "season")]
    names = {each.name for each in kept}
    return kept + [
        each
        for each in healthy.weather
        if each.name in names
        and each.kind in ("now", "day")
        and each not in kept
        and healthy.hours_with(each).sum() >= readings / 2
    ]


def _weather_for_mlp(chosen: Sequence[Input], healthy: Healthy, readings: int) -> list[Input]:
    """A line has no use for a lag that matters only in combination, so an MLP is given them all.
    It finds its own bend for frost, and from the season it would learn the date."""
    hygrometers = [gauge.name for gauge in healthy.gauges if gauge.quantity == "humidity"]
    names = {each.name for each in chosen} | set(hygrometers[:1])
    return [
        each
        for each in healthy.weather
        if each.kind not in ("frost", "season")
        and (each in chosen or (each.name in names and each.kind in ("now", "day", "weeks")))
        and healthy.hours_with(each).sum() >= readings / 2
    ]
