"""Makes the hybrid model's weights from a seed."""

from functools import partial
from pathlib import Path

import torch

from inference import weights
from inference.batches import Progress, Split
from inference.card import Card
from inference.hybrid.calibration import spread
from inference.hybrid.dataset import Dataset, dataset
from inference.hybrid.families import Family
from inference.hybrid.loss import answer_loss, hybrid_loss
from inference.hybrid.network import HybridNetwork
from inference.training import Schedule, fit


def train(
    family: Family, folder: Path, seed: int, cases: int, epochs: int, progress: Progress
) -> None:
    training = dataset(family, Split.TRAINING, seed, cases, progress)
    validation = dataset(family, Split.VALIDATION, seed, max(cases // 25, 12), progress)
    train_on(family, training, validation, folder, seed, epochs, progress)


def train_on(
    family: Family,
    training: Dataset,
    validation: Dataset,
    folder: Path,
    seed: int,
    epochs: int,
    progress: Progress,
) -> None:
    torch.manual_seed(seed)
    network = HybridNetwork(family.preset)
    network.liquid.threshold.requires_grad_(False)  # it stays at 0.5 until fine-tuning
    context = torch.from_numpy(training["context"])
    network.context_mean.copy_(context.mean(dim=0))
    network.context_scale.copy_(context.std(dim=0).clamp(min=0.25))

    def checkpoint(validation_losses: list[float]) -> None:
        card = Card(
            name=family.name,
            description=family.description,
            limits=family.limits,
            kinds=family.kinds,
            most_storeys=family.most_storeys,
            architecture=family.preset.model_dump(),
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
        {key: data[key] for key in ("context", "log_ratio", "log_limits", "grade", "has_truth")}
        for data in splits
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
    card, tensors = weights.load(folder, family.name)
    calibration = {"spread": spread(network, splits[1])}
    weights.save(folder, card.model_copy(update={"calibration": calibration}), tensors)
