"""The check must say what an assessment then does."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from domain.trace import Trace
from inference.ambient import resting
from inference.card import shipped_card
from inference.readiness import readiness
from inference.verdict import assess
from shm_portal.pipeline import shipped_weights
from tests.support.resting import at_rest
from tests.support.shaking import QUIET, RATE_HZ, accelerations, building

NOW = datetime(2026, 6, 1, tzinfo=UTC)
BRIDGE = {"kind": "bridge", "system": "conventional", "code_level": None}
HALL = {"kind": "timber-hall"}
ISOLATED = {"isolation": {"height_m": 0, "capacity_m": 0.4}}


def sensors(*heights_m, azimuth_deg=90, **more):
    return [
        {"name": f"{azimuth_deg}/{height_m}{more.get('line', '')}", "height_m": height_m}
        | {"azimuth_deg": azimuth_deg, **more}
        for height_m in heights_m
    ]


BOTH_WAYS = sensors(0, 10.5) + sensors(0, 10.5, azimuth_deg=0)
TWO_LOGGERS = sensors(0, logger="A") + sensors(10.5, logger="B")
LAYOUTS = {
    "base and roof": (BOTH_WAYS, {}),
    "every floor": (sensors(0, 3.5, 7, 10.5), {}),
    "roof only": (sensors(10.5), {}),
    "base only": (sensors(0), {}),
    "no base": (sensors(3.5, 10.5), {}),
    "two lines": (sensors(0, 10.5, line="w") + sensors(0, 7, line="e"), {}),
    "two loggers": (TWO_LOGGERS, {}),
    "two loggers on one clock": (TWO_LOGGERS, {"tolerances": {"clock_s": 0.01}}),
    "a retired floor": (sensors(0, 10.5) + sensors(7, retired_on="2020-01-01"), {}),
    "only an abutment": (sensors(10.5, role="abutment"), BRIDGE),
    "bent and abutment": (sensors(0, 10.5) + sensors(9, role="abutment"), BRIDGE),
    "hall": (sensors(0, 10.5), HALL),
    "hall, roof only": (sensors(10.5), HALL),
    "hall, low sensors": (sensors(0, 3.5), HALL),
    "hall, no base": (sensors(3.5, 10.5), HALL),
    "isolated": (sensors(-1, 0, 10.5), ISOLATED),
    "isolated, nothing below": (sensors(0, 10.5), ISOLATED),
    "isolated, nothing on the plane": (sensors(-1, 10.5), ISOLATED),
}


def check(structure, traces=None, rested_at=None):
    rest = resting(structure, traces) if traces else None
    return readiness(structure, shipped_card(structure), NOW, rest, rested_at)


def said(ready, topic):
    checks = (*ready.checks, *(c for direction in ready.directions for c in direction.checks))
    return [(c.standing, f"{c.words} {c.fix}") for c in checks if c.topic == topic]


def earthquake(structure):
    columns = accelerations(structure, QUIET)
    return [Trace(name, values, RATE_HZ, start=NOW) for name, values in columns.items()]


def assert_agrees(ready, result):
    assert (ready.standing != "blocked") == (result.damage_class == "none"), result.reason
    assert [d.azimuth_deg for d in ready.directions] == [d.azimuth_deg for d in result.directions]
    for told, found in zip(ready.directions, result.directions, strict=True):
        assert [(p.lower_m, p.upper_m, p.line, p.sets_floor) for p in told.pairs] == [
            (d.lower_m, d.upper_m, d.line, d.floor_drift is not None) for d in found.drifts
        ]
        assert told.isolator_travel == bool(found.isolator)
    unsensed = any(note.startswith("Motion") for note in result.not_assessed)
    assert bool(said(ready, "directions")) == unsensed


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_foretells_the_assessment_of_a_weak_earthquake(layout):
    channels, settings = LAYOUTS[layout]
    structure = building(channels=channels, **settings)
    ready, result = check(structure), assess(structure, earthquake(structure), shipped_weights())

    assert_agrees(ready, result)
    assert ready.model_applies
    checks = (*ready.checks, *(c for direction in ready.directions for c in direction.checks))
    assert all(bool(c.fix) == (c.standing != "ready") for c in checks)


FAULTS = {
    "shows no motion": lambda trace: replace(trace, values=np.zeros(len(trace.values))),
    "is missing": lambda trace: replace(trace, name="another"),
    "too slowly": lambda t: replace(t, values=t.values[::10], rate_hz=t.rate_hz / 10),
    "does not hold the quantity that it should": lambda trace: replace(trace, quantity="voltage"),
    "seems vertical": lambda trace: replace(trace, values=trace.values + 9.81),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_at_rest_is_the_fault_in_an_earthquake(words):
    structure = building(channels=sensors(0, 7, 10.5))
    still, shaken = at_rest(structure, {90: 2.0}), earthquake(structure)
    still[1], shaken[1] = FAULTS[words](still[1]), FAULTS[words](shaken[1])
    ready, result = check(structure, still), assess(structure, shaken, shipped_weights())

    assert_agrees(ready, result)
    ((standing, sentence),) = said(ready, "channels")
    assert standing == "blocked" and "channel 90/7" in sentence
    assert words in sentence and words in result.reason


@pytest.mark.parametrize(
    ("noise_m_s2", "standing"), [(1e-3, "ready"), (0.03, "limited"), (0.5, "blocked")]
)
def test_noise_is_weighed_against_the_minor_threshold(noise_m_s2, standing):
    structure = building(**HALL)
    rng = np.random.default_rng(1)
    still, shaken = (
        [
            replace(
                t,
                values=t.values
                + rng.normal(0, noise_m_s2 * (t.rate_hz / 50) ** 0.5, len(t.values)),
            )
            for t in traces
        ]
        for traces in (at_rest(structure, {90: 2.0}), earthquake(structure))
    )
    for_others = shipped_card(building())  # so that no model applies
    ready = readiness(structure, for_others, NOW, resting(structure, still))
    result = assess(structure, shaken, None)

    assert said(ready, "noise")[0][0] == standing
    if standing != "limited":
        assert (result.damage_class == "none") == (standing == "ready")


def test_a_well_equipped_structure_is_ready():
    structure = building(
        channels=BOTH_WAYS, people=40, reporting_interval_s=3600, frequencies_hz=[2.0]
    )
    ready = check(structure, at_rest(structure, {0: 2.05, 90: 2.6}))

    assert (ready.standing, ready.offered_frequencies_hz) == ("ready", ())
    for changes, topic in [
        ({"people": None}, "consequence"),
        ({"reporting_interval_s": None}, "reporting"),
        ({"frequencies_hz": ()}, "period"),
        ({"frequencies_hz": (0.3,)}, "period"),
    ]:
        assert said(check(structure.model_copy(update=changes)), topic)[0][0] == "limited"


def test_it_names_the_storeys():
    structure = building(channels=sensors(0, 4.5, 10.5), storey_heights_m=(4.5, 3, 3))

    words = "over storey 1 (from 0 to 4.5 m), over storeys 2 to 3 (from 4.5 to 10.5 m)"
    assert words in said(check(structure), "drift")[0][1]


def test_a_frequency_is_offered_only_when_every_direction_shows_one():
    structure = building(channels=BOTH_WAYS)
    both = at_rest(structure, {0: 2.0, 90: 3.1})
    hiss = replace(both[3], values=np.random.default_rng(1).normal(0, 1e-3, len(both[3].values)))

    assert check(structure, both).offered_frequencies_hz == pytest.approx((2.0, 3.1), rel=0.02)
    assert check(structure, [*both[:3], hiss]).offered_frequencies_hz == ()
    assert check(building(channels=BOTH_WAYS, **ISOLATED), both).offered_frequencies_hz == ()


def test_a_frequency_at_rest_a_third_higher_than_in_shaking_does_not_withhold_none():
    offered = check(building(), at_rest(building(), {90: 1.33})).offered_frequencies_hz
    shaken = earthquake(building())  # it sways at 1 Hz

    assert offered == pytest.approx([1.33], rel=0.02)
    for stated_hz, damage_class in ((offered, "none"), ([2.0], "unknown")):
        result = assess(building(frequencies_hz=stated_hz), shaken, shipped_weights())
        assert result.damage_class == damage_class


def test_a_frequency_well_under_the_stated_one_asks_for_an_inspection():
    structure = building(frequencies_hz=[3.0])

    assert "inspected" in said(check(structure, at_rest(structure, {90: 2.0})), "period")[0][1]


def test_a_dead_sensor_that_was_replaced_or_retired_since_no_longer_blocks():
    still = at_rest(building(channels=sensors(0, 10.5)), {90: 2.0})
    still[1] = FAULTS["shows no motion"](still[1])
    then = datetime(2026, 1, 1, tzinfo=UTC)

    def standing(**roof):
        return check(building(channels=sensors(0) + sensors(10.5, **roof)), still, then).standing

    assert standing() == standing(changes=[{"since": "2025-01-01", "gain": 2}]) == "blocked"
    assert standing(changes=[{"since": "2026-02-01", "note": "replaced"}]) == "limited"
    assert standing(retired_on="2026-02-01") == "limited"
