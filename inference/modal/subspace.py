"""Covariance-driven stochastic subspace identification, with canonical variate weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from domain.trace import Samples
from inference.signals import Complex

Rows = NDArray[np.float32]

FLOOR = (
    1e-2  # white noise, in the power of the rows' background, that hides filters' slopes and copies
)
ROUNDING = 1e-6  # of single precision, which must not outweigh that floor
FOLD = 8  # samples
CHUNK = 2048  # folds that are summed in single precision


@dataclass(frozen=True)
class Poles:
    """One of each conjugate pair, from models of several orders."""

    orders: NDArray[np.int64]
    per_sample: Complex  # the logarithm of the eigenvalue
    shapes: Complex  # one in each row
    participations: Complex  # at the references; times the shape, the pole's own peak of power
    correlations: Samples  # of past and future, in the directions that the pole needs

    def modal(self, rate_hz: float, shift_hz: float = 0.0) -> tuple[Samples, Samples]:
        """Frequencies and damping ratios, of a signal that had been moved down by `shift_hz`."""
        roots_hz = self.per_sample * rate_hz / (2 * np.pi) + 1j * shift_hz
        return np.abs(roots_hz), -roots_hz.real / np.abs(roots_hz)


def covariances(rows: Rows, references: Rows, lags: int) -> Samples:
    """By lag, row and reference: how each row follows each reference.

    Neighbouring samples stand side by side, since one wide product is far quicker than many thin.
    """
    count, shifts = rows.shape[1], (lags + FOLD - 2) // FOLD + 1
    folds = -(-count // FOLD)

    def folded(signals: Rows, length: int) -> Rows:
        padded = np.zeros((length * FOLD, len(signals)), dtype=np.float32)
        padded[:count] = signals.T
        return padded.reshape(length, -1)

    later, earlier = folded(rows, folds + shifts), folded(references, folds)
    products = np.zeros((shifts, later.shape[1], earlier.shape[1]))
    for start in range(0, folds, CHUNK):
        part = earlier[start : start + CHUNK]
        for shift in range(shifts):
            products[shift] += later[start + shift :][: len(part)].T @ part
    by_place = products.reshape(shifts * FOLD, len(rows), FOLD, len(references))
    return np.sum([by_place[at : at + lags, :, at] for at in range(FOLD)], axis=0) / count


def _blocks(by_lag: Samples, lags: NDArray[np.int64]) -> Samples:
    return by_lag[lags].transpose(0, 2, 1, 3).reshape(len(lags) * by_lag.shape[1], -1)


class Subspace:
    """What the past of the references tells of their future, strongest directions first.

    The weights make the singular values correlations. So a faint mode ranks beside a loud one,
    and what chance alone would give is known.
    """

    def __init__(self, references: Rows, block_rows: int, rows: Rows | None = None) -> None:
        """Shapes are given at `rows`, where those are not the references themselves."""
        self._width = len(references)
        own = covariances(references, references, 2 * block_rows)
        own[0] += (FLOOR + ROUNDING * np.trace(own[0])) * np.eye(self._width)
        steps = np.arange(block_rows)
        two_sided = np.concatenate([own, own[:0:-1].transpose(0, 2, 1)])
        apart = steps[:, None] - steps
        future, past = (np.linalg.cholesky(_blocks(two_sided, lags)) for lags in (apart, -apart))
        hankel = _blocks(own, steps[:, None] + steps + 1)
        weighted = linalg.solve_triangular(past, hankel.T, lower=True).T
        weighted = linalg.solve_triangular(future, weighted, lower=True)
        left, self.correlations, right = np.linalg.svd(weighted)
        self._observability = future @ left * self.correlations
        seen = own if rows is None else covariances(rows, references, 2 * block_rows)
        states = linalg.solve_triangular(past, right.T, lower=True, trans="T")
        outputs = _blocks(seen, steps[:, None] + steps + 1) @ states
        self._outputs = outputs.reshape(block_rows, seen.shape[1], -1)
        self._input = right @ past[: self._width].T

    def poles(self, orders: Sequence[int]) -> Poles:
        """One QR factorisation serves every order (Döhler and Mevel, 2012)."""
        observability = self._observability[:, : max(orders)]
        q, r = np.linalg.qr(observability[: -self._width])
        shifted, inverse = q.T @ observability[self._width :], np.linalg.inv(r)
        found = []
        for order in orders:
            values, vectors = np.linalg.eig(inverse[:order, :order] @ shifted[:order, :order])
            upper = values.imag > 0
            inputs = np.linalg.solve(vectors, self._input[:order])[upper]
            values, vectors = values[upper] + 0j, vectors[:, upper]
            inputs = inputs * (-2 / (values * np.log(np.abs(values))))[:, None]
            # The vectors have unit length, and the states unit variance.
            correlations = np.sqrt(self.correlations[:order] ** 2 @ np.abs(vectors) ** 2)
            # Fitted to every block row, since the first alone carries much of its neighbours.
            decays = values ** np.arange(len(self._outputs))[:, None]
            decays = decays.conj() / (np.abs(decays) ** 2).sum(axis=0)
            shapes = np.einsum("kcp,kp->pc", self._outputs[..., :order] @ vectors, decays)
            each = np.full(len(values), order)
            found.append((each, np.log(values), shapes, inputs, correlations))
        return Poles(*map(np.concatenate, zip(*found, strict=True)))
