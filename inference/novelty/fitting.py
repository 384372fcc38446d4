"""Fits a baseline to a healthy period."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

from domain.errors import InputError
from domain.hourly import WEATHER, Hourly
from domain.novelty import (
    FEWEST_READINGS,
    SHORTEST_BASELINE_DAYS,
    BaselineReport,
    SeriesReport,
    WeatherRange,
)
from domain.trace import Samples
from inference.novelty.inputs import (
    LAG_HOURS,
    YEAR_HOURS,
    Gauge,
    Input,
    columns_by_input,
    plausible,
    still_for,
)
from inference.novelty.model import MEMORY_HOURS, Model
from inference.novelty.regression import Fitted, Healthy, fit_series
from inference.novelty.scoring import Scores, score, start
from inference.novelty.stationarity import dickey_fuller, integration_order

SOURCE = "the healthy period"
# A lag is offered only to a baseline so many times as long.
LAGS_COVERED = 6
FROST_HOURS = 100


def fit(table: Hourly, first_hour: int, stop_hour: int, *, mlp: bool = True) -> Model:
    """Weather from before `first_hour` is used for the lags, where the table has it."""
    first_hour, stop_hour = max(first_hour, table.first_hour), min(stop_hour, table.stop_hour)
    healthy, gauges, left_out = _healthy(table, first_hour, stop_hour)
    reports, regressions = [], []
    with threadpool_limits(1):  # the matrices are small, and threads would only spin
        for name, quantity in zip(table.names, table.quantities, strict=True):
            if quantity in WEATHER:
                continue
            values = healthy.columns[Input(name=name, kind="peer")][0]
            report = SeriesReport(name=name, quantity=quantity, readings=np.isfinite(values).sum())
            if name in left_out:
                reports.append(report.model_copy(update={"left_out": left_out[name]}))
                continue
            fitted = fit_series(name, quantity, healthy, mlp)
            regressions.append(fitted.regression)
            reports.append(_described(report, values, fitted, healthy.orders[name]))
    ranges = []
    for gauge in gauges:
        now = healthy.columns[Input(name=gauge.name, kind="now")]
        low, high = np.nanmin(now), np.nanmax(now)
        ranges.append(WeatherRange(name=gauge.name, quantity=gauge.quantity, low=low, high=high))
    report_of_all = BaselineReport(
        first_hour=first_hour,
        stop_hour=stop_hour,
        series=tuple(reports),
        weather=tuple(ranges),
        notes=_notes(healthy, stop_hour - first_hour),
    )
    return Model(report_of_all, gauges, tuple(regressions))


def detect(table: Hourly, healthy_until_hour: int, *, mlp: bool = True) -> tuple[Model, Scores]:
    """Fits everything before that hour, and scores everything from it on."""
    model = fit(table, table.first_hour, healthy_until_hour, mlp=mlp)
    return model, score(model, table, start(model, table, healthy_until_hour))[0]


def weather_residual(table: Hourly, name: str, first_hour: int, stop_hour: int) -> Samples:
    """At every hour of the table: the series less a line on the weather, fitted on those hours."""
    named = zip(table.names, table.quantities, strict=True)
    alone = table.only([name, *(other for other, quantity in named if quantity in WEATHER)])
    scores, _ = score(fit(alone, first_hour, stop_hour, mlp=False), alone)
    return alone.values[0] - scores.predicted[0]


def _healthy(
    table: Hourly, first_hour: int, stop_hour: int
) -> tuple[Healthy, tuple[Gauge, ...], dict[str, str]]:
    if all(quantity in WEATHER for quantity in table.quantities):
        raise InputError(SOURCE, "there is no series to watch, other than the weather")
    if stop_hour <= first_hour:
        raise InputError(SOURCE, "there are no readings in it")
    period = table.between(first_hour - MEMORY_HOURS, stop_hour)
    gauges, left_out, orders = [], {}, {}
    for name, quantity, row in zip(table.names, table.quantities, period.values, strict=True):
        row[~np.isfinite(row)] = np.nan
        if quantity in WEATHER:
            row[:] = plausible(row, quantity)
        values = row[MEMORY_HOURS:]
        values[_outliers(values)] = np.nan
        if lack := _lack(values):
            left_out[name] = lack
        elif quantity not in WEATHER:
            orders[name] = integration_order(values)
        elif np.nanmax(values) > np.nanmin(values):
            spacing = np.median(np.diff(np.flatnonzero(np.isfinite(values))))
            still = np.quantile(still_for(values)[np.isfinite(values)], 0.75)
            gauges.append(
                Gauge(
                    name=name,
                    quantity=quantity,
                    readings_per_hour=1 / spacing,
                    longest_still=int(still),
                )
            )
    if not orders:
        watched = [name for name in left_out if table.only([name]).quantities[0] not in WEATHER]
        fullest = max(watched, key=lambda name: np.isfinite(period.only([name]).values).sum())
        raise InputError(SOURCE, f"it is too short: {fullest} has {left_out[fullest]}")
    columns = {
        each: block[:, MEMORY_HOURS:] for each, block in columns_by_input(period, gauges).items()
    }
    thermometers = [Input(name=g.name, kind="now") for g in gauges if g.quantity == "temperature"]
    weather = [each for each, block in columns.items() if _is_supported(each, block)]
    return Healthy(columns, thermometers, weather, orders), tuple(gauges), left_out


def _lack(values: Samples) -> str:
    read = np.flatnonzero(np.isfinite(values))
    if not len(read):
        return "no readings in the healthy period"
    if len(read) < FEWEST_READINGS:
        return f"readings in only {len(read)} of its hours, and needs {FEWEST_READINGS}"
    days = (np.ptp(read) + 1) / 24
    if np.ceil(days) < SHORTEST_BASELINE_DAYS:
        return f"readings over only {days:.1f} days, and needs {SHORTEST_BASELINE_DAYS}"
    return ""


def _outliers(values: Samples) -> Samples:
    """Hours that stand far from their neighbours, or from nearly all the rest."""
    read = np.flatnonzero(np.isfinite(values))
    if len(read) < FEWEST_READINGS:
        return read[:0]
    known = values[read]
    away = np.abs(known - np.median(sliding_window_view(np.pad(known, 3, "reflect"), 7), axis=1))
    low, high = np.quantile(known, [0.03, 0.97], method="nearest")
    usual = max(np.quantile(away, 0.95, method="lower"), (high - low) / 100)
    far = (away > 5 * usual) | (np.abs(known - (low + high) / 2) > 4 * (high - low))
    return read[far] if high > low else read[:0]


def _is_supported(each: Input, block: Samples) -> bool:
    """Whether the baseline holds enough of it to learn from."""
    hours = block.shape[1]
    if each.kind == "season":
        return hours >= 1.9 * YEAR_HOURS
    if each.kind == "frost":
        return bool((block[0] < 0).sum() >= FROST_HOURS)
    return each.kind != "peer" and hours >= LAGS_COVERED * LAG_HOURS.get(each.kind, (0,))[-1]


def _described(
    report: SeriesReport, values: Samples, fitted: Fitted, order: int | None
) -> SeriesReport:
    residual_test, notes = dickey_fuller(fitted.residual), []
    if np.nanmax(values) == np.nanmin(values):
        notes.append("It did not move in the healthy period: check that its sensor works.")
    elif residual_test and not residual_test.stationary:
        notes.append(
            "Its residual is not shown to be stationary: it drifted, or the period is too short."
        )
    if fitted.shared_limit is None:
        notes.append("A change that it shares with its predictors may be missed.")
    inputs = fitted.regression.series.inputs
    return report.model_copy(
        update={
            "note": " ".join(notes),
            "order": order,
            "series_test": dickey_fuller(values),
            "residual_test": residual_test,
            "predictors": tuple(dict.fromkeys(each.name for each in inputs)),
            "candidates": fitted.candidates,
            "hidden_units": fitted.hidden_units,
            "limit": fitted.limit,
            "shared_limit": fitted.shared_limit,
        }
    )


def _notes(healthy: Healthy, hours: int) -> tuple[str, ...]:
    notes = []
    if not healthy.thermometers:
        notes.append("There is no temperature, so only other series can explain the weather.")
    if hours < 0.9 * YEAR_HOURS:
        notes.append("It covers less than a year, so a new season may raise false alarms.")
    return tuple(notes)
