"""One axis's evidence as 30 s windows of physical, dimensionless inputs, for any sensor layout."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from domain.structure import Structure
from domain.trace import STANDARD_GRAVITY_M_S2, Samples
from inference.evidence.axis import AxisEvidence
from inference.hybrid.context import describe_record, describe_window, drift_proxy
from inference.signals import Mask, peak, zero_in_gaps

Floats = NDArray[np.float32]

SIGNAL_RATE_HZ = 25
SAMPLES_PER_FRAME = 10
FRAME_S = SAMPLES_PER_FRAME / SIGNAL_RATE_HZ
WINDOW_FRAMES = 75
HOP_FRAMES = 37

# These change sign with the axis; the signals after them do not.
SIGNED = ("base", "top", "overall_drift", "worst_drift", "lowest_drift", "restoring_force")
SIGNALS = (*SIGNED, "drift_so_far", "softening")
LIQUID_INPUTS = (*SIGNALS, "has_base", "has_top", "has_drift")


@dataclass(frozen=True)
class Windows:
    """Each array has one row for each window."""

    first_frames: NDArray[np.int64]
    signals: Floats
    liquid: Floats
    context: Floats
    recorded: Mask
    anchors: Samples  # a column for each measure, which the model predicts as a multiple of it


class Framing:
    """A record's samples as frames, and its frames as windows that overlap by half."""

    def __init__(self, count: int, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        self.frames = int(np.ceil(count / rate_hz / FRAME_S))
        last = max(self.frames - WINDOW_FRAMES, 0)
        self.firsts = np.array([*range(0, last, HOP_FRAMES), last])
        padded = max(self.frames, WINDOW_FRAMES) * SAMPLES_PER_FRAME
        self._edges = np.arange(padded + 1) * rate_hz / SIGNAL_RATE_HZ
        self._places = np.arange(count + 1.0)

    def thinned(self, values: Samples | None, unit: float) -> Samples:
        """Means at SIGNAL_RATE_HZ, compressed; zeros for what was not measured."""
        if values is None:
            return np.zeros(len(self._edges) - 1)
        running = np.concatenate([[0], np.cumsum(zero_in_gaps(values))])
        sums = np.diff(np.interp(self._edges, self._places, running))
        return np.arcsinh(sums * SIGNAL_RATE_HZ / self.rate_hz / unit)

    def windows(
        self,
        signals: Samples,
        levels: Samples,
        constants: Sequence[float],
        context: Sequence[Sequence[float]],
        anchors: Samples,
    ) -> Windows:
        """The liquid path reads each frame's `levels`, and then the `constants`."""
        liquid = np.hstack([levels, np.tile(constants, (len(levels), 1))]).astype(np.float32)
        frames = self.firsts[:, None] + np.arange(WINDOW_FRAMES)
        samples = frames[:, :1] * SAMPLES_PER_FRAME + np.arange(WINDOW_FRAMES * SAMPLES_PER_FRAME)
        return Windows(
            first_frames=self.firsts,
            signals=signals.astype(np.float32)[samples],
            liquid=liquid[frames],
            context=np.array(context, dtype=np.float32),
            recorded=frames < self.frames,
            anchors=anchors,
        )


def windows_of(structure: Structure, axis: AxisEvidence, rate_hz: float) -> Windows:
    drifts = [span.history for span in axis.spans] or [drift_proxy(structure, axis)]
    framing = Framing(len(drifts[0]), rate_hz)
    signals = _signals(axis, drifts, framing)
    presence = [axis.base is not None, axis.top is not None, bool(axis.spans)]
    record_peak = max(max(map(peak, drifts)), 1e-9)
    common = describe_record(structure, axis, record_peak)
    anchors, context = [], []
    for first in framing.firsts:
        span = samples_of(first, rate_hz)
        peaks = np.array([max(peak(drift[span]), 1e-9) for drift in drifts])
        anchors.append(peaks.max())
        context.append([*common, *describe_window(structure, axis, span, peaks, record_peak)])
    return framing.windows(signals, frame_levels(signals), presence, context, np.c_[anchors])


def frame_levels(signals: Samples) -> Samples:
    """Each signal's peak in each frame. The last is slow and signed, and keeps its value."""
    levels = np.abs(signals).reshape(-1, SAMPLES_PER_FRAME, signals.shape[1]).max(axis=1)
    levels[:, -1] = signals[SAMPLES_PER_FRAME - 1 :: SAMPLES_PER_FRAME, -1]
    return levels


def samples_of(first_frame: int, rate_hz: float) -> slice:
    """The record's own samples that a window covers."""
    start, stop = np.array([first_frame, first_frame + WINDOW_FRAMES]) * FRAME_S * rate_hz
    return slice(round(start), round(stop))


def _signals(axis: AxisEvidence, drifts: list[Samples], framing: Framing) -> Samples:
    drift_unit, acceleration_unit = axis.thresholds.minor / 2, STANDARD_GRAVITY_M_S2 / 10
    thinned = framing.thinned
    largest = np.abs(zero_in_gaps(drifts[0]))
    for drift in drifts[1:]:
        largest = np.fmax(largest, np.abs(drift))
    base, top = (m.acceleration(axis.high_pass_hz) if m else None for m in (axis.base, axis.top))
    columns = [
        thinned(base, acceleration_unit),
        thinned(top, acceleration_unit),
        thinned(axis.overall_drift, drift_unit),
        thinned(max(drifts, key=peak), drift_unit),
        thinned(drifts[0], drift_unit),
        thinned(axis.mode.force if axis.mode else None, acceleration_unit),
        np.maximum.accumulate(thinned(largest, drift_unit)),
        thinned(_softening(axis, framing.rate_hz), 1.0),
    ]
    return np.column_stack(columns)


def _softening(axis: AxisEvidence, rate_hz: float) -> Samples | None:
    """The log of the first mode's stiffness at the outset over its stiffness in the last cycle."""
    mode = axis.mode
    if mode is None or mode.force is None or mode.displacement_m is None:
        return None
    cycle = max(round(rate_hz / mode.frequency_hz), 1)
    outset = (2 * np.pi * mode.outset_hz) ** 2
    work, square = (np.cumsum(x * mode.displacement_m) for x in (mode.force, mode.displacement_m))
    for running in (work, square):
        running[cycle:] -= running[:-cycle].copy()
    quiet = 0.003 * square.max() + 1e-30  # pulls toward no change where little moves
    ratio = (work / outset + quiet) / (square + quiet)
    return -np.log(ratio.clip(0.02, 3))
