"""The text of a LabVIEW measurement file, as headers and the stretches of rows between them."""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from datetime import datetime

from ingest.formats.laboratory import labels
from ingest.source import SourceFile

MARK = re.compile(rb"(?:\xef\xbb\xbf)?LabVIEW Measurement")
_END = b"***End_of_Header***"
_OPEN_SPECIAL, _CLOSE_SPECIAL = b"***Start_Special***", b"***End_Special***"
_TAGGED = re.compile(rb"(?!NaN|Inf)[A-Za-z*]|[\s,;]*\n")
_ESCAPE = re.compile(r"\\(0[09AD]|2C|3B|5C)")
_BLOCK_BYTES = 2 << 20
_LONGEST_HEADER = 1 << 20


@dataclass(frozen=True)
class Tags:
    """One header. Each tag has a cell for every column, as the rows do."""

    lines: dict[str, str]
    separator: str

    def cells(self, tag: str) -> list[str]:
        return self.lines.get(tag, "").split(self.separator)

    def text(self, tag: str, column: int = 1) -> str:
        cells = self.lines.get(tag, "").split(self.separator, column + 1)
        cell = cells[column] if column < len(cells) else ""
        return labels.tidy(_ESCAPE.sub(lambda match: chr(int(match[1], 16)), cell))

    def number(self, tag: str, column: int) -> float:
        return float(self.text(tag, column).replace(",", "."))

    def stamp(self, column: int) -> datetime | None:
        """On the computer's wall clock. LabVIEW's zero, at the start of 1904, is no date."""
        date, time = self.text("Date", column), self.text("Time", column)
        stamp = datetime.fromisoformat(f"{date.replace('/', '-')}T{time}") if date else None
        return stamp if stamp and stamp.year > 1904 else None


class Text:
    def __init__(self, file: SourceFile) -> None:
        self._file = file
        self._start = file.head.index(b"\n", file.head.index(_END)) + 1
        header = file.head[: self._start]
        named = re.search(rb"^Separator([^\w\r\n])", header, re.M)
        self.separator = named[1].decode() if named else "\t"
        self.tags = self._tags(header)
        self.is_cut = False  # known once it has all been read

    def parts(self) -> Iterator[Tags | bytes]:
        """A segment's header, or whole rows."""
        with self._file.open() as stream:
            stream.seek(self._start)
            rest = b""
            while block := stream.read(_BLOCK_BYTES):
                rest = yield from self._split(rest + block if rest else block)
                if len(rest) > _LONGEST_HEADER:
                    raise ValueError("a header or a line has no end")
        self.is_cut = bool(rest.strip(b"\r\n\t ,;\x1a")) or rest[-1:] in (b"\t", b",", b";")

    def _split(self, text: bytes) -> Generator[Tags | bytes, None, bytes]:
        """Returns what is left over: the start of a row, or of a header."""
        at, stop = 0, len(text)
        if _find(text, _OPEN_SPECIAL, 0, stop) >= 0:
            before, *blocks = text.split(_OPEN_SPECIAL)
            ends = [block.partition(_CLOSE_SPECIAL)[2].partition(b"\n") for block in blocks]
            unclosed = b"" if ends[-1][1] else _OPEN_SPECIAL + blocks[-1]
            if not all(line_end for _, line_end, _ in ends[:-1]):
                raise ValueError("a special block has no end")
            text = b"".join([before, *(after for _, _, after in ends), unclosed])
            stop = len(text) - len(unclosed)
        stop = text.rfind(b"\n", 0, stop) + 1
        while (mark := _find(text, _END, at, stop)) >= 0:
            names = text.index(b"\n", mark) + 1
            if not (end := text.find(b"\n", names, stop) + 1):
                break
            first = _header_start(text, at, names)
            yield text[at:first]
            yield self._tags(text[first:end])
            at = end
        first = _header_start(text, at, stop)
        yield text[at:first]
        return text[first:]

    def _tags(self, header: bytes) -> Tags:
        lines = labels.text(header).replace("\r", "").split("\n")
        return Tags({line.partition(self.separator)[0]: line for line in lines}, self.separator)


def _find(text: bytes, mark: bytes, at: int, stop: int) -> int:
    """One byte is found many times faster than a word, and rows seldom hold a star."""
    star = text.find(b"*", at, stop)
    if star < 0 or text.startswith(mark, star, stop):
        return star
    return text.find(mark, star, text.rfind(b"*", star, stop) + 1)


def _header_start(text: bytes, at: int, stop: int) -> int:
    """Back from `stop`, over the lines that are no rows."""
    while stop > at:
        line = max(text.rfind(b"\n", at, stop - 1) + 1, at)
        if not _TAGGED.match(text, line, stop):
            break
        stop = line
    return stop
