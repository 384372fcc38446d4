"""Dated readings a minute or more apart, at uneven times. None is interpolated, and none lost."""

from dataclasses import dataclass

import numpy as np

from domain.trace import Mark, Samples
from ingest import limits
from ingest.tables.order import RARE_SHARE, rising_rows, usual_step
from ingest.tables.table import Indexes

SHORTEST_STEP_S = 55.0
# Each divides an hour, so that a reading stays in its own, whichever file it comes in.
STEPS_S = (3600, 1800, 1200, 900, 600, 300, 120, 60)
_ROOM, _LEAST_ROOM = 12, 100_000  # samples to a row, counting gaps; and in all
_EARLY_S = 5  # by which a reading on the hour may be stamped before it
_SORTED_SHARE = 0.95


@dataclass(frozen=True)
class Slots:
    """What `grid.Grid` is to even times. Readings that share a slot are averaged."""

    rate: float
    first: float
    rows: Indexes
    places: Indexes
    is_jittered: bool
    are_shared: bool

    def apply(self, values: Samples) -> tuple[Samples, tuple[str, ...], tuple[Mark, ...]]:
        values = values[self.rows]
        placed = np.full(int(self.places.max()) + 1, np.nan)
        flags = ["jitter"] * self.is_jittered
        if self.are_shared:
            is_read = ~np.isnan(values)
            values, places = values[is_read], self.places[is_read]
            placed[places] = values
            counts, excess = np.bincount(places), values - placed[places]
            placed[: len(counts)] += np.bincount(places, excess) / counts.clip(1)
            if counts.max(initial=0) > 1:
                flags.append("averaged" if excess.any() else "duplicate")
        else:
            placed[self.places] = values
        return placed, tuple(flags), ()


def is_slow(times_s: Samples) -> bool:
    """Not if many rows share a minute: those are faster samples that lost their seconds."""
    if len(times_s) < 2:
        return True
    some = np.abs(np.diff(times_s[:100_000]))
    step_s = usual_step(some) if some.any() else 0
    return step_s >= SHORTEST_STEP_S and (step_s > 60 or bool(np.mean(some > 0) > 0.7))


def slots(times_s: Samples, origin_s: float) -> Slots:
    """The longest step that keeps nearly all apart, if there is room. `origin_s` is Unix time."""
    rows: Indexes = np.arange(len(times_s))
    ways = np.sign(np.diff(times_s))
    # Only among rows that are in order can a stamp be told to be a slip.
    if len(ways) > 3 and max(np.mean(ways >= 0), np.mean(ways <= 0)) >= _SORTED_SHARE:
        rows = rising_rows(times_s)
    distinct_s = np.unique(times_s[rows]) + origin_s
    span_s = distinct_s[-1] - distinct_s[0]
    room = min(max(_ROOM * len(rows), _LEAST_ROOM), limits.MAX_CHANNEL_SAMPLES - 2)
    for step_s in (step for step in STEPS_S if step == STEPS_S[0] or span_s / step <= room):
        shared = np.count_nonzero(np.diff((distinct_s + _EARLY_S) // step_s) == 0)
        if shared <= RARE_SHARE * len(distinct_s):
            break
    places, late_s = np.divmod(times_s[rows] + origin_s + _EARLY_S, step_s)
    first = places.min()
    return Slots(
        rate=1 / step_s,
        first=float(first * step_s - origin_s),
        rows=rows,
        places=(places - first).astype(np.int64),
        is_jittered=bool((np.abs(late_s - _EARLY_S) > 1).any()),
        are_shared=len(np.unique(places)) < len(places),
    )
