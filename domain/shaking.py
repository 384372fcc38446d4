"""Ground shaking at a place that did not record it."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from domain.trace import STANDARD_GRAVITY_M_S2

HARMFUL_M_S2 = 0.04 * STANDARD_GRAVITY_M_S2  # about intensity V, where light damage begins
NOTICEABLE_M_S2 = 0.005 * STANDARD_GRAVITY_M_S2  # a recorder's usual trigger
SITE_SPREAD = 5.0  # sites in one earthquake seldom differ from an estimate by more


class Source(StrEnum):
    """Where an estimate comes from."""

    SHAKEMAP = "shakemap"
    NEARBY = "nearby"
    EPICENTRE = "epicentre"
    TYPICAL = "typical"


SOURCE_WORDS = {
    Source.SHAKEMAP: "on the ShakeMap",
    Source.NEARBY: "judging by structures nearby",
    Source.EPICENTRE: "judging by the magnitude and distance",
    Source.TYPICAL: "at other structures, whose distance is not known",
}


@dataclass(frozen=True)
class Grid:
    """Peak ground acceleration at evenly spaced nodes, the bounds among them."""

    west_deg: float
    east_deg: float  # above west_deg; past 180 if the grid crosses that meridian
    south_deg: float
    north_deg: float
    peaks_m_s2: NDArray[np.float32]  # rows from south to north, columns from west to east


def is_missed(recorded_m_s2: float | None, estimate_m_s2: float, spans_the_peak: bool) -> bool:
    """A station that dies in the main shock may have sent a faint foreshock of the same minute."""
    if not recorded_m_s2:  # none came, or none could be measured
        return True
    return not spans_the_peak and recorded_m_s2 * SITE_SPREAD < estimate_m_s2
