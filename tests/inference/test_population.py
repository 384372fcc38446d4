"""One simulated population, measured once: what it holds, and how it is judged."""

from collections import Counter

import numpy as np
import pytest
import torch

from domain.structure import Structure
from inference.batches import Split, in_batches, quietly
from inference.card import SHIPPED
from inference.evidence.measure import measure
from inference.hybrid.features import windows_of
from inference.hybrid.network import Inputs, mixture
from inference.hybrid.serving import HybridModel
from inference.hybrid.study.scoring import load_network
from inference.signals import peak
from inference.simulation.hall import with_only
from inference.simulation.population import Recipe, cases
from inference.verdict.assessment import assess_evidence


@pytest.fixture(scope="module")
def model():
    return HybridModel.load(SHIPPED, "hybrid")


@pytest.fixture(scope="module")
def population():
    return list(cases(np.random.default_rng(7), 240, Recipe()))


@pytest.fixture(scope="module")
def measured(population):
    return [(case, measure(case.structure, case.traces)) for case in population]


@pytest.mark.thorough
def test_half_are_sound_and_a_sixth_in_each_other_class(population):
    counts = Counter(case.damage_class for case in population)
    assert counts == {"none": 120, "minor": 40, "moderate": 40, "severe": 40}


def test_it_spans_bridges_and_low_to_tall_buildings_that_a_user_could_describe(population):
    storeys = [case.structure.storeys for case in population if case.structure.kind == "building"]
    assert min(storeys) == 1 and max(storeys) > 25 and len(storeys) < len(population)
    for case in population:
        assert Structure.model_validate(case.structure.model_dump()) == case.structure


def test_a_seed_repeats_and_splits_share_no_case():
    def fingerprints(split, seed):
        def work(rng, count):
            return [peak(case.traces[0].values) for case in cases(rng, count, Recipe())]

        return {value for batch in in_batches(work, split, seed, 6, quietly) for value in batch}

    training = fingerprints(Split.TRAINING, 3)
    assert training == fingerprints(Split.TRAINING, 3)
    assert not training & fingerprints(Split.TEST, 3)


def test_the_measured_floor_never_passes_the_true_class(measured):
    proven = 0
    for case, evidence in measured:
        (axis,) = evidence.axes
        floor = axis.floor_drift or 0
        proven += floor >= axis.thresholds.minor
        assert all(case.peak_drift >= limit for limit in axis.thresholds.limits if floor >= limit)
    assert proven > 30


def test_serving_gives_what_the_definition_gives(model, measured):
    network, fired = load_network(SHIPPED, "hybrid").eval(), 0
    for case, evidence in measured[::24]:
        w = windows_of(case.structure, evidence.axes[0], evidence.rate_hz)
        with torch.no_grad():
            inputs = map(torch.from_numpy, (w.liquid, w.signals, w.context, w.recorded))
            readout, run = network(Inputs(*inputs))
        served = model.answer(w)
        centres = np.array([d["drift"].centres for d in served.distributions]) - np.log(w.anchors)
        np.testing.assert_allclose(centres, mixture(readout.outputs)[1][:, 0], atol=1e-4)
        np.testing.assert_array_equal(served.resets, run.resets > 0.5)
        fired += served.resets.sum()
    assert fired > 0


def test_class_probabilities_interval_and_thresholds_agree(model, measured):
    right = []
    for case, evidence in measured[::2]:
        result = assess_evidence(case.structure, evidence, model)
        estimate, thresholds = result.estimated_peak_drift, case.structure.thresholds_along(0)
        assert sum(result.probabilities.values()) == pytest.approx(1)
        assert estimate.low <= estimate.median <= estimate.high
        cautious = "severe" if result.borderline else "unknown"
        assert result.damage_class in ("unknown", cautious, thresholds.classify(estimate.median))
        assert sum(result.attention[0].weights) == pytest.approx(1, abs=1e-4)
        right.append(result.damage_class == case.damage_class)
    assert np.mean(right) > 0.82


def test_fewer_sensors_give_a_wider_interval_that_still_holds_the_truth(model, measured):
    def interval(case, evidence):
        said = model.predict(case.structure, evidence.axes[0], evidence.rate_hz)
        drift = said.distributions["drift"].estimate()
        return np.log(drift.high / drift.low), drift.low <= case.peak_drift <= drift.high

    def thinned(case, channels):
        fewer = with_only(case, channels)
        return interval(fewer, measure(fewer.structure, fewer.traces))

    found = np.array(
        [
            [interval(case, evidence), thinned(case, (own[0], own[-1])), thinned(case, own[-1:])]
            for case, evidence in measured
            if len(own := case.structure.channels) > 2
        ]
    )
    widths, held = found[..., 0], found[..., 1]
    every, ends, roof = np.median(widths, axis=0)
    assert len(found) > 45
    assert 1.15 * every < ends < roof / 1.15
    assert np.mean(widths[:, 2] > widths[:, 0]) > 0.85
    assert 0.82 < held.mean() < 0.97 and held.mean(axis=0).min() > 0.77
