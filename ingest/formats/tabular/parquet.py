"""Parquet. A large file is read one column at a time."""

from collections.abc import Iterator, Sequence

from ingest.reading import Reading
from ingest.source import Hints, SourceFile


def recognises(file: SourceFile) -> bool:
    return file.head.startswith(b"PAR1") and b"\0" in file.head[:1024]


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    from ingest.tables import frames, traces

    for file in files:
        yield from traces.from_table(frames.read_parquet(file), hints)
