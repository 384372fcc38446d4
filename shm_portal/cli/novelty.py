"""The `novelty` command: changes in a slow table that the weather does not explain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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

if TYPE_CHECKING:
    from domain.trace import Trace


def _names(purpose: str) -> Any:
    return typer.Option(metavar="NAME", help=f"A column {purpose}. Repeat it, or list with commas.")


@dataclass(frozen=True)
class _Clock:
    """The one on which the user reads times. With no zone, it is the file's own."""

    zone: tzinfo | None
    date_order: str | None

    def read(self, option: str, text: str) -> datetime:
        from ingest.portfolio.dates import moment

        day_first = None if self.date_order is None else self.date_order == "day-first"
        try:
            typed = moment(text.strip(), day_first)
        except ValueError as error:
            raise InputError(option, str(error)) from error
        return typed if typed.tzinfo and self.zone else typed.replace(tzinfo=self.zone or UTC)

    def spelt(self, moment: datetime) -> str:
        shown = moment.astimezone(self.zone) if self.zone else moment.replace(tzinfo=None)
        return shown.isoformat()


def novelty(
    files: Annotated[list[Path], typer.Argument(help="Dated readings of gauges and weather.")],
    healthy_until: Annotated[
        str, typer.Option(metavar="TIME", help="Such as 2024-04-17 or '2024-04-17 12:00'.")
    ],
    healthy_from: Annotated[
        str | None, typer.Option(metavar="TIME", help="Left out, the first reading.")
    ] = None,
    weather: Annotated[list[str] | None, _names("that explains the others")] = None,
    watch: Annotated[list[str] | None, _names("to watch, whatever its name")] = None,
    ignore: Annotated[list[str] | None, _names("to leave out")] = None,
    scores: Annotated[
        Path | None, typer.Option(help="Write each later hour's scores to this CSV file.")
    ] = None,
    unit: Unit = None,
    rate: Rate = None,
    timezone: Timezone = None,
    date_order: Order = None,
    as_json: AsJson = False,
) -> None:
    """Find changes that the weather does not explain, after a healthy period."""
    import ingest
    from domain.hourly import from_traces, hour_at, start_of
    from inference.novelty.fitting import fit
    from inference.novelty.scoring import score, start
    from ingest.source import Hints
    from shm_portal.cli import novelty_result
    from shm_portal.cli.novelty_columns import sorted_out

    source = listed([path.name for path in files], most=3)
    if scores and scores.resolve() in [path.resolve() for path in files]:
        raise InputError("--scores", f"it would overwrite {scores.name}")
    hints = Hints(unit, rate, timezone, date_order)
    traces = ingest.survey([read_file(path) for path in files], hints)
    clock = _Clock(_zone(source, traces, timezone), date_order)
    stop_hour = hour_at(clock.read("--healthy-until", healthy_until))
    columns = sorted_out(traces, {"weather": weather, "watch": watch, "ignore": ignore}, unit)
    if not any(column.role == "watch" for column in columns):
        left = [f" ({c.trace.name}: {c.why})" for c in columns if c.role == "ignore"]
        raise InputError(source, f"has no column to watch{''.join(left[:1])}; use --watch")

    table = from_traces(column.trace for column in columns if column.role != "ignore")
    first_hour = table.first_hour
    if healthy_from:
        first_hour = hour_at(clock.read("--healthy-from", healthy_from))
        if first_hour >= stop_hour:
            raise InputError("--healthy-from", "it must be before --healthy-until")
    later = novelty_result.rows_by_hour(columns, table.first_hour, table.stop_hour)
    if stop_hour <= table.first_hour or not later[stop_hour - table.first_hour :].any():
        first, last = (clock.spelt(start_of(h)) for h in (table.first_hour, table.stop_hour - 1))
        cause = f"--healthy-until must lie within its readings, from {first} to {last}"
        raise InputError(source, cause)
    try:
        model = fit(table, first_hour, stop_hour)
    except InputError as error:
        raise InputError(source, str(error)) from error
    scored, _ = score(model, table, start(model, table, stop_hour))
    if not scored.scored.any():
        raise InputError(source, "none of its readings after the healthy period could be scored")

    if scores:
        novelty_result.write_scores(scores, table, scored, clock.spelt)
    (print_json if as_json else _print)(
        novelty_result.summary(columns, model.report, scored, clock.spelt)
    )


def _zone(source: str, traces: Sequence["Trace"], name: str | None) -> tzinfo | None:
    """Asks only for what the analysis cannot do without."""
    import ingest
    from ingest.zones import find_zone

    if not all(trace.start for trace in traces):
        raise InputError(source, "has no dates; add a column such as 2024-04-17 12:00")
    if name and not find_zone(name):
        raise InputError("--timezone", f"'{name}' is not a time zone such as Asia/Tokyo")
    is_local = not name and all("timezone" in trace.lacks for trace in traces)
    spared = ("unit", "timezone") if is_local else ("unit",)
    ingest.ask_for_what_lacks(
        [replace(t, lacks={k: v for k, v in t.lacks.items() if k not in spared}) for t in traces]
    )
    return None if is_local else find_zone(name or "UTC")


def _print(result: dict[str, Any]) -> None:
    def when(text: str) -> str:
        return text[:16].replace("T", " ") + text[19:]

    def say(text: str) -> None:
        print(printable(text))

    alarms = result["alarms"]
    lasting = [alarm for alarm in alarms if alarm["lasting"]]
    say(f"Healthy from {when(result['healthy_from'])} until {when(result['healthy_until'])}.")
    say(
        f"Of {result['rows']:,} later rows, {result['scored_fraction']:.1%} were scored and "
        f"{result['alarm_fraction']:.1%} alarmed. "
        f"{result['outside_weather_fraction']:.1%} had weather outside the healthy period's range."
    )
    say(f"Alarms: {len(lasting)} of a day or more, and {len(alarms) - len(lasting)} brief.")
    for alarm in alarms:
        until = when(alarm["end"]) + " (not over)" * (not alarm["ended"])
        print()
        say(f"{'Lasting' if alarm['lasting'] else 'Brief'}: {when(alarm['start'])} to {until}")
        say(f"  {alarm['words']}")
        for change in alarm["changes"]:
            size = f"{change['size']:+.3g} {change['unit']}".strip()
            say(f"  {change['name']}: {size}, from about {when(change['began'])}")
    print()
    print_table(
        ("series", "model", "explained by", "limit", "alarmed", "scored until"),
        (
            (
                *(one["name"], one["model"], listed(one["predictors"], most=4) or "nothing"),
                f"{one['limit']:.3g} {one['unit']}".strip() if one["limit"] else "",
                *(f"{one['alarm_fraction']:.1%}", when(one["scored_until"])),
            )
            for one in result["series"]
        ),
    )
    print()
    taken = (f"{w['name']} ({w['quantity']}, by {w['known_by']})" for w in result["weather"])
    say(f"Weather: {', '.join(taken) or 'none; name it with --weather'}.")
    for one in result["not_watched"]:
        say(f"Not watched: {one['name']}: {one['reason']}.")
    for note in result["notes"]:
        say(note)
    for one in result["series"]:
        if one["note"]:
            say(f"{one['name']}: {one['note']}")
