from dataclasses import replace

import numpy as np
import pytest
import torch

from inference.batches import Split, kept, quietly
from inference.card import SHIPPED
from inference.hybrid import loss
from inference.hybrid.dataset import dataset
from inference.hybrid.families import HYBRID
from inference.hybrid.liquid import THRESHOLD_RANGE
from inference.hybrid.network import HybridNetwork
from inference.hybrid.presets import COMPACT
from inference.hybrid.recipes import VARIANTS, one_cycle, published, varied
from inference.hybrid.study.scoring import baseline_grades, graded, load_network, reset_scores
from inference.hybrid.train import fine_tune, tensors_of, train_on, trained
from inference.training import Schedule

torch.set_num_threads(1)

FRAMES = 20


@pytest.fixture(scope="module")
def windows():
    return dataset(HYBRID, Split.TRAINING, 0, 36, quietly)


@pytest.fixture(scope="module")
def data(windows):
    """Cut short, since a step's cost goes with its frames."""
    ends = {"liquid": FRAMES, "recorded": FRAMES, "onsets": FRAMES, "signals": 10 * FRAMES}
    return {k: v[:, : ends[k]].copy() if k in ends else v for k, v in windows.items()}


@pytest.fixture
def shipped():
    return load_network(SHIPPED, "hybrid")


@pytest.mark.thorough
def test_training_learns_and_ends_the_same_when_it_is_broken_in_any_stage(data, tmp_path):
    def run(name, **options):
        return train_on(HYBRID, data, data, tmp_path / name, one_cycle(3), seed=5, **options)

    unbroken = run("a")
    answers = [stage["validation_terms"]["answer"] for stage in unbroken.training["stages"]]
    assert answers[1] < answers[0]
    for last_stage in ("Pre-training on measurements", "Pre-training", "Fine-tuning"):

        def kill(stage, done, total, last_stage=last_stage):
            if stage == last_stage and done == 2:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            run("b", progress=kill, work=tmp_path / "work")
    assert run("b", work=tmp_path / "work") == unbroken


def test_the_published_recipe_has_the_published_figures_and_runs(data):
    first, second = published().pre_training, published().fine_tuning
    assert (first.epochs, first.patience, first.weight_decay) == (200, 20, 0)
    assert [first.rate_at(epoch) for epoch in (0, 50, 100, 150)] == [1e-3, 5e-4, 2.5e-4, 1.25e-4]
    assert (second.epochs, second.frozen_epochs) == (100, 20)
    assert second.rate_at(0) == second.rate_at(99.9) == 1e-4
    short = replace(
        published(),
        pre_training=replace(first, epochs=2),
        fine_tuning=replace(second, epochs=1),
    )
    history = trained(COMPACT, short, data, data).history
    assert [history[0].weights[name] for name in ("prediction", "drift", "answer")] == [1, 0.5, 1]
    assert history[2].weights["answer"] == 1 != history[2].weights["prediction"]
    assert history[-1].validation_loss < history[0].validation_loss


@pytest.mark.parametrize("learned_threshold", [True, False])
def test_fine_tuning_rests_the_liquid_path_at_first_but_not_its_threshold(
    shipped, data, learned_threshold
):
    before, moved = {k: v.clone() for k, v in shipped.state_dict().items()}, []

    def look(epoch):
        moved.append({k for k, v in shipped.state_dict().items() if not v.equal(before[k])})

    schedule = Schedule("Fine-tuning", 2, 1e-3, frozen_epochs=1)
    fine_tune(shipped, data, data, schedule, learned_threshold=learned_threshold, on_epoch=look)
    threshold = {"liquid.threshold"} if learned_threshold else set()
    assert {name for name in moved[1] if name.startswith("liquid.")} == threshold
    assert "head.0.weight" in moved[1] and "liquid.inner.weight" in moved[2]


def test_pre_training_starts_from_the_answers_that_the_context_gave(data):
    history = trained(COMPACT, one_cycle(1), data, data).history
    context = [epoch.validation["answer"] for epoch in history if "measurements" in epoch.stage]
    assert history[len(context)].validation["answer"] == pytest.approx(min(context), abs=1e-5)


def test_the_threshold_stays_in_range_however_large_the_rate(shipped, data):
    seen = []
    schedule = Schedule("Fine-tuning", 1, 0.5, halving_epochs=1, frozen_epochs=1)
    fine_tune(
        shipped, data, data, schedule, lambda *_: seen.append(shipped.liquid.threshold.item())
    )
    assert min(abs(seen[0] - end) for end in THRESHOLD_RANGE) < 1e-6


def test_a_frozen_liquid_path_is_not_walked_back_through(shipped, data):
    path = shipped.liquid.requires_grad_(False)
    path.threshold.requires_grad_()
    run = path(torch.from_numpy(data["liquid"]).float())
    assert run.resets.requires_grad and not run.states.requires_grad


def test_the_drift_term_gains_nothing_from_a_smaller_gain(shipped, data):
    shipped.liquid.trigger.weight.data[0, -COMPACT.drift_components :] = 0
    drift = loss.whole(shipped).terms(tensors_of(data))["drift"]
    gain, decoder = torch.autograd.grad(
        drift, [shipped.liquid.log_gain, shipped.liquid.decoder.weight]
    )
    assert gain.norm() < 1e-4 * decoder.norm()


def test_a_record_with_only_a_class_teaches_the_gate_nothing(shipped, data):
    terms = loss.whole(shipped).terms(tensors_of(data | {"has_truth": ~data["has_truth"]}))
    assert terms["onset"] == terms["resets"] == 0 < terms["answer"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_lacks_what_it_is_named_for(variant, data):
    preset, recipe = varied(variant, COMPACT, one_cycle(1))
    torch.manual_seed(0)
    network = HybridNetwork(preset).eval()
    network.liquid.trigger.bias.data.fill_(30)
    objective = loss.whole(network, recipe.drift_term)
    objective.terms(tensors_of(data))["answer"].backward()
    heard = {name.split(".")[0] for name, p in network.named_parameters() if p.grad is not None}
    lstm_alone, baseline = "lstm" in variant, variant in ("lstm", "cnn_lstm", "liquid")
    assert ("liquid" in heard) != lstm_alone
    assert ("lstm" in heard) == (variant != "liquid")
    assert ("convolutions" in heard) == (variant not in ("lstm", "liquid"))
    assert ("fusion" in heard) != (baseline or variant == "no_fusion")
    assert ("drift" in objective.weights) != (lstm_alone or variant == "no_drift")
    assert graded(network, data).resets.any() != (baseline or "no_reset" in variant)
    assert recipe.learned_threshold != (variant == "fixed_threshold")
    assert preset.leaky != ("leak_free" in variant)


def test_a_baseline_is_saved_under_its_own_name_and_grades_a_dataset(data, tmp_path):
    recipe = one_cycle(4, batch_size=16)
    assert train_on(HYBRID, data, data, tmp_path, recipe, variant="lstm").name == "hybrid-lstm"
    assert np.mean(baseline_grades("hybrid", "lstm", data, tmp_path) == data["grade"]) > 0.8


def test_reset_scores_count_strays_and_marks_within_three_seconds_of_the_first_onset():
    onsets, resets = np.zeros((2, 6, 75), dtype=bool)
    resets[0, [3, 40]] = True  # undamaged, as is the next
    onsets[2:5, 20] = onsets[4, 40] = True
    resets[2, 27] = resets[3, 12] = resets[4, 40] = True  # 2.8 s, 3.2 s, and a later onset
    data = {"onsets": onsets, "grade": np.array([0, 0, 1, 1, 2, 3])}
    assert reset_scores(resets, data) == {
        "resets_per_undamaged_window": 1.0,
        "resets_near_onset": 0.3333,
    }


def test_a_kept_batch_is_not_simulated_again(tmp_path):
    calls = []

    def work(rng, size):
        calls.append(size)
        return {"values": rng.random((size, 2)).astype(np.float16).T, "flags": np.ones(size, bool)}

    first, again, other = (kept(tmp_path, work, np.random.default_rng(s), 3) for s in (0, 0, 1))
    np.testing.assert_equal(first, again)
    assert len(calls) == 2 and (first["values"] != other["values"]).any()
