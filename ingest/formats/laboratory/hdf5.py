"""HDF5: any layout of named arrays, and the waveforms of ASDF."""

from collections.abc import Iterator, Sequence

from ingest.formats.laboratory import arrays, asdf
from ingest.formats.laboratory.arrays import apart, signals
from ingest.formats.laboratory.guard import guarded
from ingest.reading import Reading
from ingest.source import Hints, SourceFile

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_USER_BLOCKS = (0, *(512 << n for n in range(7)))


def recognises(file: SourceFile) -> bool:
    return any(file.head.startswith(_SIGNATURE, at) for at in _USER_BLOCKS)


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    for file in files:
        yield from guarded(file.name, "HDF5", _readings(file, hints))


def _readings(file: SourceFile, hints: Hints) -> Iterator[Reading]:
    with apart.listed(f"{arrays.__name__}.hdf5_listing", file) as contents:
        is_asdf = "ASDF" in contents.attributes[()].get("file_format", ())
        yield from asdf.readings(contents) if is_asdf else signals.readings(contents, hints)
