"""The first mode's frequency before, during and after the shaking."""

from dataclasses import dataclass

import numpy as np

from domain.assessment import Frequencies
from domain.trace import Samples
from inference.signals import Motion, oscillator_response

SEARCH_FACTORS = np.geomspace(1 / 5, 5, 48)  # of the expected frequency
MOST_LINES = 1500
# Shares of the peak response below which shaking has not begun, or is over.
WEAK_SHARES = (0.12, 0.3)
FEWEST_CYCLES = 3
LEAST_EXPLAINED = 0.7  # under this, the frequency found may be anything
CLOSE_BAND, CLOSE_WEAK_SHARE, CLOSE_EXPLAINED = (1 / 1.8, 1.4), 0.4, 0.99


@dataclass(frozen=True)
class Mode:
    frequency_hz: float  # over the whole record
    fit: float  # how much of the response one linear oscillator explains, 0 to 1
    spans: Frequencies
    force: Samples | None = None  # the mode's restoring force for unit mass
    displacement_m: Samples | None = None

    @property
    def outset_hz(self) -> float:
        """The best guess at the frequency before any damage."""
        return max(self.spans.before_hz or 0.0, self.frequency_hz)


def _lines(motion: Motion, candidates_hz: Samples) -> slice:
    low, high = np.searchsorted(motion.frequencies_hz, [candidates_hz[0], candidates_hz[-1]])
    return slice(low, high + 1, (high - low) // MOST_LINES + 1)


def _candidates_hz(period_s: float, rate_hz: float) -> Samples:
    return np.minimum(SEARCH_FACTORS / period_s, 0.4 * rate_hz)


def mode_between(lower: Motion, relative: Motion, period_s: float, participation: float) -> Mode:
    """Fits an oscillator that the lower level drives. `participation` is the mode's at the top."""
    candidates_hz = _candidates_hz(period_s, lower.rate_hz)
    lines = _lines(lower, candidates_hz)
    lines_hz = lower.frequencies_hz[lines]
    # Compared as velocities: displacement would favour noise, acceleration the higher modes.
    measured = -relative.spectrum[lines] / lines_hz
    driven = oscillator_response(lines_hz, candidates_hz[:, None], 0.08)
    driven *= lower.spectrum[lines] * lines_hz
    sizes = np.linalg.norm(driven, axis=1) * np.linalg.norm(measured) + 1e-30
    fits = (driven @ measured.conj()).real / sizes
    centre_hz = float(candidates_hz[fits.argmax()])

    band_hz = (centre_hz / 3, centre_hz * 2.4)
    displacement_m, velocity = relative.displacement(*band_hz), relative.velocity(*band_hz)
    force = -relative.acceleration(*band_hz) - participation * lower.acceleration(*band_hz)
    # Fitted one derivative up: the filter leaks slow, later motion into the quiet before it.
    rates = np.gradient(np.column_stack([displacement_m, velocity, force]), axis=0)

    def fitted_hz(span: slice, least_explained: float) -> float | None:
        if span.stop - span.start < FEWEST_CYCLES * lower.rate_hz / centre_hz * least_explained:
            return None
        (stiffness, _), left, *_ = np.linalg.lstsq(rates[span, :2], rates[span, 2])
        if stiffness <= 0 or not len(left):
            return None
        explained = 1 - left[0] / (rates[span, 2] @ rates[span, 2])
        return float(np.sqrt(stiffness) / (2 * np.pi)) if explained >= least_explained else None

    # The weaker the motion compared, the less of it is already softened.
    for weak in WEAK_SHARES:
        before, during, after = _spans(displacement_m, round(lower.rate_hz / centre_hz), weak)
        before_hz, after_hz = (fitted_hz(span, LEAST_EXPLAINED) for span in (before, after))
        if before_hz and after_hz:
            break
    during_hz = fitted_hz(during, LEAST_EXPLAINED / 2)
    spans = Frequencies(before_hz=before_hz, during_hz=during_hz, after_hz=after_hz)
    return Mode(centre_hz, max(float(fits.max()), 0.0), spans, force, displacement_m)


def closely_fitted(lower: Motion, relative: Motion, mode: Mode) -> Frequencies:
    """For a hall, whose limits are a few per cent and whose second mode is near its first.

    The band holds one mode, the drive's share is fitted too, and a loose fit gives no answer.
    """
    band_hz = [share * mode.frequency_hz for share in CLOSE_BAND]
    displacement_m, force = relative.displacement(*band_hz), -relative.acceleration(*band_hz)
    causes = np.column_stack(
        [displacement_m, relative.velocity(*band_hz), lower.acceleration(*band_hz)]
    )
    cycle = round(lower.rate_hz / mode.frequency_hz)

    def fitted_hz(span: slice) -> float | None:
        if span.stop - span.start < FEWEST_CYCLES * cycle:
            return None
        (stiffness, *_), left, *_ = np.linalg.lstsq(causes[span], force[span])
        is_close = len(left) and left[0] < (1 - CLOSE_EXPLAINED) * (force[span] @ force[span])
        return float(np.sqrt(stiffness) / (2 * np.pi)) if is_close and stiffness > 0 else None

    before, during, after = map(fitted_hz, _spans(displacement_m, cycle, CLOSE_WEAK_SHARE))
    return Frequencies(before_hz=before, during_hz=during, after_hz=after)


def mode_of_top(top: Motion, period_s: float) -> Mode:
    """With nothing below it, the top's strongest frequency. The ground's own can pass for it."""
    candidates_hz = _candidates_hz(period_s, top.rate_hz)[6:-6]
    response = top.acceleration(candidates_hz[0], candidates_hz[-1])

    def strongest_hz(span: slice) -> float:
        part = response[span] * np.hanning(span.stop - span.start) ** 0.25
        size = max(len(part), round(20 * period_s * top.rate_hz))
        lines_hz = np.fft.rfftfreq(size, 1 / top.rate_hz)[1:]
        power = np.abs(np.fft.rfft(part, size)[1:]) ** 2 / lines_hz
        below = np.interp(np.outer(candidates_hz, [0.92, 1.08]), lines_hz, np.cumsum(power))
        return float(candidates_hz[np.diff(below).argmax()])

    centre_hz = strongest_hz(slice(0, top.count))
    cycle = round(top.rate_hz / centre_hz)
    before, during, after = (
        strongest_hz(span) if span.stop - span.start >= FEWEST_CYCLES * cycle else None
        for span in _spans(response, cycle, WEAK_SHARES[-1])
    )
    return Mode(centre_hz, 0.0, Frequencies(before_hz=before, during_hz=during, after_hz=after))


def _spans(response: Samples, cycle: int, weak: float) -> tuple[slice, slice, slice]:
    """Before and after end at the same amplitude, since sound structures soften as they sway."""
    size = np.abs(response)
    strong = np.flatnonzero(size >= weak * size.max())
    at = int(size.argmax())
    return (
        slice(0, int(strong[0])),
        slice(max(at - cycle, 0), min(at + 2 * cycle, len(size))),
        slice(int(strong[-1]), len(size)),
    )
