"""An explanation's plots and bars. Users' text stays in the page's HTML, and out of Plotly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domain.damage import GRADES, DamageClass
from domain.explanation import DirectionExplanation, Influence, Trigger
from shm_portal.display.looks import LOOKS
from shm_portal.pages.plotting import Json, Panel, packed, stacked

TOP_PX, TALL_PX, SHORT_PX = 8, 160, 90
MOST_SHOWN_RESETS = 12
SHORTEST_SCALE_CLASSES = 0.5  # or a change that means nothing would fill its bar


@dataclass(frozen=True)
class Bar:
    value: float
    half_percent: int  # of a track whose middle is zero

    @classmethod
    def of(cls, value: float, reach: float) -> "Bar":
        return cls(value, round(50 * abs(value) / reach))


def figures(
    direction: DirectionExplanation, duration_s: float, resets_s: Sequence[float]
) -> dict[str, Json]:
    steps = direction.steps
    times_s = (np.arange(len(steps.gate)) + 0.5) * steps.step_s

    def line(name: str, values: Sequence[float], **style: object) -> Panel:
        top = 1.1 * max(values) or 1.0
        trace = {
            "type": "scatter",
            "mode": "lines",
            "x": packed(times_s, "f4"),
            "y": packed(values, "f4"),
            "line": {"color": "var(--series-0)", "width": 1.5},
            "hovertemplate": f"{name}: %{{y:.3r}}<extra></extra>",
        }
        y_axis = {"range": [0, top], "nticks": 4, "exponentformat": "none"}
        return Panel("", TOP_PX, SHORT_PX, y_axis, [trace | style])

    gate = line("Gate", steps.gate)
    gate.y_axis |= {"range": [0, 1.05], "dtick": 0.5}
    _draw_threshold(gate, direction.threshold)
    relative = [weight * len(steps.attention) for weight in steps.attention]
    panels = {
        "state": line("Size of the state", steps.state_norm),
        "gate": gate,
        "error": line("Error", steps.error_norm),
        "drift": line("Accumulated error", steps.drift_norm),
        "influence": _influence_by_time(direction),
        "attention": line("Times the average", relative, fill="tozeroy"),
        "fusion": _fusion(direction),
    }
    if direction.answer:
        panels["probabilities"] = _probabilities(direction)
    for panel in panels.values():
        _draw_resets(panel, resets_s)
    return {name: stacked([[panel]], (0.0, duration_s)) for name, panel in panels.items()}


def _probabilities(direction: DirectionExplanation) -> Panel:
    def trace(grade: DamageClass) -> Json:
        answers = (each.answer for each in direction.over_time)
        return {
            "type": "scatter",
            "mode": "lines",
            "stackgroup": "classes",
            "x": [each.time_s for each in direction.over_time],
            "y": [round(100 * a.probabilities[grade], 2) if a else 0 for a in answers],
            "fillcolor": f"var(--band-{grade})",
            "line": {"color": f"var(--band-{grade})", "width": 0},
            "hovertemplate": f"{LOOKS[grade].word}: %{{y:.0f}} %<extra></extra>",
        }

    # Each point stands for the time halfway to its neighbours.
    times_s = np.array([each.time_s for each in direction.over_time])
    edges_s = np.r_[times_s[:1], (times_s[1:] + times_s[:-1]) / 2, times_s[-1:]]
    hatching = {
        "type": "scatter",
        "mode": "lines",
        "x": np.repeat(edges_s, 2)[1:-1].tolist(),
        "y": [100 * bool(each.doubts) for each in direction.over_time for _ in range(2)],
        "line": {"width": 0},
        "fill": "tozeroy",
        "fillcolor": "rgba(0, 0, 0, 0)",
        "fillpattern": {
            "shape": "/",
            "solidity": 0.12,
            "fgcolor": "var(--muted)",
            "fgopacity": 0.5,
        },
        "hoverinfo": "skip",
    }
    runs = {
        "type": "scatter",
        "mode": "markers",
        "x": [each.time_s for each in direction.over_time if each.answer],
        "y": [104 for each in direction.over_time if each.answer],
        "marker": {"color": "var(--muted)", "size": 4},
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    y_axis = {"range": [0, 108], "dtick": 25, "ticksuffix": " %"}
    return Panel("", TOP_PX, TALL_PX, y_axis, [*map(trace, reversed(GRADES)), hatching, runs])


def _influence_by_time(direction: DirectionExplanation) -> Panel:
    changes = [span.level_change or 0.0 for span in direction.influence_by_time]
    spans_s = [(span.start_s, span.end_s) for span in direction.influence_by_time]
    trace = {
        "type": "bar",
        "x": [(start_s + end_s) / 2 for start_s, end_s in spans_s],
        "width": [end_s - start_s for start_s, end_s in spans_s],
        "y": changes,
        "customdata": spans_s,
        "marker": {
            "color": ["var(--series-1)" if change < 0 else "var(--reset)" for change in changes],
            "line": {"color": "var(--surface)", "width": 1},
        },
        "hovertemplate": "%{customdata[0]:.1f} to %{customdata[1]:.1f} s: %{y:+.2f}<extra></extra>",
    }
    reach = 1.1 * max(SHORTEST_SCALE_CLASSES, *map(abs, changes))
    y_axis = {"range": [-reach, reach], "nticks": 5}
    y_axis |= {"zeroline": True, "zerolinecolor": "var(--edge)"}
    return Panel("", TOP_PX, TALL_PX, y_axis, [trace])


def _fusion(direction: DirectionExplanation) -> Panel:
    shares = np.array(direction.steps.fusion)
    units, steps = shares.shape
    shares = shares[np.argsort(shares.mean(axis=1))]
    trace = {
        "type": "heatmap",
        "x": packed(np.arange(steps + 1) * direction.steps.step_s, "f4"),
        "z": packed(shares, "f4") | {"shape": f"{units}, {steps}"},
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "var(--series-0)"], [0.5, "var(--surface)"], [1, "var(--series-3)"]],
        "showscale": False,
        "hovertemplate": "%{z:.0%} from the liquid path<extra></extra>",
    }
    y_axis = {"range": [-0.5, units - 0.5], "showticklabels": False, "showgrid": False}
    return Panel("", TOP_PX, TALL_PX, y_axis | {"title": {"text": f"{units} units"}}, [trace])


def _draw_threshold(panel: Panel, threshold: float) -> None:
    across = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": threshold, "y1": threshold}
    panel.shapes.append(across | {"line": {"color": "var(--ink)", "width": 1, "dash": "dash"}})
    label = {"text": f"τ = {threshold:.2f}", "showarrow": False, "yanchor": "bottom"}
    panel.annotations.append(label | {"xref": "paper", "x": 1, "y": threshold})


def _draw_resets(panel: Panel, times_s: Sequence[float]) -> None:
    bottom, top = panel.y_axis["range"]
    panel.traces.append(
        {
            "type": "scatter",
            "mode": "lines",
            "name": "Reset",
            "x": [x for time_s in times_s for x in (time_s, time_s, None)],
            "y": [bottom, top, None] * len(times_s),
            "line": {"color": "var(--reset)", "width": 1, "dash": "dot"},
            "hoverinfo": "skip",
        }
    )


def trigger_bars(direction: DirectionExplanation) -> list[tuple[Trigger, dict[str, Bar]]]:
    """On one scale, so that resets can be compared."""
    shown = direction.resets[:MOST_SHOWN_RESETS]
    terms = [
        {"Error": r.error_term, "State": r.state_term, "Drift": r.drift_term, "Bias": r.bias}
        for r in shown
    ]
    terms = [row | {"Sum": sum(row.values())} for row in terms]
    reach = max((abs(value) for row in terms for value in row.values()), default=1.0)
    return [
        (reset, {name: Bar.of(value, reach) for name, value in row.items()})
        for reset, row in zip(shown, terms, strict=True)
    ]


def needed_sum(direction: DirectionExplanation) -> float | None:
    """The logit at which the gate reaches its threshold, if it can."""
    threshold = direction.threshold
    return math.log(threshold / (1 - threshold)) if 0 < threshold < 1 else None


def influence_bars(direction: DirectionExplanation) -> list[tuple[Influence, Bar | None]]:
    rows = direction.influence
    reach = max([SHORTEST_SCALE_CLASSES, *(abs(row.level_change or 0) for row in rows)])
    return [
        (row, None if row.level_change is None else Bar.of(row.level_change, reach)) for row in rows
    ]
