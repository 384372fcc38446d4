"""Where a sensor points, in the words that networks use."""

import re

from domain.trace import Header

_AZIMUTH = re.compile(r"([+-]?\d{1,3}(?:\.\d*)?) *(?:DEG\w*)?")
_BEARING = re.compile(r"([NS]) ?(\d\d?) ?([EW])")
_COMPASS_DEG = {
    **dict.fromkeys(("N", "NS", "NORTH"), 0.0),
    **dict.fromkeys(("E", "EW", "EAST"), 90.0),
    **dict.fromkeys(("S", "SOUTH"), 180.0),
    **dict.fromkeys(("W", "WEST"), 270.0),
}
_UP = ("UP", "UD", "V", "VER", "VERT", "VERTICAL", "VRT", "Z")
_DOWN = ("DOWN", "DWN", "DN")
_SHORT_FORMS = {"L": "Long", "LN": "Long", "T": "Tran", "TR": "Tran", "OTHER": "", "OTHR": ""}
_LEVEL_DEG = 10


def pointing(words: str) -> Header:
    """Such as "360 Deg", "N30E", "E-W", "Up" or "Tran"."""
    text = words.strip().upper()
    if (match := _AZIMUTH.fullmatch(text)) and abs(float(match[1])) <= 360:
        return Header(azimuth_deg=float(match[1]) % 360)
    if match := _BEARING.fullmatch(text):
        turn_deg = int(match[2]) * (1 if match[1] + match[3] in ("NE", "SW") else -1)
        return Header(azimuth_deg=(_COMPASS_DEG[match[1]] + turn_deg) % 360)
    text = text.replace("-", "")
    if text in _COMPASS_DEG:
        return Header(azimuth_deg=_COMPASS_DEG[text])
    if text in _UP or text in _DOWN:
        return Header(vertical=True, direction="Down" if text in _DOWN else "")
    return Header(direction=_SHORT_FORMS.get(text, printable(text[:20]).title()))


def pointing_by_code(channel_code: str) -> Header:
    """By the last letter of a SEED channel such as HNE."""
    letter = channel_code[2:].upper()
    if letter in ("1", "2", "3"):
        return Header(direction=f"H{letter}")
    return pointing(letter) if letter in ("N", "E", "Z") else Header()


def pointing_by_angles(azimuth_deg: float | None, dip_deg: float) -> Header:
    """The dip is downward from the horizontal."""
    if abs(abs(dip_deg) - 90) <= _LEVEL_DEG:
        return pointing("Down" if dip_deg > 0 else "Up")
    if not abs(dip_deg) <= _LEVEL_DEG:
        return Header(direction=f"Dip {dip_deg:.0f}°")
    is_known = azimuth_deg is not None and abs(azimuth_deg) <= 360
    return Header(azimuth_deg=round(azimuth_deg or 0, 2) % 360 if is_known else None)


def printable(text: str) -> str:
    """A header's words on one line, fit to be a name or a label."""
    return " ".join("".join(c if c.isprintable() else " " for c in text[:200]).split())
