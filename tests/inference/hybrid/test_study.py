from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import numpy as np
import optuna
import pytest
import torch

from domain.errors import InputError
from inference.batches import quietly
from inference.hybrid.liquid import LiquidPath
from inference.hybrid.presets import COMPACT
from inference.hybrid.recipes import RATE, VARIANTS, one_cycle
from inference.hybrid.study import ablation, hour, search
from inference.hybrid.train import Trained
from inference.training import Epoch
from shm_portal.cli.training import VariantName

torch.set_num_threads(1)


def made_up(rows=24, frames=4):
    rng = np.random.default_rng(0)
    context = rng.standard_normal((rows, COMPACT.context_inputs), np.float32)
    limits = np.tile(np.float32([-0.5, 0, 0.5]), (rows, 1, 1))
    return {
        "liquid": rng.random((rows, frames, COMPACT.liquid_inputs)).astype(np.float16),
        "signals": rng.random((rows, 10 * frames, COMPACT.signals)).astype(np.float16),
        "context": context,
        "recorded": np.ones((rows, frames), bool),
        "log_ratio": context[:, :1].copy(),
        "log_limits": limits,
        "grade": (context[:, :1] >= limits[:, 0]).sum(axis=1),
        "has_truth": np.ones(rows, bool),
        "onsets": rng.random((rows, frames)) < 0.1,
    }


def test_the_command_line_offers_every_variant():
    assert set(get_args(VariantName)) == set(VARIANTS)


def test_an_ablation_gives_each_variants_mean_and_spread_over_its_seeds(monkeypatch):
    monkeypatch.setattr(ablation, "processes", ThreadPoolExecutor)
    data, hours = made_up(), np.ones((1, 30, COMPACT.liquid_inputs), np.float32)
    variants = ("full", "leak_free_no_reset")
    found = ablation.ablate(
        COMPACT,
        one_cycle(1),
        (data,) * 3,
        quietly,
        hours=hours,
        variants=variants,
        seeds=2,
        workers=1,
    )
    full, bare = (found[variant] for variant in variants)
    first, second = full["hour_error"]["runs"]
    assert first != second
    assert full["hour_error"]["mean"] == pytest.approx((first + second) / 2, abs=1e-4)
    assert full["hour_error"]["spread"] == pytest.approx(abs(first - second) / 2**0.5, abs=1e-4)
    assert full["hour_largest_state"]["mean"] <= 1 < bare["hour_largest_state"]["mean"]
    assert bare["threshold"] == {"mean": None, "spread": None, "runs": []}


def test_the_hours_error_compares_its_last_stretch_with_its_first(monkeypatch):
    monkeypatch.setattr(hour, "COMPARED_FRAMES", 10)
    path = LiquidPath(COMPACT).requires_grad_(False)
    path.decoder.weight.zero_()
    path.decoder.bias.zero_()
    inputs = np.repeat(np.float32([1, 5, 3]), 10)[None, :, None] * np.ones((2, 1, 11), np.float32)
    scores = hour.hour_scores(path, inputs)
    assert scores["hour_error_ratio"] == 3
    assert scores["hour_error"] == pytest.approx((35 / 3) ** 0.5, abs=1e-4)


class Bowl:
    """Stands in for training. The loss is least at a rate of 0.001."""

    def __init__(self, killed_in_trial=None):
        self.rates, self.killed_in_trial = [], killed_in_trial

    def __call__(self, preset, recipe, training, validation, seed, on_epoch):
        if len(self.rates) == self.killed_in_trial:
            raise KeyboardInterrupt
        self.rates.append(recipe.pre_training.learning_rate)
        terms = {"answer": np.log(self.rates[-1] / 1e-3) ** 2}
        for number in (2, 3):
            on_epoch(Epoch(recipe.pre_training.stage, number, {}, terms, {}, None, 0.0))
        return Trained(None, [Epoch(recipe.fine_tuning.stage, 1, {}, terms, {}, None, 0.0)])


def searched(store, trials=7, seed=0):
    options = {"epochs": 1, "batch_size": 384, "variant": "full", "seed": seed}
    return search.search(COMPACT, made_up(), made_up(), store, quietly, trials=trials, **options)


@pytest.mark.thorough
def test_a_search_starts_at_the_preset_prunes_and_resumes(monkeypatch, tmp_path):
    unbroken, before, after = Bowl(), Bowl(killed_in_trial=5), Bowl()
    monkeypatch.setattr(search, "trained", unbroken)
    best = searched(tmp_path / "a")
    assert unbroken.rates[0] == RATE
    assert best["rate"] == min(unbroken.rates, key=lambda rate: abs(np.log(rate / 1e-3))) != RATE
    study = optuna.load_study(study_name=None, storage=search.storage(tmp_path / "a"))
    assert study.get_trials(states=[optuna.trial.TrialState.PRUNED])

    monkeypatch.setattr(search, "trained", before)
    with pytest.raises(KeyboardInterrupt):
        searched(tmp_path / "b?%20")
    monkeypatch.setattr(search, "trained", after)
    assert searched(tmp_path / "b?%20") == best
    assert before.rates + after.rates == unbroken.rates
    with pytest.raises(InputError, match="other settings or data"):
        searched(tmp_path / "a", seed=1)


def test_a_search_trains_networks_of_other_sizes(tmp_path):
    assert set(searched(tmp_path / "search", trials=2)) == set(search.SPACE)
