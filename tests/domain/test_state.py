import math
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from domain.damage import DamageClass
from domain.priority import priority
from domain.state import Outcome, state
from domain.structure import Structure

NOW = datetime(2026, 6, 1, tzinfo=UTC)
BRIDGE = Structure(name="Bridge", slug="bridge", kind="bridge", system="seismic", height_m=8)


def outcome(damage_class, **more):
    return Outcome(DamageClass(damage_class), f"found {damage_class}", **more)


def state_of(*outcomes, structure=BRIDGE, last_data=NOW):
    return state(structure, outcomes, last_data, NOW)


def test_structures_do_not_heal_in_any_order():
    history = [outcome("severe", damage=0.4), outcome("none", damage=0.0), outcome("unknown")]
    for order in permutations(history):
        now = state_of(*order)
        assert (now.damage_class, now.reason, now.priority.damage) == (
            "severe",
            "found severe",
            0.4,
        )


def test_no_record_and_a_failed_one_are_never_green():
    assert state_of().damage_class == "unknown"
    assert state_of(outcome("none"), outcome("unknown")).damage_class == "unknown"


def test_an_overdue_station_is_never_green_and_keeps_its_damage():
    hourly = BRIDGE.model_copy(update={"reporting_interval_s": 3600})
    late, recent = NOW - timedelta(hours=2), NOW - timedelta(minutes=5)
    assert state_of(outcome("none"), structure=hourly, last_data=recent).damage_class == "none"
    assert state_of(outcome("none"), structure=hourly, last_data=late).damage_class == "unknown"
    assert state_of(outcome("minor"), structure=hourly, last_data=late).damage_class == "minor"


def test_inspection_order():
    expected = [
        state_of(outcome("severe", damage=0.5)),
        state_of(outcome("severe", damage=0.3)),
        state_of(outcome("unknown", signal_lost=True)),
        state_of(outcome("moderate", damage=0.1)),
        state_of(outcome("unknown", shaking_m_s2=0.9)),
        state_of(outcome("minor", damage=0.02), outcome("unknown", shaking_m_s2=0.5)),
        state_of(outcome("unknown", shaking_m_s2=0.1)),
        state_of(outcome("minor", damage=0.02)),
        state_of(outcome("none", damage=0.001)),
    ]
    ranks = [(s.urgency, -s.score) for s in expected]
    assert ranks == sorted(set(ranks))


def test_priority_weight_is_damage_times_consequence():
    busy = BRIDGE.model_copy(update={"daily_traffic": 16_000, "importance": "essential"})
    weights = priority(busy, {"none": 0.1, "minor": 0.2, "moderate": 0.3, "severe": 0.4})
    assert weights.damage == pytest.approx(0.234)
    assert weights.weight == pytest.approx(0.234 * 1.5 * (1 + math.log10(1001)))
    assert not weights.consequence_data_missing
    assert priority(BRIDGE, None).consequence_data_missing
