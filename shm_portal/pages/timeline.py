"""A record's signals, drift, resets and attention on one time axis, as a Plotly figure."""

import html
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import cycle

import numpy as np

from domain.assessment import Assessment, Attention, DirectionResult
from domain.damage import DamageClass
from domain.flags import FLAGS
from domain.trace import Mark
from inference.evidence.timeline import Series
from inference.verdict.wording import axis_name
from shm_portal.display import panels
from shm_portal.display.looks import LOOKS
from shm_portal.display.thinning import kept_indices
from shm_portal.pages.plotting import (
    BUCKETS,
    Json,
    Panel,
    Window,
    flag_bands,
    flag_note,
    packed,
    stacked,
)

SIGNAL_PX, ATTENTION_PX = 132, 26
HEADING_PX, ATTENTION_HEADING_PX, NOTES_PX = 66, 32, 22
LINE_STYLES = [(f"var(--series-{n})", dash) for dash in ("solid", "dot") for n in range(4)]


def timeline_figure(
    assessment: Assessment,
    series: Sequence[Series],
    window: Window | None = None,
    shown: Collection[int] | None = None,
    marks: Mapping[str, Sequence[Mark]] | None = None,
) -> Json:
    """`shown` holds indices into `series`; left out, the most telling few are drawn.

    `marks` are by channel, and on the assessment's time axis.
    """
    window = window or (0.0, assessment.duration_s)
    if shown is None:
        shown = panels.most_telling(series)
    groups = [
        list(_panels(assessment, direction, series, window, shown, marks or {}))
        for direction in panels.deciding_first(assessment)
    ]
    return stacked([group for group in groups if group], window) | {
        "duration_s": assessment.duration_s
    }


def _panels(
    assessment: Assessment,
    direction: DirectionResult,
    series: Sequence[Series],
    window: Window,
    shown: Collection[int],
    marks: Mapping[str, Sequence[Mark]],
) -> Iterator[Panel]:
    azimuth_deg = direction.azimuth_deg
    resets_s = [reset.time_s for reset in assessment.resets if reset.azimuth_deg == azimuth_deg]
    for kind in panels.KINDS:
        if not (indices := panels.ranked(series, kind, azimuth_deg)):
            continue
        panel = Panel("", HEADING_PX, SIGNAL_PX, {})
        reach = _draw_series(panel, direction, {i: series[i] for i in indices}, window, shown)
        panel.title = panels.title(kind, direction, reach)
        near = panels.near_thresholds(kind, direction, reach)
        _draw_thresholds(panel, near)
        limit = panels.axis_limit(reach, near)
        panel.y_axis = {"range": [-limit, limit], "nticks": 5, "exponentformat": "none"}
        if kind != "drift":
            for name in (series[index].label for index in indices):
                _draw_marks(panel, name, marks.get(name, ()), window, limit)
        if resets_s:
            panel.traces.append(_reset_trace(resets_s, limit))
        yield panel
    for attention in assessment.attention:
        if attention.azimuth_deg == azimuth_deg and attention.weights:
            title = f"Attention {axis_name(azimuth_deg)}"
            traces, hidden = [_heatmap(attention, window)], {"visible": False, "range": [-0.5, 0.5]}
            yield Panel(title, ATTENTION_HEADING_PX, ATTENTION_PX, hidden, traces)


def _within(window: Window, start_s: float, rate_hz: float) -> slice:
    """With a sample beyond each end, so that a line reaches the plot's edges."""
    first, last = ((edge_s - start_s) * rate_hz for edge_s in window)
    return slice(max(math.floor(first), 0), max(math.ceil(last) + 1, 0))


def _draw_series(
    panel: Panel,
    direction: DirectionResult,
    series: dict[int, Series],
    window: Window,
    shown: Collection[int],
) -> float:
    """Returns the largest size drawn."""
    reach = 0.0
    for (index, one), (colour, dash) in zip(series.items(), cycle(LINE_STYLES)):
        label = panels.label(one, direction)
        panel.keys.append(
            {"id": index, "label": label, "shown": index in shown, "colour": colour, "dash": dash}
        )
        if index not in shown:
            continue
        factor, unit = panels.unit_of(one.kind)
        part = _within(window, one.start_s, one.rate_hz)
        kept = part.start + kept_indices(one.values[part], BUCKETS)
        values = one.values[kept] * factor
        reach = max(reach, panels.peak(values))
        panel.traces.insert(
            0,  # the first series is drawn last, on top
            {
                "type": "scatter",
                "mode": "lines",
                "name": html.escape(label, quote=False),  # Plotly reads labels as HTML
                "x": packed(one.start_s + kept / one.rate_hz, "f8"),
                "y": packed(values, "f4"),
                "line": {"color": colour, "dash": dash, "width": 1.2, "simplify": False},
                "hovertemplate": f"%{{fullData.name}}: %{{y:.3r}} {unit}<extra></extra>",
            },
        )
    return reach


def _draw_marks(
    panel: Panel, channel: str, marks: Sequence[Mark], window: Window, limit: float
) -> None:
    for flag in dict.fromkeys(mark.flag for mark in marks):
        spans_s = [(mark.start_s, mark.end_s) for mark in marks if mark.flag == flag]
        panel.traces += flag_bands(
            flag, FLAGS[flag].effect, channel, spans_s, window, (-limit, limit)
        )
        panel.notes.append(flag_note(flag, FLAGS[flag].effect, channel))
        panel.heading_px = HEADING_PX + NOTES_PX


def _draw_thresholds(panel: Panel, near: Mapping[DamageClass, float]) -> None:
    sides = cycle((1, -1))  # neighbours' labels would overlap
    for (grade, limit), side in zip(near.items(), sides, strict=False):
        colour = f"var(--{grade})"
        line = {"type": "line", "layer": "below", "xref": "paper", "x0": 0, "x1": 1}
        style = {"line": {"color": colour, "width": 1, "dash": "dash"}}
        panel.shapes += [line | style | {"y0": y, "y1": y} for y in (limit, -limit)]
        panel.annotations.append(
            {
                "text": LOOKS[grade].word,
                "xref": "paper",
                "x": 1,
                "y": side * limit,
                "showarrow": False,
                "font": {"color": colour, "size": 11},
                "bgcolor": "var(--surface)",
                "borderpad": 0,
            }
        )


def _reset_trace(times_s: Sequence[float], limit: float) -> Json:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": "Reset",
        "x": [x for time_s in times_s for x in (time_s, time_s, None)],
        "y": [0.92 * limit, -limit, None] * len(times_s),
        "line": {"color": "var(--reset)", "width": 1, "dash": "dot"},
        "marker": {
            "color": "var(--reset)",
            "symbol": "triangle-down",
            "size": [10, 0, 0] * len(times_s),
            "opacity": 1,
            "line": {"width": 0},
        },
        "hovertemplate": "Reset at %{x:.2f} s<extra></extra>",
    }


def _heatmap(attention: Attention, window: Window) -> Json:
    weights = np.array(attention.weights)
    part = _within(window, attention.start_s, 1 / attention.step_s)
    steps = np.arange(len(weights))[part]
    firsts = steps[:: math.ceil(len(steps) / BUCKETS) or 1]
    edges = np.append(firsts, steps[-1:] + 1)
    return {
        "type": "heatmap",
        "name": "Attention",
        "x": (attention.start_s + edges * attention.step_s).tolist(),
        "z": [(np.maximum.reduceat(weights[part], firsts - part.start) * len(weights)).tolist()],
        "zmin": 0,
        "zmax": float(weights.max() * len(weights)),
        "colorscale": [[0, "var(--sunken)"], [1, "var(--reset)"]],
        "showscale": False,
        "hovertemplate": "Attention: %{z:.1f} × the average<extra></extra>",
    }
