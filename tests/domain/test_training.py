import pytest

from domain.channel import Channel
from domain.damage import GRADES, DamageClass
from domain.structure import Isolation, Structure
from domain.training import Comparison, Performance, Trial, shortfall

ANNEX = Structure(
    name="Annex",
    slug="annex",
    kind="building",
    system="C1",
    code_level="low",
    storeys=4,
    height_m=12,
    frequencies_hz=(2.0,),
    channels=(Channel(name="roof", height_m=12, azimuth_deg=0),),
)


def performance(**minor_called):
    confusion = {true: dict.fromkeys(DamageClass, 0) for true in GRADES}
    confusion[DamageClass.MINOR] |= minor_called
    return Performance(scores={}, confusion=confusion, reliability=())


def trial(source, candidate, present, earthquakes=10, damaging=10):
    counts = {"earthquakes": earthquakes, "damaging": damaging}
    return Trial(source=source, candidate=candidate, present=present, **counts)


def test_more_missed_damage_is_a_warning_even_with_fewer_errors():
    twin = trial("twin", performance(minor=8, none=2), performance(minor=5, none=1, unknown=4))
    assert (twin.candidate.errors, twin.present.errors) == (2, 5)
    (warning,) = Comparison(twin=twin, site=None).warnings
    assert "“none” more often" in warning and "2 against 1" in warning


def test_a_better_candidate_still_comes_with_cautions():
    better = performance(minor=10), performance(minor=9, none=1)
    few = trial("site", *better, earthquakes=2, damaging=0)
    comparison = Comparison(twin=trial("twin", *better), site=few)
    assert comparison.warnings == ()
    for words in ("flatter the candidate", "2 in all, are too few", "None of them did damage"):
        assert words in " ".join(comparison.cautions)
    stored = comparison.model_dump_json(round_trip=True)
    assert Comparison.model_validate_json(stored) == comparison


def test_a_tie_on_its_own_twin_is_said_in_words():
    right, wrong = performance(minor=10), performance(minor=9, none=1)
    for present, is_said in ((right, True), (wrong, False)):
        cautions = Comparison(twin=trial("twin", right, present), site=None).cautions
        assert ("no fewer errors" in " ".join(cautions)) == is_said


@pytest.mark.parametrize(
    ("changes", "earthquakes", "lack"),
    [
        ({}, 0, None),
        ({"frequencies_hz": ()}, 3, None),
        ({"frequencies_hz": ()}, 1, "There is 1: 2 more would do"),
        ({"isolation": Isolation(height_m=1, capacity_m=0.3)}, 0, "3 more would do"),
        ({"channels": ()}, 5, "horizontal accelerometer"),
        ({"storeys": 41}, 5, "up to 40 storeys"),
        ({"kind": "timber-hall", "storeys": None}, 5, "number of tiers"),
    ],
)
def test_a_shortfall_says_how_much_is_needed(changes, earthquakes, lack):
    lacks = shortfall(ANNEX.model_copy(update=changes), earthquakes)
    assert [lack in sentence for sentence in lacks] == ([True] if lack else [])
