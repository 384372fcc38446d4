"""The indexes of a structure's worst direction, which is how people are shown them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from domain import live
from domain.damage import DamageClass, Value
from domain.ticks import RATE_HZ, tick_at
from shm_portal.display.bins import listed
from shm_portal.live import reading
from shm_portal.live.indexes import WINDOWS, Indexes
from shm_portal.live.models import Event


class IndexHistory(Value):
    """Of the worst direction at each time. Null is where no estimate could be made."""

    times_s: list[float] = Field(description="Seconds since 1970, UTC. They skip over a gap.")
    merged: list[float | None] = Field(description="The live damage index, from 0 to 1.")
    by_window: list[list[float | None]] = Field(description="At each time: over 1, 3 and 5 s.")
    damage_index: list[float | None] = Field(description="Park-Ang.")
    trusted: list[bool] = Field(description="False where the sensors do not bear the index out.")


@dataclass(frozen=True, eq=False)
class Worst:
    ticks: NDArray[np.int64]
    merged: NDArray[np.floating]
    by_window: NDArray[np.floating]  # (n, 3)
    damage_index: NDArray[np.floating]
    trusted: NDArray[np.bool_]

    @classmethod
    def of(cls, indexes: Indexes) -> Self:
        if not indexes.merged.size:
            none = np.empty(0)
            return cls(none.astype(np.int64), none, np.empty((0, WINDOWS)), none, none > 0)
        at = np.nan_to_num(indexes.merged, nan=-1).argmax(axis=0), np.arange(len(indexes.ticks))
        merged = indexes.merged[at]
        # A low index is only as good as the most doubtful direction, which may hide a high one.
        trusted = np.where(
            merged < live.INDEX_LIMITS[0], indexes.trusted.all(axis=0), indexes.trusted[at]
        )
        # A doubtful direction's may be a sensor's tilt, and must not pass under another's trust.
        counts = indexes.trusted | ~trusted
        damage_index = np.fmax.reduce(np.where(counts, indexes.damage_index, np.nan))
        return cls(indexes.ticks, merged, indexes.by_window[at], damage_index, trusted)

    @classmethod
    def during(cls, event: Event) -> Self:
        ends = [tick_at(end) for end in (event.start, event.end) if end]
        return cls.of(reading.indexes(event.structure, *ends))

    def history(self, after_tick: int = 0) -> IndexHistory:
        new = self.ticks > after_tick
        return IndexHistory(
            times_s=(self.ticks[new] / RATE_HZ).tolist(),
            merged=listed(self.merged[new]),
            by_window=listed(self.by_window[new]),
            damage_index=listed(self.damage_index[new]),
            trusted=self.trusted[new].tolist(),
        )

    def disagreements(self, place: int, verdict: DamageClass, in_event: bool) -> list[str]:
        return live.disagreements(
            verdict,
            float(self.merged[place]),
            self.by_window[place].tolist(),
            float(self.damage_index[place]),
            bool(self.trusted[place]),
            in_event,
        )
