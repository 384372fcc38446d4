"""One module for each format. A new one gives `recognises` and `read`, and joins its family."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from ingest.formats import laboratory, seismic, tabular
from ingest.formats.tabular import text_table
from ingest.reading import Reading
from ingest.source import Hints, SourceFile


class Format(Protocol):
    def recognises(self, file: SourceFile) -> bool:
        """Quick, and with no import of the format's library."""

    def read(self, files: Sequence[SourceFile], hints: Hints) -> Iterable[Reading]:
        """Given all of a record's files in this format, since one may explain another."""

    def __hash__(self) -> int: ...


FORMATS: tuple[Format, ...] = (*seismic.FORMATS, *laboratory.FORMATS, *tabular.FORMATS)
LAST_RESORT: Format = text_table  # most text formats hold something like a table
