"""Whether the record itself bears a pole out: as a peak, and as random motion or a steady tone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from domain.modes import mac
from domain.trace import Samples
from inference.modal.bands import Band
from inference.modal.clustering import SAME_SHAPE, Cluster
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
NEIGHBOUR = 12  # half widths, within which a mode of like shape lifts a flank
DIP = 0.65  # of a peak's power, that the spectrum must fall to before another peak
LINE, BESIDE_LINE = 25.0, 8  # times the median of at least so many lines on each side


@dataclass(frozen=True)
class Evidence:
    rise: float  # of power, over the higher of its two flanks
    certainty: float  # the rise, in standard deviations of chance
    contribution: float  # how much of that power the pole itself accounts for
    kurtosis: float  # of its envelope: 2 under random loads, 1 for a machine
    has_line: bool  # at its own frequency, far above the usual level there
    extent_hz: tuple[float, float]  # until the spectrum dips on each side
    hidden_tone_hz: float | None  # on its peak, where no model has given that a pole of its own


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
        self, cluster: Cluster, shape: Complex, participation: Complex, stable: Sequence[Cluster]
    ) -> Evidence:
        """`stable` holds all of the band's clusters."""
        centre = self._line_at(cluster.frequency_hz)
        half_hz = cluster.damping_ratio * cluster.frequency_hz
        half = max(half_hz / self._step_hz, FEWEST_LINES / self._share)

        def span(start: float, stop: float) -> slice:
            first, last = (max(round(centre + widths * half), 0) for widths in (start, stop))
            return slice(first, last + 1)

        weights = self._weights(shape, span(-8, 8))
        power = np.abs(weights.conj().astype(np.complex64) @ self._lines).astype(float) ** 2 + 1e-60

        def level(start: float, stop: float) -> tuple[float, int]:
            """A median, which a tone or a narrower peak does not lift."""
            part = power[span(start, stop)]
            return (float(np.median(part)), len(part)) if len(part) > 2 else (np.inf, 1)

        # No mix of the channels shuts out a neighbour of like shape, so a flank may lie beyond it.
        alike = (c for c in stable if c.is_damped and mac(c.shape, cluster.shape) > SAME_SHAPE)
        places = [(self._line_at(other.frequency_hz) - centre) / half for other in alike]
        places = [0, *(place for place in places if abs(place) < NEIGHBOUR)]
        below = min(level(at - far, at - far / 2) for at in {0, min(places)} for far in (4, 8))
        above = min(level(at + far / 2, at + far) for at in {0, max(places)} for far in (4, 8))
        (core, in_core), (flank, in_flank) = level(-1, 1), max(below, above)
        rise = max(core / flank, 1e-9)
        chance = np.sqrt(MEDIAN_VARIANCE * (1 / in_core + 1 / in_flank) / self._share)
        own = ((weights.conj() @ shape) * (participation @ weights)).real * len(self._is_present)
        has_line = power[span(-1, 1)].max(initial=0) > LINE / 2 * level(-100, 100)[0]
        return Evidence(
            rise=rise,
            certainty=np.log(rise) / chance,
            contribution=float(MEDIAN_OF_PEAK * own / core),
            kurtosis=self._kurtosis(cluster, weights, _room_hz(cluster, stable)),
            has_line=bool(has_line),
            extent_hz=self._extent_hz(power, centre, half),
            hidden_tone_hz=self._hidden_tone_hz(power, span(-4, 4), half, stable),
        )

    def _line_at(self, frequency_hz: float) -> float:
        return (frequency_hz - self._band.shift_hz) / self._step_hz

    def _hz_at(self, line: float) -> float:
        return float(line * self._step_hz + self._band.shift_hz)

    def _weights(self, shape: Complex, near: slice) -> Complex:
        around = self._lines[:, near].astype(complex)
        sizes = np.linalg.norm(around, axis=0) + 1e-20
        around *= np.minimum(np.quantile(sizes, 0.9) / sizes, 1)  # or a tone would rule it
        heard = around @ around.conj().T
        heard += (LOADING * heard.diagonal().real.mean() + 1e-20) * np.eye(len(heard))
        weights = np.linalg.solve(heard, shape)
        return np.asarray(weights / np.linalg.norm(weights), dtype=complex)

    def _extent_hz(self, power: Samples, centre: float, half: float) -> tuple[float, float]:
        smooth = ndimage.uniform_filter1d(power, 2 * round(half) + 1)
        at = min(round(centre), len(power) - 1)
        dips = np.r_[-1, np.flatnonzero(smooth < DIP * smooth[at]), len(power)]
        return self._hz_at(dips[dips <= at][-1]), self._hz_at(dips[dips >= at][0])

    def _hidden_tone_hz(
        self, power: Samples, near: slice, half: float, stable: Sequence[Cluster]
    ) -> float | None:
        """Only on a peak so wide that it cannot make such a line itself."""
        fewest = BESIDE_LINE / self._share
        beside = round(max(fewest, half))
        if half < fewest or len(power[near]) < 2 * beside:
            return None
        line = near.start + int(np.argmax(power[near]))
        sides = (power[max(line - n, 0) : line + n + 1] for n in (round(fewest), beside))
        if power[line] < LINE * max(map(np.median, sides)):
            return None
        hz, reach_hz = self._hz_at(line), fewest * self._step_hz / 2
        sharp = (c for c in stable if c.damping_ratio * c.frequency_hz < reach_hz)
        return None if any(abs(c.frequency_hz - hz) < reach_hz for c in sharp) else hz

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


def _room_hz(cluster: Cluster, others: Sequence[Cluster]) -> float:
    """Half way to the nearest tone that is clear of it, which would make it seem steady."""
    apart_hz = (abs(c.frequency_hz - cluster.frequency_hz) for c in others if not c.is_damped)
    return min((hz / 2 for hz in apart_hz if hz > WANDER * cluster.frequency_hz), default=np.inf)
