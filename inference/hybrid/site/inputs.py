"""What training for a site is given."""

from collections.abc import Sequence
from dataclasses import dataclass

from domain.damage import DamageClass
from domain.structure import Structure
from domain.trace import Trace


@dataclass(frozen=True)
class SiteRecord:
    """One earthquake window, exactly as it is given to `assess`."""

    earthquake: str  # records that share it stay on one side of every split
    structure: Structure  # with the channels of that moment
    traces: Sequence[Trace]
    label: DamageClass | None = None  # an inspector's, for the whole structure


@dataclass(frozen=True)
class Budget:
    candidates: int = 4000  # structures drawn for each direction, to be narrowed into the twin
    training_cases: int = 9000
    validation_cases: int = 600
    test_cases: int = 480
    epochs: int = 12


TINY = Budget(candidates=40, training_cases=18, validation_cases=12, test_cases=6, epochs=1)
