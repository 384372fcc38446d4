"""One band's resonances: models of many orders, whose poles are cleared and clustered."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from domain.trace import Samples
from inference.modal.bands import Band
from inference.modal.clustering import Cluster, clusters
from inference.modal.peaks import WANDER, Evidence, Listener
from inference.modal.subspace import Subspace
from inference.signals import Complex

MOST_REFERENCES, FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS = 8, 8, 50
FEWEST_STATES, MOST_STATES, SAMPLES_A_STATE = 16, 160, 16  # block rows times references
MOST_ORDER, SPARE_ORDERS, ORDERS = 80, 16, 16
LEAST_DAMPING, MOST_DAMPING = -0.002, 0.12  # a tone's may come out just under zero
TONE_DAMPING = 0.001
OVERLAP = 1.04  # so that a mode on the edge of two bands is whole in both
STABLE_SHARE, FEWEST_ORDERS = 0.4, 3  # of the orders that are high enough


@dataclass(frozen=True)
class Resonance:
    cluster: Cluster
    shape: Complex  # at every channel, as recorded
    collinearity: float
    stability: float  # the share of orders that have it
    evidence: Evidence
    cycles: float  # that it was heard for
    band: tuple[float, float]


@dataclass(frozen=True)
class Search:
    resonances: list[Resonance]
    pole_hz: Samples  # for the stabilisation diagram
    pole_orders: NDArray[np.int64]


def search(band: Band) -> Search:
    """The references are the channels' principal components, as many as the record can bear."""
    rows, is_present = band.steadied()
    count = int(is_present.sum())
    if count < 4 * FEWEST_STATES:
        return Search([], np.zeros(0), np.zeros(0, dtype=np.int64))
    states = int(np.clip(count / SAMPLES_A_STATE, FEWEST_STATES, MOST_STATES))
    width = min(len(rows), MOST_REFERENCES, states // FEWEST_BLOCK_ROWS)
    block_rows = min(states // width, MOST_BLOCK_ROWS)
    basis = np.linalg.eigh(rows @ rows.T)[1][:, -width:]
    references = basis.T @ rows
    subspace = Subspace(references, block_rows, rows if width < len(rows) else None)

    chance = 2 * np.sqrt(block_rows * width / count)  # the largest correlation of white noise
    needed = int(np.count_nonzero(subspace.correlations > chance))
    top = min(needed + SPARE_ORDERS, MOST_ORDER, (block_rows - 1) * width)
    orders = 2 * np.unique(np.linspace(1, top // 2, ORDERS).round().astype(int))
    poles = subspace.poles(orders.tolist())
    hz, damping = poles.modal(band.rate_hz, band.shift_hz)
    shapes = poles.shapes if width < len(rows) else poles.shapes @ basis.T

    shown = (hz > band.low_hz / OVERLAP) & (hz < band.high_hz * OVERLAP)
    shown &= (damping > LEAST_DAMPING) & (damping < MOST_DAMPING)
    enough = min(needed, top // 2)  # a lower order lumps modes together
    clear = shown & (poles.correlations > chance) & (poles.orders >= enough)
    tried = np.count_nonzero(orders >= enough)
    fewest = max(STABLE_SHARE * tried, FEWEST_ORDERS)
    stable = clusters(hz[clear], damping[clear], poles.orders[clear], shapes[clear], fewest)

    listener, participations = Listener(band, references, is_present), poles.participations[clear]
    resonances = [
        Resonance(
            each,
            band.as_recorded(each.shape, each.frequency_hz),
            abs(each.shape @ each.shape) ** 2 / np.linalg.norm(each.shape) ** 4,
            len(each.orders) / tried,
            listener.evidence(
                each, basis.T @ each.shape, participations[each.centre], _room_hz(each, stable)
            ),
            each.frequency_hz * count / band.rate_hz,
            (band.low_hz, band.high_hz),
        )
        for each in stable
    ]
    return Search(resonances, hz[shown], poles.orders[shown])


def _room_hz(cluster: Cluster, others: Sequence[Cluster]) -> float:
    """Half way to the nearest tone that is clear of it, which would make it seem steady."""
    tones = (other for other in others if other.damping_ratio < TONE_DAMPING)
    apart_hz = (abs(tone.frequency_hz - cluster.frequency_hz) for tone in tones)
    return min((hz / 2 for hz in apart_hz if hz > WANDER * cluster.frequency_hz), default=np.inf)
