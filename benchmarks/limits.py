"""How often the shipped models say that a case lies outside their training, and are wrong there.

Each row's time is that of the check for one record.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, repeat

import numpy as np

from benchmarks.foreign import KINDS, Foreign
from benchmarks.timing import Row, best_s
from inference.card import SHIPPED, shipped_card, shipped_cards
from inference.evidence.measure import measure
from inference.hybrid.conditions import conditions_of
from inference.hybrid.families import FAMILIES
from inference.hybrid.study.verdicts import judged, loaded, metrics, table_of
from inference.simulation import hall, population
from inference.simulation.population import Case

SEED = 31
FAMILIAR_CASES, FOREIGN_CASES = 1800, 150


def rows() -> list[Row]:
    groups = {"base_and_roof": _drawn(Foreign())}
    groups |= {name: _drawn(draw) for name, draw in KINDS.items()}
    familiar = {c.name: FAMILIES[c.name].cases(_rng(), FAMILIAR_CASES) for c in shipped_cards()}
    return [_row(name, cases) for name, cases in (familiar | _degraded() | groups).items()]


def _rng() -> np.random.Generator:
    return np.random.default_rng(SEED)


def _drawn(draw: Callable[[np.random.Generator], Case | None]) -> Iterator[Case]:
    return islice(filter(None, map(draw, repeat(_rng()))), FOREIGN_CASES)


def _degraded() -> dict[str, Iterator[Case]]:
    """Buildings and bridges. `evaluate hall` does the same for halls."""
    rng = _rng()
    thinned, noisy = (population.cases(_rng(), FAMILIAR_CASES, population.Recipe()) for _ in "ab")
    return {
        "third_missing": (hall.without_sensors(rng, case, 1 / 3) for case in thinned),
        "noise_10_db": (hall.with_noise(rng, case, 10) for case in noisy),
    }


def _row(name: str, cases: Iterable[Case]) -> Row:
    results = []
    for case in cases:
        result = judged(case, SHIPPED, shipped_card(case.structure).name)
        results.append(result.row | {"doubted": bool(result.verdict.doubts)})
        if result.verdict.model:
            modelled = case
    table = table_of(results)
    scores, flagged, wrong = metrics(table), table["outside"], table["own"] != table["true"]
    figures = {
        "flagged": flagged.mean(),
        "flagged or doubted": (flagged | table["doubted"]).mean(),
        "wrong": wrong.mean(),
        "wrong if flagged": wrong[flagged].mean() if flagged.any() else np.nan,
        "interval holds": scores["interval_coverage"],
        "calibration error": scores["calibration_error"],
        "damage called none": scores["missed_damage_rate"] or 0.0,
    }
    note = ", ".join(f"{words} {value:.3f}" for words, value in figures.items())
    return Row(name, _check_s(modelled), note=f"{len(results)} cases: {note}")


def _check_s(case: Case) -> float:
    model = loaded(SHIPPED, shipped_card(case.structure).name)
    evidence = measure(case.structure, case.traces)
    record = case.structure, evidence.axes[0], evidence.rate_hz
    context = model.family.windows_of(*record).context[0]
    return best_s(lambda: model.known.outside(conditions_of(*record), context, is_faint=False))
