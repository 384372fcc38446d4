"""Named arrays to readings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domain.errors import InputError, Lack
from domain.units import find_unit, is_foreign, seconds_in
from ingest import limits
from ingest.formats.laboratory import clock, labels
from ingest.formats.laboratory.arrays import scaling
from ingest.formats.laboratory.arrays.layout import NAMES, Signal, find_signals, unit_of
from ingest.formats.laboratory.arrays.stored import Contents, Place, Strand
from ingest.formats.laboratory.facts import UNITS, Fact, Facts, written_times
from ingest.names import file_names
from ingest.reading import Reading
from ingest.source import Hints
from ingest.tables import counters
from ingest.tables.table import faults_reported
from ingest.zones import find_zone

_QUANTITIES = {
    "acceleration": "acc",
    "velocity": "vel|speed",
    "displacement": "disp|drift",
    "temperature": "temp",
    "strain": "strain",
    "force": "force|load",
    "frequency": "freq",
}


@dataclass(frozen=True)
class _Column:
    strand: Strand
    path: Place
    aliases: tuple[str, ...]
    unit: str | None
    facts: Facts


def readings(contents: Contents, hints: Hints) -> Iterator[Reading]:
    signals = [(signal, *_columns(signal)) for signal in find_signals(contents)]
    paths = [column.path for _, _, columns in signals for column in columns]
    limits.check_size(contents.source, len(paths), 0)
    names = iter(labels.told_apart(paths))
    for signal, time, columns in signals:
        if not columns:
            continue
        source = signal.stored.file.name
        values = signal.stored.read([c.strand for c in ([time] if time else []) + columns])
        timing = None
        if time:
            timing = _times(next(values), time.path[-1], time.unit, time.facts, hints)
        elif place := signal.time_place:
            vector, unit = contents.arrays[place].load(), unit_of(contents, place)
            timing = _times(vector, place[-1], unit, columns[0].facts, hints)
        also = file_names(source) if len(paths) == 1 else ()
        found = (
            _reading(contents, signal, column, (*next(names), *column.aliases, *also), own, hints)
            for column, own in zip(columns, values, strict=True)
        )
        if not timing:
            yield from found
            continue
        times, lacks = timing
        zoned = replace(hints, timezone=columns[0].facts.zone() or hints.timezone)
        for reading in clock.on_times(found, times, zoned):
            zone = find_zone(columns[0].facts.zone() or "")
            start = clock.in_zone(reading.start, zone)
            yield replace(reading, start=start, lacks={**reading.lacks, **lacks})


def _reading(
    contents: Contents,
    signal: Signal,
    column: _Column,
    names: tuple[str, ...],
    values: NDArray[Any],
    hints: Hints,
) -> Reading:
    name, *aliases = dict.fromkeys(names)
    reading = Reading(
        name=name,
        values=values,
        source=signal.stored.file.name,
        unit=column.unit,
        rate_hz=column.facts.rate_hz(),
        aliases=tuple(aliases),
        header=column.facts.header(),
        flags=("truncated",) if signal.place in contents.truncated else (),
    )
    attributes = set(contents.attributes.get(signal.place, ()))
    return scaling.scaled(column.facts.started(reading, hints), column.facts, attributes)


def _columns(signal: Signal) -> tuple[_Column | None, list[_Column]]:
    """Its own time column, if it has one, and those that are channels."""
    strands, place = signal.strands, signal.place
    is_vector = len(strands) == 1 and not strands[0].label
    first = signal.stored.peek(strands[0], clock.PEEK)
    leads = len(strands) > 1 and first.dtype.kind in "iuf" and counters.rises_steadily(first)
    given = _labels(signal, leads)
    times, columns = list[_Column](), list[_Column]()
    for number, strand in enumerate(strands):
        facts = Facts(signal.stored.file.name, signal.scopes, number, len(strands), leads)
        written = labels.tidy(strand.label or (given and facts.value(given)) or "")
        stated, is_each = _stated_unit(facts)
        label, unit = labels.split_unit(written, stated)
        own_name, unit = labels.split_unit(place[-1], unit)
        if own_name.isdigit() and len(place) > 1:  # an item of a cell array
            own_name = f"{place[-2]} {own_name}"
        numbered = own_name if is_vector else f"{own_name} {len(columns) + 1}"
        path = (*place, label) if label and not is_vector else (*place[:-1], label or numbered)
        aliases = tuple(
            filter(None, (written, place[-1] if is_vector and not place[-1].isdigit() else ""))
        )
        column = _Column(strand, path, aliases, unit or _shared_unit(facts, path[-1]), facts)
        # One unit for a whole matrix is not meant for its time column.
        unit = stated if is_each else labels.split_unit(written)[1]
        if not is_vector and _is_time(signal, column, written, unit, leads):
            times.append(replace(column, path=(written,), unit=unit))
        elif strand.dtype.kind in "iuf":
            columns.append(column)
    # A counter of rows may stand before the time itself.
    time = max(times, key=lambda column: clock.is_named_time(column.path[-1]), default=None)
    is_counter = time and signal.time_place and not clock.is_named_time(time.path[-1])
    return None if is_counter else time, columns


def _is_time(signal: Signal, column: _Column, label: str, unit: str | None, leads: bool) -> bool:
    strand, is_first = column.strand, column.facts.column == 0
    if strand.dtype.kind not in "iufMmSU" or not strand.dtype.itemsize:
        return False
    if not (is_first or strand.dtype.kind in "Mm" or clock.is_named_time(label)):
        return False
    first = signal.stored.peek(strand, clock.PEEK)
    if clock.is_time(label, unit, first):
        return True
    if not (is_first and leads) or find_unit(unit or ""):
        return False
    # Under a name of its own and with the times known, a ramp is a slow push, unless it counts.
    is_timed = signal.time_place or column.facts.rate_hz()
    return not (label and is_timed and (first % 1).any())


def _labels(signal: Signal, leads: bool) -> Fact | None:
    count = len(signal.strands)
    for depth, known in enumerate(signal.scopes):
        for fact in (known[key] for key in NAMES if key in known and known[key].is_text):
            if count > 1 and len(fact.value) == 1:
                fact = replace(fact, value=np.array(re.split(r"[,;\t]", fact.value[0])))
                if len(fact.value) == 1:
                    continue
            is_title = len(signal.place) == 1 and fact.name.casefold() == "name"
            if count == 1 and depth > (signal.is_alone and not is_title):
                continue  # it names the test or the file
            if len(fact.value) in (count, count - leads):
                return fact
            if depth == 0 and not signal.strands[0].label:
                raise InputError(
                    signal.stored.file.name,
                    f"has {len(fact.value)} {fact.name} for the {count} channels of "
                    f"{signal.place[-1]}",
                )
    return None


def _stated_unit(facts: Facts) -> tuple[str | None, bool]:
    """What is said of this array or column, and whether each column has its own."""
    for depth, known in enumerate(facts.scopes):
        for _, fact, value in replace(facts, scopes=[known]).found(UNITS):
            if fact.is_text:
                is_each = len(fact.value) > 1
                return labels.unit(value) if is_each or depth == 0 else None, is_each
    return None, False


def _shared_unit(facts: Facts, name: str) -> str | None:
    """One "units = 'g'" among "acc", "vel" and "temp" is not meant for them all."""
    value = facts.first(*UNITS)
    spelling = labels.unit(value) if isinstance(value, str) else None
    if spelling and not find_unit(spelling):
        return spelling if is_foreign(spelling) else None
    # A list that fits no column still keeps the sender's unit from standing in.
    lists = (known[key] for known in facts.scopes for key in UNITS if key in known)
    sizes = (1, facts.columns, facts.columns - facts.after_time)
    listed = next((f.value for f in lists if f.is_text and len(f.value) not in sizes), ())
    words = counters.words(name)
    named = {kind for kind, mark in _QUANTITIES.items() if any(re.match(mark, w) for w in words)}
    fitting = {
        unit: own
        for own in map(labels.unit, [spelling] if isinstance(value, str) else listed)
        if (unit := find_unit(own or ""))
        and (not named or unit.quantity in (*named, "voltage", "counts"))
    }
    if len(fitting) > 1:
        raise InputError(
            facts.source,
            f"does not say which of its units is that of {name}; give it as {name}_unit",
        )
    return next(iter(fitting.values()), None)


def _times(
    values: NDArray[Any], name: str, unit: str | None, facts: Facts, hints: Hints
) -> tuple[clock.Times, dict[Lack, str]]:
    unit, _, since = (unit or "").partition(" since ")
    if not unit and isinstance(stated := facts.first("timeunit", "timeunits"), str):
        unit = stated
    try:
        if values.dtype.kind in "SU":
            return written_times(values, hints)
        if since:  # as netCDF has it, in UTC unless it says otherwise
            origin = written_times(np.array([since]), hints)[0].origin
            seconds = values.astype(np.float64) * (seconds_in(unit) or np.nan)
            return clock.Times(seconds, clock.in_zone(origin, UTC)), {}
    except ValueError as error:
        cause = str(error).replace("line ", "sample ")
        raise InputError(facts.source, f"in {name}, {cause}") from error
    times = clock.times_of(values, name, unit, hints.rate_hz)
    if times.is_bare and values.dtype.kind == "f":
        with faults_reported(facts.source):
            counters.check_no_day_numbers(values[: clock.PEEK], name)
    zone = UTC if "utc" in counters.words(name) else None
    return replace(times, origin=clock.in_zone(times.origin, zone)), {}
