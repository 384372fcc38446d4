import random
from datetime import UTC, datetime, timedelta

import pytest

from domain.inspection import Finding, Sighting, counting_times

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)


def faults(damage_class, placard, **said):
    found = Finding(
        seen_at=NOON, areas="exterior", damage_class=damage_class, placard=placard, **said
    )
    return set(found.faults())


def test_a_blank_form_lacks_every_choice():
    assert set(Finding().faults()) == {"seen_at", "areas", "damage_class", "placard"}


@pytest.mark.parametrize(
    ("damage_class", "placard", "said", "at_fault"),
    [
        ("none", "inspected", {}, set()),
        ("severe", "inspected", {"notes": "Fine."}, {"placard"}),
        ("unknown", "inspected", {"notes": "Fine."}, {"placard"}),
        ("none", "inspected", {"conditions": {"falling_hazard": "severe"}}, {"placard"}),
        ("minor", "inspected", {"restrictions": "Not the roof."}, {"restrictions"}),
        ("moderate", "inspected", {}, {"notes"}),
        ("none", "inspected", {"conditions": {"ground_movement": "moderate"}}, {"notes"}),
        ("moderate", "inspected", {"notes": "Partitions only."}, set()),
        ("moderate", "restricted", {"restrictions": " \r\n"}, {"restrictions"}),
        ("none", "unsafe", {}, {"notes"}),
        ("none", "unsafe", {"conditions": {"other_hazard": "severe"}}, set()),
        ("none", "unsafe", {"conditions": {"leaning": "moderate"}}, {"damage_class"}),
        ("minor", "unsafe", {"conditions": {"collapse": "severe"}}, {"damage_class"}),
        ("unknown", "unsafe", {}, set()),
    ],
)
def test_a_finding_must_add_up(damage_class, placard, said, at_fault):
    assert faults(damage_class, placard, **said) == at_fault


def test_a_worse_finding_signed_late_counts_after_a_milder_one_unless_repaired_between():
    signed = [Sighting(NOON, 0), Sighting(NOON - 2 * HOUR, 3)]
    assert counting_times(signed, []) == [NOON, NOON + timedelta.resolution]
    assert counting_times(signed, [NOON - HOUR]) == [NOON, NOON - 2 * HOUR]


def test_what_stands_is_never_milder_than_the_last_signed():
    rng = random.Random(0)
    for _ in range(500):
        signed = [Sighting(NOON + rng.randrange(4) * HOUR, rng.randrange(4)) for _ in range(5)]
        times = counting_times(signed, [])
        standing = max(Sighting(at, s.severity) for at, s in zip(times, signed, strict=True))
        assert standing.severity >= signed[-1].severity
        assert all(at >= s.seen_at for at, s in zip(times, signed, strict=True))
