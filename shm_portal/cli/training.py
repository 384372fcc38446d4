"""Commands that train."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from shm_portal.cli.common import AsJson, file_errors, print_json, print_table, progress_bars
from shm_portal.cli.models import Method, Seed, each_of

VariantName = Literal[
    "full",
    "no_reset",
    "no_fusion",
    "no_drift",
    "fixed_threshold",
    "leak_free",
    "leak_free_no_reset",
    "lstm",
    "cnn_lstm",
    "liquid",
]
Cases = Annotated[int, typer.Option(min=60, max=1_000_000, help="To train on.")]
Epochs = Annotated[int, typer.Option(min=1, help="Of pre-training; the other stages follow.")]
BatchSize = Annotated[int, typer.Option(min=1, max=8192, help="Windows in a step.")]

SHIPPED_CASES = {Method.HYBRID: 150_000, Method.HALL: 60_000}
SHIPPED_EPOCHS = {Method.HYBRID: 12, Method.HALL: 24}
ABLATION_COLUMNS = (
    "accuracy",
    "macro_f1",
    "resets_per_undamaged_window",
    "resets_near_onset",
    "hour_largest_state",
    "hour_error",
    "hour_error_ratio",
)


def train(
    name: Method,
    out: Annotated[Path, typer.Option(help="The folder for the weights.")] = Path("weights"),
    work: Annotated[
        Path | None, typer.Option(help="For cases and checkpoints.", show_default="OUT/work")
    ] = None,
    seed: Seed = 0,
    cases: Annotated[
        int | None, typer.Option(min=60, max=1_000_000, show_default=each_of(SHIPPED_CASES))
    ] = None,
    epochs: Annotated[
        int | None,
        typer.Option(min=1, help="Of pre-training.", show_default=each_of(SHIPPED_EPOCHS)),
    ] = None,
    batch_size: BatchSize = 512,
    variant: Annotated[VariantName, typer.Option(help="A baseline or an ablation.")] = "full",
    search: Annotated[
        int, typer.Option(min=0, help="First try this many choices of sizes and rates.")
    ] = 0,
    published_schedule: Annotated[
        bool, typer.Option("--published-schedule", help="The publication's epochs and rates.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Train a model on simulation. After a kill, the same command goes on where it was."""
    if search and published_schedule:
        raise typer.BadParameter("--search chooses rates, so it cannot keep the published ones")

    from inference.hybrid.families import FAMILIES
    from inference.hybrid.recipes import one_cycle, published, weights_name
    from inference.hybrid.train import simulated, train_on

    family, work = FAMILIES[name], work or out / "work"
    cases, epochs = cases or SHIPPED_CASES[name], epochs or SHIPPED_EPOCHS[name]
    recipe = published(batch_size) if published_schedule else one_cycle(epochs, batch_size)
    for folder in (out, work):
        with file_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
    with file_errors(work), progress_bars() as progress:
        data = simulated(family, seed, cases, work, progress)
        if search:
            from inference.hybrid.study import search as searching

            choices = searching.search(
                family.preset,
                *data,
                work / f"{weights_name(name, variant)}-search.sqlite3",
                progress,
                trials=search,
                epochs=epochs,
                batch_size=batch_size,
                variant=variant,
                seed=seed,
            )
            preset, recipe = searching.chosen(family.preset, choices, epochs, batch_size)
            family = replace(family, preset=preset)
        card = train_on(
            family, *data, out, recipe, seed=seed, variant=variant, progress=progress, work=work
        )
    if as_json:
        print_json(card.model_dump(mode="json"))
        return
    use = f" Use them with --weights {out}." if variant == "full" else ""
    print(f"Wrote the {card.name} weights and their card to {out}.{use}")
    print(f"{work} keeps the simulated cases for another run, and may be deleted.")


def ablate(
    name: Method,
    work: Annotated[Path, typer.Option(help="For the simulated cases.")] = Path("weights/work"),
    seed: Seed = 0,
    cases: Cases = 24_000,
    test_cases: Annotated[int, typer.Option(min=6, max=1_000_000, help="To score on.")] = 2400,
    epochs: Epochs = 3,
    batch_size: BatchSize = 192,
    seeds: Annotated[int, typer.Option(min=1, max=20, help="Runs of each variant.")] = 3,
    workers: Annotated[
        int | None, typer.Option(min=1, max=61, help="Runs at a time.", show_default="the cores")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train a model with each of its parts taken away, at an equal short budget, and score each."""
    from inference.batches import Split
    from inference.hybrid.dataset import dataset
    from inference.hybrid.families import FAMILIES
    from inference.hybrid.recipes import one_cycle
    from inference.hybrid.study import ablation
    from inference.hybrid.study.hour import hour_inputs
    from inference.hybrid.train import simulated

    family = FAMILIES[name]
    with file_errors(work), progress_bars() as progress:
        work.mkdir(parents=True, exist_ok=True)
        training, validation = simulated(family, seed, cases, work, progress)
        test = dataset(family, Split.TEST, seed, test_cases, progress)
        variants = ablation.ablate(
            family.preset,
            one_cycle(epochs, batch_size),
            (training, validation, test),
            progress,
            hours=hour_inputs(family, seed) if name == Method.HALL else None,
            seeds=seeds,
            workers=workers,
        )
    if as_json:
        budget = {"cases": cases, "epochs": epochs, "batch_size": batch_size, "seeds": seeds}
        about = {"data": "simulated", "seed": seed, "test_cases": len(test["grade"])}
        print_json(about | budget | {"variants": variants})
        return
    columns = [column for column in ABLATION_COLUMNS if column in variants["full"]]
    print(f"Simulated structures. Mean and standard deviation over {seeds} seeds:")
    print_table(
        ["", *columns],
        ([variant, *(_cell(row[c]) for c in columns)] for variant, row in variants.items()),
    )


def _cell(score: dict[str, Any]) -> str:
    figures = (score["mean"], score["spread"])
    return " +/- ".join(f"{figure:.3f}" for figure in figures if figure is not None) or "-"
