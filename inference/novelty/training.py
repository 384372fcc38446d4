"""Trains one small MLP, by Levenberg-Marquardt, for a residual that is known to wander."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domain.trace import Samples
from inference.novelty.inputs import Flags, Indices
from inference.novelty.model import RANGE_MARGIN, Network, with_ones

BLOCK_HOURS, MOST_ROWS = 6, 2400  # a row is the mean of a block
# So much of a residual is taken to remain a day later. Only the rest counts in the loss, or the
# network would learn the sensor's wander from the slow lags. No library's MLP has such a loss.
REMAINS = 0.9
STEPS, TRIES = 12, 8
WEIGHT_DECAY = 10.0  # in variances of the residual
Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class _News:
    """Takes from each row what the day before foretold of it (Prais and Winsten)."""

    earlier: Indices
    own: Array
    its: Array

    @classmethod
    def of(cls, blocks: Indices) -> "_News":
        day_before = blocks - 24 // BLOCK_HOURS
        earlier = np.searchsorted(blocks, day_before)
        follows = (blocks[earlier] == day_before)[:, None]
        own = np.where(follows, 1, np.sqrt(1 - REMAINS**2))
        return cls(earlier, own.astype(np.float32), (REMAINS * follows).astype(np.float32))

    def __call__(self, rows: Array) -> Array:
        return np.asarray(self.own * rows - self.its * rows[self.earlier])


def train(columns: Samples, target: Samples, usable: Flags, units: int) -> Network:
    known = columns[:, usable]
    centre, spread = known.mean(axis=1), known.std(axis=1)
    spread[spread <= 1e-9 * np.abs(centre)] = np.inf
    standardise = np.r_[np.eye(1, len(known) + 1), np.c_[-centre / spread, np.diag(1 / spread)]]
    blocks, at, counts = np.unique(
        np.flatnonzero(usable) // BLOCK_HOURS, return_inverse=True, return_counts=True
    )
    hourly = np.r_[standardise @ with_ones(known), target[usable][None]]
    means = np.transpose([np.bincount(at, row) / counts for row in hourly])
    # Drawn by the week, so that most rows keep that of the day before.
    rng, weeks = np.random.default_rng(len(at)), blocks * BLOCK_HOURS // (7 * 24)
    kept = rng.random(weeks[-1] + 1)[weeks] < MOST_ROWS / len(blocks)
    rows, wanted, news = means[kept, :-1], means[kept, -1:], _News.of(blocks[kept])

    line = np.linalg.lstsq(news(rows), news(wanted), rcond=1e-6)[0]
    left = wanted - rows @ line
    scale = float(left.std()) or 1.0
    hidden, output, direct = _descend(rows, left / scale, news, units, rng)
    margin = RANGE_MARGIN * np.ptp(known, axis=1)
    return Network(
        low=known.min(axis=1) - margin,
        high=known.max(axis=1) + margin,
        hidden=hidden @ standardise,
        output=scale * output,
        direct=(line[:, 0] + scale * direct) @ standardise,
        limits=np.full(2, np.nan),
        jump_limits=np.full(2, np.nan),
    )


def _descend(
    rows: Array, wanted: Array, news: _News, units: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The hidden, output and direct weights. Single precision is twice as quick, and enough."""
    rows, wanted, size = rows.astype(np.float32), wanted.astype(np.float32), rows.shape[1]

    def parts(weights: Array) -> tuple[Array, Array, Array]:
        hidden = weights[: units * size].reshape(units, size)
        return hidden, weights[units * size : -size], weights[-size:]

    def run(weights: Array) -> tuple[Array, Array]:
        hidden, output, direct = parts(weights)
        active = np.tanh(rows @ hidden.T)
        return news(wanted - (active @ output + rows @ direct)[:, None])[:, 0], active

    drawn = rng.normal(0, 0.7 / size**0.5, units * size), rng.normal(0, 0.3, units), np.zeros(size)
    weights, damping = np.concatenate(drawn, dtype=np.float32), 1.0
    prior = WEIGHT_DECAY * np.r_[np.ones(units * (size + 1)), np.full(size, 0.01)]
    errors, active = run(weights)
    for _ in range(STEPS):
        decay = prior * float(errors @ errors) / len(errors)
        slopes = ((1 - active**2) * parts(weights)[1])[:, :, None] * rows[:, None]
        jacobian = news(np.c_[slopes.reshape(len(rows), -1), active, rows])
        curvature, gradient = jacobian.T @ jacobian, jacobian.T @ errors - decay * weights
        for _ in range(TRIES):
            step = np.linalg.solve(curvature + np.diag(decay + damping), gradient)
            tried = (weights + step).astype(np.float32)
            after, then_active = run(tried)
            if after @ after + decay @ tried**2 < errors @ errors + decay @ weights**2:
                weights, errors, active, damping = tried, after, then_active, damping / 3
                break
            damping *= 4
    return parts(weights.astype(float))
