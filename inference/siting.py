"""The levels and pairs that an assessment would form from channels, before any record."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domain.channel import Channel
from domain.structure import Structure
from domain.trace import name_key
from inference.evidence import layout
from inference.evidence.layout import Level, Sensor


@dataclass(frozen=True)
class Siting:
    under: Level  # below any isolators
    levels: list[Level]  # the rest, from the lowest up
    pairs: list[tuple[Level, Sensor]]
    base: Level | None
    top: Level | None


def siting(structure: Structure, channels: Sequence[Channel]) -> Siting:
    """Of the channels along one axis."""
    sensors = [
        Sensor(c, np.empty(0), np.empty(0, dtype=bool), (c.logger and name_key(c.logger), 0.0))
        for c in channels
    ]
    under = [s for s in sensors if layout.is_under_isolators(structure, s.channel)]
    levels = layout.levels_of([s for s in sensors if s not in under])
    pairs = layout.pairs_of(structure, levels)
    base = levels[0] if levels and layout.is_base(structure, levels[0]) else None
    top = levels[-1] if levels and (pairs or not base) else None
    return Siting(under, levels, pairs, base, top)
