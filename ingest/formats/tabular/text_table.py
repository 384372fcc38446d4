"""CSV and other text tables."""

from collections.abc import Iterator, Sequence

from ingest.formats.tabular import phyphox
from ingest.reading import Reading
from ingest.source import Hints, SourceFile
from ingest.tables import layout


def recognises(file: SourceFile) -> bool:
    return phyphox.is_meta(file) or layout.looks_like_table(file.head)


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    # These import polars, which no other format should wait for.
    from ingest.tables import body, traces

    metas = [file for file in files if phyphox.is_meta(file)]
    for file in files:
        if not phyphox.is_meta(file):
            table = phyphox.described(body.read_table(file), phyphox.rows_about(file, metas))
            yield from traces.from_table(table, hints)
