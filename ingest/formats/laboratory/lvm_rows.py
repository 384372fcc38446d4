"""The rows of the LVM segments that share one set of columns."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ingest import limits, spool
from ingest.formats.laboratory import labels
from ingest.formats.laboratory.lvm_text import Tags

_BATCH_BYTES = 7 << 20


class Rows:
    def __init__(self, source: str, first: Tags, x_columns: str, columns: spool.Columns) -> None:
        count = int(first.text("Channels"))
        limits.check_size(source, count, 0)
        self.y_columns = [2 * n + 1 if x_columns == "multi" else n + 1 for n in range(count)]
        self._width = self.y_columns[-1] + 1
        if len(first.cells("X_Value")) < self._width:
            raise ValueError("fewer names than channels")
        self.headings = _headings(first, self.y_columns)
        promised = [first.number("Samples", y) for y in self.y_columns]
        steps = [first.text("Delta_X", y) for y in self.y_columns]
        longest = promised.index(max(promised))
        # A slower channel leaves the rest of each block's cells empty, which is no gap.
        self._is_short = {
            y: n < max(promised) for y, n in zip(self.y_columns, promised, strict=True)
        }
        self.x_column: dict[int, int] = {}
        for y, step in zip(self.y_columns, steps, strict=True):
            if x_columns == "multi":
                self.x_column[y] = y - 1
            elif x_columns == "one" and step == steps[longest] and not self._is_short[y]:
                self.x_column[y] = 0  # it is only the longest channel's
        self.segments: list[Tags] = []
        self.source, self._columns = source, columns
        self._waiting: list[tuple[int, bytes]] = []
        self._waiting_bytes = self._rows = 0
        self._counts: dict[int, list[tuple[NDArray[Any], NDArray[Any]]]] = {}
        self._last_x: tuple[int, NDArray[Any]] | None = None

    def add(self, rows: bytes) -> None:
        self._waiting.append((len(self.segments) - 1, rows))
        self._waiting_bytes += len(rows)
        if self._waiting_bytes > _BATCH_BYTES:
            self.parse()

    def parse(self) -> None:
        """Many segments at once, since a logger may write a header for every row."""
        if not self._waiting:
            return
        segments, texts = zip(*self._waiting, strict=True)
        self._waiting, self._waiting_bytes = [], 0
        frame = self._frame(texts)
        if segments[0] == segments[-1]:
            segments, lines = segments[:1], [len(frame)]
        else:
            lines = [text.count(b"\n") for text in texts]
        if sum(lines) != len(frame):
            raise ValueError("a row is broken")
        self._rows += len(frame)
        limits.check_size(self.source, len(self.y_columns), self._rows)
        has_empty_rows = all(frame[:, y].null_count() for y in self.y_columns)
        filled = None
        if has_empty_rows:
            filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        for y in self.y_columns:
            x = self.x_column.get(y)
            own = frame[:, y if x is None else x] if self._is_short[y] else None
            kept = own.is_not_null() if own is not None and own.null_count() else filled
            counts = np.array(lines)
            if kept is not None:
                counts = np.add.reduceat(kept.to_numpy().astype(int), np.cumsum(lines) - lines)
            self._counts.setdefault(y, []).append((np.array(segments), counts))
            is_x_new = x is not None and (x > 0 or y == min(self.x_column))
            for column in (y, self.x_column[y]) if is_x_new else (y,):
                series = frame[:, column] if kept is None else frame[:, column].filter(kept)
                self._columns.append((id(self), column), series.to_numpy())

    def counts(self, y: int) -> NDArray[Any]:
        """Of samples in each segment."""
        total = np.zeros(len(self.segments), np.int64)
        for segments, counts in self._counts.get(y, ()):
            np.add.at(total, segments, counts)
        return total

    def x_values(self, x: int) -> NDArray[Any] | None:
        """None when the column was left empty."""
        if self._last_x is None or self._last_x[0] != x:
            self._last_x = (x, self.pop(x))
        return None if np.isnan(self._last_x[1]).all() else self._last_x[1]

    def pop(self, column: int) -> NDArray[Any]:
        return self._columns.pop((id(self), column))

    def _frame(self, texts: tuple[bytes, ...]) -> pl.DataFrame:
        separator = self.segments[0].separator
        names = [str(n) for n in range(self._width + 1)]  # the last is for comments
        text = b"".join([separator.join(names).encode(), b"\n", *texts])
        if separator != "," and any(b"," in rows for rows in texts):
            text = text.replace(b",", b".")
        frame = pl.read_csv(
            text,
            separator=separator,
            quote_char=None,
            schema=dict.fromkeys(names[:-1], pl.Float64) | {names[-1]: pl.String},
            encoding="utf8" if text.isascii() else "utf8-lossy",
        )
        return frame.drop(names[-1])


def _headings(tags: Tags, y_columns: list[int]) -> dict[int, tuple[tuple[str, ...], str | None]]:
    """Each channel's names, and its unit."""
    titles = [tags.text("X_Value", y) or f"column {n}" for n, y in enumerate(y_columns, 1)]
    units = [labels.unit(tags.text("Y_Unit_Label", y)) for y in y_columns]
    split = list(map(labels.split_unit, titles, units))
    names = labels.told_apart([(name,) for name, _ in split])
    return {
        y: (tuple(dict.fromkeys((*names[n], titles[n]))), split[n][1])
        for n, y in enumerate(y_columns)
    }
