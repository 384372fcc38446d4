"""The healthy period, cleaned: which series can be modelled, and what they may be given."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from domain.errors import InputError
from domain.hourly import WEATHER, Hourly
from domain.novelty import FEWEST_READINGS, SHORTEST_BASELINE_DAYS
from domain.trace import Quantity, Samples
from inference.novelty.inputs import (
    LAG_HOURS,
    YEAR_HOURS,
    Flags,
    Gauge,
    Indices,
    Input,
    columns_by_input,
    plausible,
    usual_stillness,
)
from inference.novelty.model import MEMORY_HOURS
from inference.novelty.stationarity import integration_order

SOURCE = "the healthy period"
LAGS_COVERED = 10  # a lag is offered only to a baseline so many times as long
FEWEST_FROST_HOURS = 100


@dataclass(frozen=True, eq=False)
class Healthy:
    columns: Mapping[Input, Samples]
    gauges: tuple[Gauge, ...]
    weather: tuple[Input, ...]  # what the period holds enough of to learn from
    orders: Mapping[str, int | None]  # of integration, for each series that can be modelled
    left_out: Mapping[str, str]  # why the others cannot

    @property
    def thermometers(self) -> list[Input]:
        return [Input(name=g.name, kind="now") for g in self.gauges if g.quantity == "temperature"]

    def values(self, name: str) -> Samples:
        return np.asarray(self.columns[Input(name=name, kind="peer")][0])

    def hours_with(self, each: Input) -> Flags:
        return np.asarray(np.isfinite(self.columns[each]).all(axis=0))


def healthy_period(table: Hourly, first_hour: int, stop_hour: int) -> Healthy:
    if all(quantity in WEATHER for quantity in table.quantities):
        raise InputError(SOURCE, "there is no series to watch, other than the weather")
    if stop_hour <= first_hour:
        raise InputError(SOURCE, "there are no readings in the healthy period")
    period = table.between(first_hour - MEMORY_HOURS, stop_hour)
    gauges, orders, left_out, readings = [], {}, {}, {}
    for name, quantity, row in zip(table.names, table.quantities, period.values, strict=True):
        row[:] = plausible(row, quantity) if quantity in WEATHER else row
        row[np.isinf(row)] = np.nan
        values = row[MEMORY_HOURS:]
        lack = _lack(values)
        if not lack:
            values[_outliers(values)] = np.nan
        if quantity in WEATHER:
            if not lack and np.nanmax(values) > np.nanmin(values):
                gauges.append(_gauge(name, quantity, values))
        elif lack:
            left_out[name], readings[name] = lack, int(np.isfinite(values).sum())
        else:
            orders[name] = integration_order(values)
    if not orders:
        fullest = max(readings, key=readings.__getitem__)
        cause = f"the healthy period is too short: {fullest} has {left_out[fullest]}"
        raise InputError(SOURCE, cause)
    columns = {
        each: block[:, MEMORY_HOURS:] for each, block in columns_by_input(period, gauges).items()
    }
    weather = tuple(each for each, block in columns.items() if _is_supported(each, block))
    return Healthy(columns, tuple(gauges), weather, orders, left_out)


def _gauge(name: str, quantity: Quantity, values: Samples) -> Gauge:
    apart = int(np.median(np.diff(np.flatnonzero(np.isfinite(values)))))
    return Gauge(name=name, quantity=quantity, hours_apart=apart, stillness=usual_stillness(values))


def _lack(values: Samples) -> str:
    read = np.flatnonzero(np.isfinite(values))
    if not len(read):
        return "no readings in the healthy period"
    days = (np.ptp(read) + 1) / 24
    if np.ceil(days) < SHORTEST_BASELINE_DAYS:
        return f"healthy readings over only {days:.1f} days, and needs {SHORTEST_BASELINE_DAYS}"
    if len(read) < FEWEST_READINGS:
        return f"healthy readings in only {len(read)} hours, and needs {FEWEST_READINGS}"
    return ""


def _outliers(values: Samples) -> Indices:
    """Hours that stand far from their neighbours, or from nearly all the rest."""
    read = np.flatnonzero(np.isfinite(values))
    known = values[read]
    away = np.abs(known - np.median(sliding_window_view(np.pad(known, 3, "reflect"), 7), axis=1))
    low, high = np.quantile(known, [0.03, 0.97], method="nearest")
    usual = max(np.quantile(away, 0.95, method="lower"), (high - low) / 100)
    far = (away > 5 * usual) | (np.abs(known - (low + high) / 2) > 4 * (high - low))
    return read[far]


def _is_supported(each: Input, block: Samples) -> bool:
    hours = block.shape[1]
    if each.kind == "season":  # in one year it would only learn that year's drift
        return hours >= 1.9 * YEAR_HOURS
    if each.kind == "frost":
        return bool((block[0] < 0).sum() >= FEWEST_FROST_HOURS)
    return each.kind != "peer" and hours >= LAGS_COVERED * LAG_HOURS.get(each.kind, (0,))[-1]
