"""One band's resonances: models of many orders, whose poles are cleared and clustered."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from domain.trace import Samples
from inference.modal.bands import Band
from inference.modal.clustering import Cluster, clusters
from inference.modal.peaks import Evidence, Listener
from inference.modal.subspace import Rows, Subspace
from inference.signals import Complex, Mask

MOST_REFERENCES, FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS = 8, 8, 50
FEWEST_STATES, MOST_STATES, SAMPLES_A_STATE = 16, 160, 16  # block rows times references
MOST_ORDER, SPARE_ORDERS, ORDERS = 80, 16, 16
LEAST_DAMPING, MOST_DAMPING = -0.002, 0.12  # a tone's may come out just under zero
OVERLAP = 1.04  # so that a mode on the edge of two bands is whole in both
STABLE_SHARE, FEWEST_ORDERS = 0.4, 3  # of the orders that are high enough
OVER_IDEAL = 1.6  # the variance of simulated estimates, over that of an ideal estimator


@dataclass(frozen=True)
class Resonance:
    cluster: Cluster
    shape: Complex  # at every channel, as recorded
    collinearity: float
    stability: float  # the share of orders that have it
    evidence: Evidence
    cycles: float  # that it was heard for
    band: tuple[float, float]

    @property
    def scatter(self) -> float:
        """What a record so long leaves unknown of its damping ratio, and of its frequency's share.

        It follows Au's uncertainty laws (2014), and grows as the peak sinks into its flanks.
        """
        ideal = self.cluster.damping_ratio / (2 * np.pi * self.cycles)
        return float(np.sqrt(OVER_IDEAL * (1 + 8 / self.evidence.rise) * ideal))


@dataclass(frozen=True)
class Search:
    resonances: list[Resonance]
    pole_hz: Samples  # for the stabilisation diagram
    pole_orders: NDArray[np.int64]
    tones_hz: tuple[float, ...] = ()  # that were taken out first


def search(band: Band) -> Search:
    """Once more without any tone that has hidden in a mode's peak, and so pulled its pole."""
    rows, is_present = band.steadied()
    found = _modelled(band, rows, is_present)
    hidden_hz = {each.evidence.hidden_tone_hz for each in found.resonances}
    if not (tones_hz := sorted(filter(None, hidden_hz))):
        return found
    for hz in tones_hz:
        _take_out(rows, is_present, (hz - band.shift_hz) / band.rate_hz)
    return replace(_modelled(band, rows, is_present), tones_hz=tuple(tones_hz))


def _take_out(rows: Rows, is_present: Mask, cycles_a_sample: float) -> None:
    """The best sinusoid within a Fourier line of that frequency."""
    times = np.arange(len(is_present))
    wave = np.exp(2j * np.pi * cycles_a_sample * times)
    starts, offsets = np.linspace(0, 1, 32, endpoint=False), np.linspace(-1, 1, 129)
    sums = np.array([np.add.reduceat(row * wave, (starts * len(row)).astype(int)) for row in rows])
    sizes = np.linalg.norm(sums @ np.exp(2j * np.pi * np.outer(starts, offsets)), axis=0)
    wave *= np.exp(2j * np.pi * offsets[np.argmax(sizes)] * times / len(times)) * is_present
    for row in rows:
        row -= 2 * (row @ wave / is_present.sum() * wave.conj()).real


def _modelled(band: Band, rows: Rows, is_present: Mask) -> Search:
    """The references are the channels' principal components, as many as the record can bear."""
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
            listener.evidence(each, basis.T @ each.shape, participations[each.centre], stable),
            each.frequency_hz * count / band.rate_hz,
            (band.low_hz, band.high_hz),
        )
        for each in stable
    ]
    return Search(resonances, hz[shown], poles.orders[shown])
