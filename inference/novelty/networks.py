"""The MLP candidates, whose size comes from a grid search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from domain.trace import Samples
from inference.novelty.folds import rms, scatters
from inference.novelty.inputs import Indices
from inference.novelty.jumps import daily_change
from inference.novelty.model import Network
from inference.novelty.training import train

HIDDEN_UNITS = (4, 8, 16)
FOLDS = 5  # of two blocks each, half the period apart
FEWEST_ROWS = 250
WORTH_GROWING = 0.95  # share of a smaller MLP's scatter


@dataclass(frozen=True, eq=False)
class Left:
    """What a model leaves, out of fold: of a series, and of its change from day to day."""

    residual: Samples
    moves: Samples


@dataclass(frozen=True, eq=False)
class Trial:
    hidden_units: int
    network: Network
    left: Left
    share: float  # of the line's scatter
    jump_share: float

    @property
    def mean_share(self) -> float:
        return float(np.sqrt(self.share * self.jump_share))


def search(
    columns: Samples, target: Samples, blocks: Indices, line: Left, readings_per_window: float
) -> Iterator[Trial]:
    """Larger and larger MLPs, while they improve."""
    usable = np.isfinite(target) & np.isfinite(columns).all(axis=0)
    folds, best = blocks % FOLDS, 1.0
    if not len(columns) or np.bincount(folds[usable], minlength=FOLDS).min() < FEWEST_ROWS / FOLDS:
        return
    for units in HIDDEN_UNITS:
        members = [train(columns, target, usable & (folds != n), units) for n in range(FOLDS)]
        errors = np.array([target - member.predict(columns) for member in members])
        unseen = folds, np.arange(len(target))
        left = Left(errors[unseen], daily_change(errors, readings_per_window)[unseen])
        if np.isfinite(left.residual).sum() < usable.sum() / 2:
            return  # the folds share too little weather to show what it is worth
        share = np.divide(*scatters(left.residual, line.residual))
        both = np.isfinite(left.moves + line.moves)
        jump_share = rms(left.moves[both]) / rms(line.moves[both]) if both.any() else share
        yield (trial := Trial(units, _mean_of(members), left, float(share), float(jump_share)))
        if not trial.mean_share < WORTH_GROWING * best:
            return
        best = trial.mean_share


def _mean_of(members: Sequence[Network]) -> Network:
    """The folds' networks as one. Their mean is steadier than one more trained on everything."""
    return Network(
        low=np.min([member.low for member in members], axis=0),
        high=np.max([member.high for member in members], axis=0),
        hidden=np.concatenate([member.hidden for member in members]),
        output=np.concatenate([member.output for member in members]) / len(members),
        direct=np.mean([member.direct for member in members], axis=0),
        limits=members[0].limits,
        jump_limits=members[0].jump_limits,
    )
