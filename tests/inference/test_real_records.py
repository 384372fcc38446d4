"""Verdicts on public records, none of which the model was trained on."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from domain.structure import Structure
from inference.verdict import assess
from inference.verdict.damage_index import UNSEEN
from ingest.source import Hints, SourceFile
from shm_portal import pipeline
from shm_portal.display.damage_index import second_opinion
from tests.inference.spoilers import SPOILERS, noise

IMPERIAL = "imperial-county-services-1979"


@cache
def load(folder, pattern, description="structure.toml"):
    structure = Structure.from_toml(description, (folder / description).read_bytes())
    files = [SourceFile(path.name, path.read_bytes()) for path in sorted(folder.glob(pattern))]
    return structure, pipeline.read(structure, files, Hints())


def verdict(structure, traces):
    return pipeline.assess(structure, traces, pipeline.shipped_weights())


@pytest.fixture
def two_sensors(real_data):
    structure, traces = load(real_data / IMPERIAL, "record.csv", "structure-base-and-roof.toml")
    return structure, {trace.name: trace for trace in traces if trace.name in ("ch4", "ch13")}


def test_imperial_county_is_severe_though_the_floor_alone_falls_short(real_data):
    result = verdict(*load(real_data / IMPERIAL, "record.csv"))
    assert (result.damage_class, result.measured.damage_class) == ("severe", "moderate")
    assert result.measured.peak_drift == pytest.approx(0.0201, abs=0.001)
    assert result.doubts == result.outside_training == ()
    index = result.damage_index
    assert 0.4 < index.value < 1 and index.doubts == (UNSEEN,)
    assert "repairable" not in second_opinion(index), "as the softmax head would have it"
    assert 5 < result.resets[0].time_s < 9, "damage is known to have begun near 7 s"


def test_a_floor_that_resonates_throughout_a_short_record_is_not_dead(real_data):
    structure, traces = load(real_data / IMPERIAL, "record.csv")
    hum = np.sin(np.arange(1300)) * np.minimum(np.arange(1300) / 200, 1)  # tapered, as if processed
    cut = [replace(t, values=t.values[400:1700]) for t in traces]
    humming = [replace(t, values=noise(hum, 0.01) + 3 * hum) if t.name == "ch6" else t for t in cut]
    sound, failed = verdict(structure, cut), verdict(structure, humming)
    assert sound.measured.peak_drift == pytest.approx(0.02, abs=0.002)
    assert [[c.name for c in r.channels if "dead" in c.flags] for r in (sound, failed)] == [
        [],
        ["ch6"],
    ]


def test_a_roof_that_fails_into_loud_noise_as_the_shaking_begins_is_dead(two_sensors):
    structure, traces = two_sensors
    led_in = {
        name: np.r_[noise(t.values, 1e-3)[:2500], t.values[:4500]] for name, t in traces.items()
    }
    led_in["ch4"][2950:] = noise(led_in["ch4"], 1.0)[2950:]
    failed = [replace(t, values=0.2 * led_in[name]) for name, t in traces.items()]
    result = assess(structure, failed, pipeline.shipped_weights())
    assert [c.name for c in result.channels if "dead" in c.flags] == ["ch4"]
    assert result.damage_class == "unknown"


def test_imperial_county_is_the_same_with_a_sensor_turned_round(real_data):
    structure, traces = load(real_data / IMPERIAL, "record.csv")
    channels = [
        c.model_copy(update={"azimuth_deg": 270}) if c.name == "ch13" else c
        for c in structure.channels
    ]
    negated = [replace(t, values=-t.values) if t.name == "ch13" else t for t in traces]
    turned = verdict(structure.model_copy(update={"channels": channels}), negated)
    assert turned == verdict(structure, traces)


def test_imperial_county_from_base_and_roof_alone(two_sensors):
    structure, traces = two_sensors
    result = verdict(structure, list(traces.values()))
    assert result.damage_class == "severe"
    assert result.estimated_peak_drift.low < 0.02 < result.estimated_peak_drift.high


@pytest.mark.parametrize("names", [("ch4",), ("ch13",), ("ch4", "ch13")], ids=" and ".join)
def test_imperial_county_with_failed_sensors_is_never_none(two_sensors, names):
    structure, traces = two_sensors
    faults = SPOILERS | {
        "reversed": lambda v, hz: -v,
        "a copy of the base": lambda v, hz: traces["ch13"].values,
        "a noisy copy of the roof": lambda v, hz: traces["ch4"].values + noise(v, 0.02),
        **{f"gain {gain}": lambda v, hz, gain=gain: gain * v for gain in (0.3, 0.1, 0.01, 0.001)},
        **{f"the first {s} s": lambda v, hz, s=s: v[: s * 100] for s in range(1, 20)},
        **{
            f"stalled from {a} to {b} s": lambda v, hz, a=a, b=b: np.r_[v[: a * 100], v[b * 100 :]]
            for a in (2, 3, 4, 5)
            for b in range(15, 55, 5)
        },
        **{f"from {s} s on": lambda v, hz, s=s: v[s * 100 :] for s in range(6, 58)},
    }
    cleared = []
    for fault, spoil in faults.items():
        spoiled = [
            replace(t, values=spoil(t.values, t.rate_hz)) if t.name in names else t
            for t in traces.values()
        ]
        # Without the damage index, which has no say in the class.
        if assess(structure, spoiled, pipeline.shipped_weights()).damage_class == "none":
            cleared.append(fault)
    assert cleared == []


@pytest.mark.parametrize(
    ("folder", "pattern"),
    [
        *(("san-bernardino-6-storey-hotel", f"event-{n:02}.csv") for n in range(1, 22)),
        ("berkeley-great-western-savings-2018", "*.smc"),
    ],
)
def test_small_earthquakes_leave_no_damage(real_data, folder, pattern):
    result = verdict(*load(real_data / folder, pattern))
    assert (result.damage_class, result.resets, result.outside_training) == ("none", (), ())
    assert 1 / 3 < result.estimated_peak_drift.median / result.measured.peak_drift < 3
    assert result.damage_index.value < 0.2 and result.damage_index.disagreement is None


def test_painter_street_over_42_years(real_data):
    folder = real_data / "painter-street-overpass"
    classes = {
        path.name.split("_")[0]: verdict(*load(folder, path.name)).damage_class
        for path in folder.glob("*.zip")
    }
    assert len(classes) == 7
    assert [name for name, found in classes.items() if found == "unknown"] == ["trinidad-offshore"]
    assert {classes[name] for name in ("capemendocino", "nc73714181", "nc73821636")} == {"none"}
