"""The signals behind an assessment, worked out again from the stored samples."""

from functools import lru_cache
from typing import NamedTuple

from domain.matching import matched
from domain.timing import begins_s, origin
from domain.trace import Mark
from inference.evidence.timeline import Series, timeline
from shm_portal.assessments.models import Assessment
from shm_portal.records import samples
from shm_portal.records.chunks import Replaced

MOST_PLOTTED_SAMPLES = 20_000_000  # 160 MB, in the web process
READ_ANEW = "The record has been read differently since, so this result's signals are not drawn."


class NotPlotted(Exception):
    """Its message says why."""


class Signals(NamedTuple):
    series: list[Series]
    marks: dict[str, list[Mark]]  # by channel, on the assessment's time axis


def why_not_plotted(assessment: Assessment) -> str:
    window = assessment.window
    if not samples.unchanged_since(window.record, assessment.created_at):
        return READ_ANEW
    rows = samples.current(window.record).values_list("samples", "rate_hz")
    if sum(min(count, hz * window.duration_s) for count, hz in rows) > MOST_PLOTTED_SAMPLES:
        return "This window holds too many samples to work out its drift again for a plot."
    return ""


def signals_of(assessment: Assessment) -> Signals:
    """Raises NotPlotted."""
    if why := why_not_plotted(assessment):
        raise NotPlotted(why)
    return _measured(assessment)


@lru_cache(maxsize=2)
def _measured(assessment: Assessment) -> Signals:
    """Kept, so that a zoom does not measure the window again. An assessment never changes."""
    window, structure = assessment.window, assessment.described()
    try:
        traces = samples.load_traces(window.record, window.offset_s, window.end_s)
    except Replaced as error:
        raise NotPlotted(READ_ANEW) from error
    if why := why_not_plotted(assessment):  # read anew just now
        raise NotPlotted(why)
    series = timeline(structure, traces)
    drawn = {one.label for one in series if one.kind != "drift"}
    found = matched(structure.at(origin(traces)), traces)
    used = {channel.name: trace for channel, trace in found if channel.name in drawn}
    # The assessment's axis starts with the earliest accelerometer that it could use, if any.
    late_s = dict(zip(used, begins_s([*used.values()]), strict=True))
    origin_s = min((late_s[one.label] for one in series if one.kind == "acceleration"), default=0)
    marks = {
        name: [Mark(m.flag, m.start_s + begin_s, m.end_s + begin_s) for m in trace.marks]
        for name, trace in used.items()
        for begin_s in [late_s[name] - origin_s]
    }
    return Signals(series, marks)
