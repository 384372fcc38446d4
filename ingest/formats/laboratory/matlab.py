"""MATLAB's .mat: v5 (which -v6 and -v7 write) and v7.3."""

from collections.abc import Iterator, Sequence

from ingest.formats.laboratory import arrays
from ingest.formats.laboratory.arrays import apart, signals
from ingest.formats.laboratory.guard import guarded
from ingest.reading import Reading
from ingest.source import Hints, SourceFile

_V5 = (b"\0\x01IM", b"\x01\0MI")
_V73 = (b"\0\x02IM", b"\x02\0MI")


def recognises(file: SourceFile) -> bool:
    is_named = file.head.startswith((b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file"))
    return is_named or (file.head[124:128] in _V5 + _V73 and file.head[:16].isascii())


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    for file in files:
        yield from guarded(file.name, "MATLAB", _readings(file, hints))


def _readings(file: SourceFile, hints: Hints) -> Iterator[Reading]:
    listing = "hdf5_listing" if file.head[124:128] in _V73 else "mat_listing"
    with apart.listed(f"{arrays.__name__}.{listing}", file) as contents:
        yield from signals.readings(contents, hints)
