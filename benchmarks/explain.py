"""How long an explanation takes, and whether its rankings hold on simulated structures."""

from functools import partial
from time import perf_counter

import numpy as np

from benchmarks.timing import Row, best_s
from domain.trace import Trace
from inference.hybrid.explain import explain
from inference.simulation import hall, population
from shm_portal import pipeline
from tests.support import hiding
from tests.support.shaking import MODERATE, RATE_HZ, STOREY_M, accelerations, building

# Storeys, sensors on each level along each axis, and seconds.
SIZES = {"usual": (6, 1, 60), "long": (6, 1, 1800), "wide": (36, 4, 60), "largest": (36, 4, 400)}
CASES = {
    "hybrid": partial(population.cases, count=600, recipe=population.Recipe()),
    "hall": partial(hall.cases, count=120, recipe=hall.Recipe()),
}


def rows() -> list[Row]:
    return [_timed(name, *size) for name, size in SIZES.items()] + _hidden()


def _timed(name: str, storeys: int, lines: int, duration_s: int) -> Row:
    channels = [
        {"name": f"{level}-{line}-{deg}", "height_m": level * STOREY_M, "azimuth_deg": deg}
        for deg in (0, 90)
        for level in range(storeys + 1)
        for line in range(lines)
    ]
    structure = building(storeys=storeys, channels=channels)
    motions = accelerations(structure, MODERATE, duration_s=duration_s)
    rng = np.random.default_rng(0)  # or neighbours would be left out as copies
    traces = [
        Trace(channel, values + rng.normal(0, 0.01, len(values)), RATE_HZ)
        for channel, values in motions.items()
    ]
    model = pipeline.shipped_weights().model_for(structure)
    assert model
    run = partial(explain, structure, traces, model, pipeline.assess(structure, traces, model))
    size_kb = len(run().model_dump_json()) / 1000
    note = f"{len(traces)} channels of {duration_s} s; {size_kb:.0f} kB"
    return Row(name, best_s(run, 3 if name == "usual" else 1), note=note)


def _hidden() -> list[Row]:
    rows = []
    for model in pipeline.shipped_weights().models:
        rng = np.random.default_rng(1)
        cases = list(CASES[model.card.name](rng))
        for trial in (hiding.channels, hiding.spans):
            started = perf_counter()
            found = trial(model, cases, rng)
            note = ". ".join(f"{name.capitalize()}: {pairs}" for name, pairs in found.items())
            rows.append(
                Row(f"{model.card.name} {trial.__name__}", perf_counter() - started, note=note)
            )
    return rows
