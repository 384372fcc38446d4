"""Time that nobody recorded: when it rules out `none`, and when it does not."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from ingest.source import Hints, SourceFile
from shm_portal import pipeline
from tests.inference.continuous import (
    add,
    at_rest,
    earthquake,
    examine,
    kinds,
    knock,
    lorry,
    verdicts,
)
from tests.inference.sites import RATE_HZ, bridge, channel
from tests.support import shaking

START = datetime(2024, 5, 1, tzinfo=UTC)
FILLS = pytest.mark.parametrize("fill", [np.nan, 0.01], ids=["a gap", "frozen"])


def small_earthquakes(duration_s, *times_s, seed=0):
    values = at_rest(duration_s, seed)
    for at_s in times_s:
        add(values, at_s, **earthquake(0.001, seed + 3))
    return values


def without(values, start_s, stop_s, fill=np.nan):
    for samples in values.values():
        samples[round(start_s * RATE_HZ) : round(stop_s * RATE_HZ)] = fill
    return values


def hiss(values):
    return np.random.default_rng(5).normal(0, 3e-4, len(values["base"]))


@FILLS
@pytest.mark.parametrize(
    ("duration_s", "times_s", "outage_s"),
    [
        (1800, (100, 1200), (250, 1000)),
        (1000, (20, 920), (200, 900)),
        (4000, (20, 3900), (100, 3800)),
        (280, (5, 240), (120, 200)),
        (145, (5, 115), (40, 110)),
        (1800, (1200,), (0, 1000)),
        (200, (150,), (0, 120)),
    ],
)
def test_no_foreshock_or_early_start_excuses_an_outage(duration_s, times_s, outage_s, fill):
    findings = examine(without(small_earthquakes(duration_s, *times_s), *outage_s, fill))
    assert verdicts(findings)[-1] == "unknown"
    last = [finding.assessment for finding in findings if finding.assessment][-1]
    assert f"the {outage_s[1] - outage_s[0]:,} s that were not recorded" in last.reason


@pytest.mark.parametrize(
    ("times_s", "outage_s"),
    [((5, 115), (57, 110)), ((5, 85), (40, 72))],
    ids=["it cuts the power", "its coda is left"],
)
def test_a_main_shocks_edge_shows_that_a_gap_lies_between_no_triggers(times_s, outage_s):
    values = add(small_earthquakes(times_s[1] + 30, *times_s), 55, **earthquake(0.03))
    assert set(verdicts(examine(without(values, *outage_s), seams_s=outage_s[1:]))) - {"none"}


def test_traffic_does_not_make_a_logger_pass_for_a_triggered_one():
    values = small_earthquakes(1000, 950)
    for at_s in range(5, 1000, 25):
        add(values, at_s, top=lorry(0.8), base=lorry(0.05, 1))
    assert verdicts(examine(without(values, 200, 895), seams_s=(895,))) == ["unknown"]


@pytest.mark.parametrize("place", [{"vertical": True}, {"role": "abutment"}], ids=str)
def test_a_channel_that_no_verdict_checks_does_not_hide_an_outage(place):
    structure = bridge(*bridge().channels, channel("other", 0, **place))
    values = without(small_earthquakes(1800, 1500), 400, 1200)
    assert verdicts(examine(values | {"other": hiss(values)}, structure)) == ["unknown"]
    values = without(at_rest(1800), 400, 1800)
    findings = examine(values | {"other": hiss(values)}, structure)
    assert [(f.window.kind, f.window.duration_s) for f in findings] == [
        ("ambient", 400),
        ("outage", 1400),
    ]


def test_a_vertical_channel_alone_is_no_news_of_the_others():
    upright = channel("up", 0, vertical=True)
    values = {"up": hiss(at_rest(900))}
    assert kinds(examine(values, bridge(*bridge().channels, upright))) == ["outage"]
    assert kinds(examine(values, bridge(upright))) == ["ambient"]


def test_each_direction_has_its_own_outages_but_a_dead_one_is_none():
    structure = bridge(*bridge().channels, channel("base e", 0, 90), channel("top e", 6, 90))
    east = {f"{name} e": v for name, v in small_earthquakes(1800, 1500, seed=1).items()}
    assert verdicts(examine(small_earthquakes(1800, 1500) | east, structure)) == ["none"]
    values = without(small_earthquakes(1800, 1500), 400, 1200)
    assert verdicts(examine(values | east, structure)) == ["unknown"]
    dead = {name: np.zeros(90_000) for name in east}
    (calm,) = examine(at_rest(900) | dead, structure)
    assert [each.fault for each in calm.resting.channels] == [None, None, "dead", "dead"]


@pytest.mark.parametrize("duration_s", [120, 900])
@pytest.mark.parametrize("at_s", [20, 36, 66, 80])
def test_a_short_gap_in_the_quiet_ends_the_window(duration_s, at_s):
    findings = examine(without(small_earthquakes(duration_s, 40), at_s, at_s + 3))
    assert verdicts(findings) == ["none"]
    (result,) = [finding.assessment for finding in findings if finding.assessment]
    assert result.measured.peak_drift == pytest.approx(0.001, rel=0.03)


@pytest.mark.parametrize("duration_s", [120, 900])
@pytest.mark.parametrize("at_s", [43, 46, 49])
def test_a_short_gap_in_the_shaking_does_not(duration_s, at_s):
    values = without(small_earthquakes(duration_s, 40), at_s, at_s + 3)
    assert verdicts(examine(values)) == ["unknown"]


@pytest.mark.parametrize("apart_s", [52, 200, 290, 500])
@pytest.mark.parametrize(("drift", "first"), [(shaking.QUIET, "none"), (0.012, "moderate")])
def test_two_triggered_files_are_two_earthquakes(apart_s, drift, first):
    files = [
        SourceFile(f"{n}.csv", shaking.record_csv(d, seed=n, start=START + timedelta(seconds=s)))
        for n, (d, s) in enumerate([(drift, 0), (shaking.QUIET, apart_s)])
    ]
    traces = pipeline.read(shaking.building(), files, Hints())
    assert verdicts(pipeline.examine(shaking.building(), traces, lambda: None)) == [first, "none"]


def test_zeros_either_side_of_a_triggered_record_are_padding():
    values = {name: np.pad(part, 2000) for name, part in small_earthquakes(40, 5).items()}
    (finding,) = examine(values)
    assert finding.assessment.damage_class == "none"


def test_a_coarse_sensor_at_rest_is_not_frozen():
    values = {name: np.pad(part, (7000, 500)) for name, part in earthquake(0.001).items()}
    values = {name: 0.004 * np.round(part / 0.004) for name, part in values.items()}
    (finding,) = examine(values)
    assert not [doubt for doubt in finding.assessment.doubts if "not recorded" in doubt]


@pytest.mark.parametrize("duration_s", [120, 900])
@pytest.mark.parametrize("at_s", [20, 34, 39, 58, 70])
@pytest.mark.parametrize("slam", [{"top": knock(0.5)}, {"top": knock(4)}, {"base": knock(1)}])
def test_a_door_slam_beside_a_small_earthquake_is_left_out_of_it(duration_s, at_s, slam):
    findings = examine(add(small_earthquakes(duration_s, 40), at_s + 0.95, **slam))
    assert verdicts(findings) == ["none"]
    (result,) = [finding.assessment for finding in findings if finding.assessment]
    assert result.measured.peak_drift == pytest.approx(0.001, rel=0.03)


def test_a_blow_never_cuts_harmful_shaking_from_an_earthquake():
    for at_s in range(38, 64, 2):
        values = add(add(at_rest(120), 40, **earthquake(0.03)), at_s, top=knock(20))
        drifts = [f.assessment.measured.peak_drift for f in examine(values) if f.assessment]
        assert max(drifts) > 0.027
