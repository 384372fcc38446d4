from dataclasses import replace

import numpy as np
import pytest

from inference import weights
from inference.card import SHIPPED, Bounds, Calibration, Site, read_card
from inference.hybrid.conditions import CONDITIONS
from inference.hybrid.serving import HybridModel, Shelf
from inference.hybrid.training_range import ODD_COMBINATION, TrainingRange
from inference.signals import peak
from inference.verdict import assess
from tests.inference.sites import (
    HEIGHT_M,
    RATE_HZ,
    bridge,
    building,
    changed,
    channel,
    record,
    standing_on,
)


@pytest.fixture(scope="module")
def model():
    return HybridModel.load(SHIPPED, "hybrid")


def conditions(count=None, **values):
    shape = () if count is None else (count,)
    return np.stack([np.full(shape, values.get(name, np.nan)) for name in CONDITIONS], axis=-1)


def rows(seed, count=5000, centre=0.0, share_of_minor=1.0, **values):
    """The second input follows the first closely, and the last never varies."""
    first, slip, third = np.random.default_rng(seed).normal(size=(3, count))
    return {
        "context": centre + np.c_[first, first + 0.1 * slip, third, 0 * third].astype(np.float32),
        "conditions": conditions(count, **values),
        "log_limits": np.full((count, 1, 3), -np.log(share_of_minor)),
    }


def verdict(model, structure, traces):
    return assess(structure, list(traces.values()), model)


def shaken_by(base, period_s, drift):
    sway_m, top = standing_on(base, period_s)
    scale, rng = drift * HEIGHT_M / peak(sway_m), np.random.default_rng(0)
    return {
        name: replace(trace, values=scale * values + rng.normal(0, 1e-5, len(base)))
        for (name, trace), values in zip(record(drift).items(), (base, top), strict=True)
    }


def test_a_combination_is_odd_though_each_of_its_numbers_is_usual():
    known = TrainingRange.fitted(rows(0), rows(1))
    assert np.mean([known.distance(row) > 1 for row in rows(2)["context"]]) < 0.002
    usual, odd = np.array([[1.5, 1.5, 0, 0], [1.5, -1.5, 0, 0]])
    assert known.outside(conditions(), usual, is_faint=False) == []
    assert known.outside(conditions(), odd, is_faint=False) == [ODD_COMBINATION]
    assert known.outside(conditions(), odd, is_faint=True) == []


@pytest.mark.parametrize(
    ("values", "clauses"),
    [
        ({"temperature_c": -14, "hall_height_m": 24, "rate_hz": 50}, []),
        ({"humidity_percent": 2}, []),  # training had none, so the model does not read it
        ({"temperature_c": -30}, ["the air was at -30 °C (trained on -10 to 40 °C)"]),
        ({"hall_height_m": 67}, ["the hall is 67 m high (trained on 4 to 20 m)"]),
        ({"rate_hz": 25}, ["the record is sampled at 25 Hz (trained on at least 100 Hz)"]),
    ],
)
def test_a_clause_names_what_is_well_past_its_range(values, clauses):
    heights_m = np.r_[np.linspace(4, 20, 4999).round(), 500]
    seen = rows(0, temperature_c=np.linspace(-10, 40, 5000), hall_height_m=heights_m, rate_hz=100)
    known = TrainingRange.fitted(seen, seen)
    assert known.outside(conditions(**values), np.zeros(4), is_faint=False) == clauses


def test_faint_cases_do_not_widen_the_range_of_records():
    strong = rows(0, rate_hz=100, column_height_m=5)
    faint = rows(1, centre=9, share_of_minor=0.01, rate_hz=20, column_height_m=9)
    seen = {key: np.concatenate([strong[key], faint[key]]) for key in strong}
    known = TrainingRange.fitted(seen, seen)
    assert (known.bounds["rate_hz"].low, known.bounds["column_height_m"].high) == (100, 9)
    assert known.distance(faint["context"][0]) > 1


def test_a_fine_tuned_model_knows_both_its_parents_range_and_its_own(tmp_path):
    parent, own = rows(0, column_height_m=5, rate_hz=50), rows(1, centre=20, column_height_m=80)
    known = TrainingRange.fitted(parent, parent).joined(TrainingRange.fitted(own, own))
    card = read_card(SHIPPED, "hybrid").model_copy(update={"ranges": known.bounds})
    weights.save(tmp_path, card, known.tensors())
    loaded = TrainingRange.load(tmp_path, "hybrid")
    assert loaded.bounds["column_height_m"] == Bounds(low=5, high=80) and "rate_hz" in loaded.bounds
    assert [loaded.distance(np.full(4, at)) < 1 for at in (0, 10, 20)] == [True, False, True]
    assert weights.load(tmp_path, "hybrid")[1] == {}


def test_another_calibration_gives_another_hash(tmp_path):
    card, tensors = weights.load(SHIPPED, "hybrid")
    for folder, factor in (("a", 1), ("b", 2)):
        update = {"calibration": Calibration(spread={"drift": factor})}
        weights.save(tmp_path / folder, card.model_copy(update=update), tensors)
    assert len({read_card(tmp_path / folder, "hybrid").sha256 for folder in "ab"}) == 2


def test_a_usual_structure_and_record_are_inside(model):
    for drift in (1e-5, 0.001, 0.03):
        assert verdict(model, bridge(), record(drift)).outside_training == ()


@pytest.mark.parametrize(
    ("structure", "words"),
    [
        (building(storeys=1, height_m=100), "the average storey is 100 m high"),
        (building(system="URM", storeys=20, height_m=60), "20 storeys of unreinforced masonry"),
        (bridge(height_m=90), "the column is 90 m high"),
        (bridge(frequencies_hz=[0.25]), "the stated period is 8.7 times the usual"),
        (
            bridge(thresholds={"minor": 0.05, "moderate": 0.1, "severe": 0.2}),
            "the minor drift threshold is 10 times the usual one",
        ),
    ],
)
def test_a_foreign_structure_is_named(model, structure, words):
    assert words in " ".join(verdict(model, structure, record(0.001)).outside_training)


def test_a_foreign_record_is_named(model):
    usual = record(0.03)
    quake = usual["base"].values
    times_s = np.arange(0, 200, 1 / RATE_HZ)
    lasting = np.interp(times_s, [5, 10, 150, 170], [0, 1, 1, 0])
    records = {
        "the measured period is 4.": shaken_by(np.pad(quake, (0, 3000)), 2.2, 0.002),
        "the base's acceleration reached 3 g": changed(usual, "base", 29.4 * quake / peak(quake)),
        "strong shaking lasted 1": shaken_by(
            lasting * np.random.default_rng(1).normal(size=len(times_s)), 0.5, 0.002
        ),
        "as under a machine": shaken_by(
            np.interp(times_s, [3, 5, 20, 22], [0, 1, 1, 0])[:4000] * np.sin(9 * times_s[:4000]),
            0.5,
            0.002,
        ),
    }
    for words, traces in records.items():
        assert words in " ".join(verdict(model, bridge(), traces).outside_training)


def test_outside_there_is_no_none_unless_measurements_show_it_or_the_tremor_is_faint(model):
    own = {"thresholds": {"minor": 0.005, "moderate": 0.05, "severe": 0.2}}
    top_alone = channel("top", HEIGHT_M)
    assert verdict(model, bridge(top_alone), record(0.0005)).damage_class == "none"
    results = [
        verdict(model, bridge(top_alone, **own), record(0.0005)),
        verdict(model, bridge(**own), record(0.0005)),
        verdict(model, bridge(top_alone, **own), record(0.0001)),
    ]
    assert all(result.outside_training for result in results)
    assert [result.damage_class for result in results] == ["unknown", "none", "none"]


def test_a_slow_record_is_flagged_only_if_it_is_not_faint(model):
    def slowly(traces):
        for name, trace in traces.items():
            traces = changed(traces, name, trace.values[::4], rate_hz=RATE_HZ / 4)
        return traces

    card = {"rate_hz": Bounds(low=50, high=200)}
    strict = HybridModel.load(SHIPPED, "hybrid")
    strict.known = replace(model.known, bounds=card)
    assert "25 Hz" in verdict(strict, bridge(), slowly(record(0.002))).outside_training[0]
    assert verdict(strict, bridge(), slowly(record(0.0001))).outside_training == ()


BASE, TOP = channel("base", 0), channel("top", HEIGHT_M)


@pytest.mark.parametrize(
    ("now", "is_known"),
    [
        (bridge(name="Renamed", importance="high", daily_traffic=900), True),
        (bridge(channel("deck", HEIGHT_M, 180, gain=1.1, unit="g"), BASE), True),
        (bridge(TOP), True),
        (bridge(BASE, TOP, channel("middle", 3)), False),
        (bridge(BASE, channel("top", 5)), False),
        (bridge(BASE, channel("top", HEIGHT_M, 90)), False),
        (bridge(system="seismic"), False),
        (bridge(height_m=6.5), False),
        (bridge(frequencies_hz=[2]), False),
        (bridge(thresholds={"minor": 0.004, "moderate": 0.01, "severe": 0.02}), False),
    ],
)
def test_a_sites_model_gives_way_once_its_structure_has_changed(model, tmp_path, now, is_known):
    card, tensors = weights.load(SHIPPED, "hybrid")
    card = card.model_copy(update={"site": Site.of(bridge())})
    weights.save(tmp_path, card, tensors | model.known.tensors())
    own = HybridModel.load(tmp_path, "hybrid")
    assert Shelf([own, model]).model_for(now) is (own if is_known else model)
