"""What training for a site is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from domain.damage import DamageClass
from domain.structure import Structure
from domain.trace import Trace
from inference.evidence.layout import channels_by_axis

# The time that one simulated case takes, where 1 is usual.
BASE_COST, CHANNEL_COST, STOREY_COST, HALL_COST = 0.45, 0.13, 0.02, 1.0


@dataclass(frozen=True)
class SiteRecord:
    """One earthquake window, exactly as it is given to `assess`."""

    earthquake: str  # records that share it stay on one side of every split
    structure: Structure  # with the channels of that moment
    traces: Sequence[Trace]
    label: DamageClass | None = None  # an inspector's, for the whole structure


@dataclass(frozen=True)
class Budget:
    """For a structure of the usual size."""

    members: int = 16  # frames fitted along each direction
    training_cases: int = 18_000
    fewest_validation_cases: int = 300  # calibration rests on them
    test_cases: int = 600
    epochs: int = 6

    def for_size_of(self, structure: Structure) -> Self:
        """With fewer cases where each takes longer, so that the time stays about the same."""
        moving = [c for c in structure.channels if c.is_horizontal_accelerometer]
        channels = len(moving) / max(len(channels_by_axis(structure)), 1)
        cost = BASE_COST + CHANNEL_COST * channels + STOREY_COST * (structure.storeys or 1)
        if structure.kind == "timber-hall":
            cost = HALL_COST * (cost + CHANNEL_COST * sum(c.is_gauge for c in structure.channels))
        share = 1 / max(cost, 1.0)
        return replace(
            self,
            training_cases=max(round(self.training_cases * share), TINY.training_cases),
            test_cases=max(round(self.test_cases * share**0.5), TINY.test_cases),
        )


TINY = Budget(members=1, training_cases=18, fewest_validation_cases=12, test_cases=6, epochs=1)
