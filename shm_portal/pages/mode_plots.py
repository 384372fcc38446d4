"""Frequency against time and against temperature, and an identification's diagram."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from domain.hourly import start_of
from domain.modes import Diagram, Identification
from domain.trace import Samples
from shm_portal.display import slow
from shm_portal.pages.clock_ticks import calendar_ticks
from shm_portal.pages.monitoring_lines import line
from shm_portal.pages.plotting import Json, Panel, bands, packed, stacked

HEIGHT_PX, TOP_PX = 190, 8
BUCKETS, CELLS = 500, (90, 50)
NEAREST_READING_H = 3
LEAST_RANGE = 0.01  # of the frequency, or its last digit would fill the plot
MAIN, FAINT, REJECTED = "var(--series-0)", "var(--series-1)", "var(--series-3)"


def against_time(
    first_hour: int, frequencies_hz: Samples, quake_hours: Sequence[float], zone_name: str
) -> Json:
    """The axis counts hours from the first."""
    window, axis = (0.0, float(len(frequencies_hz))), _frequency_axis(frequencies_hz)
    hours, kept_hz = line(frequencies_hz, BUCKETS)
    trace = _dots(hours, kept_hz, MAIN, "%{y:.4~r} Hz")
    trace |= {"mode": "lines+markers", "line": {"color": MAIN, "width": 1}}
    trace["marker"]["size"] = 5 if len(hours) < 200 else 2.5
    spans = np.repeat(np.subtract(quake_hours, first_hour), 2)
    quakes = bands("quakes", "An earthquake was recorded", "severe", spans, window, axis["range"])
    ticks = calendar_ticks(start_of(first_hour), (0, window[1] * 3600), 4, zone_name)
    ticks |= {"tickvals": [at_s / 3600 for at_s in ticks["tickvals"]], "ticksuffix": ""}
    figure = stacked([[Panel("", TOP_PX, HEIGHT_PX, axis, [*quakes, trace])]], window, ticks)
    return _closest(figure, 4) | {"first_hour": first_hour}


def against_temperature(
    frequencies_hz: Samples, temperatures_c: Samples, recent_from: int
) -> Json | None:
    """None if no hour has both. Hours from `recent_from` on stand out."""
    unit = slow.unit_of("temperature")
    degrees = unit.from_si(_bridged(temperatures_c))
    hours = np.flatnonzero(np.isfinite(frequencies_hz + degrees))
    if not len(hours):
        return None
    traces = []
    for part, colour in zip(
        np.split(hours, [np.searchsorted(hours, recent_from)]), (FAINT, MAIN), strict=True
    ):
        kept = part[one_in_each_cell(degrees[part], frequencies_hz[part])]
        words = "%{y:.4~r} Hz at %{x:.1f} " + unit.symbol
        traces.append(_dots(degrees[kept], frequencies_hz[kept], colour, words))
    low, high = degrees[hours].min(), degrees[hours].max()
    panel = Panel("", TOP_PX, HEIGHT_PX, _frequency_axis(frequencies_hz), traces)
    across = {"ticksuffix": f" {unit.symbol}", "fixedrange": True, "nticks": 5, "tickangle": 0}
    return _closest(stacked([[panel]], (float(low) - 1, float(high) + 1), across), 4)


def one_in_each_cell(xs: Samples, ys: Samples) -> NDArray[np.intp]:
    """Fewer points with the same outline: every lone one stays, and so do the four extremes."""
    if len(xs) <= math.prod(CELLS) // 4:
        return np.arange(len(xs))
    columns, rows = (
        ((values - values.min()) / (np.ptp(values) or 1) * (count - 1)).astype(int)
        for values, count in zip((xs, ys), CELLS, strict=True)
    )
    latest = np.full(CELLS, -1)
    latest[columns, rows] = np.arange(len(xs))
    return np.union1d(latest[latest >= 0], [xs.argmin(), xs.argmax(), ys.argmin(), ys.argmax()])


def stabilisation(found: Identification, diagram: Diagram) -> Json:
    """The spectrum over the poles, on one logarithmic axis of frequency."""
    curve = _dots(diagram.spectrum_hz, diagram.spectrum_db, MAIN, "%{x:.4~r} Hz: %{y:.0f} dB")
    curve |= {"mode": "lines", "line": {"color": MAIN, "width": 1.25}}
    spectrum = Panel("", 22, 170, {"title": {"text": "Power, dB"}, "nticks": 5}, [curve])
    poles = Panel("", 14, 230, {"title": {"text": "Model order"}, "rangemode": "tozero"})
    pole_hz, orders = np.array(diagram.pole_hz), np.array(diagram.pole_orders)
    is_stable = np.array(diagram.pole_is_stable, dtype=bool)
    for which, colour in ((~is_stable, FAINT), (is_stable, MAIN)):
        poles.traces.append(
            _dots(pole_hz[which], orders[which], colour, "%{x:.4~r} Hz, order %{y}")
        )
    poles.traces[0]["marker"]["size"] = 2.5

    modes_hz = [mode.frequency_hz for mode in found.modes]
    for lines_hz, colour, dash in (
        (modes_hz, FAINT, "solid"),
        (found.harmonics_hz, REJECTED, "dash"),
    ):
        style = {
            "type": "line",
            "layer": "below",
            "line": {"color": colour, "width": 1, "dash": dash},
        }
        for hz in lines_hz:
            poles.shapes.append(style | {"x0": hz, "x1": hz, "y0": 0, "y1": 1})
    window = math.log10(found.band_hz[0]), math.log10(found.band_hz[1])
    ticks = {"type": "log", "ticksuffix": "", "tickformat": ".4~r", "nticks": 5, "tickangle": 0}
    ticks |= {"minorloglabels": "complete", "title": {"text": "Frequency, Hz", "standoff": 4}}
    figure = stacked([[spectrum, poles]], window, ticks)
    for shape in figure["layout"]["shapes"]:
        shape["yref"] = "paper"
        shape["y0"], shape["y1"] = figure["layout"]["yaxis2"]["domain"][0], 1
    return _closest(figure, 14)


def _bridged(values: Samples) -> Samples:
    """A thermometer need not be read in the very hour of the mode."""
    read = np.flatnonzero(np.isfinite(values))
    nearby = np.convolve(np.isfinite(values), np.ones(2 * NEAREST_READING_H + 1), "full")
    is_near = nearby[NEAREST_READING_H:-NEAREST_READING_H] > 0
    if not len(read):
        return values
    return np.where(is_near, np.interp(np.arange(len(values)), read, values[read]), np.nan)


def _frequency_axis(frequencies_hz: Samples) -> Json:
    low, high = float(np.nanmin(frequencies_hz)), float(np.nanmax(frequencies_hz))
    margin = 0.08 * (high - low) + max(LEAST_RANGE * abs(high) - (high - low), 1e-9) / 2
    return {"range": (low - margin, high + margin), "nticks": 5, "title": {"text": "Hz"}}


def _dots(xs: ArrayLike, ys: ArrayLike, colour: str, words: str) -> Json:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": packed(xs, "f4"),
        "y": packed(ys, "f4"),
        "marker": {"color": colour, "size": 4, "line": {"width": 0}},
        "hovertemplate": f"{words}<extra></extra>",
    }


def _closest(figure: Json, below_px: int) -> Json:
    figure["layout"] |= {"hovermode": "closest"}
    figure["layout"]["margin"] |= {"l": 60, "r": 18, "b": below_px}
    return figure
