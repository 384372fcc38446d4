"""One slow series with its prediction, residual and control chart, over the weather."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from django.db.models import Q
from django.utils import timezone
from numpy.typing import NDArray

from domain.hourly import HOUR, WEATHER, hour_at, start_of
from domain.novelty import SeriesReport
from domain.trace import Quantity, Samples
from inference.signals import runs
from shm_portal.display import slow, times
from shm_portal.monitoring import stretches
from shm_portal.monitoring.models import Baseline, StretchScores, Watch
from shm_portal.monitoring.status import when
from shm_portal.pages import monitoring_lines as lines
from shm_portal.pages.clock_ticks import calendar_ticks
from shm_portal.pages.plotting import Json, Panel, Window, bands, packed, stacked
from shm_portal.series import reading
from shm_portal.series.models import Series
from shm_portal.structures.models import Structure
from shm_portal.triage.models import IS_HARMFUL

HOUR_S = 3600
SHORTEST_HOURS = 24
HEADING_PX, READINGS_PX, SCORES_PX, WEATHER_PX = 30, 170, 100, 64
PX_PER_TICK = 90
MOST_WEATHER = 3  # panels of one kind
FEW_POINTS = 120  # drawn as dots too


@dataclass(frozen=True)
class View:
    """The hours shown, on an axis that counts seconds from `origin_hour`."""

    origin_hour: int
    first_hour: int
    stop_hour: int
    width_px: int

    @property
    def window(self) -> Window:
        return self.seconds(self.first_hour), self.seconds(self.stop_hour)

    def seconds(self, hour: float) -> float:
        return (hour - self.origin_hour) * HOUR_S

    def line(self, values: Samples, name: str, tone: str, width: float = 1) -> list[Json]:
        hours, kept = lines.line(values, self.width_px // 2)
        times_s, colour = hours * HOUR_S + self.window[0], f"var(--{tone})"
        dots = lines.alone(kept) | (len(kept) <= FEW_POINTS)
        stroke = {"color": colour, "width": width, "simplify": False}
        return [
            {"name": name, "mode": "lines", "line": stroke, "hoverinfo": "y+name"}
            | _points(times_s, kept),
            {"mode": "markers", "marker": {"color": colour, "size": 4}, "hoverinfo": "skip"}
            | _points(times_s[dots], kept[dots]),
        ][: 1 + dots.any()]

    def shade(self, flags: NDArray[np.bool_], name: str, tone: str, heights: Window) -> list[Json]:
        spans_s = np.array(runs(flags), int).reshape(-1, 2) * HOUR_S + self.window[0]
        return bands(name, name, tone, spans_s, self.window, heights)[:1]


def span_so_far(rows: Sequence[Series]) -> tuple[int, int]:
    """A clock that ran centuries ahead must not crowd out the readings that count."""
    (first, stop), now = reading.span(rows), hour_at(timezone.now())
    return first, min(stop, now + 1) if first <= now else stop


def series_figure(
    structure: Structure,
    rows: Sequence[Series],
    chosen: Series,
    view: View,
    period: tuple[int, int] | None,
) -> Json:
    """With a `period` that is being chosen, that is shaded as healthy and no scores are drawn."""
    stored = StretchScores.objects.filter(stretch__structure=structure, name=chosen.name)
    is_scored = not period and stored.exists()
    first, stop = view.first_hour, view.stop_hour
    shown = list(dict.fromkeys([chosen, *_weather(structure, rows, chosen)]))
    table = reading.table_of(shown, first, stop)
    scores = stretches.scores(structure, chosen.name, first, stop)
    hours = np.arange(first, stop)
    healthy = (period[0] <= hours) & (hours < period[1]) if period else scores.healthy

    def panel(title: str, height_px: int, *drawn: tuple[Samples, str, str]) -> Panel:
        heights = _heights(np.concatenate([values for values, _, _ in drawn]))
        y_axis = {
            "range": heights,
            "nticks": height_px // 20,
            "exponentformat": "none",
            "hoverformat": ".6~r",
        }
        made = Panel(title, HEADING_PX, height_px, y_axis)
        made.traces = [
            t | {"opacity": 0.1} for t in view.shade(healthy, "Healthy", "none", heights)
        ]
        made.traces += [trace for each in drawn for trace in view.line(*each)]
        return made

    symbol, unit = _unit(chosen)
    measured = [(unit.from_si(table.values[0]), "Reading", "series-0")]
    if is_scored:
        measured.insert(0, (unit.from_si(scores.predicted), "Predicted", "predicted"))
    panels = [panel(f"{chosen.name}{symbol}", READINGS_PX, *measured)]
    panels[0].traces += _events(structure, view, panels[0].y_axis["range"])
    if is_scored:
        residual = (scores.residual / unit.size, "Residual", "ink")
        panels.append(panel(f"Residual: reading less prediction{symbol}", SCORES_PX, residual))
        panels.append(_control_chart(scores, view))
    for row, values in zip(shown[1:], table.values[1:], strict=True):
        symbol, unit = _unit(row)
        panels.append(panel(row.name + symbol, WEATHER_PX, (unit.from_si(values), "", "series-2")))

    start, zone_name = start_of(view.origin_hour), times.zone_of(structure)
    ticks = calendar_ticks(start, view.window, max(view.width_px // PX_PER_TICK, 3), zone_name)
    figure = stacked([panels], view.window, ticks)
    figure["layout"]["margin"]["r"] = 16
    return figure | {
        "duration_s": view.seconds(span_so_far(rows)[1]),
        "shortest_s": SHORTEST_HOURS * HOUR_S,
        "start_ms": start.timestamp() * 1000,
        "zone": zone_name,
    }


def _weather(structure: Structure, rows: Sequence[Series], chosen: Series) -> Iterator[Series]:
    """Of each kind, those that predict the series, or else the first."""
    watch = Watch.objects.select_related("baseline").filter(pk=structure.pk).first()
    report = report_of(watch.baseline if watch else None, chosen.name)
    for kind in WEATHER:
        alike = [row for row in (chosen, *rows) if row.quantity == kind]
        used = [row for row in alike if report and row.name in report.predictors]
        yield from used[:MOST_WEATHER] or alike[:1]


def report_of(baseline: Baseline | None, name: str) -> SeriesReport | None:
    reports = baseline.learnt.series if baseline and baseline.learnt else ()
    return next((each for each in reports if each.name == name), None)


def _unit(row: Series) -> tuple[str, slow.Unit]:
    """With its symbol as the end of a title."""
    unit = slow.unit_of(cast(Quantity, row.quantity), row.unit)
    return f" ({unit.symbol})" if unit.symbol else "", unit


def _points(times_s: Samples, values: Samples) -> Json:
    return {"x": packed(times_s, "f8"), "y": packed(values, "f8")}


def _heights(values: Samples) -> Window:
    if not np.isfinite(values).any():
        return -1.0, 1.0
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = 0.08 * (high - low) or 0.1 * abs(high) or 1.0
    return low - margin, high + margin


def _control_chart(scores: stretches.SeriesScores, view: View) -> Panel:
    reach = 1.2 * float(np.fmax.reduce(np.abs(scores.ratio), initial=1.25))
    y_axis = {"range": (-reach, reach), "tickvals": [-1, 1], "hoverformat": ".2f"}
    y_axis["ticktext"] = ["−1", "+1"]
    panel = Panel("Control chart: residual over its limit", HEADING_PX, SCORES_PX, y_axis)
    healthy = view.shade(scores.healthy, "Healthy", "none", (-reach, reach))
    outside = view.shade(scores.outside, "Outside", "reset", (-reach, -0.88 * reach))
    panel.traces = [
        *(trace | {"opacity": 0.1} for trace in healthy),
        *view.shade(scores.alarmed, "Alarm", "severe", (-reach, reach)),
        *(trace | {"opacity": 0.8} for trace in outside),
        *view.line(scores.ratio, "Limits", "ink"),
    ]
    across = {"type": "line", "xref": "paper", "x0": 0, "x1": 1}
    stroke = {"color": "var(--severe)", "width": 1, "dash": "dash"}
    panel.shapes = [across | {"y0": limit, "y1": limit, "line": stroke} for limit in (-1, 1)]
    return panel


def _events(structure: Structure, view: View, heights: Window) -> list[Json]:
    """A line for each earthquake that it felt and each repair."""
    span = start_of(view.first_hour), start_of(view.stop_hour)
    felt = structure.exposures.filter(
        IS_HARMFUL | Q(assessment__isnull=False),
        earthquake__is_drill=False,
        earthquake__is_dated=True,
        earthquake__start__range=span,
    ).select_related("earthquake")
    shocks = [(each.earthquake.start, str(each.earthquake)) for each in felt]
    repairs = structure.repairs.filter(voided_at=None, repaired_at__range=span)
    repaired = [(at, "Repair") for at in repairs.values_list("repaired_at", flat=True)]
    traces: list[Json] = []
    for events, tone, symbol in (
        (shocks, "series-3", "triangle-down"),
        (repaired, "ink", "square"),
    ):
        if not events:
            continue
        hours = [hour_at(at) + (at - start_of(hour_at(at))) / HOUR for at, _ in events]
        times_s, colour = np.array([view.seconds(hour) for hour in hours]), f"var(--{tone})"
        # Plotly reads its labels as HTML.
        labels = [f"{when(at, structure)}<br>{html.escape(s, quote=False)}" for at, s in events]
        top = np.full(len(events), heights[1] - 0.03 * (heights[1] - heights[0]))
        traces += [
            _points(times_s.repeat(3), np.tile([*heights, np.nan], len(events)))
            | {"mode": "lines", "line": {"color": colour, "width": 1}, "hoverinfo": "skip"},
            _points(times_s, top)
            | {"mode": "markers", "marker": {"color": colour, "symbol": symbol, "size": 9}}
            | {"hovertext": labels, "hoverinfo": "text"},
        ]
    return traces
