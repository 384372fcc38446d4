"""Plain text that wraps. Unlike ReportLab's Paragraph, it reads no markup and mixes fonts."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from arabic_reshaper import reshape
from bidi import get_display
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from shm_portal.reports.pdf.fonts import EAST_ASIAN, east_asian_for, glyph
from shm_portal.reports.pdf.style import BODY, Style

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# Controls, and invisible marks such as those that turn the text after them around.
_UNSEEN = re.compile(
    "[\0-\x08\x0e-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff"
    "\U000e0100-\U000e01ef]"
)
_SHARE_LEFT = {"left": 0, "centre": 0.5, "right": 1}


class Text(Flowable):
    def __init__(self, words: str, style: Style = BODY, before: float = 0, after: float = 0):
        super().__init__()
        self.words, self.style, self.spaceBefore, self.spaceAfter = words, style, before, after

    def wrap(self, width: float, _height: float) -> tuple[float, float]:
        self.lines = lines_of(self.words, self.style.font, width / self.style.size)
        self.width, self.height = width, len(self.lines) * self.style.leading
        return self.width, self.height

    def split(self, width: float, height: float) -> list["Text"]:
        self.wrap(width, height)
        fitting = int(height // self.style.leading)
        parts = (self.lines[:fitting], self.lines[fitting:]) if fitting >= 2 else ()
        return [Text("\n".join(part), self.style) for part in parts if part]

    def drawOn(self, canvas: Canvas, x: float, y: float, _sW: float = 0) -> None:
        """In place of `draw`, around which the canvas's state would be saved for every cell."""
        style = self.style
        x += _SHARE_LEFT[style.align] * self.width
        for number, line in enumerate(self.lines):
            draw(canvas, x, y + self.height - style.size - number * style.leading, line, style)


def draw(canvas: Canvas, x: float, y: float, line: str, style: Style) -> None:
    """One of `lines_of`, or words of the report's own."""
    if _RIGHT_TO_LEFT.search(line):
        line = get_display(line)
    if style.align != "left":
        x -= _SHARE_LEFT[style.align] * width_of(line, style)
    pen = canvas.beginText(x, y)
    pen.setFillColor(style.colour)
    for font, run in _runs(line, style.font):
        pen.setFont(font, style.size)
        pen.textOut(run)
    canvas.drawText(pen)


def width_of(line: str, style: Style) -> float:
    return style.size * _ems(line, style.font)


def shortened(words: str, style: Style, width: float) -> str:
    """To one line."""
    first, *more = lines_of(words, style.font, width / style.size - 1) or [""]
    return first + "…" * bool(more)


@lru_cache(maxsize=4096)
def lines_of(words: str, font: str, width_ems: float) -> list[str]:
    words = unicodedata.normalize("NFC", words)
    if _RIGHT_TO_LEFT.search(words):
        words = reshape(words)
    paragraphs = _UNSEEN.sub("", words).replace("\t", " ").splitlines()
    return [line for paragraph in paragraphs for line in _wrapped(paragraph, font, width_ems)]


def _wrapped(paragraph: str, font: str, width_ems: float) -> Iterator[str]:
    """At spaces, or anywhere in a word that is longer than a line, as Chinese may be."""
    line, used = "", 0.0
    for word in filter(None, paragraph.split(" ")):
        for piece in word if _ems(word, font) > width_ems else [word]:
            if used + _ems(piece, font) > width_ems and line:
                yield line.rstrip(" ")
                line, used = "", 0.0
            line, used = line + piece, used + _ems(piece, font)
        line, used = line + " ", used + _ems(" ", font)
    yield line.rstrip(" ")


@lru_cache(maxsize=4096)
def _ems(word: str, font: str) -> float:
    return sum(glyph(character, font)[2] for character in word)


@lru_cache(maxsize=4096)
def _runs(line: str, font: str) -> list[tuple[str, str]]:
    glyphs = (glyph(character, font) for character in line)
    runs = []
    for name, run in groupby(glyphs, lambda drawn: None if drawn[0] in EAST_ASIAN else drawn[0]):
        characters = "".join(drawn[1] for drawn in run)
        # One font for a whole Chinese name, though the Japanese one has half of its characters.
        if name := name or east_asian_for(characters):
            runs.append((name, characters))
        else:
            runs += [glyph(character, font)[:2] for character in characters]
    return runs
