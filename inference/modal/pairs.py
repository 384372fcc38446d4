"""Two modes of nearly one frequency, as a symmetric tower has.

A record fixes the plane of their shapes long before it fixes each shape. Until then, models give
arbitrary complex blends, which would pass for no mode, and differ from one hour to the next.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from domain.modes import mac
from domain.trace import Samples
from inference.modal.clustering import SAME_SHAPE
from inference.modal.resonances import Resonance
from inference.signals import Complex

CLEAR_RISE, CLEAR_STABILITY = 7.0, 0.6
FLAT = 0.9  # of both shapes, that lies in one real plane
DISTINCT = 3.0  # standard deviations between their frequencies
BLEND = 0.5  # MPC, under which a shape has no real direction of its own


def untangled(resonances: Sequence[Resonance]) -> list[Resonance]:
    """A pair is judged by how flat its plane is; one that cannot be parted gets plain shapes."""
    found = list(resonances)
    free = {at for at, each in enumerate(found) if _is_clear(each)}
    pairs = sorted(combinations(free, 2), key=lambda pair: _apart(*(found[at] for at in pair)))
    for one, other in pairs:
        if {one, other} <= free and (pair := _as_pair(found[one], found[other])):
            found[one], found[other] = pair
            free -= {one, other}
    return found


def _is_clear(resonance: Resonance) -> bool:
    is_stable = resonance.stability >= CLEAR_STABILITY
    return is_stable and resonance.evidence.rise > CLEAR_RISE and resonance.cluster.is_damped


def _apart(first: Resonance, second: Resonance) -> float:
    return abs(math.log(first.cluster.frequency_hz / second.cluster.frequency_hz))


def _as_pair(first: Resonance, second: Resonance) -> list[Resonance]:
    both, apart = (first, second), _apart(first, second)
    if first.band != second.band or apart > sum(each.cluster.damping_ratio for each in both):
        return []
    levelled = np.array([each.cluster.shape for each in both])
    _, flatness = _plane(levelled)
    if mac(*levelled) > SAME_SHAPE or flatness < FLAT:
        return []
    chance = math.hypot(first.scatter, second.scatter) / math.sqrt(2)
    if apart > DISTINCT * chance and min(each.collinearity for each in both) > BLEND:
        return [replace(each, collinearity=max(each.collinearity, flatness)) for each in both]

    known = np.isfinite(first.shape)
    shapes = np.array([each.shape[known] for each in both])
    plane, _ = _plane(shapes)
    # The quartimax rotation: each shape moves as few channels as it can.
    axes = plane[0] + 1j * plane[1]
    axes *= np.exp(-0.25j * np.angle(np.sum(axes**4)))
    plain = np.array([axes.real, axes.imag])
    shares = mac(shapes, plain)
    plain = plain if np.trace(shares) >= np.trace(shares[::-1]) else plain[::-1]
    whole = np.full((2, len(known)), np.nan, dtype=complex)
    whole[:, known] = plain
    return [replace(e, shape=s, collinearity=flatness) for e, s in zip(both, whole, strict=True)]


def _plane(shapes: Complex) -> tuple[Samples, float]:
    """Two real axes, and the share of the shapes that lies between them."""
    shapes = shapes / np.linalg.norm(shapes, axis=1, keepdims=True)
    _, sizes, axes = np.linalg.svd(np.vstack([shapes.real, shapes.imag]), full_matrices=False)
    return axes[:2], float(np.sum(sizes[:2] ** 2) / 2)
