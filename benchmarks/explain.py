"""How long an explanation takes, and how far it can be trusted on simulated structures."""

from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np

from benchmarks.timing import Row, best_s
from domain.structure import Structure
from domain.trace import Trace
from inference.hybrid.explain import explain
from inference.hybrid.explain.answers import level_of
from inference.simulation import hall, population
from shm_portal import pipeline
from tests.support import hiding
from tests.support.portal import running_portal, wait_for
from tests.support.shaking import MODERATE, RATE_HZ, STOREY_M, accelerations, building, record_csv

# Storeys, sensors on each level along each axis, and seconds.
SIZES = {"usual": (6, 1, 60), "long": (6, 1, 1800), "wide": (36, 4, 60), "largest": (36, 4, 400)}
CASES = {
    "hybrid": partial(population.cases, count=180, recipe=population.Recipe()),
    "hall": partial(hall.cases, count=60, recipe=hall.Recipe()),
}


def rows() -> list[Row]:
    return [*served(), *(timed(name, *size) for name, size in SIZES.items()), cut(), *hidden()]


def _building(storeys: int, lines: int) -> Structure:
    channels = [
        {"name": f"level{level}_{line}_{deg}", "height_m": level * STOREY_M, "azimuth_deg": deg}
        for deg in (0, 90)
        for level in range(storeys + 1)
        for line in range(lines)
    ]
    return building(storeys=storeys, channels=channels)


def served() -> list[Row]:
    """From the first request to the explanation, through the API of a real server."""
    structure, times_s = _building(6, 1), []
    with TemporaryDirectory() as folder, running_portal(folder, embedded=True) as portal:
        portal.add(structure)
        for seed in range(4):
            files = {"record.csv": record_csv(MODERATE, structure, seed, duration_s=60)}
            assessment = portal.settled(portal.upload(structure.slug, files))["assessment"]
            ask = partial(portal.call, f"assessments/{assessment['id']}/explanation/")
            started = perf_counter()
            wait_for(lambda ask=ask: ask()[0] == 200, every_s=0.1)
            times_s.append(perf_counter() - started)
            assert ask()[1]["status"] == "ready"
        return [
            Row("api, first", times_s[0], note="the worker loads the model"),
            Row("api, later", median(times_s[1:])),
            Row("api, stored", best_s(ask)),
        ]


def timed(name: str, storeys: int, lines: int, duration_s: int) -> Row:
    structure = _building(storeys, lines)
    motions = accelerations(structure, MODERATE, duration_s=duration_s)
    rng = np.random.default_rng(0)  # or neighbours would be left out as copies
    traces = [
        Trace(channel, values + rng.normal(0, 0.01, len(values)), RATE_HZ)
        for channel, values in motions.items()
    ]
    model = pipeline.shipped_weights().model_for(structure)
    assert model
    result, started = pipeline.assess(structure, traces, model), process_time()
    size_kb = len(explain(structure, traces, model, result).model_dump_json()) / 1000
    note = f"processor time for {len(traces)} channels of {duration_s} s; {size_kb:.0f} kB"
    return Row(name, process_time() - started, note=note)


def cut() -> Row:
    """How often an answer so far is over a class from the truth so far, in either direction."""
    weights, started = pipeline.shipped_weights(), perf_counter()
    errors: dict[bool, list[float]] = {True: [], False: []}
    for case in population.cases(np.random.default_rng(2), 120, population.Recipe()):
        structure, model = case.structure, weights.model_for(case.structure)
        assert model
        result = pipeline.assess(structure, case.traces, model)
        for each in explain(structure, case.traces, model, result).directions[0].over_time:
            if each.answer:
                drift = case.true_drift[: round(each.time_s * case.rate_hz)].max() + 1e-9
                true = level_of(np.log(drift), structure.thresholds_along(0).limits)
                # Anything well inside `none` or `severe` is the same answer.
                said, true = np.clip([each.answer.level, true], 0.5, 3.5)
                errors[bool(each.doubts)].append(said - true)
    note = "; ".join(
        f"{'hatched' if is_rough else 'clear'}: {np.greater(found, 1).mean():.1%} too high and "
        f"{np.less(found, -1).mean():.1%} too low of {len(found)}"
        for is_rough, found in errors.items()
    )
    return Row("cut short", perf_counter() - started, note=note)


def hidden() -> list[Row]:
    rows = []
    for model in pipeline.shipped_weights().models:
        rng = np.random.default_rng(1)
        cases = list(CASES[model.card.name](rng))
        for trial in (hiding.channels, hiding.spans, hiding.attention):
            started = perf_counter()
            found = trial(model, cases, rng)
            note = ". ".join(f"{name.capitalize()}: {pairs}" for name, pairs in found.items())
            rows.append(
                Row(f"{model.card.name} {trial.__name__}", perf_counter() - started, note=note)
            )
    return rows
