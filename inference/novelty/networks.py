"""The MLP candidates. Each learns what a line leaves, and its size comes from a grid search."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domain.trace import Samples
from inference.novelty.folds import RIDGE, scatters
from inference.novelty.inputs import Flags, Indices
from inference.novelty.model import Network, with_ones

HIDDEN_UNITS = (4, 8, 16)
FOLDS = 5  # of two blocks each, half the period apart
MOST_ROWS, FEWEST_ROWS = 2000, 250
# Shares of the line's scatter, and of a smaller MLP's.
CLEARLY_BETTER, WORTH_GROWING = 0.85, 0.95
ITERATIONS = 100
WEIGHT_DECAY = 1.0


@dataclass(frozen=True, eq=False)
class Search:
    shares: list[tuple[int, float]]  # hidden units, and out-of-fold scatter over the line's
    residual: Samples  # the best one's, out of fold
    network: Network | None = None  # only where it is clearly better than the line
    hidden_units: int = 0


def search(columns: Samples, target: Samples, blocks: Indices, line_residual: Samples) -> Search:
    usable = np.isfinite(target) & np.isfinite(columns).all(axis=0)
    folds, shares = blocks % FOLDS, list[tuple[int, float]]()
    best, best_share = Search(shares, line_residual), 1.0
    if not len(columns) or np.bincount(folds[usable], minlength=FOLDS).min() < FEWEST_ROWS / FOLDS:
        return best
    for units in HIDDEN_UNITS:
        residual = np.full(len(target), np.nan)
        members = [_train(columns, target, usable & (folds != n), units) for n in range(FOLDS)]
        for fold, member in enumerate(members):
            left_out = folds == fold
            residual[left_out] = target[left_out] - member.predict(columns[:, left_out])
        if np.isfinite(residual).sum() < usable.sum() / 2:
            break  # the folds share too little weather to show what it is worth
        ours, line = scatters(residual, line_residual)
        shares.append((units, ours / line))
        if ours / line > WORTH_GROWING * best_share:
            break
        best_share = ours / line
        if best_share < CLEARLY_BETTER:
            best = Search(shares, residual, _mean_of(members), units)
    return best


def _train(columns: Samples, target: Samples, usable: Flags, units: int) -> Network:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    known = columns[:, usable]
    centre, spread = known.mean(axis=1), known.std(axis=1)
    spread[spread <= 1e-9 * np.abs(centre)] = np.inf
    standardise = np.r_[np.eye(1, len(known) + 1), np.c_[-centre / spread, np.diag(1 / spread)]]
    # Drawn, since every nth hour could be the same hour of each day.
    rng = np.random.default_rng(known.shape[1])
    chosen = rng.permutation(known.shape[1])[:MOST_ROWS]
    rows, wanted = standardise @ with_ones(known[:, chosen]), target[usable][chosen]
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
        random_state=int(rng.integers(1 << 31)),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is meant
        mlp.fit(rows[1:].T, left / scale)
    direct[0] += scale * mlp.intercepts_[1][0]
    return Network(
        low=known.min(axis=1),
        high=known.max(axis=1),
        hidden=np.c_[mlp.intercepts_[0], mlp.coefs_[0].T] @ standardise,
        output=scale * mlp.coefs_[1][:, 0],
        direct=direct @ standardise,
        limits=np.full(2, np.nan),
    )


def _mean_of(members: Sequence[Network]) -> Network:
    """The folds' networks as one. Their mean is steadier than one more trained on everything."""
    return Network(
        low=np.min([member.low for member in members], axis=0),
        high=np.max([member.high for member in members], axis=0),
        hidden=np.concatenate([member.hidden for member in members]),
        output=np.concatenate([member.output for member in members]) / len(members),
        direct=np.mean([member.direct for member in members], axis=0),
        limits=members[0].limits,
    )
