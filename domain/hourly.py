"""Slow series side by side, as one mean for each hour. Everyday monitoring reads nothing finer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Self

import numpy as np

from domain.trace import Quantity, Samples

HOUR = timedelta(hours=1)
WEATHER: tuple[Quantity, ...] = ("temperature", "humidity")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def hour_at(moment: datetime) -> int:
    """Hour n begins n hours after the Unix epoch."""
    return (moment - _EPOCH) // HOUR


def start_of(hour: int) -> datetime:
    return _EPOCH + int(hour) * HOUR


@dataclass(frozen=True, eq=False)
class Hourly:
    """NaN marks an hour without a reading, so a gauge that is read weekly is mostly NaN."""

    first_hour: int
    names: tuple[str, ...]
    quantities: tuple[Quantity, ...]
    values: Samples  # (series, hours); in SI, or as written where the quantity is "other"

    @property
    def stop_hour(self) -> int:
        return self.first_hour + int(self.values.shape[1])

    def between(self, first_hour: int, stop_hour: int) -> Self:
        """Exactly those hours, with NaN where it does not reach."""
        values = np.full((len(self.names), max(stop_hour - first_hour, 0)), np.nan)
        low, high = max(first_hour, self.first_hour), min(stop_hour, self.stop_hour)
        if low < high:
            shared = self.values[:, low - self.first_hour : high - self.first_hour]
            values[:, low - first_hour : high - first_hour] = shared
        return replace(self, first_hour=first_hour, values=values)

    def only(self, names: Sequence[str]) -> Self:
        rows = [self.names.index(name) for name in names]
        quantities = tuple(self.quantities[row] for row in rows)
        return replace(self, names=tuple(names), quantities=quantities, values=self.values[rows])
