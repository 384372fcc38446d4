"""Campbell Scientific TOA5: lines for the logger, names, units and processing, then the rows."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ingest.reading import Reading
from ingest.source import Hints, SourceFile
from ingest.tables import cells
from ingest.tables.header import Header
from ingest.tables.layout import Layout
from ingest.tables.plan import Plan
from ingest.tables.table import Heading, Stated

if TYPE_CHECKING:
    from ingest.tables.text import Text

_HEADER_LINES = 4
_SAMPLE_ROWS = 20


def recognises(file: SourceFile) -> bool:
    return re.match(rb'(\xef\xbb\xbf)?"?TOA5"?,', file.head) is not None


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    from ingest.tables import body, traces

    for file in files:
        with body.opened(file) as text:
            table = body.read_rows(file.name, text, _plan(text))
        yield from traces.from_table(table, hints)


def _plan(text: "Text") -> Plan:
    # A logger writes its program's units byte for byte; one that is not UTF-8 stays unknown.
    lines = text.head.decode("utf-8-sig", "replace").split("\n", _HEADER_LINES + _SAMPLE_ROWS)
    if len(lines) <= _HEADER_LINES:
        raise ValueError("is a TOA5 file that ends inside its header")
    about, names, units, _, *rows = (cells.split(line, ",") for line in lines[:-1])
    while names and not names[-1]:
        names.pop()
    if len(units) < len(names) or not names:
        raise ValueError("is a damaged TOA5 file: its units do not match its columns")
    if "NANOSECONDS" in names:
        raise ValueError("counts seconds since 1990; convert it again with text time stamps")

    kinds: list[cells.Kind] = []
    headings = []
    for place, (name, unit) in enumerate(zip(names, units, strict=False)):
        found = {cells.kind(row[place]) for row in rows if len(row) > place}
        is_time = place == 0 and (unit == "TS" or "stamp" in found)
        # Left out: words, the time of a maximum, and a record number that restarts with the logger.
        is_other = "number" not in found and bool(found & {"words", "stamp"})
        is_other = is_other or (unit == "RN" and "stamp" in kinds)
        kinds.append("stamp" if is_time else "missing" if is_other else "number")
        unit = "" if unit in ("TS", "RN") or cells.kind(unit) == "missing" else unit
        headings.append(
            Heading("", "", "") if kinds[-1] == "missing" else Heading(name, name, unit)
        )
    if set(kinds) == {"missing"}:
        raise ValueError("has no column of measurements")
    station, model, serial = (*about[1:4], "", "", "")[:3]
    stated = Stated(logger=f"{station} ({model} {serial})" if model else station)
    header_lines = frozenset(line.strip() for line in lines[:_HEADER_LINES])
    header = Header(tuple(headings), stated, header_lines)
    return Plan(Layout(",", tuple(kinds), ()), header, ".", _HEADER_LINES)
