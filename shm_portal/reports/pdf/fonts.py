"""The fonts that a report embeds, and which of them has each character."""

import io
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution
from threading import Lock

from fontTools import ttLib
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont, TTFontFile

REGULAR, BOLD, MONOSPACED = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono"
EAST_ASIAN = "NotoSansCJKjp-Regular"  # with the Chinese and Korean characters too
UNSHOWN = "\N{REPLACEMENT CHARACTER}"
# Every document shares the fonts, and loading or embedding one moves through its file.
IN_USE = Lock()


@cache
def glyph(character: str, font: str) -> tuple[str, str, float]:
    """The font that draws it, what that draws, and its width at size 1."""
    for name in (font, REGULAR, EAST_ASIAN):
        with IN_USE:
            face = _font(name).face
        if ord(character) in face.charToGlyph:
            return name, character, face.charWidths[ord(character)] / 1000
    return glyph(UNSHOWN, REGULAR)


@cache
def _font(name: str) -> TTFont:
    if name == EAST_ASIAN:
        font = _east_asian()
    else:
        path = distribution("matplotlib").locate_file(f"matplotlib/mpl-data/fonts/ttf/{name}.ttf")
        font = TTFont(name, str(path))
    registerFont(font)
    return font


def _east_asian() -> TTFont:
    """ReportLab embeds only TrueType outlines, so those that a document uses are converted."""
    package = "noto_cjk_sans_jp_regular"
    source = ttLib.TTFont(distribution(package).locate_file(f"{package}/{EAST_ASIAN}.otf"))
    font = TTFont(EAST_ASIAN, _as_truetype(source, [ord(" ")]), asciiReadable=False)
    font.face.charToGlyph = names = source.getBestCmap()
    font.face.charWidths = {code: source["hmtx"][name][0] for code, name in names.items()}
    font.face.makeSubset = lambda codes: TTFontFile(_as_truetype(source, codes)).makeSubset(codes)
    return font


def _as_truetype(source: ttLib.TTFont, codes: Iterable[int]) -> io.BytesIO:
    known, outlines = source.getBestCmap(), source.getGlyphSet()
    names = {code: known[code] for code in codes if code in known}
    glyphs = {}
    for name in [".notdef", *names.values()]:
        pen = TTGlyphPen(None)
        outlines[name].draw(Cu2QuPen(pen, max_err=1, reverse_direction=True))
        glyphs[name] = pen.glyph()
    builder = FontBuilder(source["head"].unitsPerEm)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(names)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({name: source["hmtx"][name] for name in glyphs})
    builder.setupHorizontalHeader(ascent=source["hhea"].ascent, descent=source["hhea"].descent)
    builder.setupNameTable({"familyName": EAST_ASIAN, "styleName": "Regular", "psName": EAST_ASIAN})
    builder.setupOS2(fsType=0)
    builder.setupPost()
    builder.save(content := io.BytesIO())
    content.seek(0)
    return content
