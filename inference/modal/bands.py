"""A record cut into bands of frequency, each as a short, level signal of its own.

A band's Fourier lines are moved down to zero, so that a few dozen lags span many cycles and a
model spends none of its order on drift or on the other bands' modes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import fft, ndimage

from domain.trace import Samples
from inference.modal.channels import DERIVATIVES, Lines, Selection
from inference.modal.subspace import Rows
from inference.signals import Complex, Mask, runs

WIDTH = 3.0  # of a band, as a ratio of frequencies
MARGIN = 1.3  # taken in beyond each edge, where a model's poles are not trusted
HIGHEST_SHARE, TAKEN_SHARE = 0.42, 0.45  # of the sample rate; a logger's filter cuts the rest
CELLS = 48  # of a band, that its slope is fitted to
MOST_VALUES = 1 << 24  # in one band, of all channels
FRAME = 32  # samples
LOUD_FRAME = 3.0  # times the median power


def edges_hz(low_hz: float, high_hz: float, rates_hz: Sequence[float]) -> list[float]:
    """From the top down. A band ends where slower channels can join."""
    edges = [high_hz]
    while edges[-1] > low_hz:
        joins_hz = (HIGHEST_SHARE * rate for rate in rates_hz)
        edge_hz = max([edges[-1] / WIDTH, *(hz for hz in joins_hz if hz < 0.9 * edges[-1])])
        edges.append(edge_hz if edge_hz > 1.2 * low_hz else low_hz)
    return edges


@dataclass
class Band:
    low_hz: float
    high_hz: float
    selection: Selection
    period_s: float
    rows: list[Rows] = field(default_factory=list)
    _gains: list[Samples] = field(default_factory=list)  # each row's, as a polynomial of logarithms

    @cached_property
    def members(self) -> list[int]:
        """The channels that are sampled fast enough."""
        rates_hz = (trace.rate_hz for trace in self.selection.traces)
        return [at for at, hz in enumerate(rates_hz) if HIGHEST_SHARE * hz >= 0.9 * self.high_hz]

    @cached_property
    def _taken(self) -> range:
        slowest_hz = min(self.selection.traces[at].rate_hz for at in self.members)
        top_hz = min(MARGIN * self.high_hz, TAKEN_SHARE * slowest_hz)
        return range(int(self.low_hz / MARGIN * self.period_s), int(top_hz * self.period_s))

    @cached_property
    def _size(self) -> int:
        return 2 * fft.next_fast_len(len(self._taken), real=True)

    @property
    def rate_hz(self) -> float:
        return self._size / self.period_s

    @property
    def shift_hz(self) -> float:
        return self._taken.start / self.period_s

    @cached_property
    def _presence(self) -> Samples:
        """How much of each sample lies outside the gaps."""
        present, span_s = self.selection.is_present, self.selection.span_s
        until = np.r_[0, np.cumsum(present)] * (span_s / len(present) * self.rate_hz)
        times_s = np.arange(int(span_s * self.rate_hz) + 1) / self.rate_hz
        return np.diff(np.interp(times_s, np.linspace(0, span_s, len(until)), until))

    @cached_property
    def _kept(self) -> slice:
        """All of it; or its fullest stretch, where more would only take memory."""
        count = min(MOST_VALUES // len(self.members), len(self._presence))
        until = np.r_[0, np.cumsum(self._presence > 0.5)]
        first = int(np.argmax(until[count:] - until[:-count]))
        return slice(first, first + count)

    def add(self, lines: Lines, derivatives: int) -> None:
        """The next member's lines, levelled by a curve that is too smooth to make a peak."""
        taken = self._taken
        first = taken.start
        part = lines[first : taken.stop]
        starts = np.linspace(0, len(part), min(CELLS, len(part) // 4), endpoint=False).astype(int)
        sizes = np.diff(starts, append=len(part))
        levels = (
            np.log(np.add.reduceat(np.abs(part).astype(float) ** 2, starts) / sizes + 1e-70) / 2
        )
        logs = np.log((first + starts + sizes / 2) / self.period_s / self.low_hz)
        gain = np.array([-np.median(levels)])
        for _ in range(2):  # peaks and the cliff of a logger's filter must not bend it
            gain = -np.polyfit(logs, levels, 2, w=1 / (1 + (levels + np.polyval(gain, logs)) ** 2))
        ratios = np.arange(first, taken.stop, dtype=np.float32) / (self.period_s * self.low_hz)
        moved = np.zeros(self._size // 2 + 1, dtype=np.complex64)
        moved[: len(taken)] = part * 1j**derivatives
        moved[: len(taken)] *= np.exp(np.polyval(gain.astype(np.float32), np.log(ratios)))
        self.rows.append(fft.irfft(moved, norm="ortho")[self._kept].copy())
        self._gains.append(gain)

    def steadied(self) -> tuple[Rows, Mask]:
        """The rows with gaps faded out and loud moments turned down, and where they hold data.

        Loudness is that of most frequencies at once, which a mode's own swelling is not. One gain
        holds until all has died away, so that a mode rings down as it really does.
        """
        rows = np.array(self.rows)
        is_present = self._presence[self._kept] > 0.5
        inside = ndimage.minimum_filter1d(is_present, 9, mode="constant")
        weights = ndimage.uniform_filter1d(inside.astype(np.float32), 9, mode="constant")
        count = rows.shape[1] // FRAME
        is_whole = is_present[: count * FRAME].reshape(count, FRAME).all(axis=1)
        if is_whole.any():
            taper = np.hanning(FRAME + 2)[1:-1].astype(np.float32)
            frames = (row[: count * FRAME].reshape(count, FRAME) * taper for row in rows)
            power = np.sum([np.abs(fft.rfft(each)) ** 2 for each in frames], axis=0) + 1e-20
            power /= np.median(power[is_whole], axis=0)
            level = np.median(power, axis=1)
            gains = np.sqrt(LOUD_FRAME * np.median(level[is_whole]) / level).clip(max=1)
            for first, stop in runs((gains < 1) | (power.mean(axis=1) > LOUD_FRAME)):
                gains[first:stop] = gains[first:stop].min()
            middles = (np.arange(count) + 0.5) * FRAME
            weights *= np.interp(np.arange(len(weights)), middles, ndimage.minimum_filter(gains, 3))
        rows *= weights
        return rows, is_present

    def as_recorded(self, shape: Complex, frequency_hz: float) -> Complex:
        """A shape of the rows at every channel, as accelerations. NaN outside the members."""
        whole = np.full(len(self.selection.traces), np.nan, dtype=complex)
        traces = (self.selection.traces[at] for at in self.members)
        derivatives = [DERIVATIVES.get(trace.quantity, 0) for trace in traces]
        gains = np.exp(np.polyval(np.transpose(self._gains), np.log(frequency_hz / self.low_hz)))
        whole[self.members] = shape / gains * (2 * np.pi * frequency_hz) ** np.array(derivatives)
        return whole
