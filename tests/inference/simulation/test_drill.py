from datetime import UTC, date, datetime

import numpy as np
import pytest
from scipy import signal

from domain.matching import calibrated
from domain.structure import Structure
from inference.simulation.drill import RATE_HZ, can_record, record
from inference.verdict import assess
from tests.support.shaking import building

START = datetime(2026, 5, 1, 3, tzinfo=UTC)
G = 9.80665


def at(name, height_m, azimuth_deg=90, **more):
    return {"name": name, "height_m": height_m, "azimuth_deg": azimuth_deg, **more}


def shaken(structure, ground_g, seed=1):
    return record(np.random.default_rng(seed), structure, 6.7, ground_g * G, START)


def corrected(structure, ground_g, seed=1):
    pairs = zip(structure.at(START).channels, shaken(structure, ground_g, seed), strict=True)
    return {channel.name: calibrated(channel, trace).values for channel, trace in pairs}


def correlation(first, second):
    return np.corrcoef(first, second)[0, 1]


LAYOUTS = {
    "lines and flipped sensors": building(
        channels=[
            at("west foot", 0, 20, line="west"),
            at("west roof", 10.5, 200, line="west"),
            at("east foot", 0, 200, line="east", gain=40, offset=0.3),
            at("east roof", 10.5, 20, line="east", polarity=-1),
            at("across foot", -3, 110, role="foundation"),
            at("across mezzanine", 5.1, 290),
            at("across roof", 10.5, 104),
            at("field", 0, 20, role="free-field"),
        ]
    ),
    "bridge": Structure(
        **{"name": "Bridge", "slug": "bridge", "kind": "bridge", "system": "seismic"},
        height_m=9,
        channels=[
            at("foot 1", 0, line="bent 1"),
            at("top 1", 9, line="bent 1", role="bent"),
            at("foot 2", 3, line="bent 2", role="foundation"),
            at("top 2", 9, line="bent 2", role="bent"),
            at("abutment", 9, role="abutment"),
        ],
    ),
    "isolated": building(
        isolation={"height_m": 1, "capacity_m": 0.5},
        channels=[at("pit", -1), at("plane", 1), at("roof", 10.5)],
    ),
    "hall with no code level": building(kind="timber-hall", system="W2", code_level=None),
    "tower": building(storeys=60, system="S1", code_level="high"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_records_light_shaking_without_a_fault(layout):
    for seed in range(3):
        verdict = assess(LAYOUTS[layout], shaken(LAYOUTS[layout], 0.02, seed), None)
        assert all(channel.used for channel in verdict.channels)
        assert not verdict.signal_lost
        assert 0 < verdict.measured.peak_drift < 0.002


def gauged(structure):
    top_m, joint = structure.height_m, {"quantity": "strain", "yield_strain": 0.002}
    gauges = [
        at("joint", 1, structure.channels[0].azimuth_deg, **joint),
        at("pile", 0, None, role="foundation", **joint),
        at(
            "sway",
            top_m,
            structure.channels[0].azimuth_deg,
            quantity="displacement",
            from_height_m=0,
        ),
        at("crack", top_m / 2, 45, quantity="displacement"),
        at("sag", top_m, None, quantity="displacement", vertical=True),
    ]
    return Structure(**dict(structure) | {"channels": [*structure.channels, *gauges]})


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "tower"])
@pytest.mark.parametrize("ground_g", [0.02, 0.25])
def test_gauges_on_any_structure_read_without_a_fault(layout, ground_g):
    structure = gauged(LAYOUTS[layout])
    verdict = assess(structure, shaken(structure, ground_g), None)
    assert [(c.used, c.flags) for c in verdict.channels[-5:]] == [(True, ())] * 5
    assert verdict.measured.peak_strain_ratio > 0


def test_each_channel_reads_along_its_own_azimuth_through_its_own_settings():
    moved = {"since": "2025-01-01", "azimuth_deg": 270, "gain": 0.01}
    channels = [at("east", 0), at("west", 0, 270), at("north", 0, 0)]
    channels += [at("wired", 0, gain=5, offset=2, polarity=-1), at("moved", 0, changes=[moved])]
    read = corrected(building(channels=channels), 0.2)
    assert max(np.abs(read[name]).max() for name in ("east", "north")) == pytest.approx(
        0.2 * G, rel=0.08
    )
    for name, sign in (("west", -1), ("wired", 1), ("moved", -1)):
        assert np.polyfit(read["east"], read[name], 1)[0] == pytest.approx(sign, rel=0.08)
    assert abs(correlation(read["east"], read["north"])) < 0.5


def test_a_stated_frequency_is_the_one_that_rings():
    structure = building(frequencies_hz=(0.8,))
    read = corrected(structure, 0.005)
    hz, (base, roof) = signal.welch(np.array([*read.values()]), RATE_HZ, nperseg=2000)
    assert hz[hz < 1.6][(roof / base)[hz < 1.6].argmax()] == pytest.approx(0.8, rel=0.15)


def test_isolators_take_the_travel_and_spare_the_storeys():
    read = corrected(LAYOUTS["isolated"], 0.4)
    assert read["plane"].std() < 0.6 * read["pit"].std()


def test_other_quantities_follow_the_motion_and_retired_channels_send_nothing():
    channels = [at("base", 0), at("roof", 10.5), at("old", 7, retired_on=date(2020, 1, 1))]
    channels += [
        at("up", 0, None, vertical=True),
        at("sway", 10.5, quantity="displacement", from_height_m=0),
        at("column", 1, quantity="strain"),
        at("air", 1, None, quantity="temperature"),
        at("load", 1, None, quantity="force"),
    ]
    traces = {trace.name: trace for trace in shaken(building(channels=channels), 0.1)}
    assert list(traces) == ["base", "roof", "up", "sway", "column", "air"]
    assert traces["up"].peak == pytest.approx(0.06 * G, rel=0.1)
    assert correlation(traces["sway"].values, traces["column"].values) > 0.8
    assert correlation(traces["sway"].values, traces["roof"].values) < -0.5
    assert -15 < traces["air"].values.mean() < 45
    assert not can_record(building(channels=[channels[2], channels[-1]]).at(START))


def test_a_collapse_cuts_the_record_off_and_is_never_green():
    frail = building(storeys=6, system="URM", code_level="pre")
    cut = [
        traces
        for seed in range(12)
        if (traces := shaken(frail, 2.5, seed))[0].duration_s
        < shaken(frail, 0.01, seed)[0].duration_s
    ]
    assert len(cut) >= 2
    for traces in cut:
        verdict = assess(frail, traces, None)
        assert verdict.signal_lost or verdict.damage_class == "severe"
