"""What templates use to show shaking and sequences."""

from django import template

from domain.shaking import Source
from shm_portal.structures.models import Structure
from shm_portal.triage import sequences

register = template.Library()

_SOURCES: dict[str, str] = {
    "recorded": "recorded",
    Source.SHAKEMAP: "from the ShakeMap",
    Source.NEARBY: "from structures nearby",
    Source.EPICENTRE: "from magnitude and distance",
    Source.TYPICAL: "typical of the others",
}


@register.filter
def source_words(source: str) -> str:
    return _SOURCES[source]


@register.filter
def whole_percent(share: float) -> str:
    return f"{share * 100:.0f}\N{NO-BREAK SPACE}%"


@register.filter
def position(place: object) -> str:
    """Of anything with a latitude and a longitude."""
    latitude, longitude = (getattr(place, name) for name in ("latitude", "longitude"))
    north, east = "NS"[latitude < 0], "EW"[longitude < 0]
    return f"{abs(latitude):.3f}°{north} {abs(longitude):.3f}°{east}"


@register.simple_tag
def sequence_of(structure: Structure) -> sequences.Shaken:
    return sequences.of_structure(structure)
