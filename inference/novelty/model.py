"""A fitted baseline: for each series, its regressions and their limits."""

import json
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from safetensors.numpy import load, save

from domain.damage import Value
from domain.novelty import BaselineReport
from domain.trace import Quantity, Samples
from inference.novelty.inputs import LONGEST_LAG_HOURS, Design, Gauge, Indices, Input, trailing_mean

SMOOTHING_HOURS = 18
# No hour counts for more limits than this, so that one spike cannot hold a day's mean up.
MOST_LIMITS = 4.0
# How far past its healthy range a column may go and count as inside, as a share of that range.
RANGE_MARGIN = 0.02
# What is kept of a watched series between two calls, and of the weather.
RECENT_HOURS = 6 * 24
MEMORY_HOURS = LONGEST_LAG_HOURS + 15 * 24


class Watched(Value):
    name: str
    quantity: Quantity
    inputs: tuple[Input, ...]  # weather first, then peers
    jump_inputs: tuple[Input, ...]  # the same, with the lags that tell in a day
    level: float
    readings_per_window: float
    roughness: float  # variance that smoothing takes away, over the variance that it leaves
    stillness: int
    icy_above: float | None  # of a frequency that has no thermometer
    network_inputs: tuple[tuple[Input, ...], ...]

    @property
    def peers(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.inputs if each.kind == "peer")

    @property
    def weather_count(self) -> int:
        return len(self.inputs) - len(self.peers)

    def chart(self, hourly: Samples) -> Samples:
        """From each hour's residual over its limit."""
        means, counts = trailing_mean(hourly.clip(-MOST_LIMITS, MOST_LIMITS), SMOOTHING_HOURS)
        # A mean of fewer readings than usual, as after a gap, is noisier.
        lacking = (1 / counts.clip(1) - 1 / self.readings_per_window).clip(0)
        return np.asarray(means / np.sqrt(1 + self.roughness * lacking))


@dataclass(frozen=True, eq=False)
class Lines:
    """One line for each subset of a series' inputs, so that any of them may go missing."""

    centre: Samples
    spread: Samples
    low: Samples  # of each column in the healthy period, standardised
    high: Samples
    weights: Samples  # (subsets, 1 + columns)
    limits: Samples  # (subsets, 2): in mild weather, and in frost; NaN for one that is not used

    def standardised(self, columns: Samples) -> Samples:
        return (columns - self.centre[:, None]) / self.spread[:, None]

    def predict(self, raw: Design, allowed: Indices) -> tuple[Samples, Samples]:
        """For each subset that is allowed, from what each hour has of it; and the limits."""
        rows = with_ones(np.nan_to_num(self.standardised(raw.columns)))
        predicted = np.empty((len(allowed), len(raw.present)))
        for present in np.unique(raw.present):
            hours = raw.present == present
            predicted[:, hours] = self.weights[allowed & present] @ rows[:, hours]
        return predicted, self.limits[allowed[:, None] & raw.present, raw.frosty.astype(np.intp)]


@dataclass(frozen=True, eq=False)
class Network:
    """An MLP with one hidden layer, beside a direct path."""

    low: Samples
    high: Samples
    hidden: Samples  # (units, 1 + columns)
    output: Samples  # (units,)
    direct: Samples  # (1 + columns,)
    limits: Samples  # in mild weather, and in frost
    jump_limits: Samples

    def predict(self, columns: Samples) -> Samples:
        """NaN outside its training range."""
        inside = np.asarray(
            ((columns >= self.low[:, None]) & (columns <= self.high[:, None])).all(0)
        )
        rows = with_ones(columns[:, inside])
        predicted = np.full(len(inside), np.nan)
        predicted[inside] = self.output @ np.tanh(self.hidden @ rows) + self.direct @ rows
        return predicted


@dataclass(frozen=True, eq=False)
class Regression:
    """Predicts a series less its level."""

    series: Watched
    lines: Lines
    jump_lines: Lines  # of its change from one day to the next, on its inputs' changes
    networks: tuple[Network, ...]


class _Card(Value):
    report: BaselineReport
    gauges: tuple[Gauge, ...]
    series: tuple[Watched, ...]


@dataclass(frozen=True, eq=False)
class Model:
    report: BaselineReport
    gauges: tuple[Gauge, ...]
    regressions: tuple[Regression, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(regression.series.name for regression in self.regressions)

    def to_bytes(self) -> bytes:
        """Safetensors, with the JSON card in its header."""
        series = tuple(regression.series for regression in self.regressions)
        card = _Card(report=self.report, gauges=self.gauges, series=series)
        arrays = {
            f"{index}.{part}.{name}": np.ascontiguousarray(array)
            for index, each in enumerate(self.regressions)
            for part, holder in enumerate((each.lines, each.jump_lines, *each.networks))
            for name, array in vars(holder).items()
        }
        return save(arrays, {"card": card.model_dump_json()})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        content = bytes(content)  # a database may give a memoryview
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        card, arrays = _Card.model_validate_json(header["__metadata__"]["card"]), load(content)

        def read(kind: Any, index: int, part: int) -> Any:
            return kind(*(arrays[f"{index}.{part}.{field.name}"] for field in fields(kind)))

        regressions = tuple(
            Regression(
                series,
                read(Lines, index, 0),
                read(Lines, index, 1),
                tuple(read(Network, index, 2 + part) for part in range(len(series.network_inputs))),
            )
            for index, series in enumerate(card.series)
        )
        return cls(card.report, card.gauges, regressions)


def with_ones(columns: Samples) -> Samples:
    return np.concatenate([np.ones((1, columns.shape[1])), columns])
