import json

import numpy as np
import pytest

from domain.assessment import Attention, Reset
from inference.evidence.timeline import Series
from shm_portal.assessments import history
from shm_portal.display.thinning import kept_indices
from shm_portal.pages.figure_outline import outline
from shm_portal.pages.timeline import BUCKETS, timeline_figure
from tests.support.shaking import SEVERE, record_csv
from tests.support.storing import unpacked


@pytest.fixture
def assessment(assessed):
    return history.worst_current(assessed(record_csv(SEVERE)))


def drift_series(values, label="storey"):
    return Series("drift", label, 90, 3.5, start_s=0, rate_hz=100, values=values)


@pytest.mark.parametrize("seed", range(25))
def test_thinning_keeps_the_peaks_and_never_bridges_a_gap(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_t(2, size=rng.integers(300, 20_000))
    for start in rng.integers(len(values), size=4):
        values[start : start + rng.choice([1, 60])] = np.nan
    kept = kept_indices(values, 100)

    assert len(kept) <= 302 and (np.diff(kept) > 0).all()
    assert np.nanmax(values[kept]) == np.nanmax(values)
    assert np.nanmin(values[kept]) == np.nanmin(values)
    breaks = kept[np.isnan(values[kept])]
    assert all(
        np.abs(breaks - gap).min() <= len(values) / 100 for gap in np.flatnonzero(np.isnan(values))
    )


def test_the_plotted_peak_is_the_assessed_one(engineer, assessment):
    figure = engineer.get(f"/assessments/{assessment.pk}/timeline.json").json()
    (drift,) = assessment.outcome().directions[0].drifts
    (trace,) = (trace for trace in figure["data"] if trace["name"] == drift.place)
    sizes = np.abs(unpacked(trace["y"]))
    assert sizes.max() == pytest.approx(100 * drift.peak_drift, rel=1e-4)
    assert unpacked(trace["x"])[sizes.argmax()] == pytest.approx(drift.time_s)
    assert {trace["type"] for trace in figure["data"]} == {"scatter"}
    levels = sorted(shape["y0"] for shape in figure["layout"]["shapes"])
    assert levels == pytest.approx([-2, -0.8, -0.5, 0.5, 0.8, 2])


def test_zooming_gives_every_sample_and_keeps_gaps(assessment):
    values = np.random.default_rng(0).normal(size=360_000)
    values[100_100] = np.nan
    series = [drift_series(values)]
    (whole,) = timeline_figure(assessment.outcome(), series, (0, 3600))["data"]
    assert len(unpacked(whole["y"])) <= 3 * BUCKETS and np.isnan(unpacked(whole["y"])).sum() == 1

    figure = timeline_figure(assessment.outcome(), series, (1000, 1010))
    json.dumps(figure, allow_nan=False)
    (near,) = figure["data"]
    np.testing.assert_allclose(unpacked(near["y"]), 100 * values[100_000:101_001], rtol=1e-6)
    np.testing.assert_allclose(unpacked(near["x"]), 1000 + np.arange(1001) / 100)


def test_resets_and_attention_share_the_time_axis(assessment):
    result = assessment.outcome().model_copy(
        update={
            "resets": (Reset(time_s=7.2, azimuth_deg=90, gate=0.9),),
            "attention": (Attention(azimuth_deg=90, start_s=2, step_s=4, weights=(0.25, 0.75)),),
        }
    )
    series = [drift_series(np.ones(4000))]
    _, resets, heatmap = data = timeline_figure(result, series)["data"]
    assert resets["x"][0] == 7.2
    assert (heatmap["x"], heatmap["z"]) == ([2, 6, 10], [[0.5, 1.5]])
    assert {trace["xaxis"] for trace in data} == {"x"}
    drift, attention = outline(timeline_figure(result, series, (0, 40))).panels
    assert drift.paths[1]["d"].startswith("M360 ") and not drift.has_times and attention.has_times
    assert [(path["d"], path["fill"].split(", ")[1]) for path in attention.paths] == [
        ("M100 0H300V26H100z", "var(--reset) 35%"),
        ("M300 0H500V26H300z", "var(--reset) 100%"),
    ]
    assert timeline_figure(result, series, (30, 35))["data"][-1]["z"] == [[]]


def test_a_label_is_never_markup(assessment):
    series = [drift_series(np.ones(10), '<a href="/x">%{y}</a>')]
    (trace,) = timeline_figure(assessment.outcome(), series)["data"]
    assert "<" not in trace["name"] and "href" not in trace["hovertemplate"]


def test_only_the_chosen_series_are_sent(engineer, assessment):
    url = f"/assessments/{assessment.pk}/timeline.json"
    figure = engineer.get(url, {"from_s": 1, "to_s": 2, "show": "1,99"}).json()
    assert [trace["name"] for trace in figure["data"]] == ["roof, 10.5\N{NO-BREAK SPACE}m"]
    assert engineer.get(url, {"from_s": 500, "to_s": 600, "show": "0,1,2"}).status_code == 200
    for bad in ({"from_s": "nan", "to_s": 1}, {"from_s": 2, "to_s": 1}, {"show": "x"}):
        assert engineer.get(url, bad).status_code == 400
