"""Stretches of simulated streams to train on. A row holds one for each of two perturbed copies."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from domain.ticks import RATE_HZ
from inference.batches import Arrays, Progress, Split, in_batches, joined, kept
from inference.causal.grid import HOP_TICKS, Block
from inference.causal.plan import Plan, plan_of
from inference.causal.scale import drift_knots, index_of
from inference.simulation import sensors
from inference.simulation.population import Shaking
from inference.stream import features
from inference.stream.copies import pairs
from inference.stream.features import FRAMES_PER_HOP
from inference.stream.inputs import KNOT_INDEXES
from inference.stream.recordings import LEAD_IN_S, Recording, recorded, spread_levels

ROW_HOPS = 28
SETTLING_HOPS = 3  # a row starts from an empty network, and these are not scored
# The shares of rows that have each trouble.
COLD, NOISY, SLOW, GAPPED, DEAD, ONE_LEVEL = 0.3, 0.3, 0.05, 0.06, 0.03, 0.16
FILTERED = 0.4  # by an agency and without phase shift, as a replayed record may have been


def dataset(
    split: Split, seed: int, cases: int, progress: Progress, work: Path | None = None
) -> Arrays:
    """With `work`, batches are kept there for the next call."""
    make = partial(kept, work, _batch) if work else _batch
    return joined(in_batches(make, split, seed, cases, progress))


def _batch(rng: Generator, count: int) -> Arrays:
    return rows_of(rng.spawn(1)[0], pairs(rng, count))


def rows_of(rng: Generator, copies: Iterable[tuple[Shaking, Shaking]]) -> Arrays:
    """Two rows for each pair: one from an array of up to eight sensors, one from any layout."""
    rows = []
    for pair in copies:
        storeys = len(pair[0].true.frame.heights_m)
        count = 8 if rng.random() < 0.7 else int(rng.integers(4, 8))
        layouts = (
            sensors.ONE_LEVEL_LAYOUTS if rng.random() < ONE_LEVEL else sensors.MEASURING_LAYOUTS
        )
        for levels in (spread_levels(storeys, count), sensors.draw_levels(rng, storeys, layouts)):
            rows.append(_row(rng, pair, levels))
    return joined(rows)


def _row(rng: Generator, pair: tuple[Shaking, Shaking], levels: list[int]) -> Arrays:
    structure = pair[0].structure
    if rng.random() < 0.2:
        measured_hz = round(rng.lognormal(0, 0.07) / pair[0].true.period_s, 3)
        structure = structure.model_copy(update={"frequencies_hz": (measured_hz,)})
    lead_in_s = 0 if rng.random() < COLD else LEAD_IN_S
    slowest_hz = rng.uniform(20, 40) if rng.random() < SLOW else None
    how = levels, lead_in_s, slowest_hz, FILTERED
    copies = [recorded(rng, shaking._replace(structure=structure), *how) for shaking in pair]
    if rng.random() < NOISY:
        snr_db = 7 + 30 * rng.random() ** 2
        copies = [copy.with_noise(rng, snr_db) for copy in copies]
    begins, ends = copies[0].ticks_at(0.01, 0.99)
    middle = rng.uniform(begins, max(ends, begins + 6 * RATE_HZ))
    last_hop = (copies[0].block.stop_tick - 1) // HOP_TICKS
    first_hop = max(min(int(middle / HOP_TICKS) - ROW_HOPS * 2 // 3, last_hop - ROW_HOPS), 0)
    # Old recorders start on their trigger.
    first_tick = int(copies[0].ticks_at(1e-3)[0]) if not lead_in_s and rng.random() < 0.4 else None
    lost = _lost(rng, copies[0].block, begins, ends)
    if first_tick:
        lost[:, :first_tick] = True
    plan = plan_of(copies[0].structure)
    stretches = []
    for copy in copies:
        block = replace(copy.block, values=np.where(lost, np.nan, copy.block.values))
        stretches.append(_stretch(plan, replace(copy, block=block), first_hop))
    return {key: np.array([[stretch[key] for stretch in stretches]]) for key in stretches[0]}


def _lost(rng: Generator, block: Block, begins: float, ends: float) -> np.ndarray:
    lost = np.zeros(block.values.shape, dtype=bool)
    if rng.random() < GAPPED:
        for _ in range(rng.integers(1, 4)):
            first = int(rng.uniform(begins, ends)) - block.first_tick
            channels = slice(None) if rng.random() < 0.6 else rng.integers(len(lost))
            lost[channels, first : first + int(100 ** rng.random())] = True
    if len(lost) > 1 and rng.random() < DEAD:
        lost[rng.integers(len(lost))] = True
    return lost


def _stretch(plan: Plan, recording: Recording, first_hop: int) -> Arrays:
    """The hops after `first_hop`. Past the recording's end they are not scored."""
    ticks = (first_hop + 1 + np.arange(ROW_HOPS)) * HOP_TICKS
    block = recording.block.between(recording.block.first_tick, ticks[-1] + 1)
    _, frames = features.step(plan, features.start(plan), block)
    wanted = first_hop * FRAMES_PER_HOP + 1 + np.arange(ROW_HOPS * FRAMES_PER_HOP)
    taken = (wanted - frames.first_number).clip(max=frames.peak.shape[1] - 1)
    hops = taken[FRAMES_PER_HOP - 1 :: FRAMES_PER_HOP]
    thresholds = plan.axes[0].thresholds
    peak, energy = frames.peak[0, hops], frames.energy[0, hops]
    true = recording.true_index(ticks)
    scored = (ticks < block.stop_tick) & (peak > 0) & (np.arange(ROW_HOPS) >= SETTLING_HOPS)
    true_drift = np.interp(true, KNOT_INDEXES, drift_knots(thresholds)) / thresholds.minor
    return {
        "inputs": frames.inputs[0, taken].astype(np.float16),
        "measured": index_of(peak * thresholds.minor, thresholds).astype(np.float32),
        "true": true.astype(np.float32),
        "scored": scored.astype(np.float32),
        "drift_per_energy": (true_drift / energy.clip(1e-12)).astype(np.float32),
    }
