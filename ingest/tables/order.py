"""Puts a table's rows in order of time, and finds those that share one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from domain.trace import Samples
from ingest.tables.table import Indexes

AreCopies = Callable[[Indexes, Indexes], bool]  # whether two sets of rows hold the same values
RARE_SHARE = 0.02
_WILD_STEPS = 10


@dataclass(frozen=True)
class Order:
    rows: Indexes  # one for each time, earliest first
    twins: Indexes  # the other rows
    twin_of: Indexes  # for each, the place in `rows` of the row whose time it shares


def rising_rows(times: Samples) -> Indexes:
    """Turns a newest-first table round, and leaves out a lone row whose stamp is a slip."""
    rows, steps = np.arange(len(times), dtype=np.int32), np.diff(times)
    if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0):
        rows, steps = rows[::-1], -steps[::-1]
    if not steps.any():
        raise ValueError("has the same time on every row")
    usual = usual_step(steps)
    far = np.flatnonzero(np.abs(steps[:-1]) > _WILD_STEPS * usual)
    # Its neighbours leave room for just one row, and the next lies on the same side.
    is_slip = np.abs(steps[far] + steps[far + 1] - 2 * usual) < usual / 2
    return np.delete(rows, far[is_slip] + 1) if is_slip.any() else rows


def usual_step(steps: Samples, share: float = 0.5) -> float:
    some = steps[:: len(steps) // 100_000 | 1]
    some = some[some > 0] if (some > 0).any() else steps[steps > 0]
    return float(np.quantile(some, share, method="lower"))


def in_order(times: Samples, rows: Indexes, lines: Indexes, are_copies: AreCopies) -> Order:
    """`times` are those of `rows`. Refuses where shared times are too many to be an accident."""
    is_late = np.append(False, times[1:] <= np.maximum.accumulate(times)[:-1])
    late = np.flatnonzero(is_late)
    order = _ordered(_settled(times, is_late), rows)
    twins = order.twins

    repeats = np.flatnonzero(times[1:] == times[:-1]) + 1
    is_coarse = len(repeats) > max(RARE_SHARE * len(times), 2)
    is_restart = 4 * len(twins) > len(times)
    if (is_coarse or is_restart) and not are_copies(order.twins, order.rows[order.twin_of]):
        if 2 * len(repeats) >= len(twins):
            raise ValueError(
                f"line {lines[rows[repeats[0]]]} repeats the time of the row before, with other "
                "values, as do many more; write the times with more decimals"
            )
        raise ValueError(
            f"its time runs backward at line {lines[rows[late[0]]]}, and much of it comes twice "
            "with other values; save each recording as a file of its own"
        )
    return order


def _settled(times: Samples, is_late: NDArray[np.bool_]) -> Samples:
    """A late row either repeats a time, to within half a step, or fills a hole."""
    half_step = 0.501 * usual_step(np.diff(times))
    late, on_time = times[is_late], times[~is_late]
    after = np.searchsorted(on_time, late).clip(0, len(on_time) - 1)
    before = np.maximum(after - 1, 0)
    # Not quite half way, so that rounding does not send the rows of one stretch to both sides.
    is_before = late - on_time[before] < 0.999 * (on_time[after] - late)
    nearest = on_time[np.where(is_before, before, after)]
    del on_time
    settled = times.copy()
    settled[is_late] = np.where(np.abs(nearest - late) <= half_step, nearest, late)
    return settled


def _ordered(times: Samples, rows: Indexes) -> Order:
    """Sorts `times` in place."""
    rows = rows[np.argsort(times, kind="stable")]
    times.sort(kind="stable")
    twins = np.flatnonzero(times[1:] == times[:-1]) + 1
    return Order(np.delete(rows, twins), rows[twins], twins - np.arange(len(twins)) - 1)
