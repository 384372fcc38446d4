"""Trains a family's network from a seed: pre-training, then fine-tuning."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from inference import weights
from inference.batches import Progress, Split, quietly
from inference.card import Card, read_card
from inference.hybrid import loss
from inference.hybrid.dataset import Dataset, dataset
from inference.hybrid.families import Family
from inference.hybrid.finishing import finished
from inference.hybrid.network import HybridNetwork
from inference.hybrid.presets import Preset
from inference.hybrid.recipes import FULL, Recipe, varied, weights_name
from inference.training import Batch, Epoch, OnEpoch, Schedule, best_epoch, fit, unheard
from inference.training.checkpoint import digest

PROBE_CASES = 6
THRESHOLD = "liquid.threshold"


class Trained(NamedTuple):
    network: HybridNetwork
    history: list[Epoch]


def tensors_of(data: Dataset) -> Batch:
    return {key: torch.from_numpy(values) for key, values in data.items()}


def simulated(
    family: Family, seed: int, cases: int, work: Path, progress: Progress, fewest_held: int = 12
) -> tuple[Dataset, Dataset]:
    """Training and validation cases. Their batches are kept in `work` for the next call."""
    # A few fresh cases name the folder, so that another simulator's batches are never taken.
    probe = dataset(family, Split.EXAMPLES, 0, PROBE_CASES, quietly)
    folder = work / f"cases-{digest(tensors_of(probe))[:12]}"
    return (
        dataset(family, Split.TRAINING, seed, cases, progress, folder),
        dataset(family, Split.VALIDATION, seed, max(cases // 25, fewest_held), progress, folder),
    )


def train_on(
    family: Family,
    training: Dataset,
    validation: Dataset,
    folder: Path,
    recipe: Recipe,
    *,
    seed: int = 0,
    variant: str = FULL,
    progress: Progress = quietly,
    on_epoch: OnEpoch = unheard,
    work: Path | None = None,
) -> Card:
    """Writes the weights and their card. With `work`, the same call goes on after a kill."""
    name = weights_name(family.name, variant)
    preset, recipe = varied(variant, family.preset, recipe)
    network, history = trained(
        preset,
        recipe,
        training,
        validation,
        seed=seed,
        progress=progress,
        on_epoch=on_epoch,
        work=work and work / name,
    )
    card = Card(
        name=name,
        description=family.description,
        limits=family.limits,
        kinds=family.kinds,
        most_storeys=family.most_storeys,
        architecture=preset.model_dump(),
        training={
            "data": "simulated",
            "seed": seed,
            "training_cases": len(training["context"]),
            "validation_cases": len(validation["context"]),
            "variant": variant,
            "recipe": recipe.name,
            "stages": _stages(recipe, history),
            "threshold": round(network.liquid.threshold.item(), 4),
        },
    )
    weights.save(folder, *finished(card, network, training, validation))
    if work:
        shutil.rmtree(work / name)  # the checkpoints
    return read_card(folder, name)


def trained(
    preset: Preset,
    recipe: Recipe,
    training: Dataset,
    validation: Dataset,
    *,
    seed: int = 0,
    progress: Progress = quietly,
    on_epoch: OnEpoch = unheard,
    work: Path | None = None,
    device: torch.device | None = None,
) -> Trained:
    """A new network, taken through every stage of the recipe."""
    torch.manual_seed(seed)
    network = HybridNetwork(preset)
    data = tensors_of(training), tensors_of(validation)
    network.context_mean.copy_(data[0]["context"].mean(dim=0))
    network.context_scale.copy_(data[0]["context"].std(dim=0).clamp(min=0.25))
    network.liquid.threshold.requires_grad_(False)

    def options(number: int, stage: str) -> dict[str, Any]:
        return {
            "seed": 3 * seed + number,
            "on_epoch": on_epoch,
            "checkpoint": work and work / f"{stage}.safetensors",
            "device": device,
        }

    history = []
    if recipe.on_context:
        first, second = ({key: part[key] for key in loss.CONTEXT_KEYS} for part in data)
        objective, how = loss.on_context(network), options(0, "context")
        history += fit(network, objective, (first, second), recipe.on_context, progress, **how)
        network.mute_paths()
    objective, how = loss.whole(network, recipe.drift_term), options(1, "pre-training")
    history += fit(network, objective, data, recipe.pre_training, progress, **how)
    history += fine_tune(
        network,
        training,
        validation,
        recipe.fine_tuning,
        progress,
        drift_term=recipe.drift_term,
        learned_threshold=recipe.learned_threshold,
        **options(2, "fine-tuning"),
    )
    return Trained(network, history)


def fine_tune(
    network: HybridNetwork,
    training: Dataset,
    validation: Dataset,
    schedule: Schedule,
    progress: Progress = quietly,
    *,
    drift_term: bool = True,
    learned_threshold: bool = True,
    seed: int = 0,
    on_epoch: OnEpoch = unheard,
    checkpoint: Path | None = None,
    device: torch.device | None = None,
) -> list[Epoch]:
    """In place. The liquid path, but for its threshold, rests for `schedule.frozen_epochs`."""
    network.liquid.threshold.requires_grad_(learned_threshold and network.preset.resets)
    path = (name for name, _ in network.liquid.named_parameters("liquid") if name != THRESHOLD)
    return fit(
        network,
        loss.whole(network, drift_term),
        (tensors_of(training), tensors_of(validation)),
        replace(schedule, frozen=(*schedule.frozen, *path)),
        progress,
        seed=seed,
        on_epoch=on_epoch,
        checkpoint=checkpoint,
        device=device,
    )


def _stages(recipe: Recipe, history: list[Epoch]) -> list[dict[str, Any]]:
    stages = []
    for schedule in filter(None, (recipe.on_context, recipe.pre_training, recipe.fine_tuning)):
        epochs = [epoch for epoch in history if epoch.stage == schedule.stage]
        best = best_epoch(epochs)
        stages.append(
            {key: value for key, value in asdict(schedule).items() if value}
            | {
                "epochs_run": epochs[-1].number,
                "best_epoch": best.number,
                "validation_terms": {name: round(v, 4) for name, v in best.validation.items()},
                "weights": {name: round(v, 4) for name, v in best.weights.items()},
            }
        )
    return stages
