"""A report's fonts, and which of them has each character."""

from functools import cache
from importlib.metadata import distribution
from threading import Lock

from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont

REGULAR, BOLD, MONOSPACED = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono"
# The PDF reader supplies these. Each has the characters of an encoding; GBK's include Big5's Han.
EAST_ASIAN = {"HeiseiKakuGo-W5": "cp932", "STSong-Light": "gbk", "HYGothic-Medium": "cp949"}
UNSHOWN = "\N{REPLACEMENT CHARACTER}"
# Every document shares the fonts, and loading or embedding one moves through its file.
IN_USE = Lock()


@cache
def glyph(character: str, font: str) -> tuple[str, str, float]:
    """The font that draws it, what that draws, and its width at size 1."""
    embedded = (name for name in (font, REGULAR) if ord(character) in loaded(name).face.charToGlyph)
    if name := next(embedded, None) or east_asian_for(character):
        return name, character, loaded(name).stringWidth(character, 1)
    return glyph(UNSHOWN, REGULAR)


def east_asian_for(characters: str) -> str | None:
    """The first that has them all."""
    for name, encoding in EAST_ASIAN.items():
        if characters.encode(encoding, "ignore").decode(encoding) == characters:
            return loaded(name).fontName
    return None


def loaded(name: str) -> TTFont | UnicodeCIDFont:
    with IN_USE:
        return _font(name)


@cache
def _font(name: str) -> TTFont | UnicodeCIDFont:
    if name in EAST_ASIAN:
        font = UnicodeCIDFont(name)
    else:
        path = distribution("matplotlib").locate_file(f"matplotlib/mpl-data/fonts/ttf/{name}.ttf")
        font = TTFont(name, str(path))
    registerFont(font)
    return font
