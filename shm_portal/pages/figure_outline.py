"""The lines of a figure from `plotting.stacked` as plain SVG, which shows while Plotly loads."""

import math
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from shm_portal.pages.plotting import Json, Window, unpacked

WIDTH = 2000  # of a panel's own coordinates, which are stretched to fit
MOST_TICKS = 12
SHADES = 20
DASHES_PX = {"dash": 9, "dot": 3}


@dataclass(frozen=True)
class Drawn:
    title: str
    top_px: int
    height_px: int
    ticks: list[tuple[int, str]]  # pixels from its top, and the label
    paths: list[Json]  # the attributes of each
    has_times: bool  # the time axis is under it


@dataclass(frozen=True)
class Outline:
    layout: Json
    panels: list[Drawn]
    ticks: list[tuple[float, list[str]]]  # per cent of the width, and the label's lines
    width: int = WIDTH


def outline(figure: Json) -> Outline:
    """For panels with fixed ranges."""
    across, (start, end) = figure["layout"]["xaxis"], figure["view"]
    ticks = [
        (round(100 * (at - start) / (end - start), 2), label.split("<br>"))
        for at, label in _ticks(across)
    ]
    panels = [_panel(figure, *each) for each in enumerate(figure["headings"], start=1)]
    return Outline(figure["layout"], panels, ticks)


def _panel(figure: Json, number: int, heading: Json) -> Drawn:
    layout, suffix = figure["layout"], str(number) if number > 1 else ""
    axis, (start, end) = layout[f"yaxis{suffix}"], figure["view"]
    height_px = round(layout["height"] * (axis["domain"][1] - axis["domain"][0]))
    low, high = axis["range"]
    scale = height_px / (high - low)
    paths = []
    for trace in figure["data"]:
        if trace["yaxis"] != f"y{suffix}":
            continue
        xs = (unpacked(trace["x"]) - start) * WIDTH / (end - start)
        if trace.get("type") == "heatmap":
            paths += _shades(trace, xs, height_px)
            continue
        ys = (high - unpacked(trace["y"])) * scale
        line = trace.get("line") or {"color": trace["marker"]["color"], "width": 4}
        looks = {"fill": trace.get("fillcolor", "none"), "opacity": trace.get("opacity", 1)}
        paths.append(_stroke(line) | looks | {"d": _path(xs, ys, is_joined="line" in trace)})
    paths += [
        _stroke(shape["line"]) | {"fill": "none", "opacity": 1, "d": f"M0 {at:.0f}H{WIDTH}"}
        for shape in layout["shapes"]
        if shape["yref"] == f"y{suffix}" and (at := (high - shape["y0"]) * scale)
    ]
    ticks = [(round((high - at) * scale), label) for at, label in _ticks(axis)]
    has_times = layout[f"xaxis{axis['anchor'][1:]}"]["anchor"] == f"y{suffix}"
    return Drawn(heading["title"], heading["bottom_px"], height_px, ticks, paths, has_times)


def _ticks(axis: Json) -> list[tuple[float, str]]:
    if not axis.get("visible", True):
        return []
    values = axis.get("tickvals") or _round_values(axis["range"], axis.get("nticks", MOST_TICKS))
    labels = axis.get("ticktext") or [
        f"{value:z.10g}{axis.get('ticksuffix', '')}".replace("-", "−") for value in values
    ]
    return list(zip(values, labels, strict=True))


def _stroke(line: Json) -> Json:
    return line | {"dashes": DASHES_PX.get(line.get("dash", ""))}


def _shades(heatmap: Json, edges: np.ndarray, height_px: int) -> list[Json]:
    """Its one row of cells, as a path for each shade."""
    (_, weakest), (_, strongest) = heatmap["colorscale"]
    shades = np.rint(SHADES * np.array(heatmap["z"][0]) / heatmap["zmax"])
    cells = [
        f"M{left:.0f} 0H{right:.0f}V{height_px}H{left:.0f}z" for left, right in pairwise(edges)
    ]
    return [
        {
            "color": "none",
            "width": 0,
            "fill": f"color-mix(in srgb, {strongest} {shade / SHADES:.0%}, {weakest})",
            "opacity": 1,
            "d": "".join(compress(cells, shades == shade)),
        }
        for shade in np.unique(shades)
    ]


def _path(xs: np.ndarray, ys: np.ndarray, is_joined: bool) -> str:
    """NaN lifts the pen. A stroke of no length is a dot."""
    is_drawn = np.isfinite(xs + ys)
    goes_on = np.append(False, is_drawn[:-1]) & is_joined
    points = zip(*(each[is_drawn].tolist() for each in (xs, ys, goes_on)), strict=True)
    return "".join(f"L{x:.0f} {y:.1f}" if on else f"M{x:.0f} {y:.1f}h0" for x, y, on in points)


def _round_values(heights: Window, most: int) -> list[float]:
    """As Plotly chooses them, so that nothing moves when it takes over."""
    low, high = heights
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next((size * power for size in (2, 5) if size * power * most > high - low), 10 * power)
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
