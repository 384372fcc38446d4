"""Poles that come back at one model order after another, gathered into resonances."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from domain.modes import mac
from domain.trace import Samples
from inference.signals import Complex

NEAR, NEAR_WIDTHS = 0.002, 0.5  # a share of the frequency, and of the half-power half width
SAME_SHAPE = 0.8  # MAC
TONE_DAMPING = 0.001


@dataclass(frozen=True)
class Cluster:
    frequencies_hz: Samples
    damping_ratios: Samples
    orders: NDArray[np.int64]
    shape: Complex
    centre: int  # which of the poles given

    @property
    def frequency_hz(self) -> float:
        return float(np.median(self.frequencies_hz))

    @property
    def damping_ratio(self) -> float:
        return float(np.median(self.damping_ratios))

    @property
    def is_damped(self) -> bool:
        return self.damping_ratio >= TONE_DAMPING


def clusters(
    frequencies_hz: Samples,
    damping_ratios: Samples,
    orders: NDArray[np.int64],
    shapes: Complex,
    fewest_orders: float,
) -> list[Cluster]:
    """The most stable first. Each takes the nearest pole of every order to its central one."""
    if not len(orders):
        return []
    poles = frequencies_hz * (1j - damping_ratios)
    reach = frequencies_hz * (NEAR + NEAR_WIDTHS * np.abs(damping_ratios))
    distances = np.maximum(
        np.abs(poles[:, None] - poles) / reach[:, None],
        (1 - mac(shapes, shapes)) / (1 - SAME_SHAPE),
    )
    closeness = np.where(distances < 1, 1 - 0.1 * distances, 0)
    firsts = np.flatnonzero(np.diff(orders, prepend=0))
    found: list[Cluster] = []
    while True:
        by_order = np.maximum.reduceat(closeness, firsts, axis=1)
        centre = int(np.argmax(by_order.sum(axis=1)))
        if np.count_nonzero(by_order[centre]) < fewest_orders:
            return found
        near = np.flatnonzero(closeness[centre])
        own = near[np.isin(closeness[centre, near], by_order[centre])]
        found.append(
            Cluster(frequencies_hz[own], damping_ratios[own], orders[own], shapes[centre], centre)
        )
        closeness[near] = closeness[:, near] = 0
