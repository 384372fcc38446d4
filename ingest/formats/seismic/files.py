"""What the readers of one-earthquake files share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domain.errors import InputError
from domain.units import find_unit
from ingest import limits
from ingest.names import file_names
from ingest.reading import Reading
from ingest.source import SourceFile

MAX_COMPARED_SAMPLES = 60_000_000  # held at once, where one channel may displace another
_MOST_VERSIONS = 5  # of one channel: raw, uncorrected, corrected and two integrals
_SAME_EARTHQUAKE_S = 60


@contextmanager
def blamed_on(file: SourceFile) -> Iterator[None]:
    """For a parser whose ValueError completes "The file ..."."""
    try:
        yield
    except ValueError as error:
        raise InputError(file.name, str(error)) from error


def each_file(
    files: Iterable[SourceFile], parse: Callable[[SourceFile], Iterable[Reading]]
) -> Iterator[Reading]:
    """A file that holds one channel also lends it its own name."""
    for file in files:
        with blamed_on(file):
            readings = gathered(parse(file))
        if len({reading.name for reading in readings}) == 1:
            readings = [with_file_names(reading) for reading in readings]
        yield from readings


def with_file_names(reading: Reading) -> Reading:
    names = dict.fromkeys((*reading.aliases, *file_names(reading.source)))
    return replace(reading, aliases=tuple(name for name in names if name != reading.name))


def gathered(readings: Iterable[Reading]) -> list[Reading]:
    held, samples = [], 0
    for reading in readings:
        held.append(reading)
        samples += len(reading.values)
        limits.check_size(reading.source, len(held) // _MOST_VERSIONS, 0)
        if samples > MAX_COMPARED_SAMPLES:
            raise InputError(
                reading.source,
                f"takes the record past this format's limit of {MAX_COMPARED_SAMPLES:,} samples; "
                "send one earthquake at a time",
            )
    return held


def without_twins(readings: Iterable[Reading]) -> list[Reading]:
    """Of one channel's versions: acceleration before its integrals, then the most processed."""
    by_name: dict[str, list[Reading]] = {}
    for reading in gathered(readings):
        by_name.setdefault(reading.name, []).append(reading)
    return [reading for twins in by_name.values() for reading in _best(twins)]


def _best(twins: Sequence[Reading]) -> Iterator[Reading]:
    limits.check_file_count(twins[-1].source, len(twins))
    ranked = [(_rank(twin), twin) for twin in twins]
    for rank, twin in ranked:
        if not any(rank < better and _coincide(twin, other) for better, other in ranked):
            yield twin


def _rank(reading: Reading) -> tuple[bool, ...]:
    unit = find_unit(reading.unit or "")
    quantity = unit.quantity if unit else None
    return (
        quantity not in ("velocity", "displacement"),
        quantity != "displacement",
        not reading.is_uncorrected,
        quantity != "counts" and not reading.header.sensitivity,
    )


def _coincide(first: Reading, second: Reading) -> bool:
    if not (first.start and second.start):
        return True
    return abs((first.start - second.start).total_seconds()) < _SAME_EARTHQUAKE_S


def are_whole(values: NDArray[Any]) -> bool:
    """Whether they may be a digitiser's counts. The first few settle most cases."""
    with np.errstate(all="ignore"):
        parts = (values[:1000], values) if values.dtype.kind == "f" else ()
        return not any((part - np.floor(part) > 0).any() for part in parts)
