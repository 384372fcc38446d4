"""Where a file's word on a sensor disagrees with the channel that it is taken for."""

from domain.channel import SAME_AXIS_DEG, Channel
from domain.clues import AXIS_PAIRS, Clues, clues_of
from domain.drafts import floor_m, is_slow_series, usual_unit
from domain.matching import RAW_QUANTITIES
from domain.structure import Structure
from domain.trace import Header, Trace
from domain.units import parse_sensitivity, parse_unit

SAME_SENSITIVITY = 0.01
_SIDES = {"north", "south", "east", "west"}
_AWAY = ("abutment", "free-field")
_AT_RIGHT_ANGLES = [set(pair) for pair in AXIS_PAIRS]


def turn_deg(first_deg: float, second_deg: float) -> float:
    """The angle between two directions: 0 to 180."""
    return abs((first_deg - second_deg + 180) % 360 - 180)


def contradictions(
    structure: Structure,
    channel: Channel,
    trace: Trace,
    earlier: Trace | None,
    by_name: bool = False,
) -> list[str]:
    """In sentences. Give the channel as set at the trace's time.

    `by_name` is for a match that nobody has confirmed: then the words of the names count too, and
    so does a place that fits the channel's height and not its line or role.
    """
    is_bridge = structure.kind == "bridge"
    said = clues_of(trace.name if by_name else "", trace.header, is_bridge)
    who = "Its name or header" if by_name else "The header"
    found = [
        _of_quantity(channel, trace),
        _of_direction(channel, said, who),
        _of_level(structure, channel, trace, said, who),
    ]
    if by_name and is_slow_series(trace) and channel.quantity == "acceleration":
        found.append("It is a slow series, and the channel an accelerometer.")
    if by_name and (unit := usual_unit(trace)) and parse_unit(unit).quantity != channel.quantity:
        found.append(f"Its name suggests {unit}, and the channel measures {channel.quantity}.")
    if by_name:
        found.append(_of_words(channel, said, clues_of(channel.name, Header(), is_bridge)))
    if earlier:
        found.append(_of_history(trace, earlier, is_bridge))
    return list(filter(None, found))


def of_sensitivity(channel: Channel, trace: Trace) -> list[str]:
    saved, stated = channel.sensitivity, trace.header.sensitivity
    if not (saved and stated) or same_sensitivity(saved, stated):
        return []
    return [
        f"The header's sensitivity is {stated}, "
        f"and the channel's is {saved}. Confirming makes that a dated change."
    ]


def same_sensitivity(first: str, second: str, tolerance: float = SAME_SENSITIVITY) -> bool:
    one, other = parse_sensitivity(first), parse_sensitivity(second)
    alike = (one.raw, one.unit.quantity) == (other.raw, other.unit.quantity)
    return alike and abs(one.unit.scale / other.unit.scale - 1) <= tolerance


def _of_quantity(channel: Channel, trace: Trace) -> str | None:
    is_open = "unit" in trace.lacks or channel.quantity == "other"
    if trace.quantity in (channel.quantity, *RAW_QUANTITIES) or is_open:
        return None
    return f"The file is in {trace.source_unit}, and the channel measures {channel.quantity}."


def _of_direction(channel: Channel, said: Clues, who: str) -> str | None:
    if said.vertical and channel.is_horizontal_accelerometer:
        return f"{who} says vertical, and the channel points to {channel.azimuth_deg:g}°."
    if channel.vertical and said.has_direction and not said.vertical:
        return f"{who} gives a horizontal direction, and the channel is vertical."
    if said.azimuth_deg is None or channel.azimuth_deg is None or channel.vertical:
        return None
    turn = turn_deg(said.azimuth_deg, channel.azimuth_deg)
    # A reversed polarity makes up for a header that points the other way.
    if turn <= SAME_AXIS_DEG or (channel.polarity == -1 and turn >= 180 - SAME_AXIS_DEG):
        return None
    return f"{who} says {said.azimuth_deg:g}°, and the channel points to {channel.azimuth_deg:g}°."


def _of_level(
    structure: Structure, channel: Channel, trace: Trace, said: Clues, who: str
) -> str | None:
    """Allows for either way of counting floors, and for a basement."""
    top_m, height_m = structure.height_m, channel.height_m
    storey_m = top_m / (structure.storeys or 1)
    if channel.role in _AWAY or said.role in _AWAY:
        return None
    if (stated_m := trace.header.height_m) is not None:
        fits = abs(stated_m - height_m) <= 1
    elif said.level == "roof":
        fits = height_m >= top_m - storey_m / 2
    elif said.level in ("base", "basement"):
        fits = height_m <= storey_m / 2
    elif said.level is not None:
        number = said.level if isinstance(said.level, int) else 1
        floor = floor_m(structure, max(number - 1, 0))
        fits = floor is None or -0.5 <= (height_m - floor) / storey_m <= 1.5
    else:
        return None
    place = trace.header.place or (trace.name if stated_m is None else f"{stated_m:g} m")
    return None if fits else f"{who} says “{place}”, and the channel is at {height_m:g} m."


def _of_words(channel: Channel, said: Clues, own: Clues) -> str | None:
    if {said.axis, own.axis} in _AT_RIGHT_ANGLES:
        return f"It is marked {said.axis}, and the channel {own.axis}."
    if isinstance(said.level, int) and isinstance(own.level, int) and said.level != own.level:
        return f"It is on floor {said.level}, and the channel on floor {own.level}."
    if said.level is not None and (said.role in _AWAY) != (channel.role in _AWAY):
        return "Only one of them is at an abutment or in the free field."
    line = channel.line or own.line
    if said.line and line and not set(said.line.split()) <= set(_line_words(line)):
        return f"It is on the line “{said.line}”, and the channel on “{line}”."
    return None


def _line_words(line: str) -> list[str]:
    return line.casefold().replace("centre", "center").replace("middle", "center").split()


def _of_history(trace: Trace, before: Trace, is_bridge: bool) -> str | None:
    """Catches a renumbered channel whose header has no azimuth, or whose height still fits."""
    now, then = (clues_of("", t.header, is_bridge) for t in (trace, before))
    if {now.axis, then.axis} in _AT_RIGHT_ANGLES:
        said = trace.header.direction, before.header.direction
        return "The header says {}, and another record's says {}.".format(*said)
    floors = isinstance(now.level, int) and isinstance(then.level, int) and now.level != then.level
    sides = now.line != then.line and all(
        line and (line in _SIDES or line[-1].isdecimal()) for line in (now.line, then.line)
    )
    away = None not in (now.role, then.role) and (now.role in _AWAY) != (then.role in _AWAY)
    if floors or sides or away:
        said = trace.header.place, before.header.place
        return "The header says “{}”, and another record's says “{}”.".format(*said)
    return None
