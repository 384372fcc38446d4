"""Blocked folds, and the lines that are fitted through them. Shuffled folds would leak."""

from dataclasses import replace

import numpy as np

from domain.trace import Samples
from inference.novelty.inputs import Design, Indices, trailing_mean
from inference.novelty.model import SMOOTHING_HOURS, with_ones

FOLDS = 10
# Frost scatters a series far more than mild weather does, and must not tilt its line.
FROST_WEIGHT = 0.2
RIDGE = 1e-3


def blocked_folds(target: Samples) -> Indices:
    """Each hour's fold. Folds are runs of time with equally many readings."""
    read = np.isfinite(target)
    return np.minimum((np.cumsum(read) - read) * FOLDS // read.sum(), FOLDS - 1)


def standardised(raw: Design) -> tuple[Design, Samples, Samples]:
    """With the centre and the spread of each column."""
    centre, spread = np.nanmean(raw.columns, axis=1), np.nanstd(raw.columns, axis=1)
    spread = np.where(spread > 1e-9 * np.abs(centre), spread, np.inf)
    return replace(raw, columns=(raw.columns - centre[:, None]) / spread[:, None]), centre, spread


def fit_lines(
    standard: Design, target: Samples, folds: Indices, subsets: Indices
) -> tuple[Samples, Samples]:
    """For each subset of the inputs, fitted on every hour that has them: the weights of its
    line, and its out-of-fold residual at each hour."""
    rows = np.nan_to_num(with_ones(np.concatenate([standard.columns, target[None]])))
    read, size = np.isfinite(target), len(rows)
    keys = np.where(read, standard.present * FOLDS + folds, -1)
    order = np.argsort(keys, kind="stable")[np.count_nonzero(~read) :]
    distinct, starts = np.unique(keys[order], return_index=True)
    weighted = (rows * np.where(standard.frosty, FROST_WEIGHT**0.5, 1))[:, order]
    grams = np.array([part @ part.T for part in np.split(weighted, starts[1:], axis=1)])

    # The last "fold" leaves nothing out.
    counted = (distinct // FOLDS & subsets[:, None, None] == subsets[:, None, None]) & (
        distinct % FOLDS != np.arange(FOLDS + 1)[:, None]
    )
    sums = (counted.reshape(-1, len(grams)) @ grams.reshape(len(grams), -1)).reshape(
        len(subsets), FOLDS + 1, size, size
    )
    used = np.c_[np.ones(len(subsets)), standard.bits & subsets[:, None] > 0][:, None]
    counts = sums[..., :1, :1]
    penalty = np.diag(np.r_[1e-9, np.full(size - 2, RIDGE)]) * (counts + 1)
    left = sums[..., :-1, :-1] * used[..., None] * used[..., None, :] + penalty
    weights = np.linalg.solve(left, (sums[..., :-1, -1] * used)[..., None])[..., 0]

    residuals = np.empty((len(subsets), len(target)))
    edges = np.searchsorted(folds, np.arange(FOLDS + 1))
    for fold in range(FOLDS):
        span = slice(edges[fold], edges[fold + 1])
        residuals[:, span] = target[span] - weights[:, fold] @ rows[:-1, span]
        residuals[counts[:, fold, 0, 0] == 0, span] = np.nan
    residuals[standard.present & subsets[:, None] != subsets[:, None]] = np.nan
    return weights[:, FOLDS], residuals


def smoothed(residuals: Samples) -> Samples:
    return np.where(np.isfinite(residuals), trailing_mean(residuals, SMOOTHING_HOURS)[0], np.nan)


def rms(values: Samples) -> Samples:
    """Along the last axis, and NaN where there is nothing."""
    counts = np.isfinite(values).sum(axis=-1)
    return np.sqrt(np.nansum(values**2, axis=-1) / np.where(counts, counts, np.nan))


def scatters(first: Samples, second: Samples) -> tuple[float, float]:
    """Of two smoothed residuals, over the hours that both have."""
    both = np.where(np.isfinite(first + second), [first, second], np.nan)
    one, other = rms(smoothed(both))
    return float(one), float(other)
