"""Commands that read one record, with no database."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shm_portal.cli.common import (
    AsJson,
    Order,
    Rate,
    Timezone,
    Unit,
    Weights,
    print_json,
    print_table,
    printable,
    read_file,
)

if TYPE_CHECKING:
    from domain.assessment import Assessment

Files = Annotated[list[Path], typer.Argument(help="The files of one record.")]


def inspect(
    files: Files,
    unit: Unit = None,
    rate: Rate = None,
    timezone: Timezone = None,
    date_order: Order = None,
    as_json: AsJson = False,
) -> None:
    """Show what the portal reads in a record."""
    import ingest
    from domain.trace import SI_UNITS
    from inference.evidence.faults import own_flags
    from ingest.source import Hints

    hints = Hints(unit, rate, timezone, date_order)
    traces = ingest.read([read_file(path) for path in files], hints)
    channels = [
        {
            "name": trace.name,
            "quantity": trace.quantity,
            "unit": SI_UNITS[trace.quantity],
            "rate_hz": trace.rate_hz,
            "samples": len(trace.values),
            "start": trace.start and trace.start.isoformat(),
            "peak": trace.peak,
            "flags": own_flags(trace),
            "source": trace.source,
            "source_unit": trace.source_unit,
        }
        for trace in traces
    ]
    if as_json:
        print_json({"channels": channels})
        return
    columns = ("name", "quantity", "rate_hz", "samples", "start", "peak", "unit", "flags")
    print_table(columns, ([_cell(channel[key]) for key in columns] for channel in channels))


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def assess(
    structure: Annotated[Path, typer.Argument(help="The structure's description, as TOML.")],
    files: Files,
    unit: Unit = None,
    rate: Rate = None,
    timezone: Timezone = None,
    date_order: Order = None,
    weights: Weights = None,
    as_json: AsJson = False,
) -> None:
    """Give one record's verdict."""
    from domain.structure import Structure
    from ingest.source import Hints
    from shm_portal import pipeline

    described = Structure.from_toml(structure.name, read_file(structure).content)
    hints = Hints(unit, rate, timezone, date_order)
    traces = pipeline.read(described, [read_file(path) for path in files], hints)
    model = pipeline.weights_from(weights) if weights else pipeline.shipped_weights()
    assessment = pipeline.assess(described, traces, model)
    if as_json:
        print_json(assessment.model_dump(mode="json"))
    else:
        print(described.name + (" (simulated)" if described.simulated else ""))
        _print_assessment(assessment)


def _print_assessment(assessment: "Assessment") -> None:
    from inference.verdict.wording import axis_name, percent

    def shown(*drifts: float | None) -> str:
        return " / ".join("-" if drift is None else percent(drift) for drift in drifts)

    print(printable(assessment.reason), end="\n\n")
    print_table(
        ("direction", "class", "measured", "floor", "estimate: 5 / 50 / 95 %", "thresholds"),
        (
            (
                axis_name(d.azimuth_deg),
                d.damage_class,
                shown(d.peak_drift),
                shown(d.floor_drift),
                shown(e.low, e.median, e.high) if (e := d.estimated_peak_drift) else "-",
                shown(*d.thresholds.limits),
            )
            for d in assessment.directions
        ),
    )
    print()
    if assessment.probabilities and assessment.damage_class != "unknown":
        chances = (f"{grade} {chance:.0%}" for grade, chance in assessment.probabilities.items())
        print("Probabilities:", ", ".join(chances))
        print(f"Priority weight: {assessment.priority_weight:.3f}")
    if assessment.resets:
        print("Resets:", ", ".join(f"{reset.time_s:g} s" for reset in assessment.resets))
    for doubt in assessment.doubts:
        print(f"Doubt: {printable(doubt)}.")
    for note in assessment.not_assessed:
        print("Not assessed:", note)
    print("This supports an inspection and does not replace one.")
