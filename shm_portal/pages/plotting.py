"""Panels on one time axis, as a Plotly figure that static/portal/timeline.js draws.

The figure is plain data, since plotly.py's objects take longer to check than the page may take.
Colours are style-sheet variables, which the script resolves.
"""

import base64
import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from domain.flags import FLAGS, Effect

Json = dict[str, Any]
Window = tuple[float, float]

BUCKETS = 1200  # about one for each pixel of the widest plot
TICKS_PX = 36
AXIS_STYLE = {"gridcolor": "var(--line)", "zeroline": False, "linecolor": "var(--edge)"}
EFFECT_TONES = {
    Effect.LEFT_OUT: "severe",
    Effect.DOUBT: "severe",
    Effect.HOLE: "moderate",
    Effect.NO_FLOOR: "unknown",
    Effect.NOT_GRADED: "unknown",
    Effect.HARMLESS: "unknown",
}


@dataclass
class Panel:
    title: str
    heading_px: int
    height_px: int
    y_axis: Json
    traces: list[Json] = field(default_factory=list)
    shapes: list[Json] = field(default_factory=list)
    annotations: list[Json] = field(default_factory=list)
    keys: list[Json] = field(default_factory=list)  # buttons that show or hide a line
    notes: list[Json] = field(default_factory=list)


def packed(values: ArrayLike, dtype: str) -> Json:
    """Plotly's typed arrays are small and quick, and carry NaN, which JSON cannot."""
    content = np.asarray(values, dtype=f"<{dtype}").tobytes()
    return {"dtype": dtype, "bdata": base64.b64encode(content).decode()}


def unpacked(array: Json | list[float | None]) -> NDArray[np.floating]:
    if isinstance(array, list):
        return np.array(array, dtype=float)
    return np.frombuffer(base64.b64decode(array["bdata"]), f"<{array['dtype']}")


def flag_note(flag: str, effect: Effect, channel: str = "") -> Json:
    """For a panel's heading, in the colour of the flag's shading."""
    label = f"{channel} {FLAGS[flag].words}".strip()
    return {"label": label, "hint": effect, "tone": EFFECT_TONES[effect]}


def flag_bands(
    flag: str, effect: Effect, channel: str, spans_s: ArrayLike, window: Window, heights: Window
) -> list[Json]:
    words = f"{channel} {FLAGS[flag].words}. {effect}"
    return bands(flag, words, EFFECT_TONES[effect], spans_s, window, heights)


def bands(
    name: str, words: str, tone: str, spans_s: ArrayLike, window: Window, heights: Window
) -> list[Json]:
    """Traces that shade spans of time. Plotly's shapes would be too slow for hundreds."""
    spans = np.asarray(spans_s, dtype=float).reshape(-1, 2)
    spans = spans[(spans[:, 1] >= window[0]) & (spans[:, 0] <= window[1])].clip(*window)
    if not len(spans):
        return []
    starts, ends = spans[np.argsort(spans[:, 0])].T
    ends = np.maximum.accumulate(ends)
    apart = starts[1:] - ends[:-1] > (window[1] - window[0]) / BUCKETS
    starts, ends = starts[np.append(True, apart)], ends[np.append(apart, True)]
    (bottom, top), colour = heights, f"var(--{tone})"
    corners = np.column_stack([starts, starts, ends, ends, starts, starts * np.nan])
    lines = (html.escape(line, quote=False) for line in textwrap.wrap(words, 44))
    shading = {
        "mode": "lines",
        "x": packed(corners, "f8"),
        "y": packed(np.tile([bottom, top, top, bottom, bottom, np.nan], len(starts)), "f8"),
        "fill": "toself",
        "fillcolor": colour,
        "line": {"color": colour, "width": 3},  # so that one sample still shows
        "opacity": 0.22,
        "hoverinfo": "skip",
    }
    handles = {
        "mode": "markers",
        "x": packed((starts + ends) / 2, "f8"),
        "y": packed(np.full(len(starts), top - 0.06 * (top - bottom)), "f8"),
        "marker": {"color": colour, "symbol": "diamond", "size": 7},
        "hovertext": "<br>".join(lines),
        "hoverinfo": "text",
    }
    return [{"type": "scatter", "name": name} | trace for trace in (shading, handles)]


def stacked(groups: Sequence[Sequence[Panel]], window: Window, ticks: Json | None = None) -> Json:
    """One group under another. Each repeats the time axis, and all of them zoom together."""
    total_px = sum(TICKS_PX + sum(p.heading_px + p.height_px for p in group) for group in groups)
    data: list[Json] = []
    headings: list[Json] = []
    layout: Json = {
        "height": total_px,
        "margin": {"l": 52, "r": 6, "t": 0, "b": 0, "autoexpand": False},
        "paper_bgcolor": "var(--surface)",
        "plot_bgcolor": "var(--surface)",
        "font": {"color": "var(--muted)", "size": 12},
        "showlegend": False,
        "hovermode": "x",
        "shapes": [],
        "annotations": [],
    }
    top_px = 0
    for number, group in enumerate(groups, start=1):
        for panel in group:
            y = _axis_id("y", len(headings) + 1)
            top_px += panel.heading_px
            said = {"title": panel.title, "keys": panel.keys, "notes": panel.notes}
            headings.append(said | {"bottom_px": top_px})
            domain = [1 - (top_px + panel.height_px) / total_px, 1 - top_px / total_px]
            top_px += panel.height_px
            placed = {"domain": domain, "anchor": _axis_id("x", number), "fixedrange": True}
            layout[f"yaxis{y[1:]}"] = AXIS_STYLE | panel.y_axis | placed
            data += [trace | {"xaxis": placed["anchor"], "yaxis": y} for trace in panel.traces]
            layout["shapes"] += [shape | {"yref": y} for shape in panel.shapes]
            layout["annotations"] += [label | {"yref": y} for label in panel.annotations]
        top_px += TICKS_PX
        layout[_axis_id("xaxis", number)] = AXIS_STYLE | {
            "anchor": y,
            "range": list(window),
            "matches": "x" if number > 1 else None,
            "ticksuffix": " s",
            "ticks": "outside",
            "tickcolor": "var(--edge)",
            "hoverformat": ".2f",
            **(ticks or {}),
        }
    return {"data": data, "layout": layout, "headings": headings, "view": window}


def _axis_id(prefix: str, number: int) -> str:
    return prefix if number == 1 else f"{prefix}{number}"
