"""Optuna's TPE over the network's sizes and rates. Weak trials are pruned, and a search resumes."""

import sqlite3
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from domain.errors import InputError
from inference.batches import Progress
from inference.hybrid.dataset import Dataset
from inference.hybrid.presets import Preset
from inference.hybrid.recipes import RATE, WEIGHT_DECAY, Recipe, one_cycle, varied
from inference.hybrid.train import tensors_of, trained
from inference.training import Epoch, best_epoch
from inference.training.checkpoint import START_AGAIN, digest

TRIAL_CASES = 20_000
TRIAL_EPOCHS = 6
UNPRUNED_TRIALS = 4

SIZES = {
    "liquid_state": IntDistribution(8, 64, step=8),
    "liquid_inner": IntDistribution(16, 128, step=16),
    "lstm_width": IntDistribution(32, 128, step=16),
    "lstm_layers": IntDistribution(1, 2),
    "context_width": IntDistribution(64, 320, step=64),
    "head_width": IntDistribution(64, 256, step=64),
}
SPACE: dict[str, BaseDistribution] = {
    **SIZES,
    "rate": FloatDistribution(5e-4, 8e-3, log=True),
    "weight_decay": FloatDistribution(0.02, 0.6, log=True),
}


def chosen(
    preset: Preset, choices: dict[str, Any], epochs: int, batch_size: int
) -> tuple[Preset, Recipe]:
    sized = preset.model_copy(update={name: choices[name] for name in SIZES})
    return sized, one_cycle(epochs, batch_size, choices["rate"], choices["weight_decay"])


def search(
    preset: Preset,
    training: Dataset,
    validation: Dataset,
    store: Path,
    progress: Progress,
    *,
    trials: int,
    epochs: int,
    batch_size: int,
    variant: str,
    seed: int,
) -> dict[str, Any]:
    """The choices whose answers are best on the validation cases. The first trial is `preset`."""
    training = {key: values[:TRIAL_CASES] for key, values in training.items()}
    epochs = min(epochs, TRIAL_EPOCHS)
    data = digest(tensors_of(training), tensors_of(validation))
    study = _study(store, f"{preset} {variant} {epochs} {batch_size} {seed} {data}")

    def loss_of(trial: optuna.Trial) -> float:
        sized, recipe = varied(variant, *chosen(preset, trial.params, epochs, batch_size))

        def report(epoch: Epoch) -> None:
            if epoch.stage == recipe.pre_training.stage:
                trial.report(epoch.validation["answer"], epoch.number)
                if trial.should_prune():
                    raise optuna.TrialPruned

        history = trained(sized, recipe, training, validation, seed=seed, on_epoch=report).history
        tuning = [epoch for epoch in history if epoch.stage == recipe.fine_tuning.stage]
        return best_epoch(tuning).validation["answer"]

    while True:
        done = len(study.get_trials(states=(TrialState.COMPLETE, TrialState.PRUNED)))
        progress("Searching", min(done, trials), trials)
        if done >= trials:
            return study.best_params
        if not done:
            own = {name: getattr(preset, name) for name in SIZES}
            study.enqueue_trial(own | {"rate": RATE, "weight_decay": WEIGHT_DECAY})
        # Seeded for each trial, so that a resumed search tries what an unbroken one would.
        study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=5, seed=int(np.random.default_rng([seed, done]).integers(2**32))
        )
        trial = study.ask(SPACE)
        try:
            study.tell(trial, loss_of(trial))
        except (optuna.TrialPruned, FloatingPointError):
            study.tell(trial, state=TrialState.PRUNED)


def storage(store: Path) -> optuna.storages.RDBStorage:
    """SQLite, whose locks end with a killed process. A URL would misread some folders' names."""
    connect = partial(sqlite3.connect, store)
    return optuna.storages.RDBStorage("sqlite://", engine_kwargs={"creator": connect})


def _study(store: Path, identity: str) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    store.parent.mkdir(parents=True, exist_ok=True)
    study = optuna.create_study(
        storage=storage(store),
        study_name="sizes and rates",
        pruner=optuna.pruners.MedianPruner(UNPRUNED_TRIALS, n_warmup_steps=2),
        load_if_exists=True,
    )
    if study.user_attrs.get("identity", identity) != identity:
        raise InputError(str(store), f"is from a search with other settings or data. {START_AGAIN}")
    study.set_user_attr("identity", identity)
    for killed in study.get_trials(states=(TrialState.RUNNING,)):
        study.tell(killed.number, state=TrialState.FAIL)
    return study
