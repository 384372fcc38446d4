"""Where a record's traces lie on its one time axis, which starts at its earliest sample."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Protocol

from domain.trace import Mark, Trace


class Timed(Protocol):
    @property
    def start(self) -> datetime | None: ...

    @property
    def elapsed_start_s(self) -> float: ...


def origin(traces: Sequence[Timed]) -> datetime | None:
    return min((trace.start for trace in traces if trace.start), default=None)


def begins_s(traces: Sequence[Timed]) -> list[float]:
    """An undated trace counts its elapsed time from the earliest dated one."""
    first = origin(traces)
    late_s = [
        (trace.start - first).total_seconds() if trace.start and first else trace.elapsed_start_s
        for trace in traces
    ]
    earliest_s = 0.0 if first else min(late_s, default=0.0)
    return [seconds - earliest_s for seconds in late_s]


def length_s(traces: Sequence[Trace]) -> float:
    return max(s + trace.duration_s for s, trace in zip(begins_s(traces), traces, strict=True))


def shifted(trace: Trace, by_s: float) -> Trace:
    if trace.start:
        return replace(trace, start=trace.start + timedelta(seconds=by_s))
    return replace(trace, elapsed_start_s=trace.elapsed_start_s + by_s)


def cut(traces: Sequence[Trace], from_s: float, to_s: float) -> list[Trace]:
    """Views of a span of the record. A trace with no sample in it is left out."""
    parts = []
    for trace, begin_s in zip(traces, begins_s(traces), strict=True):
        first, stop = (
            math.ceil(min(max((at_s - begin_s) * trace.rate_hz - 1e-3, 0), len(trace.values)))
            for at_s in (from_s, to_s)
        )
        if first < stop:
            first_s, stop_s = first / trace.rate_hz, stop / trace.rate_hz
            marks = tuple(
                Mark(m.flag, max(m.start_s - first_s, 0), min(m.end_s, stop_s) - first_s)
                for m in trace.marks
                if m.end_s > first_s and m.start_s < stop_s
            )
            elsewhere = {m.flag for m in trace.marks} - {m.flag for m in marks}
            flags = tuple(flag for flag in trace.flags if flag not in elsewhere)
            seams_s = tuple(s - first_s for s in trace.seams_s if first_s < s < stop_s)
            values = trace.values[first:stop]
            part = replace(trace, values=values, marks=marks, flags=flags, seams_s=seams_s)
            parts.append(shifted(part, first_s))
    return parts
