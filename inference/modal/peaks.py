"""Whether the record itself bears a pole out: as a peak, and as random motion or a steady tone."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from domain.trace import Samples
from inference.modal.bands import Band
from inference.modal.channels import Lines
from inference.modal.clustering import Cluster
from inference.modal.subspace import Rows
from inference.signals import Complex, Mask
from inference.spectra import spectrum

FEWEST_LINES = 2  # in a half width
LOADING = 0.003  # keeps a slightly wrong shape from cancelling its own mode
MEDIAN_VARIANCE = 2.1  # of the logarithm of a median of n lines' power, times n
MEDIAN_OF_PEAK = 0.55  # of the lines within a mode's half-power width
SEGMENT_DECAYS = 16  # time constants, over which a mode's envelope does not stay steady
LIGHTEST = 0.002  # damping ratio that a segment is made long enough for
WANDER = 0.01  # of a machine's speed, and so the most damping that it can seem to have
RANDOM_KURTOSIS = 2.0


@dataclass(frozen=True)
class Evidence:
    rise: float  # of power, over the higher of its two flanks
    certainty: float  # the rise, in standard deviations of chance
    contribution: float  # how much of that power the pole itself accounts for
    kurtosis: float  # of its envelope: 2 under random loads, 1 for a machine


def real_shape(shape: Complex) -> Samples:
    """Turned to lie along the real axis, with the largest at 1."""
    turned = (shape * np.exp(-0.5j * np.angle(np.nansum(shape**2)))).real
    return np.asarray(turned / turned[np.nanargmax(np.abs(turned))])


class Listener:
    """Combines a band's channels so as to hear one shape, and shut out those that sound near it."""

    def __init__(self, band: Band, rows: Rows, is_present: Mask) -> None:
        size = fft.next_fast_len(rows.shape[1], real=True)
        self._band, self._rows, self._is_present = band, rows, is_present
        self._lines = fft.rfft(rows, size)
        self._step_hz = band.rate_hz / size
        self._share = is_present.sum() / size  # of the lines, that are independent

    def evidence(
        self, cluster: Cluster, shape: Complex, participation: Complex, room_hz: float
    ) -> Evidence:
        """Its envelope is taken within `room_hz` of it."""
        centre = (cluster.frequency_hz - self._band.shift_hz) / self._step_hz
        half_hz = cluster.damping_ratio * cluster.frequency_hz
        half = max(half_hz / self._step_hz, FEWEST_LINES / self._share)

        def lines(start: float, stop: float) -> Lines:
            first, last = (max(round(centre + widths * half), 0) for widths in (start, stop))
            return self._lines[:, first : last + 1]

        around = lines(-8, 8).astype(complex)
        sizes = np.linalg.norm(around, axis=0) + 1e-20
        around *= np.minimum(np.quantile(sizes, 0.9) / sizes, 1)  # or a tone would rule it
        heard = around @ around.conj().T
        heard += (LOADING * heard.diagonal().real.mean() + 1e-20) * np.eye(len(heard))
        weights = np.linalg.solve(heard, shape).astype(np.complex128)

        def level(start: float, stop: float) -> tuple[float, int]:
            """A median, which a tone or a narrower peak does not lift."""
            power = np.abs(weights.conj() @ lines(start, stop)) ** 2
            return (float(np.median(power)), len(power)) if len(power) > 2 else (np.inf, 1)

        core, in_core = level(-1, 1)
        flank, in_flank = max(min(level(-8, -4), level(-4, -2)), min(level(2, 4), level(4, 8)))
        rise = max(core / flank, 1e-9)
        chance = np.sqrt(MEDIAN_VARIANCE * (1 / in_core + 1 / in_flank) / self._share)
        own = ((weights.conj() @ shape) * (participation @ weights)).real * len(self._is_present)
        kurtosis = self._kurtosis(cluster, weights, room_hz)
        return Evidence(rise, np.log(rise) / chance, float(MEDIAN_OF_PEAK * own / core), kurtosis)

    def _kurtosis(self, cluster: Cluster, weights: Complex, room_hz: float) -> float:
        hz, damping_ratio, rate_hz = cluster.frequency_hz, cluster.damping_ratio, self._band.rate_hz
        if damping_ratio > WANDER:
            return RANDOM_KURTOSIS
        motion = (real_shape(weights).astype(np.float32) @ self._rows)[self._is_present]
        decay_s = 1 / (2 * np.pi * hz * max(damping_ratio, LIGHTEST))
        # Only the middle half of a segment counts.
        segment_s = min(2 * SEGMENT_DECAYS * decay_s, len(motion) / rate_hz / 1.5)
        if (heard := spectrum(motion.astype(float), rate_hz, segment_s, np.inf)) is None:
            return RANDOM_KURTOSIS
        reach_hz = max(min(max(3 * damping_ratio, WANDER) * hz, room_hz), 4 * heard.step_hz)
        at_hz = hz - self._band.shift_hz
        return heard.kurtosis(max(at_hz - reach_hz, 0), at_hz + reach_hz)
