"""The last step of any training: the network learns its limits."""

from pathlib import Path

from torch import Tensor

from inference.card import Card
from inference.hybrid.calibration import calibration_of
from inference.hybrid.dataset import Dataset
from inference.hybrid.network import HybridNetwork
from inference.hybrid.training_range import TrainingRange


def finished(
    card: Card,
    network: HybridNetwork,
    training: Dataset,
    validation: Dataset,
    parent: Path | None = None,
) -> tuple[Card, dict[str, Tensor]]:
    """The card with its calibration and ranges, and every tensor that `weights.save` must keep.

    `parent` is the folder of the weights that the network was fine-tuned from.
    """
    known = TrainingRange.fitted(training, validation)
    if parent:
        known = TrainingRange.load(parent, card.name).joined(known)
    limits = {"calibration": calibration_of(network, validation), "ranges": dict(known.bounds)}
    return card.model_copy(update=limits), network.state_dict() | known.tensors()
