"""A record's spans between the moments at which a channel was installed, changed or retired."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from typing import Self

import numpy as np

from domain.channel import Channel
from domain.errors import InputError
from domain.matching import candidates, matched
from domain.structure import Structure
from domain.timing import begins_s, cut, length_s, origin
from domain.trace import Samples, Trace


@dataclass(frozen=True)
class Era:
    structure: Structure  # as it was then
    since: datetime | None
    start_s: float  # on the record's time axis
    stop_s: float
    pairs: Sequence[tuple[Channel, Trace]]  # the channels in service, with their whole traces


@dataclass(frozen=True)
class Piece:
    """As much of a trace as one set of its channel's settings holds for."""

    channel: Channel
    trace: Trace
    begin_s: float  # on the record's time axis

    @property
    def end_s(self) -> float:
        return self.begin_s + self.trace.duration_s

    def within(self, start_s: float, stop_s: float) -> list[Self]:
        """One piece, or none."""
        trace = self.trace
        return [
            replace(self, trace=part, begin_s=self.begin_s + begins_s([trace, part])[1])
            for part in cut([trace], start_s - self.begin_s, stop_s - self.begin_s)
        ]


def moments(structure: Structure, traces: Sequence[Trace]) -> list[datetime]:
    """A dated record's start, and each later moment in it that a channel's description names."""
    first = origin(traces)
    if first is None:
        return []
    named = {change.since for channel in structure.channels for change in channel.changes}
    days = (day for c in structure.channels for day in (c.installed_on, c.retired_on) if day)
    named |= {datetime.combine(day, time(), UTC) for day in days}
    end_s = length_s(traces)
    return [first, *sorted(m for m in named if 0 < (m - first).total_seconds() < end_s)]


def eras(structure: Structure, traces: Sequence[Trace]) -> list[Era]:
    """Raises NeedsInput if no trace is of a channel that served at any time in the record."""
    dated = moments(structure, traces)
    starts_s = [(moment - dated[0]).total_seconds() for moment in dated] or [0.0]
    found = []
    for number, start_s in enumerate(starts_s):
        since = dated[number] if dated else None
        then = structure.at(since)
        pairs = matched(then, traces) if candidates(then.channels, traces) else []
        found.append(Era(then, since, start_s, [*starts_s, math.inf][number + 1], pairs))
    if not any(era.pairs for era in found):
        matched(found[0].structure, traces)
    return found


def served(record: Sequence[Era]) -> list[tuple[Channel, Trace]]:
    """Each channel once, as it was last set."""
    return list({pair[0].name: pair for era in record for pair in era.pairs}.values())


def pieces(record: Sequence[Era], whole: Piece) -> tuple[list[Piece], list[Piece]]:
    """Those in service, and those out of it."""
    spans: list[tuple[Channel | None, float, float]] = []
    for era in record:
        channel = next((c for c, _ in era.pairs if c.name == whole.channel.name), None)
        start_s = spans.pop()[1] if spans and spans[-1][0] == channel else era.start_s
        spans.append((channel, start_s, era.stop_s))
    serving: list[Piece] = []
    idle: list[Piece] = []
    for channel, start_s, stop_s in spans:
        piece = replace(whole, channel=channel or whole.channel)
        (serving if channel else idle).extend(piece.within(start_s or -math.inf, stop_s))
    return serving, idle


def spliced(
    earlier: Sequence[Trace],
    later: Sequence[Trace],
    moment: datetime,
    keep: Callable[[Samples], Samples],
) -> list[Trace]:
    """Two readings of one record, by the units and rates saved before a moment and from it on."""
    first, by_name, joined = origin(earlier), {trace.name: trace for trace in later}, []
    assert first
    for old, begin_s in zip(earlier, begins_s(earlier), strict=True):
        new = by_name.get(old.name)
        before = cut([old], 0, (moment - first).total_seconds() - begin_s)
        count = len(before[0].values) if before else 0
        if count == len(old.values) or (new and _reading(new) == _reading(old) and _same(new, old)):
            joined.append(old)
        elif new and not count:
            joined.append(new)
        elif new and (old.lacks or new.lacks):
            joined.append(replace(old, lacks={**old.lacks, **new.lacks}))
        elif new and _reading(new) == _reading(old):
            joined.append(replace(old, values=keep(np.r_[old.values[:count], new.values[count:]])))
        else:
            raise InputError(
                old.source,
                f"channel {old.name} changes its rate or its quantity at "
                f"{moment:%Y-%m-%d %H:%M:%S} UTC; send what was recorded before and after "
                "as two records",
            )
    return joined


def _reading(trace: Trace) -> tuple[object, ...]:
    return trace.quantity, trace.rate_hz, trace.start, len(trace.values), dict(trace.lacks)


def _same(first: Trace, second: Trace) -> bool:
    return np.array_equal(first.values, second.values, equal_nan=True)
