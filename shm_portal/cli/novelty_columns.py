"""Which of a table's columns `novelty` watches, which are the weather, and which it passes over."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from domain.errors import InputError, listed
from domain.hourly import POSSIBLE, SLOW_QUANTITIES, WEATHER
from domain.novelty import FEWEST_READINGS
from domain.slow_names import meaning_of, names_a_gauge
from domain.trace import Quantity, Trace, name_key
from domain.units import AS_WRITTEN, find_unit, parse_unit

Role = Literal["watch", "weather", "ignore"]
MOST_CODES = 32


@dataclass(frozen=True)
class Column:
    trace: Trace  # in the quantity that the analysis takes it for
    role: Role
    why: str


def sorted_out(
    traces: Sequence[Trace], chosen: Mapping[Role, Sequence[str] | None], given_unit: str | None
) -> list[Column]:
    """`chosen` has the names given with each option, which overrule units and names."""
    by_key = {key: trace for trace in reversed(traces) for key in trace.name_keys}
    roles: dict[str, Role] = {}
    for role, texts in chosen.items():
        for text in texts or ():
            for name in [text] if name_key(text) in by_key else text.split(","):
                if not (trace := by_key.get(name_key(name))):
                    names = listed([trace.name for trace in traces], most=20)
                    raise InputError(f"--{role}", f"no column is named {name}; there are {names}")
                if roles.setdefault(trace.name, role) != role:
                    raise InputError(f"--{role}", f"{name} is also given to --{roles[trace.name]}")
    columns = []
    for trace in traces:
        has_unit = trace.quantity != "other" and trace.source_unit != given_unit
        role, why = _usual_role(trace, has_unit)
        if trace.name in roles:
            role, why = roles[trace.name], f"--{roles[trace.name]}"
        if role == "weather" and trace.quantity not in WEATHER:
            trace = _as_weather(trace)
        elif role == "watch" and trace.quantity not in {*SLOW_QUANTITIES} - {*WEATHER}:
            trace = replace(trace, quantity="other", source_unit=trace.unit if has_unit else "")
        columns.append(Column(trace, role, why))
    return columns


def _usual_role(trace: Trace, has_unit: bool) -> tuple[Role, str]:
    meaning = meaning_of(trace.name)
    is_gauge = has_unit and trace.quantity in ("strain", "displacement", "tilt", "frequency")
    if meaning == "bookkeeping" and not is_gauge:
        return "ignore", "by its name it is no measurement"
    if not trace.recorded:
        return "ignore", "it has no readings"
    is_damping = re.search("damp|zeta", trace.name, re.IGNORECASE)  # which is in % too
    if has_unit and trace.quantity in WEATHER and not is_damping:
        return "weather", "its unit"
    if meaning in WEATHER and not has_unit:
        return "weather", "its name"
    if meaning == "other weather":
        return "ignore", "by its name it is weather other than temperature and humidity"
    if trace.quantity in ("acceleration", "velocity"):
        return "ignore", f"it is in {trace.source_unit}, a unit of motion"
    if not has_unit and (what := _code_or_count(trace)):
        return "ignore", f"its whole numbers look like {what}; --watch overrules that"
    return "watch", ""


def _code_or_count(trace: Trace) -> str | None:
    """Under any name, a label would give the answer away. Even a coarse gauge flickers."""
    unit = find_unit(trace.source_unit) or AS_WRITTEN
    written = (trace.values[np.isfinite(trace.values)] - unit.offset) / unit.scale
    whole = written.round()
    if len(whole) < FEWEST_READINGS or np.mean(np.abs(written - whole) < 1e-6) < 0.99:
        return None
    steps, codes = np.diff(whole), np.unique(whole)
    if names_a_gauge(trace.name) and not np.isin(codes, (0, 1)).all():
        return None
    if np.mean(steps == 0) > 0.9 and len(codes) <= MOST_CODES:
        return "a label or a status"
    return "a count of rows" if abs(np.mean(steps == 1) - np.mean(steps == -1)) > 0.9 else None


def _as_weather(trace: Trace) -> Trace:
    """No unit is needed, but frost and impossible readings are told in °C and %."""
    meaning, values = meaning_of(trace.name), trace.values
    low, middle, high = np.nanquantile(values, [0.02, 0.5, 0.98]) if trace.recorded else (0, 0, 0)
    quantity: Quantity = "humidity" if meaning == "humidity" else "temperature"
    if meaning == "temperature" and high > 70:
        values = parse_unit("K" if middle > 200 else "degF").to_si(values)
    elif meaning == "humidity" and high <= 1:
        values = 100 * values
    elif meaning not in WEATHER and not POSSIBLE[quantity][0] < low <= high < 70:
        values = 10 + 20 * (values - low) / (high - low or 1)  # such as a water level
    return replace(trace, quantity=quantity, values=values)
