"""Whether a table's last line, when no line end follows it, is whole or was cut short."""

import re
from statistics import median, pvariance

from ingest.tables import cells
from ingest.tables.layout import Layout

TAIL_BYTES = 1 << 17
_ROWS_COMPARED = 1000
_RARE_SHARE = 0.02
_MANTISSA = re.compile(r"[+-]?(\d*)[.,]?(\d*)(?:[eE][+-]?(\d*))?")


def last_whole_row(
    content: bytes, start: int, layout: Layout, decimal_mark: str
) -> tuple[int, bool]:
    """Where in a file's last bytes its whole rows end, and whether it was cut short."""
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
    if _is_short(cell, above) or _lost_exponent(cell, above, decimal_mark):
        return last_start, True
    return len(content), False


def _is_short(cell: str, above: list[str]) -> bool:
    """Whether the column's cells are longer, and seldom of this length."""
    if len(above) < 2 or cell == above[-1]:
        return False
    # A program writes so many decimals or so many digits, and may drop the last zeros.
    measured = ((rule(cell), [rule(other) for other in above]) for rule in (_length, _digits))
    own, lengths = min(measured, key=lambda pair: pvariance(pair[1]))
    if own < min(lengths) - 2 or own < min(lengths) == max(lengths):
        return True
    return own < median(lengths) and lengths.count(own) + 1 < _RARE_SHARE * len(lengths)


def _digits(cell: str) -> int:
    match = _MANTISSA.fullmatch(cell)
    return len((match[1] + match[2]).lstrip("0") if match else cell)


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
    margin = 1 if any("e" in other.lower() for other in above) else 5
    return len(sizes) >= 10 and 1 <= size < 10 and size > margin * max(sizes) > 0
