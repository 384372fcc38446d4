"""A text file of any size, read in runs of whole lines."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from ingest.tables.layout import HEAD_BYTES

STRETCH_BYTES = 1 << 24
_WINDOWS = 24
_WINDOW_BYTES = 1 << 16


class Text:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._has_line_feeds = b"\n" in stream.read(HEAD_BYTES)
        self.size = stream.seek(0, 2)
        # A logger that reserves its file leaves it padded.
        while tail := self.between(self.size - _WINDOW_BYTES, self.size):
            padding = len(tail) - len(tail.rstrip(b"\0\x1a"))
            self.size -= padding
            if padding < len(tail):
                break
        self.head = self.between(0, HEAD_BYTES + 1)

    def between(self, start: int, end: int) -> bytes:
        start = self._stream.seek(max(start, 0))
        found = self._stream.read(max(min(end, self.size) - start, 0))
        return found if self._has_line_feeds else found.replace(b"\r", b"\n")

    def digest(self) -> bytes:
        """Whole lines from all through the file, with its first and last."""
        if self.size <= _WINDOWS * _WINDOW_BYTES:
            return self.between(0, self.size)
        starts = np.linspace(0, self.size - _WINDOW_BYTES, _WINDOWS).astype(int).tolist()
        first, *middle, last = (self.between(at, at + _WINDOW_BYTES) for at in starts)
        inner = [window[window.find(b"\n") + 1 : window.rfind(b"\n") + 1] for window in middle]
        return b"".join([first[: first.rfind(b"\n") + 1], *inner, last[last.find(b"\n") + 1 :]])

    def stretches(self, start: int, end: int) -> Iterator[bytes]:
        while start < end:
            stop = min(start + STRETCH_BYTES, end)
            if stop < end:
                rest = self.between(stop, min(stop + _WINDOW_BYTES, end))
                if b"\n" not in rest and stop + len(rest) < end:
                    raise ValueError("has a line far too long to be a row")
                stop += rest.find(b"\n") + 1 or len(rest)
            stretch = self.between(start, stop)
            yield stretch if stretch.endswith(b"\n") else stretch + b"\n"
            start = stop


def count(stretch: bytes, character: str) -> int:
    """Several times as fast as bytes.count."""
    codes, step = np.frombuffer(stretch, np.uint8), 1 << 18
    pieces = (codes[first : first + step] for first in range(0, len(codes), step))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)
