"""A stream's u, v, a and damage index, and what the forecast remembers of them. No torch.

u and v are the top level's, relative to the lowest; a is the top level's own.
"""

import math
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numba import njit

from domain.structure import Structure
from domain.ticks import RATE_HZ
from domain.trace import Samples
from inference.causal import State, integration
from inference.causal.grid import Block
from inference.causal.plan import Plan, mixed
from inference.evidence.drift import Settings
from inference.forecast import park_ang
from inference.forecast.park_ang import Capacity
from inference.simulation.frames import FRAILTY, STEEL, WALLED

SIGNALS = ("u", "v", "a", "di")
WINDOW_TICKS = 40
RECENT_TICKS = 3 * RATE_HZ
MEMORIES_S = (1.5, 8.0)  # of the running means of uu, vv, aa, ua and va
TRAITS = 7


@dataclass(frozen=True)
class _Loop:
    axis: int
    capacity: Capacity
    rows: slice  # the relative motion, the top, and then each span's mean drift
    storeys: Samples  # of each span
    leans: Samples


@dataclass(frozen=True)
class _Wiring:
    loops: list[_Loop]  # of the axes that have sensors on two levels
    weights: Samples
    corners_hz: Samples


_wirings: WeakKeyDictionary[Plan, _Wiring] = WeakKeyDictionary()


def traits(structure: Structure, azimuth_deg: float, span_storeys: Samples) -> list[float]:
    """What the model is told of an axis, besides its capacity."""
    system, code_level = structure.system_along(azimuth_deg)
    return [
        FRAILTY.get(code_level or system or "", FRAILTY["pre"]),
        system in STEEL,
        system in WALLED,
        bool(structure.frequencies_hz),
        math.log(1 if structure.kind == "bridge" else structure.storeys or 1),
        math.log(span_storeys.max()),
        math.log(span_storeys[0]),
    ]


def blank(axes: int) -> State:
    """What the model reads, with a row for each axis."""
    return {
        "window": np.full((axes, len(SIGNALS), WINDOW_TICKS), np.nan, np.float32),
        "moments": np.zeros((axes, len(MEMORIES_S), 5)),
        "peaks": np.zeros((axes, 3)),  # of u, v and a
        "loop": np.tile(park_ang.at_rest(), (axes, 1)),
        "capacity": np.ones((axes, len(Capacity._fields))),
        "traits": np.zeros((axes, TRAITS)),
    }


def start(plan: Plan) -> State:
    wiring, state = _wiring(plan), blank(len(plan.axes))
    for loop in wiring.loops:
        azimuth_deg = plan.axes[loop.axis].azimuth_deg
        state["capacity"][loop.axis] = loop.capacity
        state["traits"][loop.axis] = traits(plan.structure, azimuth_deg, loop.storeys)
    return state | {
        "filters": integration.at_rest(len(wiring.weights)),
        "recent": np.full((len(plan.axes), RECENT_TICKS), np.nan, np.float32),
    }


def advance(plan: Plan, state: State, block: Block) -> tuple[State, Samples]:
    """The signals are (axes, SIGNALS, ticks). The index is NaN until something has been measured.

    After that it holds its value through a gap, where the others are NaN.
    """
    wiring = _wiring(plan)
    rows = mixed(wiring.weights, block.values)
    for loop in wiring.loops:
        relative, top = rows[loop.rows][:2]
        top[np.isnan(relative)] = np.nan  # so that their filters restart together
    filters, motion = integration.integrate(state["filters"], rows, wiring.corners_hz)
    signals = np.full((len(plan.axes), len(SIGNALS), block.values.shape[1]), np.nan)
    carried = state["loop"].copy()
    for loop in wiring.loops:
        own, displacements = signals[loop.axis], motion.displacement_m[loop.rows]
        own[0], own[1] = displacements[0], motion.velocity_m_s[loop.rows][0]
        own[2] = motion.acceleration_m_s2[loop.rows][1]
        worst = park_ang.worst_drift(
            displacements[2:], loop.storeys, loop.leans, loop.capacity.yield_drift
        )
        peak_part, energy_part = park_ang.accumulate(
            carried[loop.axis], loop.capacity, own[0], own[2], worst, float(RATE_HZ)
        )
        np.add(peak_part, energy_part, out=own[3], where=peak_part > 0)
    own_state = {"filters": filters, "loop": carried}
    own_state["recent"] = _latest(state["recent"], signals[:, 0])
    return remembered(state, signals) | own_state, signals


def forget(state: State) -> State:
    window = state["window"].copy()
    window[:, SIGNALS.index("di")] *= 0
    peaks = np.zeros_like(state["peaks"])
    return state | {"loop": park_ang.forget(state["loop"]), "peaks": peaks, "window": window}


def remembered(state: State, signals: Samples) -> State:
    moments, peaks = state["moments"].copy(), state["peaks"].copy()
    _average(signals, moments, peaks)
    return state | {"window": _latest(state["window"], signals), "moments": moments, "peaks": peaks}


def _latest(kept: np.ndarray, new: Samples) -> np.ndarray:
    ticks = kept.shape[-1]
    return np.concatenate([kept[..., new.shape[-1] :], new[..., -ticks:]], -1, dtype=kept.dtype)


@njit(cache=True, nogil=True)
def _average(signals: Samples, moments: Samples, peaks: Samples) -> None:
    for axis in range(len(signals)):
        for tick in range(signals.shape[2]):
            u, v, a = signals[axis, 0, tick], signals[axis, 1, tick], signals[axis, 2, tick]
            if not math.isfinite(u + v + a):
                continue
            for place, value in enumerate((u, v, a)):
                peaks[axis, place] = max(peaks[axis, place], abs(value))
            for memory, memory_s in enumerate(MEMORIES_S):
                for place, product in enumerate((u * u, v * v, a * a, u * a, v * a)):
                    change = product - moments[axis, memory, place]
                    moments[axis, memory, place] += change / (memory_s * RATE_HZ)


def _wiring(plan: Plan) -> _Wiring:
    if plan not in _wirings:
        loops: list[_Loop] = []
        weights: list[Samples] = []
        corners_hz: list[float] = []
        for number, axis in enumerate(plan.axes):
            if not axis.overall or axis.top is None:
                continue
            whole = axis.overall
            rows = [whole.weights, axis.top, *(s.weights / s.height_m for s in axis.spans)]
            capacity = Capacity.of(axis.thresholds, whole.height_m, whole.storeys, axis.period_s)
            storeys = np.array([span.storeys for span in axis.spans])
            place = slice(len(weights), len(weights) + len(rows))
            leans = np.full(len(storeys), park_ang.USUAL_LEAN)
            loops.append(_Loop(number, capacity, place, storeys, leans))
            weights += rows
            settings = Settings(RATE_HZ, axis.period_s, plan.structure.tolerances, False, False)
            corners_hz += [settings.high_pass_hz(noisy=False)] * len(rows)
        shape = len(weights), len(plan.structure.channels)
        _wirings[plan] = _Wiring(loops, np.reshape(weights, shape), np.array(corners_hz))
    return _wirings[plan]
