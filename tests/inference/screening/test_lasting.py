"""Gauges and slow logs over a whole record, beside its earthquakes."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from domain.trace import Trace
from shm_portal import pipeline
from tests.inference.verdict.test_gauges import AIR, BASE, JOINT, SWAY, TOP, Estimates, hall, shaken

MIDNIGHT = datetime(2026, 3, 1, tzinfo=UTC)
NOON = MIDNIGHT + timedelta(hours=12, seconds=100)
HOURS = np.arange(144) / 6


def at_noon(traces):
    return {name: replace(trace, start=NOON) for name, trace in traces.items()}


def days_log(name, values, quantity):
    return {name: Trace(name, values, 1 / 600, quantity, MIDNIGHT)}


def earthquakes(traces, structure=None):
    findings = pipeline.examine(structure or hall(), list(traces.values()), Estimates)
    return [finding for finding in findings if finding.assessment]


def one_after_another(*records, calm_s=100):
    rng, joined = np.random.default_rng(3), {}
    for name, first in records[0].items():
        parts, count = [], round(calm_s * first.rate_hz)
        noise = {"joint": 1e-6, "sway": 1e-5}.get(name, 1e-4)
        for values in (record[name].values for record in records):
            if parts and name == "sway":
                values = values - values[:20].mean() + parts[-1].mean()
            parts += [values, rng.normal(values[-100:].mean(), noise, count)]
        joined[name] = replace(first, values=np.concatenate(parts))
    return at_noon(joined)


def test_a_days_climate_does_not_make_the_earthquake_last_a_day():
    traces = at_noon(shaken()) | days_log("air", 10 + HOURS, "temperature")
    (found,) = earthquakes(traces, hall(BASE, TOP, JOINT, SWAY, AIR))
    assert (found.window.start, found.assessment.damage_class) == (NOON, "none")
    assert found.window.duration_s == pytest.approx(501)  # up to the next reading


@pytest.mark.parametrize(
    ("step_m", "hour", "expected"),
    [(0, 12.1, "none"), (0.004, 12.1, "unknown"), (0.004, 13.1, "unknown"), (0.004, 3, "none")],
)
def test_a_slow_gauges_step_at_the_earthquake_counts_and_the_weather_does_not(
    step_m, hour, expected
):
    values = 0.002 * np.sin(HOURS / 5) + step_m * (hour < HOURS)
    (found,) = earthquakes(at_noon(shaken()) | days_log("sway", values, "displacement"))
    assert found.assessment.damage_class == expected


@pytest.mark.parametrize(
    ("residuals_mm", "expected"),
    [
        ((0.2, 0.2, 0.2), ["none", "none", "unknown"]),
        ((0.3, -0.3, 0.3), ["none", "none", "none"]),
        ((3, 0, 0), ["moderate", "none", "none"]),
    ],
)
def test_small_residuals_add_up_within_a_record(residuals_mm, expected):
    found = earthquakes(one_after_another(*(shaken(residual_m=mm / 1000) for mm in residuals_mm)))
    assert [each.assessment.damage_class for each in found] == expected
