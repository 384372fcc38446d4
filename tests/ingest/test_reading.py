from datetime import UTC, datetime

import numpy as np
import pytest

from ingest.reading import Reading, settle
from ingest.source import Hints, Saved
from ingest.spool import Spool

ONES = np.ones(3, np.int32)


def settled(saved=None, hints=None, **fields):
    channels = {"roof": saved} if saved else {}
    reading = Reading("Roof", ONES, "a.dat", **{"rate_hz": 100} | fields)
    return settle(reading, Hints(**hints or {}, channels=channels), Spool())


@pytest.mark.parametrize(
    ("fields", "saved", "hint", "expected"),
    [
        ({"unit": "gal"}, Saved("g"), "mg", (0.01, "m/s2")),
        ({}, Saved("gal"), None, (0.01, "m/s2")),
        ({}, Saved("gal"), "cm/s2", (0.01, "m/s2")),
        ({}, None, "gal", (0.01, "m/s2")),
        ({"unit": "ohm"}, Saved("g"), "g", (1, "ohm")),
        ({"is_counts": True}, Saved("gal"), None, (1, "counts")),
        ({"is_counts": True}, None, "gal", (0.01, "m/s2")),
        ({"is_counts": True}, Saved(has_sensitivity=True), "g", (1, "counts")),
    ],
)
def test_whose_unit_counts(fields, saved, hint, expected):
    trace = settled(saved, {"unit": hint}, **fields)
    assert ((trace.peak, trace.unit), trace.lacks) == (expected, {})


@pytest.mark.parametrize(
    ("saved", "hint"),
    [(None, None), (Saved("mg"), "g"), (Saved(quantity="temperature"), "g")],
    ids=["nobody says", "two say otherwise", "meant for another quantity"],
)
def test_a_unit_is_asked_for(saved, hint):
    assert list(settled(saved, {"unit": hint}).lacks) == ["unit"]


@pytest.mark.parametrize(
    ("local", "zone", "expected"),
    [
        ("2024-07-01 12:00", "Europe/Rome", "2024-07-01 10:00"),
        ("2024-10-27 02:30", "+01:00", "2024-10-27 01:30"),
        ("2024-10-27 02:30", "Europe/Rome", None),
        ("2024-03-31 02:30", "Europe/Rome", None),
        ("2024-07-01 12:00", None, None),
    ],
)
def test_a_local_time_needs_a_zone_in_which_it_happens_once(local, zone, expected):
    trace = settled(hints={"timezone": zone}, unit="g", start=datetime.fromisoformat(local))
    assert list(trace.lacks) == ([] if expected else ["timezone"])
    assert not expected or trace.start == datetime.fromisoformat(expected).replace(tzinfo=UTC)
