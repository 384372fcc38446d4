"""Numbers with any white space between them, whose count a header promises."""

import re

import numpy as np

from domain.trace import Samples
from ingest import fixed_width

_TOUCHING = re.compile(rb"(?<=\d)-")
_WIDEST = 20
_MOST_ALIGNED_BYTES = 1 << 23  # aligning takes several times as much memory


def parse(block: bytes, count: int) -> Samples:
    """Zeros may fill the last line. The ValueError completes "The file ..."."""
    block = block.rstrip(b"\0\x1a")
    values = _alike(block) if len(block) < _MOST_ALIGNED_BYTES else None
    if values is None:
        values = _numbers(block)
    if values is None:
        values = _numbers(_TOUCHING.sub(b" -", block))
    if values is None or not np.isfinite(values).all():
        raise ValueError("was cut short or is damaged: one of its values is not a number")
    found = len(values) - _ends_inside_a_number(block)
    if not 0 < count <= found or values[count:].any():
        raise ValueError(
            f"was cut short or is damaged: its header promises {count:,} values, "
            f"and {found:,} follow"
        )
    return values[:count]


def _alike(block: bytes) -> Samples | None:
    """Numbers with the same decimals, moved into fields of one width, which parse faster."""
    codes = np.frombuffer(b" " * _WIDEST + block + b" ", np.uint8)
    is_blank = (codes == ord(" ")) | (codes == ord("\n")) | (codes == ord("\r"))
    edges = np.flatnonzero(is_blank[1:] != is_blank[:-1]) + 1
    ends, lengths = edges[1::2], edges[1::2] - edges[::2]
    width = int(lengths.max(initial=0))
    if not 0 < width <= _WIDEST:
        return None
    fields = np.lib.stride_tricks.sliding_window_view(codes, width)[ends - width]
    for place in range(width - int(lengths.min())):
        fields[lengths < width - place, place] = ord(" ")
    return fixed_width.parse_aligned(fields.tobytes(), width)


def _numbers(block: bytes) -> Samples | None:
    try:
        return np.fromstring(block, sep=" ") if block.strip() else np.empty(0)
    except ValueError:
        return None


def _ends_inside_a_number(block: bytes) -> bool:
    """Whether the last has no line end, and less after its point than any of those before."""
    if not block[-1:].strip():
        return False
    *before, last = (len(word.partition(b".")[2]) for word in block[-300:].split()[-8:])
    return last < min(before, default=last + 1)
