"""Each column's cells to evenly spaced samples, at the rate of the rows that it fills."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from domain.trace import Mark, Samples
from ingest.tables import grid, rates, slow
from ingest.tables.clock import Clock
from ingest.tables.codes import without_codes
from ingest.tables.order import AreCopies, usual_step
from ingest.tables.table import Column, Indexes

_SPARSE_SHARE = 0.25
_MOST_SHIFT_S = 60.0  # of a slow reading, to put it on its logger's own steps
Fitted = grid.Grid | slow.Slots


@dataclass(frozen=True)
class Placed:
    values: Samples
    rate: float | None = None  # both in the unit of the clock
    first: float = 0.0
    flags: tuple[str, ...] = ()
    marks: tuple[Mark, ...] = ()


class Placer:
    """For the columns that share a set of rows."""

    def __init__(
        self, clock: Clock, rows: Indexes | None, lines: Indexes, columns: Sequence[Column]
    ) -> None:
        self._clock, self._columns, self._lines = clock, columns, lines
        self._times = clock.times if rows is None else clock.times[rows]
        self._rows = _among(clock.rows, rows)  # in the table
        self._last_sparse: tuple[Indexes, Fitted] | None = None

    def place(self, values: Samples, is_blank: NDArray[np.bool_] | None) -> Placed | None:
        """Given a whole column, with NaN in its blank cells. None for too few samples."""
        if self._rows is not None:
            values = values[self._rows]
            is_blank = None if is_blank is None else is_blank[self._rows]
        fewest = 1 if self._is_slow else 2
        if len(values) < fewest:
            return None
        filled = self._filled(values, is_blank)
        if filled is None:
            return _placed(self._shared, values)
        if len(filled) < fewest:
            return None
        if 2 * np.count_nonzero(np.diff(filled) == 1) >= len(filled) - 1 and self._is_even:
            placed = _placed(self._shared, values)
            return placed if is_blank is None else self._trimmed(placed, filled)
        if not (self._last_sparse and np.array_equal(self._last_sparse[0], filled)):
            self._last_sparse = filled, self._fit(filled)
        return _placed(self._last_sparse[1], values[filled])

    def _filled(self, values: Samples, is_blank: NDArray[np.bool_] | None) -> Indexes | None:
        """The rows on which the channel took a sample, unless that may be all."""
        if not self._clock.is_seconds:
            return None  # one given rate has to serve every column
        if is_blank is None or not is_blank.any():
            if np.isnan(values[:: len(values) // 1000 | 1]).mean() < _SPARSE_SHARE:
                return None
            is_blank = np.isnan(values)
            if np.count_nonzero(~is_blank) < 3:
                return None
        return np.flatnonzero(~is_blank)

    @cached_property
    def _is_slow(self) -> bool:
        return bool(self._clock.origin) and slow.is_slow(self._times)

    @cached_property
    def _shared(self) -> Fitted:
        return self._fit(None)

    @cached_property
    def _is_even(self) -> bool:
        try:
            shared = self._shared
        except ValueError:
            return False
        return isinstance(shared, grid.Grid) and not (shared.is_jittered or shared.order)

    def _fit(self, filled: Indexes | None) -> Fitted:
        rows = _among(self._rows, filled)
        times = self._times if filled is None else self._times[filled]

        def are_copies(these: Indexes, those: Indexes) -> bool:
            pair = [own if rows is None else rows[own] for own in (these, those)]
            columns = (column.numbers().to_numpy() for column in self._columns)
            return all(np.array_equal(c[pair[0]], c[pair[1]], equal_nan=True) for c in columns)

        lines = self._lines if rows is None else self._lines[rows]
        origin, noise = self._clock.origin, self._clock.noise
        try:
            if origin and slow.is_slow(times):
                return _slow_fit(times, lines, noise, origin.timestamp(), are_copies)
            return grid.fit(times, lines, noise, bool(origin), are_copies)
        except ValueError:
            steps = np.diff(times)
            if not (self._clock.lacks and (np.abs(steps) > 60).any() and (steps > 0).any()):
                raise
            # The zone or the order of day and month may explain the jump, and is asked for.
            return grid.Grid(1 / usual_step(steps), float(times[0]))

    def _trimmed(self, placed: Placed, filled: Indexes) -> Placed:
        """A channel that starts late or ends early. One blank cell is only a gap."""
        shared, length = self._shared, len(self._times)
        if isinstance(shared, slow.Slots) or shared.rows is not None:
            return placed
        first = filled[0] if filled[0] > 1 else 0
        last = filled[-1] if filled[-1] < length - 2 else length - 1
        if shared.places is not None:
            first, last = shared.places[[first, last]]
        return Placed(
            placed.values[first : last + 1], shared.rate, shared.first + first / shared.rate
        )


def _slow_fit(
    times_s: Samples, lines: Indexes, noise: float, origin_s: float, are_copies: AreCopies
) -> Fitted:
    """On the logger's own steps if every reading is close to one, and else in slots."""
    distinct_s = np.unique(times_s)
    if len(times_s) - len(distinct_s) > max(len(times_s) / 4, 2):
        grid.fit(times_s, lines, noise, True, are_copies)  # refuses all but copies
    elif len(distinct_s) == len(times_s) > 1:
        with suppress(ValueError):
            own = grid.fit(times_s, lines, noise, True, are_copies)
            kept_s = times_s if own.rows is None else times_s[own.rows]
            is_whole = len(kept_s) == len(times_s) and not (own.order and len(own.order.twins))
            shift_s = rates.spread(kept_s, own.places, 1 / own.rate)
            if is_whole and not own.evening and shift_s <= min(_MOST_SHIFT_S, 0.5 / own.rate):
                return own
    return slow.slots(times_s, origin_s)


def _placed(fitted: Fitted, values: Samples) -> Placed:
    samples, flags, marks = fitted.apply(without_codes(values))
    return Placed(samples, fitted.rate, fitted.first, flags, marks)


def _among(outer: Indexes | None, inner: Indexes | None) -> Indexes | None:
    return outer if inner is None else inner if outer is None else outer[inner]
