"""Commands that simulate and score."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from shm_portal.cli.common import (
    AsJson,
    Rate,
    Timezone,
    Unit,
    Weights,
    file_errors,
    print_json,
    print_table,
    progress_bars,
    read_file,
)

if TYPE_CHECKING:
    from inference.simulation.population import Case

TRUTH_NAMES = {
    "drift": "true_peak_drift",
    "strain": "true_strain_ratio",
    "residual": "true_residual_m",
    "frequency": "true_frequency_drop",
}


class Method(StrEnum):
    HYBRID = "hybrid"
    HALL = "hall"


TEST_CASES = {Method.HYBRID: 2400, Method.HALL: 1200}
BASELINE_CASES = {Method.HYBRID: 12_000, Method.HALL: 1200}
OTHER_TESTS = {
    "recorded": "Simulated structures, recorded motions",
    "one_level": "Simulated structures with sensors on one level",
    "other_halls": "Simulated halls of other sizes and layouts",
}


Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same cases.")]


def each_of(defaults: dict[Method, int]) -> str:
    return ", ".join(f"{name}: {value}" for name, value in defaults.items())


def simulate(
    folder: Annotated[Path, typer.Argument(help="Where to write.")] = Path("simulated"),
    count: Annotated[int, typer.Option(min=1, max=100_000, help="How many structures.")] = 6,
    kind: Annotated[
        Literal["building-or-bridge", "timber-hall"], typer.Option(help="What to simulate.")
    ] = "building-or-bridge",
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Write simulated structures, each with a record and its true class."""
    import numpy as np

    from inference.batches import Split
    from inference.simulation import hall, population

    rng = np.random.default_rng([seed, Split.EXAMPLES])
    if kind == "timber-hall":
        prefix, cases = "simulated-hall", hall.cases(rng, count, hall.Recipe())
    else:
        prefix, cases = "simulated", population.cases(rng, count, population.Recipe())
    written = []
    with file_errors(folder), progress_bars() as progress:
        folder.mkdir(parents=True, exist_ok=True)
        for number, case in enumerate(cases, start=1):
            written.append(_write_case(folder, prefix, f"{seed}-{number}", case))
            progress("Simulating", number, count)
    if as_json:
        print_json({"folder": str(folder), "cases": written})
        return
    print_table(
        list(written[0]),
        ([" ".join(v) if isinstance(v, list) else str(v) for v in row.values()] for row in written),
    )


def _write_case(folder: Path, prefix: str, number: str, case: "Case") -> dict[str, Any]:
    """A file for each rate, as a logger would leave them."""
    import json

    import tomli_w

    from ingest.table_writer import write_csv

    slug = f"{prefix}-{number}"
    named = {"name": f"Simulated {case.structure.kind.replace('-', ' ')} {number}", "slug": slug}
    described = case.structure.model_dump(mode="json", exclude_defaults=True) | named
    (folder / f"{slug}.toml").write_text(tomli_w.dumps(described), "utf-8")
    rates_hz = sorted({trace.rate_hz for trace in case.traces}, reverse=True)
    files = [f"{slug}-{hz:g}hz.csv" if len(rates_hz) > 1 else f"{slug}.csv" for hz in rates_hz]
    for file, rate_hz in zip(files, rates_hz, strict=True):
        (folder / file).write_bytes(write_csv([t for t in case.traces if t.rate_hz == rate_hz]))
    truth = {
        "structure": f"{slug}.toml",
        **({"records": files} if len(files) > 1 else {"record": files[0]}),
        "layout": case.layout,
        "true_class": case.damage_class.value,
        **{TRUTH_NAMES[measure]: round(value, 7) for measure, value in case.truth.items()},
    }
    (folder / f"{slug}.truth.json").write_text(json.dumps(truth) + "\n", "utf-8")
    return truth


def evaluate(
    name: Method,
    ground_motions: Annotated[
        list[Path] | None, typer.Argument(help="Recorded ground motions to score under as well.")
    ] = None,
    seed: Seed = 0,
    cases: Annotated[
        int | None,
        typer.Option(min=6, max=1_000_000, help="To score on.", show_default=each_of(TEST_CASES)),
    ] = None,
    baseline_cases: Annotated[
        int | None,
        typer.Option(
            min=60,
            max=1_000_000,
            help="Training cases for the boosted trees, or for the hall's SVM.",
            show_default=each_of(BASELINE_CASES),
        ),
    ] = None,
    unit: Unit = None,
    rate: Rate = None,
    timezone: Timezone = None,
    weights: Weights = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on fresh simulated structures, beside its baselines."""
    import ingest
    from inference.card import SHIPPED
    from inference.hybrid.evaluate import evaluate as evaluate_hybrid
    from inference.hybrid.hall.evaluate import evaluate as evaluate_hall
    from ingest.source import Hints

    hints = Hints(unit, rate, timezone)
    motions = [t for path in ground_motions or () for t in ingest.read([read_file(path)], hints)]
    score = evaluate_hall if name == Method.HALL else evaluate_hybrid
    cases, baseline_cases = cases or TEST_CASES[name], baseline_cases or BASELINE_CASES[name]
    with progress_bars() as progress:
        report = score(weights or SHIPPED, seed, cases, baseline_cases, motions, progress)
    if as_json:
        print_json(report)
        return
    _print_scores("Simulated structures, stochastic motions", report)
    for key, title in OTHER_TESTS.items():
        if key in report:
            _print_scores(title, report[key])
    if "hour" in report:
        print("\nA simulated hour of aftershocks")
        print_table(list(report["hour"]), [[f"{value:.3f}" for value in report["hour"].values()]])


def _print_scores(title: str, report: dict[str, Any]) -> None:
    rows = {"model": report["metrics"], **report["baselines"]}
    for label, part in (report.get("layouts", {}) | report.get("conditions", {})).items():
        rows[f"model: {label} ({part['cases']})"] = part["metrics"]
    names = list(report["metrics"])
    print(f"\n{title}: {report['cases']} cases")
    print_table(
        ["", *names],
        (
            [label, *("-" if scores.get(name) is None else f"{scores[name]:.3f}" for name in names)]
            for label, scores in rows.items()
        ),
    )
