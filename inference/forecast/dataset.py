"""Windows from simulated cases, made by the code that serves a stream.

A case has one split and, in training, one head, before any window is cut from it.
"""

from enum import IntEnum
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from domain.damage_index import DAMAGED_FROM
from domain.ticks import RATE_HZ
from inference.batches import Arrays, Progress, Split, in_batches, joined, kept
from inference.causal import State
from inference.causal.grid import Block
from inference.causal.plan import plan_of
from inference.evidence.measure import measure
from inference.forecast import energy, tracking
from inference.forecast.attribution import inputs_of
from inference.forecast.cases import LEAD_IN_TICKS, Case, Recipe, cases
from inference.forecast.features import features_of, stacked, state_of_record
from inference.forecast.linear import LEAD_TICKS

FIRST_TICK = LEAD_IN_TICKS - 2 * RATE_HZ
FORECAST_WINDOWS = 48  # from each case
DAMAGE_WINDOWS = 5


class Head(IntEnum):
    FORECAST = 0
    INDEX = 1
    CLASS = 2
    WEIGHT = 3


HEAD_SHARES = (0.42, 0.24, 0.2, 0.14)  # of the cases


def picked(rows: Arrays, chosen: np.ndarray) -> Arrays:
    return {key: values[chosen] for key, values in rows.items()}


def live_rows(case: Case, ticks: np.ndarray) -> Arrays:
    """A window ends just before each of these rising ticks, and its future begins with it."""
    plan = plan_of(case.structure)
    block = Block(0, np.array([trace.values for trace in case.traces]))
    states, pieces = [tracking.start(plan)], []
    for first, stop in zip((0, *ticks), (*ticks, block.stop_tick), strict=True):
        state, signals = tracking.advance(plan, states[-1], block.between(first, stop))
        states.append(state)
        pieces.append(signals[0])
    whole, state = np.hstack(pieces), stacked(states[1:-1])
    sizes = np.sqrt((whole[:3, FIRST_TICK:] ** 2).mean(axis=1))
    _, ultimate_drift, height_m, _, _ = state["capacity"][0]
    return _rows(case, state, case.true_index[ticks - 1], is_record=False) | {
        "future": whole.T[ticks[:, None] + np.arange(LEAD_TICKS)].astype(np.float32),
        "sizes": np.tile([*sizes, sizes[0] / height_m / ultimate_drift], (len(ticks), 1)),
    }


def record_row(case: Case) -> Arrays:
    """As a verdict measures it. Nothing, if that finds no two levels to trust."""
    evidence = measure(case.structure, case.traces)
    for axis in evidence.axes:
        if loop := energy.of_axis(case.structure, axis, evidence.rate_hz):
            state = state_of_record(case.structure, axis, loop, evidence.rate_hz)
            rows = _rows(case, state, case.true_index[-1:], is_record=True)
            # A baseline: the measured drift as a share of the ultimate.
            share = (axis.peak_drift or 0.0) / loop.capacity.ultimate_drift
            return rows | {
                "measured_share": np.array([share]),
                "has_unseen_storeys": np.array([loop.has_unseen_storeys]),
                "attributes": inputs_of(axis, evidence.rate_hz)[None],
            }
    return {}


def random_ticks(rng: Generator, case: Case, count: int) -> np.ndarray:
    return np.sort(rng.integers(FIRST_TICK, len(case.true_index) - LEAD_TICKS, count))


def training_rows(
    recipe: Recipe, split: Split, seed: int, count: int, progress: Progress, work: Path | None
) -> Arrays:
    """With `work`, batches are kept there for the next call."""
    batch = partial(_training_batch, recipe)
    return joined(
        in_batches(partial(kept, work, batch) if work else batch, split, seed, count, progress)
    )


def _training_batch(recipe: Recipe, rng: Generator, count: int) -> Arrays:
    heads = rng.choice(len(Head), count, p=HEAD_SHARES)
    drawn = zip(cases(rng, count, recipe), heads, strict=True)
    return joined(_for_head(rng, case, Head(head)) for case, head in drawn)


def _for_head(rng: Generator, case: Case, head: Head) -> Arrays:
    count = FORECAST_WINDOWS if head == Head.FORECAST else DAMAGE_WINDOWS
    rows = live_rows(case, random_ticks(rng, case, count))
    is_idle = head == Head.WEIGHT and rows["estimate"].max() < DAMAGED_FROM / 2
    if head != Head.FORECAST and not is_idle and (record := record_row(case)):
        # A record was filtered whole, so it has no future to learn: only its head reads this row.
        rows = joined([rows, picked(rows, np.array([0])) | record])
    if head == Head.WEIGHT:
        rows = picked(rows, rows["estimate"] >= DAMAGED_FROM)
    return rows | {"head": np.full(len(rows["estimate"]), head.value)}


def _rows(case: Case, state: State, true_index: np.ndarray, is_record: bool) -> Arrays:
    return features_of(state, is_record)._asdict() | {
        "past": state["window"],
        "period_s": state["capacity"][:, -1],
        "true_index": true_index,
        "last_index": np.full(len(true_index), case.true_index[-1]),
    }
