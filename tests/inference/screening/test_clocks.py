from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from domain.structure import Structure
from domain.timing import shifted
from ingest.source import Hints, SourceFile
from ingest.table_writer import write_csv
from shm_portal import pipeline
from tests.inference.continuous import add, at_rest, earthquake, traces_of
from tests.inference.sites import bridge, channel, record

START = datetime(2024, 5, 1, tzinfo=UTC)


def verdict(structure, files, align_clocks=False):
    traces = pipeline.read(structure, files, Hints(align_clocks=align_clocks))
    (finding,) = pipeline.examine(structure, traces, lambda: None)
    return finding.assessment


def two_loggers(out_by_s, late_samples=0, top=None):
    traces = record(0.002)
    top = top or traces["top"]
    late = timedelta(seconds=out_by_s + late_samples / top.rate_hz)
    return [
        SourceFile("a.csv", write_csv([replace(traces["base"], start=START)])),
        SourceFile(
            "b.csv", write_csv([replace(top, values=top.values[late_samples:], start=START + late)])
        ),
    ]


@pytest.mark.parametrize("out_by_s", [0.7, -4, 2900, 86400 * 365 * 200])
@pytest.mark.parametrize("late_samples", [0, 37])
def test_an_offset_is_offered_and_applied_only_on_request(out_by_s, late_samples):
    files = two_loggers(out_by_s, late_samples)
    offered = verdict(bridge(), files)
    assert offered.damage_class == "unknown" and "can be aligned" in offered.reason
    assert [abs(s) for s in offered.clock_offer_s.values()] == pytest.approx(
        [abs(out_by_s)], abs=0.03, rel=0
    )

    aligned = verdict(bridge(), files, align_clocks=True)
    assert aligned.clock_shifts_s == offered.clock_offer_s and "were aligned" in aligned.reason
    assert aligned.measured.peak_drift == pytest.approx(0.002, rel=0.3 if late_samples else 0.03)
    assert aligned.measured.floor_drift is None
    assert [report.flags for report in aligned.channels if report.flags] == [("aligned",)]


def test_loggers_that_start_apart_on_true_clocks_are_left_alone():
    result = verdict(bridge(), two_loggers(0, late_samples=150), align_clocks=True)
    assert (result.damage_class, result.clock_offer_s, result.clock_shifts_s) == ("none", {}, {})


@pytest.mark.parametrize("seed", range(4, 10))
def test_two_different_earthquakes_are_never_lined_up(seed):
    other = record(0.002, seed)["top"]
    other = replace(other, values=np.resize(other.values, len(record(0.002)["top"].values)))
    result = verdict(bridge(), two_loggers(2900, top=other), align_clocks=True)
    assert (result.damage_class, result.clock_shifts_s) == ("unknown", {})


@pytest.mark.parametrize(
    ("event", "drift"), [("38443183", 0.0014), ("38457511", 0.0042), ("38996632", 0.00017)]
)
def test_brown_road_lines_up(real_data, event, drift):
    structure = bridge(channel("4", 0), channel("5", 0, 90), channel("7", 6), channel("8", 6, 90))
    (path,) = real_data.glob(f"ridgecrest-brown-road-bridge/ci{event}*.zip")
    files = [SourceFile(path.name, path)]
    offered = verdict(structure, files)
    assert offered.damage_class == "unknown"
    assert 2700 < max(map(abs, offered.clock_offer_s.values())) < 3900
    aligned = verdict(structure, files, align_clocks=True)
    assert aligned.damage_class == "none" and aligned.estimate_only
    assert aligned.measured.peak_drift == pytest.approx(drift, rel=0.05)


@pytest.mark.parametrize("out_by_s", [1, -18, 7200])
def test_an_offset_is_found_in_an_hour_long_record(out_by_s):
    base, top = traces_of(add(at_rest(3600), 2000, **earthquake(0.002)), start=START)
    findings = pipeline.examine(bridge(), [base, shifted(top, out_by_s)], lambda: None)
    (result,) = [finding.assessment for finding in findings if finding.assessment]
    assert result.damage_class == "unknown" and result.duration_s < 300
    assert [abs(s) for s in result.clock_offer_s.values()] == [abs(out_by_s)]


@pytest.mark.parametrize("out_by_s", [1, 3, 3600])
def test_painter_street_with_a_late_deck_gets_an_offer_and_no_false_class(real_data, out_by_s):
    folder = real_data / "painter-street-overpass"
    structure = Structure.from_toml("", (folder / "structure.toml").read_bytes())
    files = [SourceFile(path.name, path) for path in folder.glob("petrolia_*.zip")]
    traces = pipeline.read(structure, files, Hints())
    late = [shifted(trace, out_by_s) if trace.name == "7" else trace for trace in traces]
    (finding,) = pipeline.examine(structure, late, pipeline.shipped_weights)
    assert finding.assessment.damage_class == "unknown"
    assert [abs(s) for s in finding.assessment.clock_offer_s.values()] == [out_by_s]


def test_a_trace_of_one_sample_is_not_compared():
    base, top = (replace(trace, values=trace.values[:1]) for trace in record(0.002).values())
    (finding,) = pipeline.examine(bridge(), [base, shifted(top, 5)], lambda: None)
    assert finding.assessment.damage_class == "unknown"
