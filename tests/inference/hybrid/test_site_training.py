from dataclasses import replace

import numpy as np
import pytest

from domain.damage import GRADES, DamageClass
from domain.errors import InputError
from domain.trace import Trace
from inference.batches import quietly
from inference.card import SHIPPED, Site, shipped_card
from inference.hybrid.serving import HybridModel
from inference.hybrid.site import labels, twin
from inference.hybrid.site.history import Measured, measured, split
from inference.hybrid.site.inputs import TINY, Budget, SiteRecord
from inference.hybrid.site.properties import as_structure
from inference.hybrid.site.recording import recorded
from inference.hybrid.site.train import CANDIDATE, train_site
from inference.simulation import hall
from inference.simulation.motions import stochastic_motion
from tests.inference.hybrid.test_site_twin import (
    MISWIRED,
    axes_of,
    building,
    channel,
    uniform_frame,
)

NONE, MINOR, MODERATE, SEVERE = GRADES
ANNEX = building(frequencies_hz=(2.0,))
FEWEST = replace(TINY, training_cases=10, fewest_validation_cases=4, test_cases=2)


@pytest.fixture(autouse=True)
def few_cases(monkeypatch):
    monkeypatch.setattr("inference.hybrid.train.PROBE_CASES", 1)
    monkeypatch.setattr("inference.hybrid.site.inputs.TINY", FEWEST)


def record(seed, elastic_drift, label):
    rng = np.random.default_rng(seed)
    true = as_structure(uniform_frame(ANNEX, 2.0))
    case = recorded(rng, ANNEX, true, stochastic_motion(rng, 5.5, 50), elastic_drift)
    return SiteRecord(f"earthquake {seed}", ANNEX, case.traces, label)


class CancelledError(Exception):
    pass


def test_a_cancelled_run_resumes_to_the_same_candidate(tmp_path):
    records = [record(1, 1e-3, NONE), record(2, 4e-3, MINOR)]
    budget, points = replace(FEWEST, epochs=2), []

    def cancel(point):
        raise CancelledError

    with pytest.raises(CancelledError):
        train_site(ANNEX, records, SHIPPED, tmp_path / "cut", budget=budget, curve=cancel)
    assert not (tmp_path / "cut" / CANDIDATE).exists()
    card, comparison = train_site(
        ANNEX, iter(records), SHIPPED, tmp_path / "cut", budget=budget, curve=points.append
    )
    assert (card, comparison) == train_site(ANNEX, records, SHIPPED, tmp_path, budget=budget)

    assert [point.epoch for point in points] == [1, 2]
    assert card.training["parent_sha256"] == shipped_card(ANNEX).sha256 != card.sha256
    assert (card.training["fitted_records"], card.training["held_out_records"]) == (1, 1)
    assert (comparison.twin.earthquakes, comparison.site.earthquakes) == (FEWEST.test_cases, 1)
    assert comparison.site.present.confusion[NONE][NONE] == 1
    model = HybridModel.load(tmp_path / CANDIDATE, card.name)
    assert model.model_for(ANNEX) and not model.model_for(building(system="S1"))


@pytest.mark.thorough
def test_a_hall_is_trained_from_the_halls_weights(tmp_path):
    card, comparison = train_site(hall.PUBLISHED, [], SHIPPED, tmp_path, budget=FEWEST)
    assert (card.name, comparison.site) == ("hall", None)
    assert "frequencies alone" in comparison.notes[0]


def test_too_little_data_is_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match="2 more would do"):
        train_site(building(), [record(1, 1e-3, None)] * 3, SHIPPED, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("seed", range(20))
def test_no_earthquake_is_both_learned_and_held_out(seed):
    rng = np.random.default_rng(seed)
    kinds = (None, None, NONE, NONE, MINOR, SEVERE)
    history = [Measured(str(rng.integers(12)), ANNEX, None, kinds[n]) for n in rng.choice(6, 25)]
    to_learn, held_out = split(history)
    assert not {own.earthquake for own in to_learn} & {own.earthquake for own in held_out}
    assert held_out and all(own.label for own in held_out)
    if len({own.earthquake for own in history if own.label in (MINOR, SEVERE)}) > 1:
        assert all(any(own.label in (MINOR, SEVERE) for own in s) for s in (to_learn, held_out))


@pytest.fixture(scope="module")
def shipped():
    return HybridModel.load(SHIPPED, "hybrid")


@pytest.mark.parametrize(
    ("elastic_drift", "label", "learned"),
    [
        (1e-3, NONE, 0),
        (3e-3, MINOR, 1),
        (2e-2, NONE, None),  # the inspector missed it
        (2e-2, MINOR, None),
        (1e-4, MODERATE, None),  # old cracks
        (1e-3, DamageClass.UNKNOWN, None),
    ],
)
def test_a_label_may_raise_a_verdict_and_never_lowers_one(shipped, elastic_drift, label, learned):
    (own,) = measured([record(1, elastic_drift, label)], quietly)
    row = labels.labelled_row(own, shipped)
    assert (row and row["grade"]) == learned
    assert not (row and row["has_truth"])


def test_a_faulty_record_teaches_nothing(shipped):
    sound = record(1, 1e-3, NONE)
    dead = Trace("roof", 0 * sound.traces[1].values, 50)
    (own,) = measured([replace(sound, traces=[sound.traces[0], dead])], quietly)
    assert labels.labelled_row(own, shipped) is None


def test_only_findings_of_damage_are_repeated_and_only_so_far():
    rows = [{"grade": np.array(grade)} for grade in [0] * 20 + [1] * 20]
    grades = [int(row["grade"]) for row in labels.repeated(rows, 10_000)]
    assert (grades.count(0), grades.count(1)) == (20, 20 + 100)


def test_a_site_model_steps_back_when_a_direction_has_lost_two_sensors():
    placed = [channel(f"{turn} {h}", h, turn) for h in (0, 6, 12) for turn in (0, 90)]
    site = Site.of(building(*placed))
    assert site.holds(building(*placed[2:]))
    assert not site.holds(building(*placed[3:]))


def test_a_site_model_judges_every_case_of_its_twin():
    cases = twin.cases(axes_of(MISWIRED), np.random.default_rng(0), 20)
    assert all(Site.of(MISWIRED).holds(case.structure) for case in cases)


def test_a_large_array_gets_fewer_cases():
    floors = (channel(f"floor {n}", 3 * n) for n in range(41))
    tall = building(*floors, storeys=40, height_m=120)
    assert Budget().for_size_of(ANNEX) == Budget()
    assert Budget().for_size_of(tall).training_cases < Budget().training_cases / 4
