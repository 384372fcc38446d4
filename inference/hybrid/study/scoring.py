"""A network's own grades and resets for a dataset, before any measured floor."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from inference import weights
from inference.card import SHIPPED
from inference.hybrid.dataset import Dataset
from inference.hybrid.features import FRAME_S
from inference.hybrid.network import HybridNetwork, class_shares, inputs_of
from inference.hybrid.presets import Preset
from inference.hybrid.recipes import weights_name
from inference.scores import Grades, share
from inference.signals import Mask

SHIPPED_BASELINES = SHIPPED / "baselines"
ONSET_TOLERANCE_S = 3.0
CHUNK_WINDOWS = 1024


class Graded(NamedTuple):
    grades: Grades  # the median class
    resets: Mask  # (windows, frames)


def load_network(folder: Path, name: str) -> HybridNetwork:
    card, tensors = weights.load(folder, name)
    network = HybridNetwork(Preset.model_validate(card.architecture))
    network.load_state_dict(tensors)
    return network.eval()


@torch.no_grad()
def graded(network: HybridNetwork, data: Dataset) -> Graded:
    """The network is on the CPU, in evaluation mode."""
    grades, resets = [], []
    for first in range(0, len(data["recorded"]), CHUNK_WINDOWS):
        rows = {key: torch.from_numpy(v[first : first + CHUNK_WINDOWS]) for key, v in data.items()}
        readout, run = network(inputs_of(rows))
        below = class_shares(readout.outputs, rows["log_limits"]).cumsum(dim=1)
        grades.append((below[:, :-1] < 0.5).sum(dim=1))
        resets.append(run.resets.bool() & rows["recorded"])
    return Graded(torch.cat(grades).numpy(), torch.cat(resets).numpy())


def baseline_grades(
    family_name: str, variant: str, data: Dataset, folder: Path = SHIPPED_BASELINES
) -> Grades:
    return graded(load_network(folder, weights_name(family_name, variant)), data).grades


def reset_scores(resets: Mask, data: Dataset) -> dict[str, float | None]:
    """A damaged window counts if it holds an onset: one that began earlier has nothing to mark."""
    damaged = data["onsets"].any(axis=1)
    undamaged = (data["grade"] == 0) & ~damaged
    gaps_s = FRAME_S * abs(np.arange(resets.shape[1]) - data["onsets"].argmax(axis=1)[:, None])
    counts = resets[undamaged].sum(axis=1)
    return {
        "resets_per_undamaged_window": round(float(counts.mean()), 4) if len(counts) else None,
        "resets_near_onset": share((resets & (gaps_s <= ONSET_TOLERANCE_S)).any(axis=1)[damaged]),
    }
