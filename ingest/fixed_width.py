"""Numbers in Fortran's fixed-width fields, which may touch each other."""

import numpy as np
from numpy.typing import NDArray

from domain.trace import Samples

_Bytes = NDArray[np.uint8]
_SPACE, _MINUS, _PLUS, _POINT, _ZERO = b" -+.0"
_POWERS_OF_TEN = 10.0 ** np.arange(120)


def parse(block: bytes, count: int, width: int) -> Samples:
    """Exactly `count` finite numbers. The ValueError completes "The file ..."."""
    fields = block.translate(None, b"\r\n").rstrip(b" \0\x1a")
    if len(fields) != count * width:
        fields = b"".join(line.rstrip(b" \0\x1a") for line in block.splitlines())
    if len(fields) != count * width or count < 1:
        raise ValueError(
            f"was cut short or is damaged: its header promises {count:,} values, "
            f"and {len(fields) // width:,} follow"
        )
    values = parse_aligned(fields, width)
    if values is None:
        try:
            values = np.frombuffer(fields.replace(b"D", b"E"), f"S{width}").astype(np.float64)
        except ValueError:
            values = None
    if values is None or not np.isfinite(values).all():
        raise ValueError("is damaged: one of its values is not a number")
    return values


def parse_aligned(fields: bytes, width: int) -> Samples | None:
    """All fields at once, when each has its point and exponent where the first one does."""
    first = fields[:width].upper()
    point = first.find(b".")
    mark = first.find(b"E") if b"E" in first else width
    if is_integer := point < 0:
        point = width
    if not 0 < point < mark + is_integer <= 16 or width - mark not in (0, 3, 4):
        return None
    places = np.ascontiguousarray(np.frombuffer(fields, np.uint8).reshape(-1, width).T)
    digits = places - np.uint8(_ZERO)
    is_digit = digits < 10
    is_minus = places[:point] == _MINUS
    is_blank = places[:point] == _SPACE
    if not (
        (is_digit[-1] if is_integer else places[point] == _POINT).all()
        and is_digit[point + 1 : mark].all()
        and (is_blank | is_minus | is_digit[:point]).all()
        and (is_blank[:-1] | is_digit[1:point]).all()
    ):
        return None
    digits *= is_digit
    values = _whole_number([*digits[:point], *digits[point + 1 : mark]])
    values *= 1.0 - 2.0 * is_minus.any(axis=0)
    decimals = max(mark - point - 1, 0)
    if mark == width:
        return values / _POWERS_OF_TEN[decimals]

    is_negative = places[mark + 1] == _MINUS
    if not (
        (places[mark] == fields[mark]).all()
        and (is_negative | (places[mark + 1] == _PLUS)).all()
        and is_digit[mark + 2 :].all()
    ):
        return None
    exponents = _whole_number(list(digits[mark + 2 :])) * (1 - 2 * is_negative) - decimals
    powers = _POWERS_OF_TEN[np.abs(exponents).astype(np.intp)]
    # Dividing by an exact power rounds as float() does; multiplying by 1e-n would not.
    return np.where(exponents < 0, values / powers, values * powers)


def _whole_number(digit_rows: list[_Bytes]) -> Samples:
    total = digit_rows[0].astype(np.float64)
    for row in digit_rows[1:]:
        total *= 10
        total += row
    return total
