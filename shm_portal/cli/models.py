"""Commands that simulate, train and score."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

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


class Method(StrEnum):
    HYBRID = "hybrid"


Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same cases.")]


def simulate(
    folder: Annotated[Path, typer.Argument(help="Where to write.")] = Path("simulated"),
    count: Annotated[int, typer.Option(min=1, max=100_000, help="How many structures.")] = 6,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Write simulated structures, each with a record and its true class."""
    import json

    import numpy as np
    import tomli_w

    from inference.batches import Split
    from inference.simulation.population import Recipe, cases
    from ingest.table_writer import write_csv

    written = []
    with file_errors(folder), progress_bars() as progress:
        folder.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng([seed, Split.EXAMPLES])
        for number, case in enumerate(cases(rng, count, Recipe()), start=1):
            slug = f"simulated-{seed}-{number}"
            named = {"name": f"Simulated {case.structure.kind} {seed}-{number}", "slug": slug}
            described = case.structure.model_dump(mode="json", exclude_defaults=True) | named
            truth = {
                "structure": f"{slug}.toml",
                "record": f"{slug}.csv",
                "layout": case.layout,
                "true_class": case.damage_class.value,
                "true_peak_drift": round(case.peak_drift, 7),
            }
            (folder / f"{slug}.toml").write_text(tomli_w.dumps(described), "utf-8")
            (folder / f"{slug}.csv").write_bytes(write_csv(case.traces))
            (folder / f"{slug}.truth.json").write_text(json.dumps(truth) + "\n", "utf-8")
            written.append(truth)
            progress("Simulating", number, count)
    if as_json:
        print_json({"folder": str(folder), "cases": written})
    else:
        print_table(list(written[0]), ([str(value) for value in row.values()] for row in written))


def train(
    name: Method,
    out: Annotated[Path, typer.Option(help="The folder for the weights.")] = Path("weights"),
    seed: Seed = 0,
    cases: Annotated[int, typer.Option(min=60, max=1_000_000, help="To train on.")] = 150_000,
    epochs: Annotated[int, typer.Option(min=1)] = 8,
    as_json: AsJson = False,
) -> None:
    """Train a model on simulation. The defaults remake the shipped weights."""
    from inference import weights
    from inference.hybrid.families import FAMILIES
    from inference.hybrid.recipes import one_cycle
    from inference.hybrid.train import simulated, train_on

    with file_errors(out):
        out.mkdir(parents=True, exist_ok=True)
    with progress_bars() as progress:
        data = simulated(FAMILIES[name], seed, cases, out / "work", progress)
        train_on(FAMILIES[name], *data, out, one_cycle(epochs), seed=seed, progress=progress)
    if as_json:
        print_json(weights.load(out, name)[0].model_dump(mode="json"))
    else:
        print(f"Wrote the weights and their card to {out}. Use them with --weights {out}.")


def evaluate(
    name: Method,
    ground_motions: Annotated[
        list[Path] | None, typer.Argument(help="Recorded ground motions to score under as well.")
    ] = None,
    seed: Seed = 0,
    cases: Annotated[int, typer.Option(min=6, max=1_000_000, help="To score on.")] = 2400,
    baseline_cases: Annotated[
        int, typer.Option(min=60, max=1_000_000, help="Training cases for the boosted trees.")
    ] = 12_000,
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
    from ingest.source import Hints

    hints = Hints(unit, rate, timezone)
    motions = [t for path in ground_motions or () for t in ingest.read([read_file(path)], hints)]
    with progress_bars() as progress:
        report = evaluate_hybrid(weights or SHIPPED, seed, cases, baseline_cases, motions, progress)
    if as_json:
        print_json(report)
        return
    _print_scores("Simulated structures, stochastic motions", report)
    if motions:
        _print_scores("Simulated structures, recorded motions", report["recorded"])
    _print_scores("Simulated structures with sensors on one level", report["one_level"])


def _print_scores(title: str, report: dict[str, Any]) -> None:
    rows = {"model": report["metrics"], **report["baselines"]}
    for layout, part in report["layouts"].items():
        rows[f"model: {layout} ({part['cases']})"] = part["metrics"]
    names = list(report["metrics"])
    print(f"\n{title}: {report['cases']} cases")
    print_table(
        ["", *names],
        (
            [label, *("-" if scores.get(name) is None else f"{scores[name]:.3f}" for name in names)]
            for label, scores in rows.items()
        ),
    )
