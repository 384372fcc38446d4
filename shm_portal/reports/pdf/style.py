"""Colours and type. A class has a shape beside its colour, for a printer without colour."""

from typing import Literal, NamedTuple

from reportlab.lib.colors import Color, HexColor, linearlyInterpolatedColor, white

from domain.damage import DamageClass
from shm_portal.display.looks import LOOKS
from shm_portal.reports.pdf import fonts

WIDTH = 510  # of the text, in points; it fits A4 and Letter
INK, MUTED, RULE, EDGE = map(HexColor, ("#18222d", "#55626f", "#dbe0e6", "#85919e"))
ACCENT, VIOLET = HexColor("#1a5a99"), HexColor("#5f41a3")
SEVERE, MODERATE, UNKNOWN = map(HexColor, ("#b3201b", "#a84b00", "#505a6b"))
COLOURS: dict[str, Color] = {
    DamageClass.SEVERE: SEVERE,
    DamageClass.MODERATE: MODERATE,
    DamageClass.UNKNOWN: UNKNOWN,
    DamageClass.MINOR: HexColor("#7a6300"),
    DamageClass.NONE: HexColor("#1d6f43"),
}
SHAPES = dict(zip(COLOURS, "✖▲□◆●", strict=True))  # in grey, a small octagon passes for a circle


class Style(NamedTuple):
    size: float = 8.5
    font: str = fonts.REGULAR
    colour: Color = INK
    align: Literal["left", "centre", "right"] = "left"

    @property
    def leading(self) -> float:
        return 1.35 * self.size


BODY = Style()
STRONG = Style(font=fonts.BOLD)
TITLE = Style(16, fonts.BOLD)
HEADING = Style(10.5, fonts.BOLD)
SMALL = Style(7.5)
NOTE = Style(7, colour=MUTED)
CODE = Style(7, fonts.MONOSPACED)


def badge(damage_class: str) -> str:
    return f"{SHAPES[damage_class]}\N{NO-BREAK SPACE}{LOOKS[damage_class].word}"


def tint(colour: Color, share: float = 0.1) -> Color:
    return linearlyInterpolatedColor(white, colour, 0, 1, share)
