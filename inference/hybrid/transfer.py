"""How the top answers the lowest level, frequency by frequency.

The higher modes tell how stiffness is spread over the height, and so where drift gathers
between the sensors: a soft first storey moves them up from the first, a taper moves them down.
"""

import numpy as np

from domain.trace import Samples
from inference.evidence.axis import AxisEvidence
from inference.signals import Complex, oscillator_response

BAND_EDGES = np.geomspace(0.55, 8.5, 25)  # multiples of the first frequency
MOST_LINES = 600
FIRST_MODE_RATIOS = np.geomspace(0.88, 1.14, 9)
SECOND_MODE_RATIOS = np.geomspace(1.9, 5.0, 24)
TRANSFER_INPUTS = 3 * (len(BAND_EDGES) - 1) + 6


def describe_transfer(axis: AxisEvidence) -> list[float]:
    if not (axis.base and axis.top and axis.mode):
        return [0.0] * TRANSFER_INPUTS
    ratios = axis.base.frequencies_hz / axis.mode.frequency_hz
    lines = slice(1, int(np.searchsorted(ratios, BAND_EDGES[-1])) + 1)
    ratios, base, top = ratios[lines], axis.base.spectrum[lines], axis.top.spectrum[lines]

    def by_band(values: Samples) -> Samples:
        return np.diff(np.interp(BAND_EDGES, ratios, np.cumsum(values)))

    cross, base_power = top * base.conj(), np.abs(base) ** 2
    into = by_band(base_power) + 1e-6 * base_power.max()
    real, imaginary = by_band(cross.real) / into, by_band(cross.imag) / into
    gain = np.log(by_band(np.abs(top) ** 2) / into + 1e-3) / 2

    stride = len(ratios) // MOST_LINES + 1
    modes = _two_modes(ratios[::stride], base[::stride], (top - base)[::stride])
    return [*np.arcsinh(real), *np.arcsinh(imaginary), *gain, *modes]


def _two_modes(ratios: Samples, base: Complex, relative: Complex) -> list[float]:
    """For each: the log of its frequency ratio, its participation, and the share it explains."""
    values = []
    for candidates, sign in ((FIRST_MODE_RATIOS, 1), (SECOND_MODE_RATIOS, -1)):
        near = (ratios > candidates[0] / 1.3) & (ratios < candidates[-1] * 1.3)
        driven = oscillator_response(ratios, candidates[:, None], 0.07)
        driven *= -((2 * np.pi * ratios) ** 2) * base
        sizes = np.linalg.norm(driven[:, near], axis=1) + 1e-30
        overlaps = (driven[:, near] @ relative[near].conj()).real / sizes
        at = int((sign * overlaps).argmax())
        participation = float(np.clip(overlaps[at] / sizes[at], -3, 3))
        share = overlaps[at] / (np.linalg.norm(relative[near]) + 1e-30)
        values += [np.log(candidates[at]), participation, share]
        relative = relative - participation * driven[at]
    return values
