"""Training for one site: its time, and its errors beside the shipped model's.

python -m benchmarks.site --seeds 0 1 2     chooses the structures
python -m benchmarks.site --apart 16        runs that many side by side, on one core each
"""

import argparse
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from benchmarks.site_truth import draw_site, fresh, history
from benchmarks.timing import Row
from domain.training import Trial
from inference import batches
from inference.card import SHIPPED
from inference.evidence.measure import measure
from inference.hybrid.serving import HybridModel
from inference.hybrid.site.comparison import trial
from inference.hybrid.site.history import Measured
from inference.hybrid.site.train import CANDIDATE, train_site

SEEDS = range(6)  # settings were chosen on seeds from 100
EARTHQUAKES = 600


@dataclass(frozen=True)
class Outcome:
    seed: int
    differences: str
    wall_s: float
    core_s: float
    on_twin: Trial
    on_truth: Trial


def _core_s() -> float:
    return sum(os.times()[:4])


def outcome(seed: int) -> Outcome:
    drawing, past, future = np.random.default_rng(seed).spawn(3)
    site = draw_site(drawing)
    structure, records = site.structure, history(past, site)
    with TemporaryDirectory() as work:
        started_s, used_s = perf_counter(), _core_s()
        card, comparison = train_site(structure, records, SHIPPED, Path(work))
        wall_s, core_s = perf_counter() - started_s, _core_s() - used_s
        candidate = HybridModel.load(Path(work, CANDIDATE), card.name)
    tests = (
        Measured(str(number), structure, measure(structure, traces), true)
        for number, (traces, true) in enumerate(fresh(future, site, EARTHQUAKES))
    )
    on_truth = trial("site", tests, candidate, HybridModel.load(SHIPPED, card.name))
    return Outcome(seed, site.differences, wall_s, core_s, comparison.twin, on_truth)


def _counts(trials: Sequence[Trial]) -> str:
    old, new = (sum(getattr(t, side).errors for t in trials) for side in ("present", "candidate"))
    missed = sum(t.present.missed_damage for t in trials)
    still_missed = sum(t.candidate.missed_damage for t in trials)
    return (
        f"errors {old} to {new} in {sum(t.earthquakes for t in trials)} "
        f"({(new - old) / max(old, 1):+.0%}), damage called none {missed} to {still_missed}"
    )


def _rows(outcomes: Iterator[Outcome]) -> Iterator[Row]:
    done = []
    for own in outcomes:
        done.append(own)
        note = (
            f"{own.differences}: {_counts([own.on_truth])}; on the twin, "
            f"{_counts([own.on_twin])}; {own.core_s:.0f} s of a core"
        )
        yield Row(f"site {own.seed}", own.wall_s, note=note)
    slowest_s = max(own.wall_s for own in done)
    yield Row("pooled, and slowest", slowest_s, note=_counts([own.on_truth for own in done]))


def rows() -> list[Row]:
    return list(_rows(map(outcome, SEEDS)))


def _on_one_core(seed: int) -> Outcome:
    batches.MOST_PROCESSES = 1
    return outcome(seed)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.site")
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--apart", type=int)
    arguments = parser.parse_args()
    with batches.processes() as pool:
        apart = pool.map(_on_one_core, range(arguments.apart or 0))
        for row in _rows(apart if arguments.apart else map(outcome, arguments.seeds)):
            print(f"{row.name}: {row.ours_s:.0f} s; {row.note}", flush=True)


if __name__ == "__main__":
    main()
