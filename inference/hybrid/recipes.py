"""How the network is trained, and the variants of it that are its baselines and ablations."""

from dataclasses import dataclass, field, replace
from typing import Any

from inference.hybrid.features import SAMPLES_PER_FRAME
from inference.hybrid.presets import Preset
from inference.training import Schedule

BATCH_SIZE = 384
RATE = 2.5e-3  # at that batch size
WEIGHT_DECAY = 0.2  # for up to 8 epochs
MOST_CONTEXT_EPOCHS = 40
# The liquid path's few weights have far to go: at the common rate, resets take thousands of steps.
LIQUID_RATES = (("liquid.trigger", 3e-2), ("liquid.", 1e-2))


@dataclass(frozen=True)
class Recipe:
    name: str
    on_context: Schedule | None
    pre_training: Schedule  # the threshold stays at 0.5
    fine_tuning: Schedule  # the threshold learns, and the liquid path rests for `frozen_epochs`
    drift_term: bool = True
    learned_threshold: bool = True


def published(batch_size: int = BATCH_SIZE) -> Recipe:
    """The publication's schedule. Adam is AdamW with no weight decay."""
    first = Schedule("Pre-training", 200, 1e-3, 0.0, batch_size, halving_epochs=50, patience=20)
    second = replace(
        first,
        stage="Fine-tuning",
        epochs=100,
        learning_rate=1e-4,
        halving_epochs=100,
        frozen_epochs=20,
    )
    return Recipe("published", None, first, second)


def one_cycle(
    epochs: int,
    batch_size: int = BATCH_SIZE,
    rate: float = RATE,
    weight_decay: float = WEIGHT_DECAY,
) -> Recipe:
    """What ships. `epochs` is of pre-training, and the other stages follow from it."""
    rate *= (batch_size / BATCH_SIZE) ** 0.5
    weight_decay *= min(
        max(epochs / 8, 1), 4
    )  # or the head learns cases that it sees often by heart
    factors = tuple((start, round(own / rate, 3)) for start, own in LIQUID_RATES)

    def stage(name: str, count: int, peak: float, decay: float) -> Schedule:
        patience = max(count // 3, 5)
        return Schedule(
            name, count, peak, decay, batch_size, patience=patience, rate_factors=factors
        )

    # The measured numbers need many more steps than the signals can afford, so they go first.
    context_epochs = min(5 * epochs, MOST_CONTEXT_EPOCHS)
    tuning = stage("Fine-tuning", max(epochs // 5, 2), rate / 10, weight_decay)
    return Recipe(
        name="one-cycle",
        on_context=stage("Pre-training on measurements", context_epochs, 1.6 * rate, 0.35),
        pre_training=stage("Pre-training", epochs, rate, weight_decay),
        fine_tuning=replace(tuning, frozen_epochs=tuning.epochs // 2),
    )


@dataclass(frozen=True)
class Variant:
    """What it changes in a preset and in a recipe."""

    preset: dict[str, Any] = field(default_factory=dict)
    recipe: dict[str, Any] = field(default_factory=dict)


FULL = "full"
BASELINES = {
    "lstm": Variant(
        {"paths": "lstm", "resets": False, "convolutions": (), "stacked_samples": SAMPLES_PER_FRAME}
    ),
    "cnn_lstm": Variant({"paths": "lstm", "resets": False}),
    "liquid": Variant({"paths": "liquid", "resets": False}),
}
ABLATIONS = {
    FULL: Variant(),
    "no_reset": Variant({"resets": False}),
    "no_fusion": Variant({"paths": "mean"}),
    "no_drift": Variant(recipe={"drift_term": False}),
    "fixed_threshold": Variant(recipe={"learned_threshold": False}),
    "leak_free": Variant({"leaky": False}),
    "leak_free_no_reset": Variant({"leaky": False, "resets": False}),
}
VARIANTS = ABLATIONS | BASELINES


def varied(variant: str, preset: Preset, recipe: Recipe) -> tuple[Preset, Recipe]:
    changes = VARIANTS[variant]
    return preset.model_copy(update=changes.preset), replace(recipe, **changes.recipe)


def weights_name(family_name: str, variant: str) -> str:
    return family_name if variant == FULL else f"{family_name}-{variant}"
