"""Makes the hybrid model's weights from a seed."""

from functools import partial
from pathlib import Path

import torch

from inference import weights
from inference.batches import Progress, Split
from inference.card import Card
from inference.hybrid.calibration import spread
from inference.hybrid.dataset import Dataset, dataset
from inference.hybrid.loss import answer_loss, hybrid_loss
from inference.hybrid.network import HybridNetwork
from inference.hybrid.presets import COMPACT
from inference.simulation.population import MOST_STOREYS
from inference.training import Schedule, fit

DESCRIPTION = (
    "Estimates the worst storey's peak drift along one axis, from accelerometers on any levels "
    "of a building or on a bridge's column."
)
LIMITS = (
    f"Trained on simulation alone: buildings of 1 to {MOST_STOREYS} storeys and single bridge "
    "bents, in one plane, under stochastic ground motions. Labels are the simulator's own storey "
    "drifts. It knows nothing of torsion, vertical motion, brittle failure at small drift, "
    "unseating or settlement. It supports an inspection and does not replace one."
)


def train(folder: Path, seed: int, cases: int, epochs: int, progress: Progress) -> None:
    training = dataset(Split.TRAINING, seed, cases, progress)
    validation = dataset(Split.VALIDATION, seed, max(cases // 25, 12), progress)
    train_on(training, validation, folder, seed, epochs, progress)


def train_on(
    training: Dataset, validation: Dataset, folder: Path, seed: int, epochs: int, progress: Progress
) -> None:
    torch.manual_seed(seed)
    network = HybridNetwork(COMPACT)
    network.liquid.threshold.requires_grad_(False)  # it stays at 0.5 until fine-tuning
    context = torch.from_numpy(training["context"])
    network.context_mean.copy_(context.mean(dim=0))
    network.context_scale.copy_(context.std(dim=0).clamp(min=0.25))

    def checkpoint(validation_losses: list[float]) -> None:
        card = Card(
            name="hybrid",
            description=DESCRIPTION,
            limits=LIMITS,
            kinds=("building", "bridge"),
            most_storeys=MOST_STOREYS,
            architecture=COMPACT.model_dump(),
            training={
                "data": "simulated",
                "seed": seed,
                "training_cases": len(context),
                "validation_cases": len(validation["context"]),
                "epochs": epochs,
                "validation_losses": [round(loss, 4) for loss in validation_losses],
            },
        )
        weights.save(folder, card, network.state_dict())

    splits = [
        {key: torch.from_numpy(v) for key, v in data.items()} for data in (training, validation)
    ]
    # The measured numbers need many more steps than the signals can afford, so they go first.
    numbers = [
        {key: data[key] for key in ("context", "log_ratio", "log_limits")} for data in splits
    ]
    fit(
        network,
        lambda batch: answer_loss(network.from_context(batch["context"]), batch),
        (numbers[0], numbers[1]),
        Schedule("Pre-training on measurements", 5 * epochs, 4e-3, weight_decay=0.35),
        progress,
    )
    fit(
        network,
        partial(hybrid_loss, network),
        (splits[0], splits[1]),
        Schedule("Training the whole network", epochs, 2.5e-3, weight_decay=0.2),
        progress,
        checkpoint,
    )
    card, tensors = weights.load(folder, "hybrid")
    calibration = {"spread": spread(network, splits[1])}
    weights.save(folder, card.model_copy(update={"calibration": calibration}), tensors)
