"""The `modes` command: natural frequencies from an ambient record, with no database."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from domain.errors import InputError, listed
from shm_portal.cli.common import (
    AsJson,
    Order,
    Rate,
    Timezone,
    Unit,
    print_json,
    print_table,
    printable,
    read_file,
)
from shm_portal.cli.records import Files

if TYPE_CHECKING:
    from domain.modes import Identification
    from domain.trace import Trace

WIDEST_SHAPE = 12  # channels
FEW_CYCLES = 500


def modes(
    files: Files,
    unit: Unit = None,
    rate: Rate = None,
    timezone: Timezone = None,
    date_order: Order = None,
    band: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="Search only between these frequencies, in Hz."),
    ] = None,
    channel: Annotated[
        list[str] | None, typer.Option(help="Use only this channel. Give it once for each.")
    ] = None,
    diagram: Annotated[
        bool, typer.Option("--diagram", help="Add the spectrum and the poles to the JSON.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find natural frequencies, damping and mode shapes in ambient vibration."""
    import ingest
    from inference.modal.identification import identify
    from ingest.source import Hints

    if band and not 0 <= band[0] < band[1]:
        raise InputError("--band", "takes two frequencies in Hz, the lower first, as in 0.5 10")
    hints = Hints(unit, rate, timezone, date_order)
    traces = _chosen(ingest.survey([read_file(path) for path in files], hints), channel)
    ingest.ask_for_what_lacks(_with_lacks_that_matter(traces))
    found = identify(traces, *(band or ()))
    notes = _notes(found, [trace for trace in traces if trace.name in found.channels])
    if as_json:
        body = found.model_dump(mode="json", exclude=None if diagram else {"diagram"})
        print_json(body | {"notes": notes})
        return
    _print_modes(found)
    for note in notes:
        print(printable(note))


def _chosen(traces: list["Trace"], names: Sequence[str] | None) -> list["Trace"]:
    from domain.trace import name_key

    for name in names or ():
        if not any(name_key(name) in trace.name_keys for trace in traces):
            present = listed([trace.name for trace in traces])
            raise InputError(traces[0].source, f"has no channel '{name}', only {present}")
    keys = set(map(name_key, names or ()))
    return [trace for trace in traces if not keys or keys & set(trace.name_keys)]


def _with_lacks_that_matter(traces: Sequence["Trace"]) -> list["Trace"]:
    """Frequencies need no unit; nor a zone or a date, where every channel is as unsure of it."""
    everywhere = set.intersection(*(set(trace.lacks) for trace in traces))
    idle = {"unit", "sensitivity"} | ({"timezone", "date_order"} & everywhere)
    return [replace(t, lacks={k: v for k, v in t.lacks.items() if k not in idle}) for t in traces]


def _notes(found: "Identification", used: Sequence["Trace"]) -> list[str]:
    low_hz, high_hz = found.band_hz
    notes = [f"Searched {low_hz:g} to {high_hz:g} Hz in {found.duration_s:g} s of record."]
    if found.burst_s:
        notes.append(f"Left out {found.burst_s:g} s of strong shaking.")
    notes += [
        f"Channel {name} {words}, and was left out." for name, words in found.left_out.items()
    ]
    if found.harmonics_hz:
        tones = ", ".join(f"{hz:.4g}" for hz in found.harmonics_hz)
        notes.append(f"Rejected as the tones of machines or the mains: {tones} Hz.")
    if not found.modes:
        return notes
    if found.modes[0].frequency_hz * found.duration_s < FEW_CYCLES:
        notes.append(f"The lowest mode was heard for under {FEW_CYCLES} cycles: record for longer.")
    kinds = {trace.quantity for trace in used}
    if len(used) > 1 and kinds & {"other", "counts", "voltage"}:
        notes.append("Shapes compare the channels as written, since their units are not known.")
    elif len(kinds) > 1:
        notes.append("In shapes, each channel is differentiated to move in step with acceleration.")
    return notes


def _print_modes(found: "Identification") -> None:
    if not found.modes:
        print("No mode stands out of this record.")
        return
    names = found.channels if len(found.channels) <= WIDEST_SHAPE else ()
    rows = (
        (
            f"{mode.frequency_hz:#.4g} ± {mode.frequency_scatter_hz:.1g}",
            f"{100 * mode.damping_ratio:.2f} ± {100 * mode.damping_scatter:.2f}",
            f"{mode.collinearity:.2f}",
            *("-" if value is None else f"{value:+.2f}" for value in mode.shape[: len(names)]),
        )
        for mode in found.modes
    )
    print_table(("frequency, Hz", "damping, %", "MPC", *map(printable, names)), rows)
    print("" if names else "\nAdd --json for the shapes.")
