"""Samples taken at uneven times, put on even ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domain.trace import Mark, Samples
from ingest import limits

_SUSTAINED_STEPS = 32
_BLOCK = 1 << 18


@dataclass(frozen=True)
class Evening:
    """How to put any column of one time vector on even times, which start at its first."""

    times_s: Samples
    rate_hz: float
    longest_step_s: float  # a longer one is a gap

    @property
    def length(self) -> int:
        return round(float(self.times_s[-1] - self.times_s[0]) * self.rate_hz) + 1

    def apply(self, values: NDArray[Any]) -> Samples:
        """Straight lines between neighbours. Beside a gap, a sample keeps its value."""
        times_s, evened = self.times_s, np.empty(self.length)
        for first in range(0, len(evened), _BLOCK):
            at_s = times_s[0] + np.arange(first, min(first + _BLOCK, len(evened))) / self.rate_hz
            after = np.searchsorted(times_s, at_s).clip(1, len(times_s) - 1)
            since_s, until_s = at_s - times_s[after - 1], times_s[after] - at_s
            early, late = values[after - 1].astype(np.float64), values[after].astype(np.float64)
            between = early + (late - early) * (since_s / (since_s + until_s))
            nearest = np.where(since_s <= until_s, early, late)
            nearest[np.minimum(since_s, until_s) * self.rate_hz > 0.5] = np.nan
            is_bridged = (since_s + until_s <= self.longest_step_s) & (until_s > 0)
            evened[first : first + _BLOCK] = np.where(
                is_bridged & np.isfinite(between), between, nearest
            )
        return evened


def plan(
    times_s: Samples, rate_hz: float | None = None, longest_step_s: float | None = None
) -> Evening:
    """The times must rise. The ValueError's words follow the name of a file."""
    steps_s = np.diff(times_s)
    if not len(steps_s) or not (np.isfinite(steps_s) & (steps_s > 0)).all():
        raise ValueError("has times that do not rise from one sample to the next")
    low_s, usual_s, high_s = np.quantile(steps_s, (0.25, 0.5, 0.75), method="lower")
    # Where a logger speeds up, as on a trigger, its fast part must not be thinned.
    densest_s = densest_step(times_s)
    if densest_s < 0.6 * usual_s:
        low_s = usual_s = high_s = densest_s
    # One lost sample doubles a step, unless the steps scatter so much that it cannot be told.
    own_longest_s = min(max(1.75 * usual_s, high_s + 3 * (high_s - low_s)), 4 * usual_s)
    longest_step_s = longest_step_s or float(own_longest_s)
    if not rate_hz:
        unbroken_s = steps_s[steps_s <= own_longest_s]
        is_steady = np.mean(np.abs(unbroken_s - usual_s) < 1e-6 * usual_s) > 0.9
        step_s = float(f"{usual_s:.9g}" if is_steady else unbroken_s.mean())
        rate_hz = 1 / step_s if is_steady else float(f"{1 / step_s:.5g}")
    if not (times_s[-1] - times_s[0]) * rate_hz < limits.MAX_CHANNEL_SAMPLES:
        raise ValueError(
            f"spans more than the limit of {limits.MAX_CHANNEL_SAMPLES:,} samples, counting gaps; "
            "send it in shorter parts"
        )
    return Evening(times_s, rate_hz, longest_step_s)


def densest_step(times: Samples) -> float:
    """The shortest mean step that is kept up for a while."""
    spans = np.diff(times[::_SUSTAINED_STEPS])
    return float(spans.min(initial=np.inf)) / _SUSTAINED_STEPS


def evened(
    times_s: Samples,
    columns: Sequence[NDArray[Any]],
    *,
    rate_hz: float | None = None,
    longest_step_s: float | None = None,
) -> tuple[float, float, list[Samples], tuple[Mark, ...]]:
    """The rate, the first time, the columns and their `jitter` mark. Raises ValueError.

    A format whose long steps are no gaps, such as a digitised film, gives `longest_step_s`.
    """
    evening = plan(np.asarray(times_s, np.float64), rate_hz, longest_step_s)
    marks = (Mark("jitter", 0.0, evening.length / evening.rate_hz),)
    return evening.rate_hz, float(times_s[0]), [evening.apply(c) for c in columns], marks
