"""What a model leaves wanders slowly, so a step that is lost in a year's scatter can be plain
against the day before it. These are the changes from one day to the next that show it."""

from collections.abc import Mapping, Sequence

import numpy as np

from domain.trace import Samples
from inference.novelty.inputs import Design, Flags, Input, design, trailing_mean, trailing_sum

DAY_HOURS = 24
# Of the usual readings in the chart's 18 hours. With fewer, the day's cycle would not cancel.
FEWEST_SHARE = 0.9


def daily_change(values: Samples, readings_per_window: float) -> Samples:
    """The mean of the last 24 hours, less that of the 24 before."""
    means, counts = trailing_mean(values, DAY_HOURS)
    means[counts < FEWEST_SHARE * readings_per_window] = np.nan
    change = np.full(means.shape, np.nan)
    change[..., DAY_HOURS:] = means[..., DAY_HOURS:] - means[..., :-DAY_HOURS]
    return change


def day_on_day(
    inputs: Sequence[Input],
    columns: Mapping[Input, Samples],
    target: Samples,
    frosty: Flags,
    readings_per_window: float,
) -> tuple[Design, Samples]:
    """The daily change of a series' inputs, at the hours when it was read; and its own.

    All the inputs from one gauge share a bit, which keeps the subsets few."""
    names = list(dict.fromkeys(each.name for each in inputs))
    bits = np.array([1 << names.index(e.name) for e in inputs for _ in columns[e]], np.intp)
    read = np.where(np.isfinite(target), design(inputs, columns, len(target)).columns, np.nan)
    changes = daily_change(read, readings_per_window)
    lacking = np.bitwise_or.reduce(np.isnan(changes) * bits[:, None], axis=0)
    moved = Design(changes, bits, (1 << len(names)) - 1 & ~lacking, on_either_day(frosty))
    return moved, daily_change(target, readings_per_window)


def on_either_day(flags: Flags) -> Flags:
    return trailing_sum(flags, 2 * DAY_HOURS) > 0
