"""A verdict spares a trace its second screening only where that would find nothing."""

from unittest.mock import patch

from inference.evidence import faults
from inference.screening import quality
from shm_portal import pipeline
from tests.inference.continuous import add, at_rest, earthquake, traces_of
from tests.inference.sites import HEIGHT_M, bridge, channel


def shown(structure, values):
    """The verdicts' flags for `top`, its flags as shown, and the traces screened to show them."""
    traces = traces_of(values)
    findings = pipeline.examine(structure, traces, lambda: None)
    with patch.object(faults, "screen", wraps=faults.screen) as screen:
        annotated = pipeline.annotated(structure, traces, findings)
    assert [t.marks for t in annotated] == [quality.annotated(t).marks for t in traces]
    judged = [f.assessment.channels[1].flags for f in findings if f.assessment]
    return judged, annotated[1].flags, [call.args[0].name for call in screen.call_args_list]


def test_only_a_faulty_trace_is_screened_again():
    values = earthquake(0.002)
    assert shown(bridge(), values) == ([()], (), [])
    values["top"][100] = 40
    assert shown(bridge(), values) == ([("spike",)], ("spike",), ["top"])


def test_a_fault_outside_a_sound_window_is_still_marked():
    values = add(add(at_rest(280), 20, **earthquake(0.002)), 200, **earthquake(0.002))
    values["top"][20_100] = 40
    assert shown(bridge(), values) == ([(), ("spike",)], ("spike",), ["base", "top"])


def test_what_the_file_says_is_flagged_though_a_gain_puts_it_right():
    values = earthquake(0.002)
    values["top"] *= 1000
    structure = bridge(channel("base", 0), channel("top", HEIGHT_M, gain=0.001))
    assert shown(structure, values) == ([()], ("implausible",), ["top"])
