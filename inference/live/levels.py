"""Each channel of a stream, hop by hop: all that the trigger and the provisional class read."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from domain.period import expected_period_s
from domain.structure import Structure
from domain.ticks import RATE_HZ
from domain.trace import Samples
from inference.causal.grid import HOP_TICKS, Block
from inference.screening.rumble import SLOW_HZ

RESTING_S = 3.0  # the memory of a channel's resting level
BRIDGED_TICKS = 100  # after a longer gap, an accelerometer's offset may be another
SWAY_PERIODS = (0.5, 0.75, 1.1, 1.6, 2.4)  # times the expected one, which is only a formula's
SWAY_DAMPING = 0.03
FASTEST_CREEP_HZ = 0.4
_DAMPINGS = (math.cos(math.pi / 8), math.cos(3 * math.pi / 8))  # of a Butterworth of order 4

# What a channel carries: these, then two numbers for each section of its filters.
_REST, _AGE, _ABSENT, _LAST, _SEEN, _SQUARES, _PEAK, _SLOW_SQUARES, _SLOW_PEAK = range(9)
_JUMP, _JUMPS, _SWAY, _FILTERS = range(9, 13)
_SECTIONS = 4 + len(SWAY_PERIODS)


class Levels(NamedTuple):
    """Each is (hops, channels), about the resting level. A level is 1.5 RMS, up to the peak."""

    seen: Samples  # how many ticks had a sample; 0 if they all had the same
    level: Samples
    slow: Samples  # the level under SLOW_HZ
    jump: Samples  # the largest step from one sample to the next
    roughness: Samples  # the mean step
    creep: Samples  # the motion well under the first mode, at the hop's end
    sway_m: Samples  # the most that it moves an oscillator of about the structure's period


class Meter:
    def __init__(self, structure: Structure) -> None:
        channels = structure.channels
        periods_s = (expected_period_s(structure, c.azimuth_deg or 0) for c in channels)
        self._filters = np.array([_filters(s) for s in periods_s]).reshape(-1, _SECTIONS, 3)
        # A strain gauge that comes back from a gap at another level may have yielded meanwhile.
        self._bridged = np.array(
            [np.inf if c.quantity == "strain" else BRIDGED_TICKS for c in channels], float
        )

    def start(self) -> Samples:
        return np.zeros((len(self._filters), _FILTERS + 2 * _SECTIONS))

    def step(self, carried: Samples, block: Block) -> Levels:
        """Changes `carried`."""
        out = np.empty((len(Levels._fields), len(block.hop_ticks), len(carried)))
        values = np.require(block.values, np.float64, ["C", "W"])  # one signature to compile
        _meter(values, block.first_tick, self._filters, self._bridged, carried, out)
        return Levels(*out)


def _filters(period_s: float) -> list[tuple[float, float, float]]:
    creep_hz = min(0.25 / period_s, FASTEST_CREEP_HZ)
    sections = [_low_pass(hz, damping) for hz in (SLOW_HZ, creep_hz) for damping in _DAMPINGS]
    for hz in (min(1 / (share * period_s), RATE_HZ / 5) for share in SWAY_PERIODS):
        gain, *poles = _low_pass(hz, SWAY_DAMPING)
        sections.append((gain / (2 * math.pi * hz) ** 2, poles[0], poles[1]))
    return sections


def _low_pass(corner_hz: float, damping_ratio: float) -> tuple[float, float, float]:
    """The gain and the two feedback terms of one section, by the bilinear transform."""
    k = math.tan(math.pi * corner_hz / RATE_HZ)
    norm = 1 + 2 * damping_ratio * k + k * k
    return k * k / norm, 2 * (k * k - 1) / norm, (1 - 2 * damping_ratio * k + k * k) / norm


@njit(cache=True, inline="always")
def _filtered(value: float, filters: Samples, section: int, own: Samples) -> float:
    at, fed = _FILTERS + 2 * section, filters[section, 0] * value
    out = fed + own[at]
    own[at] = 2 * fed - filters[section, 1] * out + own[at + 1]
    own[at + 1] = fed - filters[section, 2] * out
    return float(out)


@njit(cache=True, nogil=True)
def _meter(
    values: Samples,
    first_tick: int,
    bank: Samples,
    bridged: Samples,
    carried: Samples,
    out: Samples,
) -> None:
    for row in range(len(values)):
        own, filters, hop = carried[row], bank[row], 0
        for index, value in enumerate(values[row]):
            if math.isfinite(value):
                if own[_AGE] == 0 or own[_ABSENT] > bridged[row]:
                    own[_REST], own[_LAST], own[_AGE] = value, value, 0
                    own[_FILTERS:] = 0
                own[_AGE], own[_ABSENT] = min(own[_AGE] + 1, RESTING_S * RATE_HZ), 0
                own[_REST] += (value - own[_REST]) / own[_AGE]
                jump, own[_LAST] = abs(value - own[_LAST]), value
                own[_JUMP], own[_JUMPS] = max(own[_JUMP], jump), own[_JUMPS] + jump
                own[_SEEN] += 1
            else:
                own[_ABSENT] = min(own[_ABSENT] + 1, 2 * BRIDGED_TICKS)
            creep = 0.0
            if own[_ABSENT] <= BRIDGED_TICKS:
                # The tiny offset keeps a frozen channel out of slow, denormal numbers.
                moved = (0.0 if own[_ABSENT] else value - own[_REST]) + 1e-30
                slow = _filtered(_filtered(moved, filters, 0, own), filters, 1, own)
                creep = _filtered(_filtered(moved, filters, 2, own), filters, 3, own)
                for section in range(4, _SECTIONS):
                    own[_SWAY] = max(own[_SWAY], abs(_filtered(moved, filters, section, own)))
                own[_SQUARES] += moved * moved
                own[_SLOW_SQUARES] += slow * slow
                own[_PEAK] = max(own[_PEAK], abs(moved))
                own[_SLOW_PEAK] = max(own[_SLOW_PEAK], abs(slow))
            if (first_tick + index) % HOP_TICKS == 0:
                count = max(own[_SEEN], HOP_TICKS / 2)
                out[0, hop, row] = own[_SEEN] if own[_JUMP] else 0
                out[1, hop, row] = min(1.5 * math.sqrt(own[_SQUARES] / count), own[_PEAK])
                out[2, hop, row] = min(1.5 * math.sqrt(own[_SLOW_SQUARES] / count), own[_SLOW_PEAK])
                out[3, hop, row], out[4, hop, row] = own[_JUMP], own[_JUMPS] / count
                out[5, hop, row], out[6, hop, row] = creep, own[_SWAY]
                own[_SEEN:_FILTERS] = 0
                hop += 1
