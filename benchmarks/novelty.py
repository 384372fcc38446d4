"""Novelty on the public records and on simulated masonry, beside simpler detectors; and its times.

The times are of the processor. The seeds are not those on which the settings were chosen.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from time import process_time
from typing import TypeVar

import numpy as np

from benchmarks import novelty_cuts as cuts
from benchmarks import novelty_masonry as masonry
from benchmarks.novelty_baselines import BASELINES
from benchmarks.timing import Row
from inference.novelty.fitting import detect, fit
from inference.novelty.scoring import score, start
from inference.simulation.masonry import ChangeKind, draw_change, draw_masonry
from tests.support import real_series

SEED, STRUCTURES, WALLS = 9000, 24, 12
# In multiples of what no model could explain; for softening, the share of frequency lost.
CHANGES: dict[ChangeKind, float] = {"step": 6, "shared": 6, "softening": 0.015}
WEEK_HOURS = 7 * 24
Result = TypeVar("Result")


def rows() -> list[Row]:
    folder = os.environ.get("SHM_REAL_DATA")
    found = [*real(Path(folder)), *cuts.rows(Path(folder))] if folder else []
    found += [*population(365, 365), *population(90, 90), *mlp_against_line(), *fifty_series()]
    return found


def real(folder: Path) -> Iterator[Row]:
    for read in (real_series.z24, real_series.quay, real_series.sciri):
        series = read(folder)
        table, until = series.table, series.healthy_until
        (_, scores), took_s = _timed(detect, table, until)
        flags = {"ours": scores.alarmed}
        for name, detector in BASELINES.items():
            flagging = detector(table.between(table.first_hour, until))
            flags[name] = flagging(table)[until - table.first_hour :]
        shares = {name: series.shares(each) for name, each in flags.items()}
        note = "; ".join(
            f"{name} {sound:.1%}" + ("" if changed is None else f", {changed:.1%}")
            for name, (sound, changed) in shares.items()
        )
        yield Row(read.__name__, took_s, note=f"real; sound and changed rows alarmed: {note}")


def population(healthy_days: int, later_days: int) -> Iterator[Row]:
    """A change is found if most hours alarm in the week after its first day."""
    seen: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    times_s = []
    for seed in range(SEED, SEED + STRUCTURES):
        world, rng = draw_masonry(seed, healthy_days + later_days), np.random.default_rng(seed)
        table = world.table()
        until = table.first_hour + 24 * healthy_days
        (model, scores), took_s = _timed(detect, table, until)
        times_s.append(took_s)
        healthy = table.between(table.first_hour, until)
        detectors = {name: detector(healthy) for name, detector in BASELINES.items()}
        for name, flagging in {"ours": cuts.flagging(model), **detectors}.items():
            seen[name]["false hours"].append(flagging(table)[24 * healthy_days :].mean())
        seen["ours"]["false lasting"].append(any(alarm.lasting for alarm in scores.alarms))
        for kind, size in CHANGES.items():
            hour = int(rng.integers(until, table.stop_hour - 2 * WEEK_HOURS))
            change = draw_change(rng, world, kind, hour, size)
            changed = world.table(change).between(hour - 60 * 24, hour + 24 + WEEK_HOURS)
            read = np.isfinite(changed.only(list(change.sizes)).values[:, -WEEK_HOURS:]).any(0)
            if not read.any():
                continue
            for name, flagging in {"ours": cuts.flagging(model), **detectors}.items():
                seen[name][kind].append(flagging(changed)[-WEEK_HOURS:][read].mean() > 0.5)
            alarms = score(model, changed, start(model, changed, hour))[0].alarms
            named = {name for alarm in alarms if alarm.lasting for name in alarm.names}
            if kind == "step" and named:
                seen["ours"]["step named alone"].append(named == set(change.sizes))
    for name, measures in seen.items():
        note = ", ".join(f"{what} {np.mean(each):.1%}" for what, each in measures.items())
        took_s = float(np.median(times_s)) if name == "ours" else 0.0
        yield Row(f"{healthy_days}_days_{name}", took_s, note=f"simulated; {note}")


def mlp_against_line() -> Iterator[Row]:
    for draw, gauges in ((masonry.sheltered, 1), (masonry.sheltered, 4), (masonry.exposed, 1)):
        seeds = range(SEED, SEED + (WALLS if gauges == 1 else WALLS // 2))
        tables = [draw(seed, gauges).table() for seed in seeds]
        mlp, took_s = _timed(masonry.smallest_steps, tables, masonry.with_mlps)
        steps = {
            "MLP": mlp,
            "bent line": masonry.smallest_steps(tables, masonry.lines_only),
            "straight line": masonry.straight_steps(tables),
        }
        if draw is masonry.sheltered and gauges == 1:
            perfect = [masonry.perfectly_modelled(seed, gauges).table() for seed in seeds]
            steps["perfect model"] = masonry.smallest_steps(perfect, masonry.lines_only)
        note = "; ".join(
            "{} {:.1f}, {:.1f}".format(name, *np.quantile(sizes, [0.5, 0.9]) * 1e6)
            for name, sizes in steps.items()
        )
        note = f"simulated; microstrain found in half and in 90 % of trials: {note}"
        yield Row(f"masonry_{draw.__name__}_{gauges}", took_s, note=note)


def fifty_series() -> Iterator[Row]:
    counts = {"strain": 24, "displacement": 12, "tilt": 8, "frequency": 6}
    table = draw_masonry(SEED, 12 * 365, counts).table()  # type: ignore[arg-type]
    until = table.first_hour + 730 * 24
    model, took_s = _timed(fit, table, table.first_hour, until)
    yield Row("fit_50_series_2_years", took_s, note=f"{len(model.to_bytes()) / 1e6:.1f} MB")
    (scores, state), took_s = _timed(score, model, table, start(model, table, until))
    lasting = sum(alarm.lasting for alarm in scores.alarms)
    note = f"simulated; false hours {scores.alarmed.mean():.1%}, false lasting alarms {lasting}"
    yield Row("score_50_series_10_years", took_s, note=note)
    day = replace(table.between(until, until + 24), first_hour=table.stop_hour)
    took_s = _timed(score, model, day, state)[1]
    yield Row("score_50_series_a_day", took_s, note=f"state {len(state.model_dump_json())} bytes")


def _timed(run: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    started = process_time()
    return run(*arguments), process_time() - started
