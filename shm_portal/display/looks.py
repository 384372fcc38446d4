"""How each damage class looks. Its colour is the style sheet's variable of the same name."""

from dataclasses import dataclass

from domain.damage import DamageClass


@dataclass(frozen=True)
class Look:
    name: str
    word: str
    shape: str  # an SVG path in a 16 × 16 box, filled even-odd


LOOKS = {
    look.name: look
    for look in (
        Look(
            DamageClass.SEVERE,
            "Severe",
            "M5 .8h6L15.2 5v6L11 15.2H5L.8 11V5zM3.8 6.8v2.4h8.4V6.8z",  # an octagon
        ),
        Look(DamageClass.MODERATE, "Moderate", "M8 1l7.8 13.5H.2z"),  # a triangle
        Look(
            DamageClass.UNKNOWN,
            "Unknown",
            "M1.5 1.5h13v13h-13zM4 4v8h8V4z",  # an empty square
        ),
        Look(DamageClass.MINOR, "Minor", "M8 .6L15.4 8 8 15.4.6 8z"),  # a diamond
        Look(DamageClass.NONE, "None", "M8 2a6 6 0 100 12A6 6 0 008 2z"),  # a circle
    )
}  # in inspection order
