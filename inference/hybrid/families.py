"""Each set of shipped weights: what it is for, what it reads and what it is trained on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from numpy.random import Generator

from domain.structure import Kind, Structure
from inference.evidence.axis import AxisEvidence
from inference.hybrid import features
from inference.hybrid.features import Windows
from inference.hybrid.hall import features as hall_features
from inference.hybrid.presets import COMPACT, Preset
from inference.simulation import hall, population
from inference.simulation.population import Case


@dataclass(frozen=True)
class Family:
    name: str
    description: str
    limits: str
    kinds: tuple[Kind, ...]
    most_storeys: int
    preset: Preset
    signals: tuple[str, ...]
    liquid_inputs: tuple[str, ...]
    windows_of: Callable[[Structure, AxisEvidence, float], Windows]
    cases: Callable[[Generator, int], Iterator[Case]]  # to train on; must pickle


HYBRID = Family(
    name="hybrid",
    description="Estimates the worst storey's peak drift along one axis, from accelerometers on "
    "any levels of a building or on a bridge's column.",
    limits=f"Trained on simulation alone: buildings of 1 to {population.MOST_STOREYS} storeys and "
    "single bridge bents, in one plane, under stochastic ground motions. Labels are the "
    "simulator's own storey drifts. It knows nothing of torsion, vertical motion, brittle failure "
    "at small drift, unseating or settlement. It supports an inspection and does not replace one.",
    kinds=("building", "bridge"),
    most_storeys=population.MOST_STOREYS,
    preset=COMPACT,
    signals=features.SIGNALS,
    liquid_inputs=features.LIQUID_INPUTS,
    windows_of=features.windows_of,
    cases=partial(population.cases, recipe=population.TRAINING),
)

HALL = Family(
    name="hall",
    description="Estimates a timber hall's peak drift, joint strain, residual displacement and "
    "loss of frequency along one axis, from any of its accelerometers, strain gauges, "
    "displacement sensors, thermometers and hygrometers.",
    limits=f"Trained on simulation alone: halls of 1 to {hall.MOST_TIERS} tiers whose joints are "
    "those of one published hall, in one plane, under stochastic ground motions. Labels are the "
    "simulator's own state. It has never been checked against a real hall, and knows nothing of "
    "decay, split members, sliding columns, walls or falling tiles. It supports an inspection and "
    "does not replace one.",
    kinds=("timber-hall",),
    most_storeys=hall.MOST_TIERS,
    preset=hall_features.PRESET,
    signals=hall_features.SIGNALS,
    liquid_inputs=hall_features.LIQUID_INPUTS,
    windows_of=hall_features.windows_of,
    cases=partial(hall.cases, recipe=hall.TRAINING),
)

FAMILIES = {family.name: family for family in (HYBRID, HALL)}
