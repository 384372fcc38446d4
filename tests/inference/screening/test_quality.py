"""Each flag is found where the fault is, and has the effect on the verdict that it states."""

from dataclasses import replace

import numpy as np
import pytest

from domain.flags import FLAGS, Effect
from domain.trace import Header, Mark, Trace
from inference.screening.quality import MOST_MARKS, annotated
from inference.verdict import assess
from tests.inference.continuous import add, at_rest, earthquake, knock, traces_of
from tests.inference.sites import RATE_HZ, bridge, changed, record

QUIET = record(0.001)
TOP = QUIET["top"].values
STRONGEST = int(np.abs(TOP).argmax())


def put(values, at, count, fill):
    values = values.copy()
    values[at : at + count] = fill
    return values


def top(values=None, **fields):
    return changed(QUIET, "top", values, **fields)


def holes(at):
    return {
        "gap": top(put(TOP, at, 60, np.nan)),
        "flat": top(put(TOP, at, 60, 0.3)),
        "overlap": top(put(TOP, at, 60, np.nan), flags=("overlap",)),
    }


FAULTY = holes(STRONGEST) | {
    "missing": {"base": QUIET["base"]},
    "dead": top(0 * TOP),
    "copy": top(QUIET["base"].values),
    "implausible": top(981 * TOP),
    "reversed": top(-TOP),
    "gain": top(0.1 * TOP),
    "low_rate": top(TOP[::10], rate_hz=10),
    "wrong_quantity": top(quantity="velocity"),
    "clock": top(elapsed_start_s=3000),
    "upright": top(header=Header(vertical=True)),
    "clipped": top(TOP.clip(-0.3 * abs(TOP).max(), 0.3 * abs(TOP).max())),
    "dropout": top(put(TOP, STRONGEST, len(TOP), TOP[: len(TOP) - STRONGEST] * 1e-3)),
    "jump": top(np.delete(TOP, STRONGEST + np.arange(325))),
    "tilt": top(TOP + 0.2 * (np.arange(len(TOP)) > STRONGEST)),
    "truncated": top(flags=("truncated",)),
    "spike": top(put(TOP, len(TOP) - 300, 1, 3.0)),
    "aligned": top(flags=("aligned",), clock_shift_s=5.0),
    "duplicate": top(flags=("duplicate",)),
    "averaged": top(flags=("averaged",)),
    "standard_time": top(flags=("standard_time",)),
    "jitter": top(flags=("jitter",)),
    "gravity": top(TOP + 9.81),
}
GAUGE_FLAGS = ("scale", "step", "no_level", "short", "slow")  # tested with the gauges


@pytest.mark.parametrize("flag", [flag for flag in FLAGS if flag not in GAUGE_FLAGS])
def test_each_flag_has_its_stated_effect(flag):
    result = assess(bridge(), list(FAULTY[flag].values()), None)
    (report,) = [report for report in result.channels if flag in report.flags]
    effect = FLAGS["upright" if flag == "gravity" else flag].effect  # this sensor is horizontal
    if effect in (Effect.HARMLESS, Effect.NO_FLOOR) or flag == "spike":
        assert (result.damage_class, report.used) == ("none", True)
        assert (result.measured.floor_drift is None) == (effect == Effect.NO_FLOOR)
    else:
        assert result.damage_class == "unknown"
        assert report.used == (effect != Effect.LEFT_OUT)


@pytest.mark.parametrize("flag", ["gap", "flat", "overlap"])
def test_a_short_hole_in_quiet_time_changes_nothing(flag):
    result = assess(bridge(), list(holes(len(TOP) - 250)[flag].values()), None)
    assert (result.damage_class, result.channels[1].flags) == ("none", (flag,))


def test_gravity_on_a_vertical_sensor_changes_nothing():
    structure = bridge(*bridge().channels, {"name": "up", "height_m": 0, "vertical": True})
    up = Trace("up", TOP + 9.81, RATE_HZ)
    assert annotated(up).flags == ("gravity",)
    assert assess(structure, [*QUIET.values(), up], None).damage_class == "none"


@pytest.mark.parametrize("duration_s", [200, 3600])
@pytest.mark.parametrize(
    ("flag", "spoil"),
    [
        ("gap", lambda v, at: put(v, at, 300, np.nan)),
        ("flat", lambda v, at: put(v, at, 300, 0.3)),
        ("spike", lambda v, at: put(v, at, 1, 40.0)),
        ("tilt", lambda v, at: v + 0.3 * (np.arange(len(v)) > at)),
        ("clipped", lambda v, at: np.minimum(v, 0.6 * v.max())),
    ],
)
def test_a_fault_is_marked_where_it_is(duration_s, flag, spoil):
    values = add(at_rest(duration_s), 100, **earthquake(0.002))["top"]
    at = int(values.argmax())
    assert annotated(Trace("top", values, RATE_HZ)).flags == ()
    marks = [m for m in annotated(Trace("top", spoil(values, at), RATE_HZ)).marks if m.flag == flag]
    assert any(mark.start_s - 1 <= at / RATE_HZ <= mark.end_s + 1 for mark in marks)
    assert all(100 < mark.start_s < mark.end_s < 140 for mark in marks)


def test_countless_gaps_are_all_covered_by_few_marks():
    values = np.where(np.arange(100_000) % 7 == 3, np.nan, 1.0)
    kept = Mark("duplicate", 1, 2)
    trace = annotated(replace(Trace("air", values, 1, "temperature"), marks=(kept,)))
    assert trace.marks[0] == kept and len(trace.marks) == MOST_MARKS + 1
    covered = np.zeros(len(values), dtype=bool)
    for mark in trace.marks[1:]:
        covered[int(mark.start_s) : int(mark.end_s)] = True
    assert covered[np.isnan(values)].all()


@pytest.mark.parametrize("duration_s", [200, 3600])
@pytest.mark.parametrize(
    ("flag", "spoil"),
    [
        ("tilt", lambda v: v + 0.5 * (np.arange(len(v)) >= 10_000)),
        ("flat", lambda v: v * (np.arange(len(v)) < 3000)),
        ("implausible", lambda v: add({"top": v}, 100, top=981 * TOP)["top"]),
    ],
)
def test_a_fault_is_flagged_however_long_the_channel(duration_s, flag, spoil):
    flags = annotated(Trace("top", spoil(at_rest(duration_s)["base"]), RATE_HZ)).flags
    assert set(flags) - {"jump"} == {flag}


@pytest.mark.parametrize("is_knocked", [False, True])
@pytest.mark.parametrize("dead", ["top", "base"])
def test_a_channel_that_shows_only_ambient_sway_in_an_earthquake_is_dead(dead, is_knocked):
    values = add(at_rest(120), 30, **earthquake(0.001))
    values[dead] = add(at_rest(120, seed=1, ground_m_s2=1e-3), 100, top=is_knocked * knock(0.1))[
        "top"
    ]
    result = assess(bridge(), traces_of(values), None)
    assert result.damage_class == "unknown"
    assert {c.name for c in result.channels if "dead" in c.flags} == {dead}


@pytest.mark.parametrize(("flag", "lost"), [("dead", True), ("clock", False), ("reversed", False)])
def test_a_wrong_setting_in_strong_shaking_is_no_lost_signal(flag, lost):
    strong = [replace(trace, values=8 * trace.values) for trace in FAULTY[flag].values()]
    result = assess(bridge(), strong, None)
    assert result.measured.peak_acceleration_m_s2 > 1
    assert (result.damage_class, result.signal_lost) == ("unknown", lost)
