"""The monitor's step, and how early and how right its provisional class is on simulated cases."""

from collections import Counter
from collections.abc import Iterator
from time import process_time

import numpy as np
from numpy.random import Generator

from benchmarks.station_year import stations
from benchmarks.timing import Row, best_s
from domain.damage import GRADES, DamageClass, worst
from domain.structure import Structure
from domain.ticks import RATE_HZ
from domain.trace import Samples
from inference.card import SHIPPED
from inference.causal.grid import Block
from inference.live.monitor import Models, Monitor
from inference.simulation import disturbances
from inference.simulation.motions import log_uniform
from inference.simulation.population import Case, Recipe, cases
from shm_portal import pipeline
from tests.inference.spoilers import SPOILERS
from tests.support.monitoring import FIRST_TICK, blended, followed, quiet, with_part

SEED, CASES, LEAD_S = 22, 240, 70


def rows() -> list[Row]:
    models, rng = Models.load(SHIPPED), np.random.default_rng(SEED)
    drawn = list(cases(rng, CASES, Recipe()))
    return [
        _step("step_trigger", Models()),
        _step("step_monitor", models),
        *_agreement(drawn, models),
        *_faults(rng, drawn, models),
    ]


def _step(name: str, models: Models, seconds: int = 200) -> Row:
    structure = stations()[1]
    monitor, block = Monitor(structure, models), Block(FIRST_TICK, quiet(structure, seconds))

    def run() -> None:
        state = monitor.start()
        for tick in range(block.first_tick, block.stop_tick, RATE_HZ):
            state, _ = monitor.step(state, block.between(tick, tick + RATE_HZ))

    return Row(name, best_s(run) / seconds, note=f"one second of {len(block.values)} channels")


def _stream(case: Case, seed: int) -> Samples:
    shaking = blended(case.structure, case.traces)
    duration_s = LEAD_S + shaking.shape[1] / RATE_HZ + 40
    return with_part(quiet(case.structure, duration_s, seed), shaking, LEAD_S)


def _agreement(drawn: list[Case], models: Models) -> Iterator[Row]:
    began, same, delays_s, steps = process_time(), 0, [], Counter[str]()
    for number, case in enumerate(drawn):
        found = followed(case.structure, models, _stream(case, number), pipeline.shipped_weights)
        final = worst(*(verdict for one in found for verdict in one.verdicts))
        uploaded = pipeline.examine(case.structure, case.traces, pipeline.shipped_weights)
        same += final == worst(*(f.assessment.damage_class for f in uploaded if f.assessment))
        raised = [event for one in found for event in one.reports if event.damage_class in GRADES]
        if final not in GRADES[1:]:
            steps["cleared"] += 1
            steps["false"] += bool(raised)
        elif raised:
            step = GRADES.index(raised[-1].damage_class) - GRADES.index(final)
            steps[("same", "higher", "lower")[int(np.sign(step))]] += 1
        else:
            steps["none"] += 1
        if raised and case.onsets_s:
            delays_s.append((raised[0].tick - FIRST_TICK) / RATE_HZ - LEAD_S - case.onsets_s[0])
    note = f"a case; {same} of {len(drawn)} get the class that they get as uploads"
    yield Row("to_verdict", (process_time() - began) / len(drawn), note=note)
    note = (
        f"median from the true onset, {np.quantile(delays_s, 0.9):.1f} s for nine in ten; against "
        f"a final class of damage {steps['same']} same, {steps['higher']} higher, "
        f"{steps['lower']} lower, {steps['none']} not given; given for {steps['false']} of "
        f"{steps['cleared']} others"
    )
    yield Row("provisional_delay", float(np.median(delays_s)), note=note)


def _faults(rng: Generator, drawn: list[Case], models: Models) -> Iterator[Row]:
    """Each on a sound structure in an earthquake, where real shaking lends it credit."""
    began, tried, fooled, raised = process_time(), Counter[str](), Counter[str](), Counter[str]()
    for number, case in enumerate(drawn):
        monitor, values = Monitor(case.structure, models), _stream(case, number)[:, 50 * RATE_HZ :]
        if case.damage_class != DamageClass.NONE or _worst(monitor, values)[0]:
            continue
        for name, spoilt in _spoilt(rng, case.structure, values):
            is_raised, index = _worst(monitor, spoilt)
            tried[name] += 1
            fooled[name] += index >= 0.25
            raised[name] += is_raised
    each_s = (process_time() - began) / tried.total()
    for name, count in tried.items():
        note = f"of {count}, the index passed minor in {fooled[name]} and a class in {raised[name]}"
        yield Row(f"fault_{name}", each_s, note=note)


def _worst(monitor: Monitor, values: Samples) -> tuple[bool, float]:
    _, output = monitor.step(monitor.start(), Block(FIRST_TICK, values))
    is_raised = any(event.damage_class in GRADES for event in output.events)
    return is_raised, float(np.nan_to_num(output.merged).max())


def _spoilt(rng: Generator, structure: Structure, values: Samples) -> Iterator[tuple[str, Samples]]:
    site, ticks = disturbances.Site(rng, structure), np.arange(values.shape[1])
    at = int(np.abs(values[0] - values[0, 0]).argmax() + rng.integers(-1200, 800))
    is_hit = np.arange(len(values))[:, None] == rng.integers(len(values))
    shape = str(rng.choice(disturbances.PULSE_SHAPES))
    pulse = disturbances.pulse(rng, site, log_uniform(rng, 0.5, 10), shape)
    knock = disturbances.knock(rng, site, log_uniform(rng, 2, 20))
    yield "pulse", with_part(values, pulse, at / RATE_HZ)
    yield "knock", with_part(values, knock, at / RATE_HZ)
    yield "spike", values + is_hit * (ticks == at) * log_uniform(rng, 1, 40)
    yield "step", values + is_hit * (ticks > at) * log_uniform(rng, 0.03, 5)
    yield "gap", np.where(is_hit & (np.abs(ticks - at) < log_uniform(rng, 1, 200)), np.nan, values)
    yield "gain", np.where(is_hit, rng.choice([-1, 0.1, 10, 100]) * values, values)
    for name in rng.choice(list(SPOILERS), 3):
        failed = SPOILERS[name](values[is_hit[:, 0]][0], RATE_HZ)
        failed = np.pad(failed, (0, len(ticks) - len(failed)), constant_values=np.nan)
        yield "failure", np.where(is_hit, failed, values)
