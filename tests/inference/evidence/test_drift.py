from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from domain.errors import InputError, NeedsInput
from domain.trace import Trace
from inference.evidence.measure import measure
from inference.evidence.timeline import timeline
from inference.signals import peak
from tests.inference.sites import (
    HEIGHT_M,
    PERIOD_S,
    RATE_HZ,
    bridge,
    building,
    changed,
    channel,
    record,
    renamed,
    standing_on,
)

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def axis_of(structure, traces):
    (axis,) = measure(structure, list(traces.values())).axes
    return axis


def test_drift_frequency_and_peaks_of_a_known_oscillator():
    traces = record(0.012)
    axis = axis_of(bridge(), traces)
    assert axis.peak_drift == pytest.approx(0.012, rel=0.01)
    assert 0.010 < axis.floor_drift < axis.peak_drift
    assert axis.peak_base_m_s2 == pytest.approx(traces["base"].peak, rel=0.01)
    for hz in axis.mode.spans.model_dump().values():
        assert hz == pytest.approx(1 / PERIOD_S, rel=0.03)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    azimuth_deg=st.integers(0, 359),
    flipped=st.booleans(),
    offset_m_s2=st.floats(-8, 8),
    rates_hz=st.tuples(*[st.sampled_from([50, 100, 128, 200, 1000])] * 2),
)
def test_drift_ignores_direction_polarity_offset_and_rate(
    azimuth_deg, flipped, offset_m_s2, rates_hz
):
    base, top = (
        Trace(t.name, resample_poly(t.values, hz, 100, window=("kaiser", 12)) + offset_m_s2, hz)
        for t, hz in zip(record(0.012).values(), rates_hz, strict=True)
    )
    if flipped:
        base = replace(base, values=-base.values)
    structure = bridge(
        channel("TOP", HEIGHT_M, azimuth_deg),
        channel("Base", 0, (azimuth_deg + 180 * flipped) % 360),
    )
    evidence = measure(structure, [top, base])
    assert evidence.data_faults == []
    assert evidence.axes[0].peak_drift == pytest.approx(0.012, rel=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_gain_error_and_tilt_on_a_sound_storey_prove_no_damage(seed):
    traces = record(0.0045, seed)
    top = traces["top"].values
    tilted = 1.05 * top + 0.05 * (np.arange(len(top)) > np.abs(top).argmax())
    axis = axis_of(bridge(), changed(traces, "top", tilted))
    assert axis.high_pass_hz == 0.2
    assert axis.floor_class == "none"


def test_the_high_pass_stays_well_under_a_tall_buildings_first_mode():
    tower = building(channel("base", 0), channel("top", 160), system="S1", storeys=40, height_m=160)
    assert axis_of(tower, record(0.01)).high_pass_hz < 0.07


def test_pairs_on_different_clocks_set_a_floor_only_within_a_stated_tolerance():
    loggers = channel("base", 0, logger="A"), channel("top", HEIGHT_M, logger="B")
    shared = axis_of(bridge(), record(0.012)).floor_drift
    stated = axis_of(bridge(*loggers, tolerances={"clock_s": 0.05}), record(0.012)).floor_drift
    assert axis_of(bridge(*loggers), record(0.012)).floor_drift is None
    assert 0 < stated < shared


def test_files_that_start_apart_are_lined_up_by_their_headers():
    traces = changed(record(0.012), "base", start=NOON)
    late = changed(traces, "top", traces["top"].values[50:], start=NOON + timedelta(seconds=0.5))
    axis = axis_of(bridge(), late)
    assert axis.peak_drift == pytest.approx(0.012, rel=0.01)
    assert axis.floor_drift is None


def test_a_header_that_is_an_hour_out_is_not_paired():
    traces = changed(
        changed(record(0.012), "base", start=NOON), "top", start=NOON + timedelta(hours=1)
    )
    evidence = measure(bridge(), list(traces.values()))
    assert evidence.axes[0].peak_drift is None
    assert "out of time" in evidence.data_faults[0]


def test_no_floor_comes_from_beside_a_gap():
    traces = record(0.012)
    top = traces["top"].values.copy()
    at = np.abs(top).argmax()
    top[at + 30 : at + 60] = np.nan
    assert axis_of(bridge(), changed(traces, "top", top)).floor_drift < 0.006


def test_each_bent_is_measured_on_its_own_line_and_height():
    strong, weak = record(0.012), record(0.004, seed=5)
    count = min(len(strong["top"].values), len(weak["top"].values))
    traces = {
        f"{name}{bent}": Trace(f"{name}{bent}", trace.values[:count], RATE_HZ)
        for bent, pair in ((1, strong), (2, weak))
        for name, trace in pair.items()
    }
    structure = bridge(
        channel("base1", 0, line="bent 1"),
        channel("top1", 6, line="Bent 1"),
        channel("base2", 3, line="bent 2"),
        channel("top2", 6, line="bent 2"),
    )
    drifts = {
        span.drift.lower_m: span.drift.peak_drift for span in axis_of(structure, traces).spans
    }
    assert drifts == pytest.approx({0: 0.012, 3: 0.008}, rel=0.03)


@pytest.mark.parametrize("role", ["abutment", "free-field"])
def test_sensors_off_the_column_are_not_column_drift(role):
    traces = record(0.004)
    traces["away"] = renamed(traces["base"], "away", -3)
    structure = bridge(channel("base", 0), channel("top", 6), channel("away", 0, role=role))
    assert axis_of(structure, traces).peak_drift == pytest.approx(0.004, rel=0.01)


def isolated_record(travel_m):
    ground = record(0.01)["base"].values
    sway_m, plane = standing_on(np.r_[ground, np.zeros(1500)], period_s=2.5, damping_ratio=0.2)
    scale = travel_m / peak(sway_m)
    rows = {
        "ground": np.r_[ground, np.zeros(1500)],
        "plane": plane,
        "roof": standing_on(plane, 0.3)[1],
    }
    noise = np.random.default_rng(0).normal(0, 1e-4, (3, len(plane)))
    return {
        n: Trace(n, scale * v + e, RATE_HZ) for (n, v), e in zip(rows.items(), noise, strict=True)
    }


def test_above_isolators_drift_counts_from_the_plane_and_travel_is_graded_apart():
    structure = building(
        channel("ground", -1.5),
        channel("plane", 0),
        channel("roof", 6),
        isolation={"height_m": 0, "capacity_m": 0.1},
    )
    gentle, violent = (axis_of(structure, isolated_record(m)) for m in (0.05, 0.13))
    assert gentle.isolator.peak_m == pytest.approx(0.05, rel=0.03)
    assert violent.peak_drift < 0.001
    assert (gentle.floor_class, violent.floor_class) == ("none", "severe")


def test_a_record_of_other_channels_asks_for_them():
    with pytest.raises(NeedsInput, match=r"\(x\) is among .* Overpass .* \(base, top\)"):
        measure(bridge(), [renamed(record(0.01)["top"], "x")])


def test_a_channel_sent_twice_is_refused():
    with pytest.raises(InputError, match="more than once"):
        measure(bridge(), [*record(0.01).values(), record(0.02)["top"]])


def test_the_timeline_holds_what_was_measured():
    traces = record(0.012)
    series = {s.label: s for s in timeline(bridge(), list(traces.values()))}
    assert set(series) == {"base", "top", "0 to 6 m"}
    assert peak(series["0 to 6 m"].values) == axis_of(bridge(), traces).peak_drift


def test_deck_sensors_at_different_heights_pair_with_the_ground():
    traces = record(0.003)
    traces["far"] = renamed(traces["top"], "far", 0.98)
    structure = bridge(channel("base", 0), channel("top", 6), channel("far", 7.2), height_m=7.2)
    assert [span.drift.lower_m for span in axis_of(structure, traces).spans] == [0, 0]


def test_sensors_that_are_not_quite_parallel_prove_less():
    skewed = bridge(channel("base", 0, 0), channel("top", 6, 12))
    assert axis_of(skewed, record(0.012)).floor_drift < axis_of(bridge(), record(0.012)).floor_drift
