"""HDF5: any layout of named arrays, and the waveforms of ASDF."""

from collections.abc import Iterator, Sequence

import numpy as np

from ingest.formats.laboratory import arrays, asdf
from ingest.formats.laboratory.arrays import apart, signals
from ingest.reading import Reading, damage_reported
from ingest.source import Hints, SourceFile

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_USER_BLOCKS = (0, *(512 << n for n in range(7)))


def recognises(file: SourceFile) -> bool:
    return any(file.head.startswith(_SIGNATURE, at) for at in _USER_BLOCKS)


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    for file in files:
        with (
            damage_reported(file.name, "HDF5"),
            apart.listed(f"{arrays.__name__}.hdf5_listing", file) as contents,
            np.errstate(all="ignore"),
        ):
            is_asdf = "ASDF" in contents.attributes[()].get("file_format", ())
            yield from asdf.readings(contents) if is_asdf else signals.readings(contents, hints)
