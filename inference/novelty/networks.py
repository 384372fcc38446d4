"""The MLP candidates. Each learns what a line leaves, and its size comes from a grid search."""

import warnings
from dataclasses import dataclass

import numpy as np

from domain.trace import Samples
from inference.novelty.folds import RIDGE, scatters
from inference.novelty.inputs import Flags, Indices
from inference.novelty.model import Network, with_ones

HIDDEN_UNITS = (4, 8, 16)
FOLDS = 5
MOST_ROWS = 1500
FEWEST_ROWS = 500
CLEARLY_BETTER = 0.8
ITERATIONS = 100
WEIGHT_DECAY = 1.0


@dataclass(frozen=True, eq=False)
class Search:
    shares: dict[int, float]  # by hidden units: out-of-fold scatter over the line's
    best: Network | None  # only where it is clearly better than the line
    residual: Samples  # the best one's, out of fold


def search(columns: Samples, target: Samples, folds: Indices, line_residual: Samples) -> Search:
    usable = np.isfinite(line_residual)
    shares: dict[int, float] = {}
    best_units, best_share, best_residual = 0, 1.0, line_residual
    if not len(columns) or usable.sum() < FEWEST_ROWS:
        return Search(shares, None, line_residual)
    folds = folds % FOLDS
    for units in HIDDEN_UNITS:
        residual = np.full(len(target), np.nan)
        for fold in np.unique(folds[usable]):
            left_out = folds == fold
            network = _train(columns, target, usable & ~left_out, units)
            residual[left_out] = target[left_out] - network.predict(columns[:, left_out])
        if np.isfinite(residual).sum() < 2 * usable.sum() / FOLDS:
            break  # the blocks share too little weather to show what it is worth
        ours, line = scatters(residual, line_residual)
        shares[units] = ours / line
        if shares[units] > 0.95 * best_share:
            break
        best_units, best_share, best_residual = units, shares[units], residual
    if best_share > CLEARLY_BETTER:
        return Search(shares, None, line_residual)
    return Search(shares, _train(columns, target, usable, best_units), best_residual)


def _train(columns: Samples, target: Samples, usable: Flags, units: int) -> Network:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    known = columns[:, usable]
    # Drawn, since every nth hour could be the same hour of each day.
    chosen = np.random.default_rng(0).permutation(known.shape[1])[:MOST_ROWS]
    rows, wanted = with_ones(known[:, chosen]), target[usable][chosen]
    penalty = np.diag(np.r_[0, np.full(len(known), RIDGE * len(wanted))])
    direct = np.linalg.solve(rows @ rows.T + penalty, rows @ wanted)
    left = wanted - direct @ rows
    scale = float(left.std()) or 1.0
    mlp = MLPRegressor(
        hidden_layer_sizes=(units,),
        activation="tanh",
        solver="lbfgs",
        alpha=WEIGHT_DECAY,
        max_iter=ITERATIONS,
        random_state=0,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is meant
        mlp.fit(rows[1:].T, left / scale)
    hidden = np.c_[mlp.intercepts_[0], mlp.coefs_[0].T]
    output = np.r_[mlp.intercepts_[1], mlp.coefs_[1][:, 0]] * scale
    return Network(known.min(axis=1), known.max(axis=1), hidden, output, direct, np.ones(1))
