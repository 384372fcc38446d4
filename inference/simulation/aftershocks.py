"""The demo's live structure: everyday motion, and harmless aftershocks that grow rarer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.signal.windows import tukey

from domain.structure import Structure
from domain.ticks import RATE_HZ, moment_of
from domain.trace import STANDARD_GRAVITY_M_S2, Samples, Trace
from inference.simulation import drill
from inference.simulation.background import Background, add

FIRST_AFTER_S = 60  # time to log in
FIRST_LULL_S = 240  # any closer, and two would be grouped as one earthquake
LONGEST_LULL_S = 3 * 86_400
LONGEST_SHAKING_S = 90
MAGNITUDE = 6.0
GROUND_G = 0.028  # at 0.04, the structures near it would owe a record
SEED = 3


def onsets(start_tick: int, stop_tick: int) -> Iterator[int]:
    """Each lull is twice the last, so a month brings some twenty aftershocks."""
    tick, lull_s = start_tick + FIRST_AFTER_S * RATE_HZ, FIRST_LULL_S
    while tick < stop_tick:
        yield tick
        tick, lull_s = tick + lull_s * RATE_HZ, min(2 * lull_s, LONGEST_LULL_S)


class Aftershocks:
    """Any span is the same whenever it is asked for."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self._background = Background(structure, SEED)
        self._shaking = lru_cache(maxsize=2)(self._drawn)

    def traces(self, first_tick: int, stop_tick: int, onset_ticks: Sequence[int]) -> list[Trace]:
        shaking = np.zeros((len(self.structure.channels), stop_tick - first_tick))
        for onset in onset_ticks:
            if first_tick - LONGEST_SHAKING_S * RATE_HZ < onset < stop_tick:
                add(shaking, self._shaking(onset), onset - first_tick)
        quiet = self._background.traces(first_tick, stop_tick)
        return [replace(t, values=t.values + row) for t, row in zip(quiet, shaking, strict=True)]

    def _drawn(self, onset_tick: int) -> Samples:
        rng, ground_m_s2 = np.random.default_rng(onset_tick), GROUND_G * STANDARD_GRAVITY_M_S2
        traces = drill.record(rng, self.structure, MAGNITUDE, ground_m_s2, moment_of(onset_tick))
        count = min(len(traces[0].values), LONGEST_SHAKING_S * RATE_HZ)
        by_name = {trace.name: trace.values[:count] for trace in traces}
        rows = np.array([by_name.get(c.name, np.zeros(count)) for c in self.structure.channels])
        # The background has the sensors' offsets, and neither end may be a step.
        rows -= rows[:, :RATE_HZ].mean(axis=1, keepdims=True)
        return rows * tukey(count, 2 * drill.LEAD_IN_S * RATE_HZ / count)
