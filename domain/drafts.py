"""New channels as their headers and names describe them. What nothing supports is left blank."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import Field

from domain.channel import Role
from domain.clues import Clues, Level, clues_of, without_date
from domain.damage import Value
from domain.slow_names import USUAL_UNITS, meaning_of
from domain.structure import Structure
from domain.trace import Trace, name_key

NAME_LENGTH = 200


class Draft(Value):
    name: str
    height_m: float | None = None
    azimuth_deg: float | None = None
    vertical: bool = False
    role: Role | None = None
    line: str | None = None
    logger: str | None = None
    unit: str | None = Field(default=None, description="By its name, if its file gives none.")
    axis: str | None = Field(
        default=None, description="With no azimuth: its key in the answers' `azimuths_deg`."
    )
    level: str | None = Field(
        default=None, description="With no height: its key in the answers' `heights_m`."
    )
    grounds: str = Field(default="", description="Where the height and direction come from.")


class _Height(NamedTuple):
    metres: float | None
    words: str  # the grounds for it; or without one, the level to ask about


def clues_in(structure: Structure, traces: Sequence[Trace]) -> list[Clues]:
    """A phone's z is vertical only while it lies flat, which gravity may show."""
    clues = [clues_of(t.name, t.header, structure.kind == "bridge") for t in traces]
    on_edge = {
        clue.sensor
        for clue, trace in zip(clues, traces, strict=True)
        if clue.axis in ("x", "y") and "gravity" in trace.flags
    }
    return [replace(c, vertical=False, axis="") if c.sensor in on_edge else c for c in clues]


def lasting_names(traces: Sequence[Trace]) -> list[str]:
    """For each, the name by which the same logger's next file will call it."""
    uses = Counter(key for trace in traces for key in set(trace.name_keys))
    names = []
    for trace in traces:
        is_dated = without_date(trace.name) != trace.name
        lasting = (alias for alias in trace.aliases if is_dated and "{date}" in alias)
        names.append(next((name for name in lasting if uses[name_key(name)] == 1), trace.name))
    return names


def drafts(
    structure: Structure, traces: Sequence[Trace], azimuths_deg: Mapping[str, float]
) -> list[Draft]:
    """`azimuths_deg` has the axes, such as "tran", that the structure's channels have settled."""
    clues = clues_in(structure, traces)
    levels = {clue.level for clue in clues}
    axes_of_sensor = Counter(clue.sensor for clue in clues if clue.sensor)
    made = []
    for trace, name, clue in zip(traces, lasting_names(traces), clues, strict=True):
        height = _height(structure, trace, clue.level, levels)
        unit = usual_unit(trace)
        if height.metres is None and is_slow_series(trace):
            height = _Height(0, "A slow series needs no height.")
        elif height.metres is None and not height.words and axes_of_sensor[clue.sensor] > 1:
            height = _Height(None, clue.sensor)
        if is_slow_series(trace):  # in "tilt_x", x is no question
            clue = replace(clue, axis="")
        clue = replace(clue, azimuth_deg=azimuths_deg.get(clue.axis, clue.azimuth_deg))
        grounds = (
            "" if height.metres is None else height.words,
            _direction_grounds(trace, clue),
            unit and f"Its name suggests {unit}.",
        )
        made.append(
            Draft(
                name=name[:NAME_LENGTH],
                height_m=None if height.metres is None else round(height.metres, 2),
                azimuth_deg=None if clue.azimuth_deg is None else clue.azimuth_deg % 360,
                vertical=clue.vertical,
                role=clue.role,
                line=clue.line,
                logger=trace.header.logger[:NAME_LENGTH] or None,
                unit=unit,
                axis=clue.axis if clue.axis and clue.azimuth_deg is None else None,
                level=height.words if height.words and height.metres is None else None,
                grounds=" ".join(filter(None, grounds)),
            )
        )
    return made


def is_slow_series(trace: Trace) -> bool:
    return trace.is_slow and trace.quantity != "acceleration"


def usual_unit(trace: Trace) -> str | None:
    is_open = trace.is_slow and "unit" in trace.lacks
    return USUAL_UNITS.get(meaning_of(trace.name)) if is_open else None


def floor_m(structure: Structure, storeys_up: int) -> float | None:
    storeys = structure.storeys or 0
    if not storeys or not 0 <= storeys_up <= storeys:
        return None
    return sum(
        (structure.storey_heights_m or [structure.height_m / storeys] * storeys)[:storeys_up]
    )


def _height(
    structure: Structure, trace: Trace, level: Level | None, levels: set[Level | None]
) -> _Height:
    if trace.header.height_m is not None:
        return _Height(trace.header.height_m, "The header gives the height.")
    if level is None:
        return _Height(None, " ".join(trace.header.place.casefold().split()))
    if level == "roof":
        top = "deck or column top is at the column" if structure.kind == "bridge" else ""
        return _Height(structure.height_m, f"The {top or 'roof is at the structure'}'s height.")
    if level in ("base", "free field"):
        return _Height(0, f"The {level} is at 0 m.")
    # Under a ground floor there may be storeys that the structure's height includes.
    has_cellar = "basement" in levels or ("base" in levels and bool(levels & {"ground", 0}))
    if isinstance(level, str):
        if level == "basement" or has_cellar:
            return _Height(None, level if level == "basement" else "ground floor")
        return _Height(0, "The ground floor is taken as the base.")
    # The first floor is the ground floor in some countries and the one above it in others.
    if 0 in levels or {"ground", 1} <= levels:
        ground = 0
    elif trace.header.place and "base" not in levels:
        ground = 1  # as the strong-motion networks that write such headers count
    else:
        ground = None
    metres = None if has_cellar or ground is None else floor_m(structure, level - (ground or 0))
    if metres is None:
        return _Height(None, f"floor {level}")
    equal = "" if structure.storey_heights_m else ", with storeys of equal height"
    return _Height(metres, f"Floor {level} is counted from floor {ground} at the base{equal}.")


def _direction_grounds(trace: Trace, clue: Clues) -> str:
    if clue.axis:
        known = clue.azimuth_deg is not None
        return f"It points as the other channels marked {clue.axis} do." if known else ""
    if trace.header.vertical or trace.header.azimuth_deg is not None or trace.header.direction:
        return "The header gives the direction." if clue.has_direction else ""
    return "The name gives the direction." if clue.has_direction else ""
