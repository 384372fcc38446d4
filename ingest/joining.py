"""Pieces of one channel, from one file or several, become one trace."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePosixPath

import numpy as np

from domain.errors import InputError
from domain.timing import begins_s, shifted
from domain.trace import Mark, Trace, name_key
from ingest import limits
from ingest.names import file_names
from ingest.spool import Spool, in_turn
from ingest.tables import slow

SAME_RATE = 1e-4  # loggers and formats round a rate in its sixth digit
SAME_VALUE = 1e-3  # of the peak: two formats round one sample differently
MOST_MARKS = 200


@dataclass(frozen=True)
class Piece:
    trace: Trace
    is_uncorrected: bool


def join(pieces: Iterable[Piece], wanted: Collection[str], spool: Spool) -> Iterator[Trace]:
    by_name: dict[str, list[Piece]] = {}
    for piece in pieces:
        by_name.setdefault(name_key(piece.trace.name), []).append(piece)
    for named in by_name.values():
        corrected = [piece.trace for piece in named if not piece.is_uncorrected]
        traces = corrected + [
            piece.trace
            for piece in named
            if piece.is_uncorrected and not any(_coincide(piece.trace, c) for c in corrected)
        ]
        by_source: dict[str, list[Trace]] = {}
        for trace in traces:
            by_source.setdefault(trace.source, []).append(trace)
        if len(by_source) == 1 or not _are_separate(traces, wanted):
            yield _joined(traces, spool)
        else:
            yield from _named_apart([_joined(group, spool) for group in by_source.values()])


def _coincide(first: Trace, second: Trace) -> bool:
    """Whether they may be of one earthquake, though a header gives only the trigger's time."""
    if not (first.start and second.start):
        return True
    apart_s = (second.start - first.start).total_seconds()
    return -second.duration_s - 60 < apart_s < first.duration_s + 60


def _are_separate(traces: Sequence[Trace], wanted: Collection[str]) -> bool:
    """Files that give one name to different sensors, as "acceleration" in roof.csv and base.csv."""
    if traces[0].name_keys[0] not in wanted:
        meant = {next((key for key in trace.name_keys if key in wanted), None) for trace in traces}
        if len(meant) > 1:
            return True
    if len({(trace.quantity, trace.start is None) for trace in traces}) > 1:
        return True
    ordered = sorted(zip(begins_s(traces), traces, strict=True), key=lambda pair: pair[0])
    for (early_s, early), (late_s, late) in pairwise(ordered):
        shared_s = min(early_s + early.duration_s - late_s, late.duration_s)
        if early.source != late.source and shared_s > min(early.duration_s, late.duration_s) / 2:
            first = round((late_s - early_s) * early.rate_hz)
            count = min(len(early.values) - first, len(late.values), 100_000)
            differ = _differ(early.values[first : first + count], late.values[:count])
            if not _same_rate(early, late) or differ.sum() > count / 2:
                return True
    return False


def _named_apart(traces: Sequence[Trace]) -> Iterator[Trace]:
    """The shared name stays as an alias, so a channel that goes by it is refused as unclear."""
    stems = [file_names(trace.source)[-1] for trace in traces]
    for trace, stem in zip(traces, stems, strict=True):
        own_name = file_names(trace.source)[0]
        is_alone = own_name in (trace.name, *trace.aliases)
        if stems.count(stem) > 1:
            own_name = stem = PurePosixPath(trace.source).as_posix()
        name = own_name if is_alone else f"{stem}/{trace.name}"
        aliases = (alias for alias in (trace.name, *trace.aliases) if alias != name)
        yield replace(trace, name=name, aliases=tuple(aliases))


def _same_rate(first: Trace, second: Trace) -> bool:
    return abs(first.rate_hz / second.rate_hz - 1) < SAME_RATE


def _differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """False where either is absent."""
    spread = np.fmax.reduce(first, initial=-np.inf) - np.fmin.reduce(first, initial=np.inf)
    return np.abs(first - second) > SAME_VALUE * max(spread, 0) / 2


def _share_steps(ordered: Sequence[tuple[float, Trace]]) -> bool:
    first = ordered[0][1]
    return all(
        _same_rate(trace, first) and abs(math.remainder(begin_s, 1 / first.rate_hz)) < 30
        for begin_s, trace in ordered
    )


def _in_slots(ordered: Sequence[tuple[float, Trace]], spool: Spool) -> Trace:
    """Slow files whose readings were taken at other intervals, or by hand."""
    traces, first = [trace for _, trace in ordered], ordered[0][1]
    assert first.start
    times_s = np.concatenate([s + np.arange(len(t.values)) / t.rate_hz for s, t in ordered])
    values = np.concatenate([trace.values for trace in traces])
    if not (is_read := ~np.isnan(values)).any():
        return first
    order = np.flatnonzero(is_read)[np.argsort(times_s[is_read], kind="stable")]
    slots = slow.slots(times_s[order], first.start.timestamp())
    placed, flags, _ = slots.apply(values[order])
    return replace(
        shifted(first, slots.first),
        values=spool.keep(placed),
        rate_hz=slots.rate,
        flags=tuple(dict.fromkeys((*(flag for trace in traces for flag in trace.flags), *flags))),
        marks=(),
        lacks={lack: words for trace in traces for lack, words in trace.lacks.items()},
    )


def _joined(traces: Sequence[Trace], spool: Spool) -> Trace:
    if len(traces) == 1:
        return traces[0]
    ordered = sorted(zip(begins_s(traces), traces, strict=True), key=lambda pair: pair[0])
    first = ordered[0][1]
    rate_hz = max(traces, key=lambda trace: len(trace.values)).rate_hz
    is_slow = all(t.start and t.rate_hz * slow.SHORTEST_STEP_S <= 1 for t in traces)
    if is_slow and len({t.quantity for t in traces}) == 1 and not _share_steps(ordered):
        return _in_slots(ordered, spool)
    for trace in traces:
        if not _same_rate(trace, first) or trace.quantity != first.quantity:
            raise InputError(
                trace.source,
                f"channel {trace.name} changes its rate or its quantity part-way; "
                "send each part as a record of its own",
            )
    places = [round(begin_s * rate_hz) for begin_s, _ in ordered]
    length = max(at + len(trace.values) for at, (_, trace) in zip(places, ordered, strict=True))
    if length > limits.MAX_CHANNEL_SAMPLES:
        raise InputError(
            ordered[-1][1].source,
            f"takes channel {first.name} over {length / rate_hz / 3600:,.0f} hours, past the limit "
            f"of {limits.MAX_CHANNEL_SAMPLES:,} samples with gaps; send the parts one by one",
        )

    values = np.full(length, np.nan)
    disputed, marks, filled = np.zeros(length, dtype=bool), [], 0
    for at, trace in zip(places, in_turn(trace for _, trace in ordered), strict=True):
        at_s, stop = at / rate_hz, at + len(trace.values)
        marks += [Mark(m.flag, m.start_s + at_s, m.end_s + at_s) for m in trace.marks]
        shared = max(min(filled, stop) - at, 0)
        if shared:
            old, new = values[at : at + shared], trace.values[:shared]
            differ = _differ(old, new)
            disputed[at : at + shared] |= differ
            flag = "overlap" if differ.any() else "duplicate"
            marks.append(Mark(flag, at_s, (at + shared) / rate_hz))
            np.copyto(old, new, where=np.isnan(old))
        values[at + shared : stop] = trace.values[shared:]
        filled = max(filled, stop)
    values[disputed] = np.nan
    flags = (*(flag for trace in traces for flag in trace.flags), *(mark.flag for mark in marks))
    return replace(
        first,
        values=spool.keep(values),
        rate_hz=rate_hz,
        aliases=tuple(dict.fromkeys(alias for trace in traces for alias in trace.aliases)),
        flags=tuple(dict.fromkeys(flags)),
        marks=tuple(marks[:MOST_MARKS]) if len(marks) <= MOST_MARKS else (),
        seams_s=tuple(
            begin_s
            for (_, early), (begin_s, late) in pairwise(ordered)
            if early.source != late.source
        ),
        lacks={lack: words for trace in traces for lack, words in trace.lacks.items()},
    )
