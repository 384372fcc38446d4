"""A structure's twin, which gives cases as the population does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from domain.errors import InputError
from domain.structure import Structure
from inference.hybrid.site.ensemble import Known, Member
from inference.hybrid.site.places import modelled_channels
from inference.hybrid.site.recording import recorded, recorded_in_hall
from inference.simulation.frames import TrueStructure
from inference.simulation.motions import log_uniform, stochastic_motion
from inference.simulation.population import Case

# These know only the first frequency, in case the fit is wrong or goes stale.
UNFITTED_SHARE_BY_MISFIT = (0.2, 0.6), (0.08, 0.7)
LOST_CHANNEL_SHARE = 0.12
TRIGGERED_SHARE = 0.3
FAINT_SHARE = 0.08
PLAINLY_SEVERE, PLAIN_SHARE = 1.6, 0.3  # this far past the limit, cases teach little: few are kept
MOST_TRIES = 300  # for one case


@dataclass(frozen=True)
class AxisTwin:
    structure: Structure  # with this axis's channels alone
    known: Known
    members: Sequence[Member]

    @property
    def misfit(self) -> float:
        return min(member.misfit for member in self.members)

    def draw(self, rng: Generator) -> TrueStructure:
        unfitted = self.known.draw(rng)
        if rng.random() < np.interp(self.misfit, *UNFITTED_SHARE_BY_MISFIT):
            return unfitted
        true = self.members[int(rng.integers(len(self.members)))].draw(rng)
        # It may be damaged by the time of the next earthquake, as often as any structure is.
        frame = true.frame._replace(earlier_damage=unfitted.frame.earlier_damage)
        return replace(true, frame=frame)

    def case(self, rng: Generator) -> Case:
        minor, _, severe = self.structure.thresholds_along(self.known.azimuth_deg).limits
        is_hall = self.structure.kind == "timber-hall"
        # A hall's joints and lean reach their limits well before its drift does.
        drifts = (minor / 8, severe) if is_hall else (minor / 4, 1.5 * severe)
        if rng.random() < FAINT_SHARE:
            drifts = drifts[0] / 400, drifts[0]
        for _ in range(MOST_TRIES):
            working, true, drift = self._working(rng), self.draw(rng), log_uniform(rng, *drifts)
            if is_hall:
                case = recorded_in_hall(rng, working, true, drift)
            else:
                motion = stochastic_motion(rng)
                # Old recorders start on their trigger, with no quiet lead-in.
                trigger = 0.05 if rng.random() < TRIGGERED_SHARE else 0.0
                first = int(np.argmax(np.abs(motion.values) >= trigger))
                case = recorded(rng, working, true, motion, drift, first)
            if case and (rng.random() < PLAIN_SHARE or case.peak_drift < PLAINLY_SEVERE * severe):
                return case
        raise InputError(
            self.structure.name,
            "no plausible earthquake brings its twin near the thresholds: check them, and its "
            "frequencies",
        )

    def _working(self, rng: Generator) -> Structure:
        """Now and then a channel is out of service, but not one that the model must have."""
        channels = list(self.structure.channels)
        if rng.random() > LOST_CHANNEL_SHARE:
            return self.structure
        channels.pop(rng.integers(len(channels)))
        fewer = self.structure.model_copy(update={"channels": tuple(channels)})
        return fewer if modelled_channels(fewer) else self.structure


def cases(axes: Sequence[AxisTwin], rng: Generator, count: int) -> Iterator[Case]:
    """Each along one axis, under an earthquake of its own."""
    return (axes[index % len(axes)].case(rng) for index in range(count))
