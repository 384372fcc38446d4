"""Numbers with any white space between them, whose count a header promises."""

import re

import numpy as np

from domain.trace import Samples

_TOUCHING = re.compile(rb"(?<=\d)-")


def parse(block: bytes, count: int) -> Samples:
    """Zeros may fill the last line. The ValueError completes "The file ..."."""
    block = block.rstrip(b"\0\x1a")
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
