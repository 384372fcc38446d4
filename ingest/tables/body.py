"""A text table's rows, read a stretch at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from ingest import limits
from ingest.source import SourceFile
from ingest.tables import ending
from ingest.tables.clock import may_be_time
from ingest.tables.plan import Plan, make_plan
from ingest.tables.rows import RowReader, Rows
from ingest.tables.store import Store
from ingest.tables.table import Table, faults_reported
from ingest.tables.text import Text, count

_BOM = b"\xef\xbb\xbf"


def read_table(file: SourceFile) -> Table:
    with opened(file) as text:
        return read_rows(file.name, text, make_plan(file.name, text.head, text.digest()))


@contextmanager
def opened(file: SourceFile) -> Iterator[Text]:
    with file.open() as stream, faults_reported(file.name):
        yield Text(stream)


def read_rows(source: str, text: Text, plan: Plan) -> Table:
    start = 0 if plan.first_line else len(text.head) - len(text.head.removeprefix(_BOM))
    for _ in range(plan.first_line):
        start = text.head.index(b"\n", start) + 1
    tail_start = max(text.size - ending.TAIL_BYTES, 0)
    tail = text.between(tail_start, text.size)
    end, is_truncated = ending.last_whole_row(
        tail, max(start - tail_start, 0), plan.layout, plan.decimal_mark
    )
    end += tail_start

    # Counting lines is quick beside reading them, and is done first where they may be too many.
    likely = (end - start) * count(tail, "\n") / len(tail)
    channels = _channels(plan)
    limits.check_size(source, channels, 0)
    if 1.5 * likely > min(limits.MAX_CHANNEL_SAMPLES, limits.MAX_SAMPLES / max(channels, 1)):
        lines = 0
        for stretch in text.stretches(start, end):
            lines += count(stretch, "\n")
            limits.check_size(source, channels, lines)
    reader = RowReader(plan)
    rows = (rows for stretch in text.stretches(start, end) for rows in reader.read(stretch))
    return gathered(source, plan, rows, is_truncated)


def gathered(source: str, plan: Plan, blocks: Iterable[Rows], is_truncated: bool) -> Table:
    store, lines, length = Store(), [], 0
    for frame, own_lines in blocks:
        length += len(frame)
        limits.check_size(source, _channels(plan), length)
        store.append(frame)
        lines.append(own_lines)
    if length < (1 if "stamp" in plan.kinds.values() and plan.header.headings else 2):
        raise ValueError("holds fewer than two whole rows of samples")
    columns = {place: store.column(str(place), plan.headings[place]) for place in plan.kinds}
    return Table(
        source,
        tuple(columns[place] for place, kind in plan.kinds.items() if kind != "words"),
        np.concatenate(lines),
        plan.header.stated,
        is_truncated,
        tuple(columns[place] for place, kind in plan.kinds.items() if kind == "words"),
    )


def _channels(plan: Plan) -> int:
    """Not counting what may be a time or a row's number."""
    numeric = (plan.headings[place] for place, kind in plan.kinds.items() if kind == "number")
    return sum(bool(heading.text) and not may_be_time(heading) for heading in numeric) or (
        len(plan.kinds) - 1
    )
