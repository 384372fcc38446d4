"""QuakeML 1.2: each event's preferred origin and magnitude."""

from typing import Any

from domain.earthquake import Details
from domain.errors import InputError
from ingest.earthquakes.parsing import details, moment, number, xml_root

_NAMES_FIRST = ("earthquake name", "nearest cities", "region name")


def events(source: str, text: str) -> list[Any]:
    root = xml_root(source, text)
    kind = root.tag.rpartition("}")[2]
    if kind == "shakemap_grid":
        raise InputError(source, "is a ShakeMap grid; add it as the earthquake's ShakeMap")
    if kind != "quakeml":
        raise InputError(source, "is XML, but not QuakeML")
    found = root.iterfind("{*}eventParameters/{*}event")
    return [event for event in found if _text(event, "type") != "not existing"]  # withdrawn


def described(event: Any) -> Details:
    origin = _preferred(event, "origin", "preferredOriginID")
    if not (time := _text(origin, "time/value")):
        raise ValueError("it has no origin time")
    depth_m = number(_text(origin, "depth/value"))
    magnitude = _preferred(event, "magnitude", "preferredMagnitudeID")
    names = {_text(row, "type"): _text(row, "text") for row in event.iterfind("{*}description")}
    return details(
        moment(time),
        next(filter(None, [*map(names.get, _NAMES_FIRST), *names.values()]), None),
        number(_text(origin, "longitude/value")),
        number(_text(origin, "latitude/value")),
        depth_km=None if depth_m is None else depth_m / 1000,
        magnitude=number(_text(magnitude, "mag/value")),
    )


def _preferred(event: Any, tag: str, pointer: str) -> Any:
    """Naming one is optional. Otherwise it is the first that has not been rejected."""
    wanted, found = _text(event, pointer), event.findall(f"{{*}}{tag}")
    named = [element for element in found if element.get("publicID", "").strip() == wanted != ""]
    standing = [element for element in found if _text(element, "evaluationStatus") != "rejected"]
    return next(iter(named + standing), None)


def _text(element: Any, path: str) -> str:
    if element is None:
        return ""
    return str(element.findtext("{*}" + path.replace("/", "/{*}"), "")).strip()
