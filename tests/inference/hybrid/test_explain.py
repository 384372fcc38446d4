from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from scipy.special import logit

from domain.damage import GRADES
from domain.explanation import NotExplained
from domain.timing import cut, shifted
from domain.trace import Trace
from inference.card import SHIPPED, shipped_cards
from inference.evidence.measure import measure
from inference.hybrid.explain import explain, inside, plan
from inference.hybrid.explain.answers import level_of
from inference.hybrid.explain.inputs import INPUTS
from inference.hybrid.explain.sources import SoFar
from inference.hybrid.explain.weakening import halved
from inference.hybrid.families import FAMILIES
from inference.hybrid.serving import HybridModel
from inference.signals import Motion, one_blas_thread, peak
from inference.simulation import hall, population
from inference.verdict import assess
from tests.inference.sites import HEIGHT_M, bridge, channel, record, renamed
from tests.support import hiding

TRAINED = [card.name for card in shipped_cards()]


@pytest.fixture(scope="module", autouse=True)
def quickly():
    with patch.multiple(plan, MOST_MOMENTS=5, MOST_SPANS=5, MOST_GROUPS=6), one_blas_thread():
        yield


@cache
def shipped(name="hybrid"):
    return HybridModel.load(SHIPPED, name)


@cache
def simulated(name):
    rng = np.random.default_rng(4)
    if name == "hall":
        return list(hall.cases(rng, 6, hall.Recipe()))
    return list(population.cases(rng, 90, population.Recipe()))


def lightest(name, count):
    """The first cases with few channels, each of which costs a share of every run."""
    return sorted(simulated(name), key=lambda case: len(case.traces) > 4)[:count]


def explained(structure, traces, name="hybrid"):
    result = assess(structure, traces, shipped(name))
    return result, explain(structure, traces, shipped(name), result)


def damaged(name):
    """The severe case with the nearest to six channels."""
    severe = (case for case in simulated(name) if case.damage_class == "severe")
    return min(severe, key=lambda case: abs(len(case.traces) - 6))


@pytest.fixture(scope="module")
def two_ways():
    """A bridge that is shaken hard east-west and hardly at all north-south."""
    traces, channels = [], []
    for azimuth_deg, drift in ((0, 0.0005), (90, 0.03)):
        for name, trace in record(drift, seed=4).items():
            traces.append(replace(trace, name=f"{name}_{azimuth_deg}"))
            channels.append(channel(traces[-1].name, HEIGHT_M * (name == "top"), azimuth_deg))
    return bridge(*channels), traces, *explained(bridge(*channels), traces)


@pytest.mark.parametrize("name", TRAINED)
def test_it_agrees_with_the_assessment_and_each_trigger_adds_up(name):
    case = damaged(name)
    result, explanation = explained(case.structure, case.traces, name)
    (direction,) = explanation.directions
    assert direction.resets
    assert [(r.time_s, r.gate) for r in direction.resets] == [
        (r.time_s, r.gate) for r in result.resets
    ]
    own = {trace.name for trace in case.traces}
    for reset in direction.resets:
        total = reset.error_term + reset.state_term + reset.drift_term + reset.bias
        assert total == pytest.approx(logit(reset.gate), abs=1e-3)
        assert reset.surprises and {c for s in reset.surprises for c in s.channels} <= own
    fired = np.flatnonzero(np.array(direction.steps.gate) > direction.threshold)
    assert (fired + 0.5) * direction.steps.step_s == pytest.approx(
        [r.time_s for r in result.resets]
    )
    assert direction.steps.attention == pytest.approx(result.attention[0].weights)

    last, floor = direction.over_time[-1], GRADES.index(result.measured.damage_class)
    assert (last.time_s, last.answer) == (result.duration_s, direction.answer)
    before_floor = list(last.answer.probabilities.values())
    floored = [0] * floor + [sum(before_floor[: floor + 1]), *before_floor[floor + 1 :]]
    assert floored == pytest.approx(list(result.probabilities.values()))
    used = {report.name for report in result.channels if report.used}
    assert used <= {name for row in direction.influence for name in row.channels} <= own


def test_each_direction_has_its_own_and_the_deciding_one_comes_first(two_ways):
    *_, explanation = two_ways
    east, north = explanation.directions
    assert (east.azimuth_deg, north.azimuth_deg) == (90, 0)
    assert east.answer.level > 3 and north.answer.level < 1
    assert east.resets and not north.resets
    assert {row.channels for row in east.influence} == {("base_90",), ("top_90",)}


def test_each_influence_is_the_answer_without_that_channel(two_ways):
    structure, traces, _, explanation = two_ways
    for index, direction in enumerate(reversed(explanation.directions)):
        for row in direction.influence:
            rest = [trace for trace in traces if trace.name not in row.channels]
            estimate = assess(structure, rest, shipped()).directions[index].estimated_peak_drift
            assert row.without.medians["drift"] == pytest.approx(estimate.median)


def test_each_point_is_the_answer_from_the_record_as_it_stood(two_ways):
    structure, traces, _, explanation = two_ways
    first, *_, late, _ = explanation.directions[0].over_time
    assert first.answer.level < 1.5 and late.answer.level > 3
    assert any("ends before" in "".join(m.doubts) for m in explanation.directions[0].over_time)
    then = assess(structure, cut(traces, 0, late.time_s), shipped())
    assert late.answer.medians["drift"] == pytest.approx(then.estimated_peak_drift.median)


def test_the_spans_cover_the_record_and_the_one_with_the_peak_counts_most(two_ways):
    *_, result, explanation = two_ways
    spans = explanation.directions[0].influence_by_time
    assert [0, *(s.end_s for s in spans)] == [*(s.start_s for s in spans), result.duration_s]
    top = min(spans, key=lambda span: span.level_change)
    assert top.start_s <= result.directions[1].drifts[0].time_s <= top.end_s
    assert top.level_change < -2 * abs(spans[-1].level_change)


def test_halving_a_span_of_acceleration_halves_its_sway_and_adds_none():
    times_s = np.arange(4000) / 100
    sway = np.cos(2 * np.pi * times_s) * np.sin(np.pi * times_s / 40) ** 2
    trace = Trace("roof", np.gradient(np.gradient(sway, 0.01), 0.01), 100)
    left = Motion(halved(trace, 18.2, 21.8, 1, is_gauge=False).values, 100).displacement(0.05)
    assert peak(left[1950:2050]) == pytest.approx(0.5, abs=0.05)
    assert peak((left - sway)[np.abs(times_s - 20) > 4]) < 0.02


def test_times_count_from_the_assessments_start_whatever_else_the_record_holds(two_ways):
    structure, traces, _, explanation = two_ways
    earlier = [Trace("wind", np.ones(200), 1.0), *(shifted(trace, 20) for trace in traces)]
    assert explained(structure, earlier)[1] == explanation


def test_another_result_is_not_explained(two_ways):
    structure, traces, result, _ = two_ways
    louder = [replace(trace, values=1.02 * trace.values) for trace in traces]
    for given, stored in ((louder, result), (traces, result.model_copy(update={"resets": ()}))):
        with pytest.raises(NotExplained, match="no longer gives this result"):
            explain(structure, given, shipped(), stored)


def test_a_record_that_cannot_be_cleared_gets_no_probabilities():
    base, top = record(0.0005).values()
    result, explanation = explained(bridge(), [base, replace(top, values=0 * top.values)])
    assert result.damage_class == "unknown"
    assert "probabilities" not in explanation.model_dump_json()
    assert explanation.directions[0].influence and explanation.directions[0].steps.gate


def test_without_its_only_channel_there_is_no_answer():
    _, explanation = explained(bridge(channel("top", HEIGHT_M)), [record(0.01)["top"]])
    (row,) = explanation.directions[0].influence
    assert (row.channels, row.without, row.level_change) == (("top",), None, None)


def test_a_large_record_gets_few_runs_and_steps_yet_keeps_its_peaks_and_channels(monkeypatch):
    monkeypatch.setattr(plan, "BUDGET_SAMPLES", 1)
    monkeypatch.setattr(inside, "MOST_STEPS", 25)
    traces = [renamed(t, f"{t.name}{n}") for t in record(0.03, seed=4).values() for n in range(3)]
    structure = bridge(*(channel(t.name, HEIGHT_M * ("top" in t.name)) for t in traces))
    result, runs = assess(structure, traces, shipped()), []
    (found,) = explain(structure, traces, shipped(), result, lambda: runs.append(1)).directions
    assert len(runs) <= plan.FEWEST_MOMENTS + plan.FEWEST_SPANS + plan.FEWEST_GROUPS
    assert sorted(row.channels for row in found.influence) == [
        ("base0", "base1"),
        ("base2", "top0"),
        ("top1", "top2"),
    ]
    assert 12 < len(found.steps.gate) == len(found.steps.fusion[0]) <= 25
    assert max(found.steps.gate) == pytest.approx(max(r.gate for r in result.resets), abs=1e-5)
    assert sum(found.steps.attention) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("drift", "level"), [(0.0025, 0), (0.005, 1), (0.005 * 2**0.5, 1.5), (0.02, 3), (0.04, 4)]
)
def test_a_level_counts_classes(drift, level):
    assert level_of(np.log(drift), (0.005, 0.01, 0.02)) == pytest.approx(level)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_input_names_the_channel_that_moves_it_most(name):
    family, case = FAMILIES[name], damaged(name)
    assert INPUTS[name].keys() == set(family.liquid_inputs)

    def inputs(nudged):
        traces = [replace(t, values=t.values * (1 + 0.01 * (t is nudged))) for t in case.traces]
        evidence = measure(case.structure, traces)
        windows = family.windows_of(case.structure, evidence.axes[0], evidence.rate_hz)
        return evidence, windows.liquid[-1, windows.recorded[-1]]

    evidence, whole = inputs(None)
    moved = np.array([np.abs(inputs(trace)[1] - whole).sum(axis=0) for trace in case.traces])
    now = SoFar(case.structure, evidence.axes[0], evidence.rate_hz, slice(None))
    for column, each in zip(moved.T, family.liquid_inputs, strict=True):
        named = INPUTS[name][each].channels(now)
        if each.startswith("has_"):
            assert not named
        elif each != "strain_rise":  # it is of the first window, where `strain_so_far` rises
            assert case.traces[column.argmax()].name in named, each


@pytest.mark.thorough
def test_the_top_ranked_channel_matters_more_than_a_random_one():
    few = [case for case in simulated("hybrid") if len(case.traces) <= 4]
    found = hiding.channels(shipped(), few, np.random.default_rng(0))
    for name, pairs in found.items():
        assert len(pairs.top) >= 25 and pairs.wins > 0.55, f"{name}: {pairs}"
    assert found["error when left out"].ratio > 1.5


@pytest.mark.parametrize(("name", "count"), [("hybrid", 12), ("hall", 4)])
@pytest.mark.thorough
def test_the_top_ranked_span_matters_more_than_a_random_one(name, count):
    found = hiding.spans(shipped(name), lightest(name, count), np.random.default_rng(0))
    moved = found["any other span"]
    assert moved.ratio > 1 and moved.wins > 0.7, str(moved)
    assert found["holds the true peak"].wins >= 0.5


@pytest.mark.thorough
def test_the_most_attended_span_of_a_building_matters_more_than_a_random_one():
    found = hiding.attention(shipped(), lightest("hybrid", 16), np.random.default_rng(0))
    assert found["any span"].ratio > 1.5 and found["any span"].wins > 0.6, str(found["any span"])
