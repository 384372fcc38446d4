from collections import Counter

import numpy as np
import pytest

from domain.structure import Structure
from inference.batches import Split, in_batches, quietly
from inference.evidence.measure import measure
from inference.signals import peak
from inference.simulation.population import Recipe, cases


@pytest.fixture(scope="module")
def population():
    return list(cases(np.random.default_rng(7), 240, Recipe()))


def test_half_are_sound_and_a_sixth_in_each_other_class(population):
    counts = Counter(case.damage_class for case in population)
    assert counts == {"none": 120, "minor": 40, "moderate": 40, "severe": 40}


def test_it_spans_bridges_and_low_to_tall_buildings_that_a_user_could_describe(population):
    storeys = [case.structure.storeys for case in population if case.structure.kind == "building"]
    assert min(storeys) == 1 and max(storeys) > 25 and len(storeys) < len(population)
    for case in population:
        assert Structure.model_validate(case.structure.model_dump()) == case.structure


def test_the_measured_floor_never_passes_the_true_class(population):
    proven = 0
    for case in population:
        (axis,) = measure(case.structure, case.traces).axes
        floor = axis.floor_drift or 0
        proven += floor >= axis.thresholds.minor
        assert all(case.peak_drift >= limit for limit in axis.thresholds.limits if floor >= limit)
    assert proven > 30


def test_a_seed_repeats_and_splits_share_no_case():
    def fingerprints(split, seed):
        def work(rng, count):
            return [peak(case.traces[0].values) for case in cases(rng, count, Recipe())]

        return {value for batch in in_batches(work, split, seed, 12, quietly) for value in batch}

    training = fingerprints(Split.TRAINING, 3)
    assert training == fingerprints(Split.TRAINING, 3)
    assert not training & fingerprints(Split.TEST, 3)
