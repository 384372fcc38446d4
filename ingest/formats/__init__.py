"""One module for each format. A new one gives `recognises` and `read`, and joins FORMATS."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from domain.trace import Trace
from ingest.formats import csmip_v2, peer_at2, text_table, usgs_smc
from ingest.source import Hints, SourceFile


class Format(Protocol):
    def recognises(self, content: bytes) -> bool: ...

    def read(self, files: Sequence[SourceFile], hints: Hints) -> Iterable[Trace]:
        """Given all of a record's files in this format, since one may explain another."""

    def __hash__(self) -> int: ...


# Tried in order. Most text formats hold something like a table, so that comes last.
FORMATS: tuple[Format, ...] = (csmip_v2, usgs_smc, peer_at2, text_table)
