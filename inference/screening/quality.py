"""Where a trace is faulty, before it has a place on a structure."""

from dataclasses import replace

import numpy as np

from domain.trace import Mark, Trace
from inference.evidence import faults
from inference.screening.seconds import Seconds, seconds_of
from inference.signals import Mask, one_blas_thread, runs, widen

WHOLE_S = 300.0  # a longer trace is screened only around what stands out
MARGIN_S = 15
OUTSTANDING = 8.0
MOST_SPANS = 40
MOST_MARKS = 100  # of one flag; beyond it, neighbours are drawn as one


@one_blas_thread()
def annotated(trace: Trace, is_found_sound: bool = False) -> Trace:
    """With the flags and marks that its samples show. What `screen` passed is not screened anew."""
    marks = _marks("gap", np.isnan(trace.values), 1 / trace.rate_hz)
    flags: list[str] = []
    if trace.quantity == "acceleration" and "rate" not in trace.lacks:
        if trace.duration_s > WHOLE_S and trace.rate_hz >= faults.LOWEST_RATE_HZ / 2:
            flags, more = _long(trace, seconds_of(trace))
            marks += more
        elif not is_found_sound:
            screened = faults.screen(trace)
            flags, marks = screened.flags, marks + _marks_of(screened, trace, 0)
    every = dict.fromkeys((*trace.flags, *flags, *(mark.flag for mark in marks)))
    return replace(trace, flags=tuple(every), marks=(*trace.marks, *marks))


def _long(trace: Trace, seconds: Seconds) -> tuple[list[str], list[Mark]]:
    swing = np.nan_to_num(seconds.high - seconds.low)
    if not swing.any():
        return ["dead"], []
    usual = np.median(swing[swing > 0])
    flags = ["gravity"] if faults.reads_gravity(np.nanmedian(seconds.mean)) else []
    flags += ["implausible"] if usual > faults.LARGEST_PLAUSIBLE_M_S2 else []
    marks = _marks("flat", seconds.is_frozen, seconds.step_s)
    swing = np.fmax(swing, np.abs(np.diff(seconds.mean, prepend=np.nan)))  # a step between seconds
    spans = runs(widen(swing > OUTSTANDING * usual, MARGIN_S))
    size = round(seconds.step_s * trace.rate_hz)
    for start, stop in sorted(spans, key=lambda span: -swing[slice(*span)].max())[:MOST_SPANS]:
        first = max(start, start + int(swing[start:stop].argmax()) - round(WHOLE_S / 2))
        values = trace.values[first * size : min(stop, first + round(WHOLE_S)) * size]
        screened = faults.screen(replace(trace, values=values))
        marks += _marks_of(screened, trace, first * seconds.step_s)
        flags += ["implausible"] if "implausible" in screened.flags else []
    return flags, marks


def _marks_of(screened: faults.Screened, trace: Trace, offset_s: float) -> list[Mark]:
    return [
        mark
        for flag, mask in screened.places.items()
        for mark in _marks(flag, mask, 1 / trace.rate_hz, offset_s)
    ]


def _marks(flag: str, mask: Mask, step_s: float, offset_s: float = 0.0) -> list[Mark]:
    if not mask.any():
        return []
    starts, stops = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).T
    breaks = np.sort(np.argsort(stops[:-1] - starts[1:], kind="stable")[: MOST_MARKS - 1])
    spans = zip(starts[np.r_[0, breaks + 1]], stops[np.r_[breaks, -1]], strict=True)
    return [Mark(flag, offset_s + int(a) * step_s, offset_s + int(b) * step_s) for a, b in spans]
