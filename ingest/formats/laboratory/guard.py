"""Whatever goes wrong while a file is read is blamed on that file."""

from collections.abc import Iterator

import numpy as np

from ingest.reading import Reading, damage_reported


def guarded(source: str, format_name: str, readings: Iterator[Reading]) -> Iterator[Reading]:
    """One step at a time, so that the guards do not stay on while the caller has a reading."""
    while True:
        with damage_reported(source, format_name), np.errstate(all="ignore"):
            reading = next(readings, None)
        if reading is None:
            return
        yield reading
