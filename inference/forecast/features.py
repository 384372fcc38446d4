"""What the network reads: a window without units or sign, and a few numbers on what came before."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from domain.structure import Structure
from domain.ticks import RATE_HZ
from domain.trace import STANDARD_GRAVITY_M_S2
from inference.batches import Arrays
from inference.causal import State
from inference.evidence.axis import AxisEvidence
from inference.forecast import park_ang, tracking
from inference.forecast.energy import Energy

CONTEXT_INPUTS = 34 + tracking.TRAITS
LEAST_INDEX = 1e-4
SETTLED_SHARE = 0.9  # a record's window ends when its index reaches this share of its last value
TINY = 1e-12  # below any sensor's noise, so that a flat signal divides by no zero


class Features(NamedTuple):
    """Each has a row for each axis."""

    window: np.ndarray  # (SIGNALS, WINDOW_TICKS), over `scales`; the index less its last value
    context: np.ndarray
    scales: np.ndarray  # of each signal; those of u, v and a have the sign of the last u
    estimate: np.ndarray  # of the index, so far

    @classmethod
    def of(cls, rows: Arrays) -> Self:
        return cls(*(rows[name] for name in cls._fields))


def stacked(states: Sequence[State]) -> State:
    """The axes of many states, as one."""
    return {key: np.concatenate([state[key] for state in states]) for key in tracking.blank(0)}


def features_of(state: State, is_record: bool = False) -> Features:
    window, moments, loop = state["window"].astype(float), state["moments"], state["loop"]
    yield_drift, ultimate, height_m, storeys, period_s = state["capacity"].T
    peak_drift = np.maximum(loop[:, park_ang.PEAK], LEAST_INDEX * ultimate)
    energy_drift = park_ang.ENERGY_WEIGHT * loop[:, park_ang.ENERGY]
    index = (peak_drift + energy_drift) / ultimate

    roots = np.sqrt(moments[..., :3]) + TINY
    sizes = np.sqrt((window[:, :3] ** 2).mean(axis=2) / 2 + moments[:, 0, :3] / 2) + TINY
    peaks = np.maximum(state["peaks"], sizes)
    signs = np.where(window[:, :1, -1] < 0, -1.0, 1.0)
    scales = np.c_[sizes * signs, sizes[:, 0] / height_m / ultimate]
    window[:, 3] -= window[:, 3, -1:]
    window /= scales[..., None]
    window[:, 3] = np.arcsinh(window[:, 3])

    ratios = np.c_[
        # Circular frequencies: v over u, and a over v.
        np.hstack([of[:, 1:] / of[:, :2] for of in (sizes, *roots.swapaxes(0, 1), peaks)]),
        (roots / sizes[:, None]).reshape(len(sizes), 6) + 0.05,
        sizes / peaks + 0.01,
        sizes[:, 0] / height_m / yield_drift + 0.01,
        peaks[:, 0] / height_m / yield_drift + 0.01,
        peaks[:, 2] / STANDARD_GRAVITY_M_S2 + 0.005,
        loop[:, park_ang.STRENGTH] / peaks[:, 2] + 0.1,
        peak_drift / yield_drift + 0.01,
        peak_drift * height_m / peaks[:, 0] + 0.1,
        energy_drift / peak_drift + 0.02,
        index + 0.01,
        ultimate / yield_drift,
        height_m,
        storeys,
        period_s,
    ]
    # How far force and displacement are in phase, and how much the loop takes out.
    phases = moments[..., 3:] / roots[..., :2] / roots[..., 2:]
    context = np.c_[
        np.log(ratios.clip(1e-3, 1e3)),
        phases.reshape(len(sizes), 4),
        state["traits"],
        np.full(len(sizes), is_record),
    ]
    return Features(window.astype(np.float32), context.astype(np.float32), scales, index)


def state_of_record(
    structure: Structure, axis: AxisEvidence, energy: Energy, rate_hz: float
) -> State:
    """The window in which the damage was done, with the peaks and energy of the whole record."""
    displacement_m = energy.drift * energy.capacity.height_m
    velocity_m_s = np.gradient(displacement_m) * rate_hz
    histories = (
        displacement_m,
        velocity_m_s,
        -energy.force_g * STANDARD_GRAVITY_M_S2,
        energy.damage_index,
    )
    settled = np.argmax(energy.damage_index >= SETTLED_SHARE * energy.damage_index[-1])
    heard_ticks = round(5 * max(tracking.MEMORIES_S) * RATE_HZ)
    places = settled + np.arange(1 - heard_ticks, 1) * rate_hz / RATE_HZ
    samples = np.arange(len(displacement_m))
    signals = np.array([[np.interp(places, samples, row, left=0) for row in histories]])
    span_storeys = np.array([span.storeys for span in axis.spans])
    return tracking.remembered(tracking.blank(1), signals) | {
        "peaks": np.array([[np.abs(row).max() for row in histories[:3]]]),
        "loop": energy.carried[None],
        "capacity": np.array([energy.capacity]),
        "traits": np.array([tracking.traits(structure, axis.azimuth_deg, span_storeys)]),
    }
