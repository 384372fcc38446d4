"""One series' baseline: its lines, and the MLPs that are clearly better than they."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from domain.novelty import Candidate
from domain.trace import Quantity, Samples
from inference.novelty import networks
from inference.novelty.folds import blocked_folds, fit_lines, rms, smoothed, standardised
from inference.novelty.healthy import Healthy
from inference.novelty.inputs import Design, Indices, Input, design, trailing_sum, usual_stillness
from inference.novelty.limits import Limits
from inference.novelty.model import SMOOTHING_HOURS, Lines, Regression, Watched
from inference.novelty.selection import choose_inputs

SUBSETS_AT_ONCE = 32
# In less than a year, the slow lags would tell an MLP the date, and it would learn the drift.
FEWEST_DAYS_FOR_MLP = 300
# An MLP learns some of the sensor's wander, and errs more in a new year than in its folds.
MLP_MARGIN = 1.15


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
    raw = design(inputs, healthy.columns, len(values))
    limits = Limits(values, quantity, raw.frosty, len(healthy.orders))
    lines = _lines(raw, len(weather), target, folds, limits)

    # Two regressions matter most: on the weather alone, and on that and every peer.
    standard = standardised(raw)[0]
    found, narrowest, candidates = {}, [], []
    for count in sorted({len(weather), len(inputs)}):
        bits, peers = (1 << count) - 1, inputs[len(weather) : count]
        residual = fit_lines(standard, target, folds, np.array([bits]))[1][0]
        scatter = float(rms(smoothed(residual)))
        narrowest.append(float(lines.limits[bits, 0]))
        shares, chosen_units = [(0, 1.0)], 0
        if mlp and count and limits.days >= FEWEST_DAYS_FOR_MLP:
            given = (*_weather_for_mlp(weather, healthy, read.sum()), *peers)
            columns = design(given, healthy.columns, len(values)).columns
            search = networks.search(columns, target, folds, residual)
            shares += search.shares
            ours = limits.of(search.residual, has_peers=bool(peers), has_weather=bool(weather))
            ours *= MLP_MARGIN
            if search.network and ours[0] < min(narrowest):
                found[given] = replace(search.network, limits=ours)
                narrowest[-1], chosen_units = float(ours[0]), search.hidden_units
                residual = np.where(np.isfinite(search.residual), search.residual, residual)
        candidates += [
            Candidate(
                hidden_units=units,
                scatter=scatter * share,
                with_peers=bool(peers),
                chosen=units == chosen_units,
            )
            for units, share in shares
        ]

    slow = max(float(rms(smoothed(residual))), limits.least / limits.sigmas)
    series = Watched(
        name=name,
        quantity=quantity,
        inputs=tuple(inputs),
        level=level,
        readings_per_window=np.median(trailing_sum(read, SMOOTHING_HOURS)[read]),
        roughness=max(float(rms(residual)) ** 2 / slow**2 - 1, 0),
        stillness=usual_stillness(values),
        network_inputs=tuple(found),
    )
    in_use = [each for each in candidates if each.chosen][int(np.argmin(narrowest))]
    regression = Regression(series, lines, tuple(found.values()))
    return Fitted(
        regression, residual, tuple(candidates), in_use.hidden_units, min(narrowest), narrowest[0]
    )


def _lines(
    raw: Design, weather_count: int, target: Samples, folds: Indices, limits: Limits
) -> Lines:
    standard, centre, spread = standardised(raw)
    subsets = np.arange(2 * raw.bits.max() if len(raw.bits) else 1)
    weights, found = [], []
    for some in np.array_split(subsets, -(-len(subsets) // SUBSETS_AT_ONCE)):
        part, residuals = fit_lines(standard, target, folds, some)
        weights.append(part)
        for bits, residual in zip(some, residuals, strict=True):
            has_peers, has_weather = bool(bits >> weather_count), bool(weather_count and bits & 1)
            if weather_count and not has_peers and not has_weather:
                found.append(np.full(2, np.nan))  # it would alarm at the next change of weather
            else:
                found.append(limits.of(residual, has_peers=has_peers, has_weather=has_weather))
    seen = standard.columns[:, np.isfinite(target)]
    low, high = np.nanmin(seen, axis=1), np.nanmax(seen, axis=1)
    return Lines(centre, spread, low, high, np.concatenate(weights), np.array(found))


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
