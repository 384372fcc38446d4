"""How a tier's stiffness changed during the shaking, from its force against its sway.

Only ratios are taken, so a sensor's gain and the unknown masses drop out.
"""

from dataclasses import dataclass

import numpy as np

from domain.trace import Samples
from inference.hybrid.hall.tiers import Tier
from inference.signals import low_passed, peak

BAND_TOP = 1.8  # times the first frequency
SAMPLES_PER_CYCLE = 16
EARLY_SHARE, LATE_SHARES = 0.45, (0.65, 0.3)  # of the peak rate of sway
CHANGE_INPUTS = 10


@dataclass(frozen=True)
class Loop:
    """Rates of change, in which a lasting lean leaves no trace."""

    force: Samples
    sway: Samples

    def change(self) -> list[float]:
        """Stiffness lost since the outset: in the strongest shaking, after it, and in the tail."""
        size = np.abs(self.sway) / (peak(self.sway) + 1e-30)
        rises = int(np.argmax(size >= EARLY_SHARE))
        falls, fades = (len(size) - int(np.argmax(size[::-1] >= share)) for share in LATE_SHARES)
        spans = slice(0, rises), slice(rises, falls), slice(falls, None), slice(fades, None)
        stiffness, fits, sizes = np.array([self._fitted(span) for span in spans]).T
        lost = np.log(stiffness[0] / stiffness[1:])
        values = [1.0, *np.arcsinh(lost / 0.04), *np.log(1.001 - fits[[0, 2, 3]])]
        return [*values, *np.log(sizes[[0, 2, 3]] / (peak(self.sway) + 1e-30))]

    def _fitted(self, span: slice) -> tuple[float, float, float]:
        """The stiffness, the share of the force that it explains, and the size of the sway."""
        # The larger swings weigh more, as they stand further above the noise.
        weights = np.sqrt(np.abs(self.force[span] * self.sway[span]))
        force, sway = self.force[span] * weights, self.sway[span] * weights
        forces, sways = float(force @ force) + 1e-60, float(sway @ sway) + 1e-60
        size = np.sqrt(sways / (weights @ weights + 1e-30))
        return (forces / sways) ** 0.5, float(force @ sway) ** 2 / forces / sways, max(size, 1e-30)

    def softening(self, count: int) -> Samples:
        """At each of the record's samples: the log of the outset's stiffness over the present."""
        cycles = np.ones(2 * SAMPLES_PER_CYCLE)
        work, square = (
            np.convolve(np.abs(x * self.sway), cycles)[: len(self.sway)]
            for x in (self.force, self.sway)
        )
        rises = int(np.argmax(np.abs(self.sway) >= EARLY_SHARE * peak(self.sway)))
        quiet = 0.003 * square.max() + 1e-60  # pulls toward no change where little moves
        ratio = (work / self._fitted(slice(0, rises + 1))[0] + quiet) / (square + quiet)
        places = np.linspace(0, len(ratio) - 1, count)
        return np.interp(places, np.arange(len(ratio)), -np.log(ratio.clip(0.02, 3)))


def loops_of(tier: Tier, rate_hz: float, first_hz: float) -> tuple[Loop | None, Loop | None]:
    """With the force from the tier's strain, and from the inertia of what it carries."""
    sway = tier.displacement.history if tier.displacement else tier.inertial_drift
    if sway is None or not (tier.strain or tier.carried_m_s2):
        return None, None
    rows = np.array([sway, tier.load, *tier.carried_m_s2])
    stride = max(int(rate_hz / first_hz / SAMPLES_PER_CYCLE), 1)
    sway, strain, *carried = np.diff(low_passed(rows, rate_hz, BAND_TOP * first_hz)[:, ::stride])
    by_inertia = None
    if carried:
        inertia = np.transpose(carried)
        by_inertia = Loop(inertia @ np.linalg.lstsq(inertia, sway)[0], sway)
    return Loop(strain, sway) if tier.strain else None, by_inertia
