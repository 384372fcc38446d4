"""Acceleration to velocity and displacement as the samples arrive.

The displacement is what is left of the double integral once a parabola has been tracked through
it, which takes out the sensor's offset and the unknown starting velocity. At a start, and after
each gap, the parabola is the least-squares one through all that has come since. So neither sets
off the large swing that a fixed filter would. Its memory then stops growing, and the filter is a
third-order Butterworth high-pass.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from domain.ticks import RATE_HZ
from domain.trace import Samples

_DISPLACEMENT, _VELOCITY, _OFFSET, _LAST, _AGE = range(5)


class Kinematics(NamedTuple):
    """Each is (rows, ticks), NaN in gaps. All have been through one filter, so their phases match.

    So have those of any other row with the same corner and the same gaps.
    """

    displacement_m: Samples
    velocity_m_s: Samples
    acceleration_m_s2: Samples
    # Since the start or the last gap; 0 in a gap. For 4.5 radians of the corner frequency, slow
    # motion reads too small, and a first cycle up to half too large.
    age_s: Samples


def at_rest(rows: int) -> Samples:
    return np.zeros((rows, 5))


def integrate(
    carried: Samples, acceleration_m_s2: Samples, corners_hz: Samples
) -> tuple[Samples, Kinematics]:
    """A corner for each row. `carried` is from `at_rest` or the last call, and is not changed."""
    carried, out = carried.copy(), np.empty((4, *acceleration_m_s2.shape))
    _track(carried, np.ascontiguousarray(acceleration_m_s2), corners_hz, out)
    return carried, Kinematics(*out)


@njit(cache=True, nogil=True)
def _track(carried: Samples, accelerations: Samples, corners_hz: Samples, out: Samples) -> None:
    step_s = 1 / RATE_HZ
    for row in range(len(accelerations)):
        own = carried[row]
        u, v, offset, last = own[_DISPLACEMENT], own[_VELOCITY], own[_OFFSET], own[_LAST]
        age, omega = own[_AGE], 2 * math.pi * corners_hz[row]
        for tick, now in enumerate(accelerations[row]):
            if not math.isfinite(now):
                out[:3, row, tick], out[3, row, tick], age = np.nan, 0.0, 0.0
                continue
            if age == 0:
                u, v, offset, last = 0.0, 0.0, now, now
            u += (v + ((2 * last + now) / 6 - offset / 2) * step_s) * step_s
            v += ((last + now) / 2 - offset) * step_s
            # The gains of the growing least-squares fit, until they fall to the steady ones.
            cubic = (age + 1) * (age + 2) * (age + 3)
            pull = max(3 * (3 * age * age + 3 * age + 2) / cubic, 2 * omega * step_s)
            push = u * max(18 * (2 * age + 1) / cubic / step_s, 2 * omega**2 * step_s)
            shift = u * max(60 / cubic / step_s**2, omega**3 * step_s)
            # Halfway through the correction, the discrete filter is nearest the continuous one.
            displacement = u * (1 - pull / 2)
            velocity = v - push / 2 - 2 * omega * displacement
            out[0, row, tick], out[1, row, tick] = displacement, velocity
            out[2, row, tick] = (
                now - offset - shift / 2 - 2 * omega * (velocity + omega * displacement)
            )
            u, v, offset, last, age = u * (1 - pull), v - push, offset + shift, now, age + 1
            out[3, row, tick] = age * step_s
        own[_DISPLACEMENT], own[_VELOCITY], own[_OFFSET], own[_LAST] = u, v, offset, last
        own[_AGE] = age
