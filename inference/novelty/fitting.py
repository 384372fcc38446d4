"""Fits a baseline to a healthy period."""

import numpy as np
from threadpoolctl import threadpool_limits

from domain.hourly import WEATHER, Hourly
from domain.novelty import BaselineReport, SeriesReport, WeatherRange
from domain.trace import Quantity
from inference.novelty.healthy import Healthy, healthy_period
from inference.novelty.inputs import YEAR_HOURS, Gauge, Input
from inference.novelty.model import Model, Regression
from inference.novelty.regression import Fitted, fit_series
from inference.novelty.scoring import Scores, score, start
from inference.novelty.stationarity import dickey_fuller

FLAT = "It did not move in the healthy period: check that its sensor works."
WANDERS = "Its residual is not shown to be stationary: it drifted, or the period is too short."
NO_THERMOMETER = (
    "There is no temperature, so a change that the series share is found only if it is large."
)
UNDER_A_YEAR = "It covers less than a year, so a new season may raise false alarms."


def fit(table: Hourly, first_hour: int, stop_hour: int, *, mlp: bool = True) -> Model:
    """Weather from before `first_hour` is used for the lags, where the table has it."""
    first_hour, stop_hour = max(first_hour, table.first_hour), min(stop_hour, table.stop_hour)
    healthy = healthy_period(table, first_hour, stop_hour)
    named = zip(table.names, table.quantities, strict=True)
    watched = {name: quantity for name, quantity in named if quantity not in WEATHER}
    with threadpool_limits(1):  # the matrices are small, and threads would only spin
        fitted = {name: fit_series(name, watched[name], healthy, mlp) for name in healthy.orders}
    notes = {
        NO_THERMOMETER: not healthy.thermometers,
        UNDER_A_YEAR: stop_hour - first_hour < 0.9 * YEAR_HOURS,
    }
    report = BaselineReport(
        first_hour=first_hour,
        stop_hour=stop_hour,
        series=tuple(_report(*each, healthy, fitted.get(each[0])) for each in watched.items()),
        weather=tuple(_range(gauge, healthy) for gauge in healthy.gauges),
        notes=tuple(note for note, holds in notes.items() if holds),
    )
    return Model(report, healthy.gauges, tuple(each.regression for each in fitted.values()))


def detect(table: Hourly, healthy_until_hour: int, *, mlp: bool = True) -> tuple[Model, Scores]:
    """Fits everything before that hour, and scores everything from it on."""
    model = fit(table, table.first_hour, healthy_until_hour, mlp=mlp)
    return model, score(model, table, start(model, table, healthy_until_hour))[0]


def _range(gauge: Gauge, healthy: Healthy) -> WeatherRange:
    now = healthy.columns[Input(name=gauge.name, kind="now")]
    low, high = np.nanmin(now), np.nanmax(now)
    return WeatherRange(name=gauge.name, quantity=gauge.quantity, low=low, high=high)


def _report(name: str, quantity: Quantity, healthy: Healthy, fitted: Fitted | None) -> SeriesReport:
    values = healthy.values(name)
    readings = int(np.isfinite(values).sum())
    if fitted is None:
        left_out = healthy.left_out[name]
        return SeriesReport(name=name, quantity=quantity, readings=readings, left_out=left_out)
    series, test = fitted.regression.series, dickey_fuller(fitted.residual)
    inputs = sum(series.network_inputs, series.inputs)
    is_flat = np.nanmax(values) == np.nanmin(values)
    return SeriesReport(
        name=name,
        quantity=quantity,
        readings=readings,
        note=FLAT if is_flat else WANDERS if test and not test.stationary else "",
        order=healthy.orders[name],
        series_test=dickey_fuller(values),
        residual_test=test,
        predictors=tuple(dict.fromkeys(each.name for each in inputs)),
        candidates=fitted.candidates,
        hidden_units=fitted.hidden_units,
        limit=fitted.limit,
        shared_limit=fitted.shared_limit,
        jump_limit=_jump_limit(fitted.regression),
    )


def _jump_limit(regression: Regression) -> float | None:
    """With all its inputs, in mild weather."""
    limits = [regression.jump_lines.limits[-1], *(net.jump_limits for net in regression.networks)]
    least = float(np.fmin.reduce(limits)[0])
    return least if np.isfinite(least) else None
