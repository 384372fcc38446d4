"""Finds a text table's separator, its columns' kinds and its first row of samples."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ingest import limits
from ingest.tables import cells
from ingest.tables.cells import SPACES, Kind

HEAD_BYTES = 1 << 18
_HEAD_LINES = 1000
_LONGEST_LINE = 1 << 16
_SAMPLE_LINES = 24
_VALUE_KINDS = ("number", "stamp")


@dataclass(frozen=True)
class Layout:
    separator: str
    kinds: tuple[Kind, ...]
    sample: tuple[tuple[str, ...], ...]  # rows from all through the body

    @cached_property
    def value_share(self) -> float:
        filled = [kind for kind in self.kinds if kind != "missing"]
        return sum(kind in _VALUE_KINDS for kind in filled) / max(len(filled), 1)

    def is_data(self, row: list[str]) -> bool:
        """The first column of values decides, so that a header may name its channels 1, 2, 3."""
        for cell, expected in zip(row, self.kinds, strict=False):
            if expected in _VALUE_KINDS and (found := cells.kind(cell)) != "missing":
                return found == expected
        # A row of dashes is a rule, or a units row with no units.
        has_mark = any(cell.strip("-–—") for cell in row)
        return has_mark and all(cells.kind(cell) == "missing" for cell in row)

    def first_data_line(self, lines: list[str]) -> int | None:
        filled = min(2, sum(kind != "missing" for kind in self.kinds))
        run_start = None
        for place, line in enumerate(lines):
            row = self._row(line)
            if not self.is_data(row):
                run_start = None if any(row) else run_start
            elif run_start is not None or not self._is_above_header(lines[place + 1 :]):
                run_start = place if run_start is None else run_start
                # A title may be a lone number or date, so a run counts once it has a full row.
                is_wide = len(row) >= len(self.kinds) - self.kinds.count("missing")
                if is_wide and sum(map(bool, row)) >= filled:
                    return run_start
        return None

    def _row(self, line: str) -> list[str]:
        return [] if cells.is_comment(line) else cells.split(line, self.separator)

    def _is_above_header(self, lines_below: list[str]) -> bool:
        row = self._row(next(filter(str.strip, lines_below), ""))
        return len(row) > 1 and all(cells.kind(cell) == "words" for cell in row)


def head_lines(content: bytes) -> list[str]:
    end = content.rfind(b"\n", 0, HEAD_BYTES) if len(content) > HEAD_BYTES else len(content)
    return content[: max(end, 0)].decode("utf-8-sig").split("\n", _HEAD_LINES)[:_HEAD_LINES]


def looks_like_table(content: bytes) -> bool:
    head = content[:HEAD_BYTES].rstrip(b"\0")
    head = head if b"\n" in head else head.replace(b"\r", b"\n")
    if b"\0" in head[:100]:
        return False
    return widest(head) > limits.MAX_CHANNELS or any(_fits(_sample_lines(head)))


def widest(head: bytes) -> int:
    """About how many cells the first line has, were it a row."""
    line = head.partition(b"\n")[0]
    return max(line.count(separator) for separator in b"\t;|,")


def candidates(content: bytes) -> list[Layout]:
    """The layouts that fit, the likeliest first."""
    fits: list[Layout] = []
    for layout in _fits(_sample_lines(content)):
        if layout.separator not in (",", SPACES):
            return [layout]
        # Commas inside its words mean that the spaces only part a date from its time.
        words = (cell for row in layout.sample for cell in row if cells.kind(cell) == "words")
        if not (fits and any("," in word for word in words)):
            fits.append(layout)
    best_share = max((layout.value_share for layout in fits), default=0)
    return [layout for layout in fits if layout.value_share == best_share]


def _fits(lines: list[str]) -> Iterator[Layout]:
    for separator in "\t;|,":
        layout = _fit(lines, separator) if any(separator in line for line in lines) else None
        if layout and len(layout.kinds) > 1:
            yield layout
    if (layout := _fit(lines, SPACES)) and layout.value_share >= 0.5:
        yield layout


def _sample_lines(content: bytes) -> list[str]:
    """Lines with a digit, at even distances through the file, and the last few."""
    end = len(content)
    starts = {content.rfind(b"\n", 0, end * n // _SAMPLE_LINES) + 1 for n in range(_SAMPLE_LINES)}
    for _ in range(_SAMPLE_LINES // 4):
        end = max(content.rfind(b"\n", 0, end), 0)
        starts.add(end + 1 if end else 0)
    found = (content[start : start + _LONGEST_LINE].partition(b"\n")[0] for start in sorted(starts))
    lines = (line.decode("utf-8-sig", "replace") for line in found)
    return [line for line in lines if any(map(str.isdigit, line)) and not cells.is_comment(line)]


def _fit(lines: list[str], separator: str) -> Layout | None:
    rows = [cells.split(line, separator) for line in lines]
    typed = [(row, [cells.kind(cell) for cell in row]) for row in rows]
    typed = [(row, kinds) for row, kinds in typed if any(k in _VALUE_KINDS for k in kinds)]
    # Later rows win a tie, since titles come first.
    widths = Counter(len(row) for row, _ in reversed(typed))
    if not widths or 3 * len(typed) < len(rows):
        return None
    width = widths.most_common(1)[0][0]
    typed = [(row, kinds) for row, kinds in typed if len(row) == width]
    kinds: list[Kind] = []
    for column in zip(*(kinds for _, kinds in reversed(typed)), strict=True):
        filled = Counter(kind for kind in column if kind != "missing")
        kinds.append(filled.most_common(1)[0][0] if filled else "missing")
    layout = Layout(separator, tuple(kinds), ())
    sample = tuple(tuple(row) for row, _ in typed if layout.is_data(row))
    return Layout(separator, tuple(kinds), sample) if sample and layout.value_share else None
