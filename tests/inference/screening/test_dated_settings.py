"""Channels that are installed, changed or retired within a record."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from domain.errors import InputError
from domain.trace import Trace
from ingest.source import Hints, SourceFile
from ingest.table_writer import write_csv
from shm_portal import pipeline
from tests.inference.continuous import add, at_rest, earthquake, examine, kinds, traces_of, verdicts
from tests.inference.sites import bridge, channel

MIDNIGHT = datetime(2024, 5, 2, tzinfo=UTC)
START = MIDNIGHT - timedelta(seconds=600)
RETIRED, INSTALLED = {"retired_on": MIDNIGHT.date()}, {"installed_on": MIDNIGHT.date()}


def pair(prefix="", **settings):
    return [channel(f"{prefix}base", 0, **settings), channel(f"{prefix}top", 6, **settings)]


def shaken(drifts_at_s, duration_s=1200):
    values = at_rest(duration_s)
    for at_s, drift in drifts_at_s.items():
        add(values, at_s, **earthquake(drift))
    return values


def drifts(findings):
    return [f.assessment.measured.peak_drift for f in findings if f.window.kind == "earthquake"]


REPLACED = bridge(*pair(**RETIRED), *pair("new ", **INSTALLED))


@pytest.mark.parametrize("fill", [np.nan, 0.0, 1.0], ids=["absent", "zeros", "hissing"])
@pytest.mark.parametrize(("drift", "expected"), [(0.03, "severe"), (0.001, "none")])
def test_new_sensors_take_over(fill, drift, expected):
    values, later = shaken({200: 0.001, 900: drift}), np.arange(120_000) >= 60_000
    idle = fill * at_rest(1200, seed=1)["base"]
    both = {name: np.where(later, idle, each) for name, each in values.items()}
    both |= {f"new {name}": np.where(later, each, idle) for name, each in values.items()}
    findings = examine(both, REPLACED, start=START)
    assert verdicts(findings) == ["none", expected]
    assert "outage" not in kinds(findings)


@pytest.mark.parametrize(("length_s", "pause_s"), [(60, 0), (600, 0), (600, 500)])
def test_new_sensors_take_over_in_a_file_of_their_own(length_s, pause_s):
    values = shaken({10: 0.001}, length_s)
    old = traces_of(values, start=MIDNIGHT - timedelta(seconds=length_s))
    since = MIDNIGHT + timedelta(seconds=pause_s)
    new = [replace(trace, name=f"new {trace.name}", start=since) for trace in old]
    findings = pipeline.examine(REPLACED, [*old, *new], lambda: None)
    assert verdicts(findings) == ["none", "unknown" if pause_s else "none"]


def test_sensors_installed_within_a_record_are_read_from_then_on():
    findings = examine(shaken({900: 0.03}), bridge(*pair(**INSTALLED)), start=START)
    assert verdicts(findings) == ["severe"]


def test_retiring_every_sensor_keeps_what_came_before_and_clears_nothing_after():
    structure = bridge(*pair(**RETIRED))
    findings = examine(shaken({200: 0.03}), structure, start=START)
    assert (verdicts(findings), kinds(findings)[-1]) == (["severe"], "outage")
    findings = examine(shaken({200: 0.001, 900: 0.03}), structure, start=START)
    assert verdicts(findings) == ["none", "unknown"]
    assert "2024-05-02" in findings[-1].assessment.reason


def test_a_retired_sensor_is_not_heard_while_others_serve():
    values = shaken({900: 0.001})
    values["wild"] = np.where(
        np.arange(120_000) < 70_000, values["top"], 1e4 * at_rest(1200)["top"]
    )
    values["wild"] += at_rest(1200, seed=1)["base"]
    structure = bridge(*pair(), channel("wild", 6, **RETIRED))
    assert verdicts(examine(values, structure, start=START)) == ["none"]


def regained(values, gain, offset=0.0):
    for samples in values.values():
        samples[60_000:] = samples[60_000:] / gain + offset
    changes = [{"since": MIDNIGHT, "gain": gain, "offset": offset}]
    return examine(values, bridge(*pair(changes=changes)), start=START)


@pytest.mark.parametrize("gain", [0.01, 100])
@pytest.mark.parametrize("times_s", [(200, 900), (570, 610)], ids=["far", "in the margins"])
def test_each_earthquake_takes_the_gain_and_offset_of_its_time(gain, times_s):
    findings = regained(shaken(dict(zip(times_s, (0.001, 0.03), strict=True))), gain, offset=0.5)
    assert verdicts(findings) == ["none", "severe"]
    assert drifts(findings) == pytest.approx([0.001, 0.03], rel=0.03)


@pytest.mark.parametrize("gain", [0.01, 100])
def test_a_change_during_the_shaking_is_named(gain):
    findings = regained(shaken({592: 0.001}), gain)
    assert set(verdicts(findings)) == {"unknown"}
    assert all("2024-05-02 00:00:00" in f.assessment.reason for f in findings if f.assessment)


def test_a_change_that_no_verdict_reads_does_not_cut_an_earthquake():
    air = channel("air", 0, quantity="temperature", **INSTALLED)
    structure = bridge(*pair(changes=[{"since": MIDNIGHT, "note": "serviced"}]), air)
    assert verdicts(examine(shaken({592: 0.001}), structure, start=START)) == ["none"]


def unitless_files(scales):
    files = []
    for number, scale in enumerate(scales):
        values = {name: each / scale for name, each in shaken({5: 0.03}, 40).items()}
        content = write_csv(traces_of(values, start=START + timedelta(seconds=900 * number)))
        files.append(SourceFile(f"{number}.csv", content.replace(b" (m/s2)", b"")))
    return files


@pytest.mark.parametrize("units", [("cm/s2", "g"), ("g", "cm/s2")], ids=" then ".join)
@pytest.mark.parametrize("first_names_it", [False, True])
def test_joined_files_each_take_the_unit_of_their_time(units, first_names_it):
    structure = bridge(*pair(unit=units[0], changes=[{"since": MIDNIGHT, "unit": units[1]}]))
    files = unitless_files([{"g": 9.80665, "cm/s2": 0.01}[unit] for unit in units])
    if first_names_it:
        files[0] = SourceFile("0.csv", write_csv(traces_of(shaken({5: 0.03}, 40), start=START)))
    findings = pipeline.examine(structure, pipeline.read(structure, files, Hints()), lambda: None)
    assert drifts(findings) == pytest.approx([0.03, 0.03], rel=0.03)


def test_a_change_of_quantity_is_refused_with_its_date():
    changes = [{"since": MIDNIGHT, "unit": "V", "sensitivity": "1.25 V/g"}]
    with pytest.raises(InputError, match=r"base changes .* at 2024-05-02 00:00:00 UTC"):
        pipeline.read(bridge(*pair(unit="g", changes=changes)), unitless_files([1, 1]), Hints())


def test_a_new_sensor_is_asked_for_what_it_lacks():
    volts = Trace("new top", np.zeros(120_000), 100, "voltage", START)
    with pytest.raises(InputError, match="sensitivity"):
        pipeline.require(REPLACED, [*traces_of(at_rest(1200), start=START), volts])
