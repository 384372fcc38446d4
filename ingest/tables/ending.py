"""Whether a table's last line, when no line end follows it, is whole or was cut short."""

import re

from ingest.tables import cells
from ingest.tables.layout import Layout

TAIL_BYTES = 1 << 17
_ROWS_COMPARED = 100
_MANTISSA = re.compile(r"[+-]?(\d*)[.,]?(\d*)(?:[eE][+-]?(\d*))?")


def last_whole_row(
    content: bytes, start: int, layout: Layout, decimal_mark: str
) -> tuple[int, bool]:
    """Where in a file's last bytes its whole rows end, and whether it was surely cut short."""
    last_start = max(content.rfind(b"\n", start) + 1, start)
    if len(content) - last_start >= TAIL_BYTES:
        raise ValueError("ends in a line far too long to be a row")
    last_line = content[last_start:].decode()
    row = cells.split(last_line, layout.separator)
    is_words = last_line.lstrip(' "')[:1].isalpha() and not layout.is_data(row)
    if not any(row) or last_line.endswith("\r") or cells.is_comment(last_line) or is_words:
        return len(content), False
    last = max(n for n, kind in enumerate(layout.kinds) if kind != "missing")
    if len(row) <= last or last_line.count('"') % 2:
        return last_start, True
    if len(row) > last + 1 or layout.kinds[last] == "words":
        return len(content), False

    tail = content[max(start - 1, last_start - TAIL_BYTES, 0) : last_start]
    lines = tail.decode(errors="replace").split("\n")[1:][-_ROWS_COMPARED:]
    rows = (cells.split(line, layout.separator) for line in lines)
    above = [other[last] for other in rows if len(other) == len(row)]
    cell = row[last]
    if cells.kind(cell) == "missing" and (cell in above or cell.isalpha()):
        return len(content), False
    above = [other for other in above if cells.kind(other) == layout.kinds[last]]
    if cells.kind(cell) != layout.kinds[last]:
        return last_start, True
    lengths = sorted(map(_length, above)) or [0]
    if lengths[0] == lengths[-1] and len(lengths) > 1:
        return (last_start, True) if _length(cell) < lengths[0] else (len(content), False)
    # Where lengths vary, a doubtful number is left out, but is seldom proof of a cut.
    if _length(cell) < lengths[len(lengths) // 4] or _lost_exponent(cell, above, decimal_mark):
        return last_start, _length(cell) < lengths[0] - 2
    return len(content), False


def _length(cell: str) -> int:
    """The characters that a cut would shorten: the decimals and exponent of a number."""
    match = _MANTISSA.fullmatch(cell)
    if not match:
        return len(cell)
    has_fraction = "." in cell or "," in cell
    return len(match[2]) + len(match[3] or "") + 10 * has_fraction or len(match[1])


def _lost_exponent(cell: str, above: list[str], decimal_mark: str) -> bool:
    """2.5001e-05 cut to 2.5001 or 2.5001e-0 is as long as its neighbours, and larger."""
    size, *sizes = (abs(cells.number(text, decimal_mark) or 0) for text in (cell, *above))
    return len(sizes) >= 10 and max(*sizes, 1) <= size < 10
