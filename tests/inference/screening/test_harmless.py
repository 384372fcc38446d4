"""Whatever channel shows harmful motion, the record does not pass for calm."""

import numpy as np
import pytest

from domain.trace import Trace
from shm_portal import pipeline
from tests.inference.continuous import add, at_rest, earthquake, examine, kinds, traces_of, verdicts
from tests.inference.sites import RATE_HZ, bridge, building, channel


def with_extra(values, trace, **settings):
    structure = bridge(*bridge().channels, channel("extra", 6, quantity=trace.quantity, **settings))
    return pipeline.examine(structure, [*traces_of(values), trace], lambda: None)


def extra(quantity, size, rate_hz, duration_s=900, at_s=40):
    """Sways up to `size`, over a slow swing of half as much."""
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    swing = np.sin(2 * np.pi * 1.7 * time_s) * np.exp(-(((time_s - at_s - 8) / 3) ** 2))
    return Trace("extra", size * (swing + 0.5 * np.sin(time_s / 300)), rate_hz, quantity)


@pytest.mark.parametrize(
    ("quantity", "rate_hz", "harmless", "harmful"),
    [
        ("acceleration", 10, 0.1, 4.0),
        ("acceleration", 1, 0.1, 4.0),
        ("strain", 100, 2e-4, 0.02),
        ("displacement", 50, 0.002, 0.1),
        ("velocity", 100, 0.01, 0.8),
        ("tilt", 10, 5e-4, 0.02),
    ],
)
@pytest.mark.parametrize("duration_s", [120, 900])
def test_a_channel_that_is_not_searched_triggers(quantity, rate_hz, harmless, harmful, duration_s):
    calm = with_extra(at_rest(duration_s), extra(quantity, harmless, rate_hz, duration_s))
    assert kinds(calm) == ["ambient"]
    findings = with_extra(at_rest(duration_s), extra(quantity, harmful, rate_hz, duration_s))
    assert kinds(findings) == ["ambient", "earthquake", "ambient"]
    assert findings[1].assessment.damage_class == "unknown"
    assert f"channel extra shows more {quantity}" in findings[1].assessment.reason


@pytest.mark.parametrize(("strain", "expected"), [(0.001, "none"), (0.02, "unknown")])
def test_strain_past_yield_withholds_none_from_a_small_earthquake(strain, expected):
    values = add(at_rest(900), 40, **earthquake(0.001))
    findings = with_extra(values, extra("strain", strain, 100), yield_strain=0.002)
    assert verdicts(findings) == [expected]


def test_a_record_of_strain_alone_is_slow_until_it_yields():
    assert kinds(with_extra({}, extra("strain", 2e-4, 100))) == ["slow"]
    assert verdicts(with_extra({}, extra("strain", 0.02, 100))) == ["unknown"]
    hours = np.arange(24 * 400)
    seasons = 1e-3 * np.sin(hours / 1400) + 2e-4 * np.sin(hours / 3.8)
    for step, expected in ((0, []), (0.01, ["unknown"])):
        trace = Trace("extra", seasons + step * (hours > 5000), 1 / 3600, "strain")
        assert verdicts(with_extra({}, trace)) == expected


def test_one_bad_sample_of_strain_is_no_earthquake():
    trace = extra("strain", 1e-4, 100)
    trace.values[30_000] = 0.002
    assert kinds(with_extra(at_rest(900), trace)) == ["ambient"]


def sway(period_s, spread_s):
    """The acceleration of a sway that peaks at 1 m."""
    time_s, omega = np.arange(-200, 200, 1 / RATE_HZ), 2 * np.pi / period_s
    return omega**2 * np.cos(omega * time_s) * np.exp(-((time_s / spread_s) ** 2))


@pytest.mark.parametrize("period_s", [2.5, 4, 5])
@pytest.mark.parametrize("spread_s", [6, 60], ids=["a pulse", "long sway"])
@pytest.mark.parametrize("capacity_m", [0.1, 0.4])
def test_isolators_at_their_limit_are_never_a_knock_or_wind(period_s, spread_s, capacity_m):
    structure = building(
        channel("base", -2),
        channel("top", 14),
        storeys=4,
        height_m=14,
        isolation={"height_m": 0, "capacity_m": capacity_m},
    )
    for share, expected in ((1.05, ["unknown"]), (0.05, [])):
        values = add(at_rest(900), 200, top=share * capacity_m * sway(period_s, spread_s))
        assert verdicts(examine(values, structure)) == expected


@pytest.mark.parametrize("period_s", [3, 4])
@pytest.mark.parametrize("spread_s", [6, 60], ids=["a pulse", "long sway"])
def test_nor_is_a_deck_that_sways_far_more_slowly_than_expected(period_s, spread_s):
    findings = examine(add(at_rest(900), 200, top=0.15 * sway(period_s, spread_s)))
    assert verdicts(findings) == ["unknown"]
