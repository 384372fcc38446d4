"""What a model was trained on, and how a structure or its record differs from all of it.

Each named quantity has a range. Odd combinations are found by the Mahalanobis distance of the
numbers that the network reads. Neither depends on the network's weights, so a model that was
fine-tuned from another keeps the other's range beside its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from domain.trace import Samples
from inference import weights
from inference.card import Bounds
from inference.hybrid.conditions import CONDITIONS, OF_RECORD
from inference.hybrid.dataset import Dataset
from inference.hybrid.features import Floats
from inference.signals import Mask

PART = "range"  # of the weights' file
FAINT_SHARE = 0.05  # of the minor threshold: no error of the model's makes damage of such a drift
FAR_SHARE = 0.001  # of held-out cases, which lie past the distance that is still inside
FAR_FACTOR = 1.1
SMALLEST_SCALE = 0.25  # of a number that hardly varies in training
RIDGE = 0.01  # so that a tie between numbers that only simulation keeps exactly may slip a little
MOST_ROWS = 60_000
ODD_COMBINATION = (
    "the description, the sensors and their readings combine as in no training case, which a "
    "misplaced channel or one from another record can cause"
)


@dataclass(frozen=True)
class TrainingRange:
    bounds: Mapping[str, Bounds]  # by the name of a condition
    centres: Floats  # (populations, context inputs)
    whitening: Floats  # (populations, inputs, inputs); to a length of 1 at the edge

    @classmethod
    def fitted(cls, training: Dataset, validation: Dataset) -> Self:
        """It reads `conditions`, `context` and `log_limits`; a sample of the rows will do."""
        bounds, shaken = {}, _shaken(training)
        for name, column in zip(CONDITIONS, training["conditions"].T, strict=True):
            values = column[np.isfinite(column) & (shaken | (name not in OF_RECORD))]
            if len(values):
                bounds[name] = CONDITIONS[name].bounds(values)

        rows = np.flatnonzero(shaken)
        context = training["context"][rows[:: len(rows) // MOST_ROWS + 1]].astype(float)
        centre, scale = context.mean(axis=0), context.std(axis=0).clip(min=SMALLEST_SCALE)
        standard = (context - centre) / scale
        covariance = standard.T @ standard / len(standard) + RIDGE * np.eye(len(scale))
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T / scale[:, None]
        held_out = (validation["context"][_shaken(validation)] - centre) @ whitening
        whitening /= FAR_FACTOR * np.quantile(np.linalg.norm(held_out, axis=1), 1 - FAR_SHARE)
        return cls(bounds, centre[None].astype(np.float32), whitening[None].astype(np.float32))

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        card, tensors = weights.load(folder, name, PART)
        return cls(card.ranges, tensors["centres"].numpy(), tensors["whitening"].numpy())

    def tensors(self) -> dict[str, Tensor]:
        arrays = {"centres": self.centres, "whitening": self.whitening}
        return weights.as_part(PART, {key: torch.from_numpy(v) for key, v in arrays.items()})

    def joined(self, other: Self) -> Self:
        bounds = {**self.bounds, **other.bounds}
        for name in self.bounds.keys() & other.bounds.keys():
            one, two = self.bounds[name], other.bounds[name]
            bounds[name] = Bounds(low=min(one.low, two.low), high=max(one.high, two.high))
        centres = np.concatenate([self.centres, other.centres])
        return type(self)(bounds, centres, np.concatenate([self.whitening, other.whitening]))

    def distance(self, context: Floats) -> float:
        """From the nearest population, whose edge is at 1."""
        whitened = (context - self.centres)[:, None] @ self.whitening
        return float(np.linalg.norm(whitened, axis=-1).min())

    def outside(self, conditions: Samples, context: Floats, is_faint: bool) -> list[str]:
        """Clauses for one window. Of a faint record, only the structure is compared."""
        found = (
            condition.clause(value, self.bounds[name])
            for (name, condition), value in zip(CONDITIONS.items(), conditions, strict=True)
            if name in self.bounds and not (is_faint and name in OF_RECORD)
        )
        clauses = [clause for clause in found if clause]
        # A named cause would also lengthen the distance, and says more.
        is_odd = not (clauses or is_faint) and self.distance(context) > 1
        return [ODD_COMBINATION] if is_odd else clauses


def _shaken(rows: Dataset) -> Mask:
    """The rows that are not faint, or all where there is no other."""
    shaken: Mask = np.exp(-rows["log_limits"][:, 0, 0]) >= FAINT_SHARE
    return shaken if shaken.any() else ~shaken
