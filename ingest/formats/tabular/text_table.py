"""CSV and other text tables. The parts that other kinds of table can share are in ingest.tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from domain.errors import NeedsInput
from domain.trace import Trace, name_key
from ingest.names import file_names
from ingest.source import Hints, SourceFile
from ingest.tables import layout


def recognises(file: SourceFile) -> bool:
    return layout.looks_like_table(file.head)


def read(files: Sequence[SourceFile], hints: Hints) -> list[Trace]:
    return _named_apart(list(_traces(files, hints)))


def _traces(files: Sequence[SourceFile], hints: Hints) -> Iterator[Trace]:
    # These import polars, which no other format should wait for.
    from ingest.tables import body, traces

    needs: list[NeedsInput] = []
    for file in files:
        try:
            yield from traces.from_table(body.read_table(file), hints)
        except NeedsInput as need:
            needs.append(need)
    # A table with none of the structure's channels matters only when it is all that there is.
    if sum(need.lacks == ("channels",) for need in needs) < len(files):
        needs = [need for need in needs if need.lacks != ("channels",)]
    if needs:
        lacks = tuple(dict.fromkeys(lack for need in needs for lack in need.lacks))
        others = {need.lacks: need for need in needs if need.lacks != needs[0].lacks}
        causes = [needs[0].cause, *map(str, others.values())]
        raise NeedsInput(needs[0].source, "; ".join(causes), lacks)


def _named_apart(traces: list[Trace]) -> list[Trace]:
    """One-channel files that all head their column "acceleration" go by their file names."""
    uses = Counter(name_key(trace.name) for trace in traces)
    named = []
    for trace in traces:
        name, *aliases = file_names(trace.source)
        collides = uses[name_key(trace.name)] > 1 and name in trace.aliases
        named.append(replace(trace, name=name, aliases=tuple(aliases)) if collides else trace)
    return named
