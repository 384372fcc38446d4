"""What an inspection or a repair settles, and what it does not."""

from datetime import UTC, datetime, timedelta
from itertools import permutations
from uuid import uuid4

import pytest

from domain.damage import DamageClass
from domain.earthquake import ended_by
from domain.state import Basis, Outcome, state
from tests.support.shaking import building

NOW = datetime(2026, 6, 1, tzinfo=UTC)


def shaken(name, hours_ago, shaking_m_s2=3.0):
    at = NOW - timedelta(hours=hours_ago)
    return Outcome(DamageClass(name), "", shaking_m_s2=shaking_m_s2, counts_at=at)


def found(name, hours_ago, basis=Basis.INSPECTION):
    return Outcome.ruled(basis, DamageClass(name), "", NOW - timedelta(hours=hours_ago), uuid4())


@pytest.mark.parametrize(
    ("outcomes", "expected", "reopened"),
    [
        ([shaken("severe", 9), found("none", 5)], "none", False),
        ([shaken("none", 9), found("moderate", 5)], "moderate", False),
        ([shaken("severe", 9), found("severe", 5), shaken("none", 1, 0.05)], "severe", False),
        ([shaken("severe", 9), found("minor", 5), shaken("none", 1)], "minor", True),
        ([found("none", 5), shaken("moderate", 1), shaken("severe", 9)], "moderate", True),
        ([found("severe", 9), found("none", 5, Basis.REPAIR)], "none", False),
        ([found("none", 5), found("severe", 5)], "severe", False),
        ([shaken("severe", 9), found("unknown", 5)], "severe", False),
        ([found("none", 9), found("unknown", 5)], "unknown", False),
        ([found("none", 5), Outcome(DamageClass.SEVERE, "no time is known")], "severe", False),
    ],
)
def test_the_worst_since_the_last_ruling_stands_in_any_order(outcomes, expected, reopened):
    for arrived in permutations(outcomes):
        present = state(building(), arrived, NOW, NOW)
        assert (present.damage_class, present.reopened) == (expected, reopened)


def test_an_overdue_station_is_not_green_though_it_was_found_sound():
    silent_since = NOW - timedelta(days=1)
    present = state(building(reporting_interval_s=60), [found("none", 1)], silent_since, NOW)
    assert present.damage_class == "unknown"


@pytest.mark.parametrize(
    "start",
    [
        None,
        NOW + timedelta(days=73000),
        datetime(1970, 1, 1, 0, 3, tzinfo=UTC),
        datetime(2000, 1, 9, tzinfo=UTC),
        NOW - timedelta(weeks=1024, minutes=2),
    ],
)
def test_a_record_from_a_failed_clock_counts_from_its_arrival(start):
    assert ended_by(start, 60, NOW) == NOW


def test_a_dated_record_counts_by_its_own_end():
    start = datetime(1979, 10, 15, tzinfo=UTC)
    assert ended_by(start, 60, NOW) == start + timedelta(minutes=1)
