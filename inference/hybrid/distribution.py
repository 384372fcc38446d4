"""The model's answer: a mixture of logistic distributions over the log of the peak storey drift.

Class probabilities and the interval are both read from it, so they cannot disagree with each
other or with the thresholds in force.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from domain.assessment import DriftEstimate
from domain.damage import Thresholds
from domain.trace import Samples

COMPONENTS = 3
INTERVAL = (0.05, 0.5, 0.95)
OUTPUTS = 3 * COMPONENTS  # a weight, a centre and a width for each
GRID_WIDTHS = np.linspace(-9, 9, 200)  # about each centre, where quantiles are looked for


@dataclass(frozen=True)
class DriftDistribution:
    weights: Samples
    centres: Samples
    widths: Samples

    def below(self, log_drift: Samples) -> Samples:
        return self.weights @ expit((log_drift - self.centres[:, None]) / self.widths[:, None])

    def quantiles(self, shares: Sequence[float]) -> Samples:
        """Of the log drift."""
        grid = np.sort(self.centres[:, None] + GRID_WIDTHS * self.widths[:, None], axis=None)
        return np.interp(shares, self.below(grid), grid)

    def spread(self, factor: float) -> "DriftDistribution":
        """Stretched about its median."""
        (median,) = self.quantiles([0.5])
        centres = median + factor * (self.centres - median)
        return DriftDistribution(self.weights, centres, factor * self.widths)

    def estimate(self, floor_drift: float | None = None) -> DriftEstimate:
        """What lies under a measured floor is moved up to it."""
        quantiles = np.exp(self.quantiles(INTERVAL))
        low, median, high = np.maximum(quantiles, floor_drift or 0.0).tolist()
        return DriftEstimate(median=median, low=low, high=high)

    def probabilities(self, thresholds: Thresholds) -> Samples:
        """Of none, minor, moderate and severe."""
        return np.diff(self.below(np.log(thresholds.limits)).clip(0, 1), prepend=0, append=1)
