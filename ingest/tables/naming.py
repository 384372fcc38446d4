"""What a table's headings say of each channel: its name, its unit and its direction."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from domain.trace import name_key
from domain.units import find_unit, holds_unit, is_foreign, units_behind
from ingest.names import file_names
from ingest.source import Hints
from ingest.tables import cells
from ingest.tables.header import heading as parse_heading
from ingest.tables.parts import Group
from ingest.tables.table import Heading, Table

# Letters that are a unit or a direction, and the words of a name that make them the unit.
_LETTERS = {
    "N": "force|load|hammer|tension|shear|axial|thrust|reaction|weight|^f[ _]?[xyz\\d]?$",
    "V": "volt|batt|supply|excit|^[uv][ _\\d]",
    "C": "temp|^t[ _\\d]|air",
    "M": "disp|defl|height|level|depth|dist|alt|pos",
}
_OTHER_DIRECTIONS = frozenset("EWSZUHLRTXY")
_VALUE_NAME = re.compile(r"_?(?:values?|val|reading|data|measurement|result|amplitude)?")


@dataclass(frozen=True)
class Named:
    name: str
    aliases: tuple[str, ...]
    unit: str | None
    direction: str


def of_group(heading: Heading, group: Group, is_alone: bool) -> Heading:
    """The heading that a long table's column would have for one sensor, were the table wide."""
    is_value = is_alone or _VALUE_NAME.fullmatch(heading.name.casefold())
    unit = group.unit if is_value and not heading.unit else ""
    if not group.label:
        return Heading(heading.text, heading.name, unit) if unit else heading
    own = parse_heading(group.label, unit) if is_value else Heading("", "", "")
    if is_value and not heading.unit:
        return own
    name = group.label if is_value else f"{group.label} {heading.name}"
    if _is_unit(heading.unit) or not heading.unit:
        return Heading(f"{name} ({heading.unit})" if heading.unit else name, name, heading.unit)
    return Heading(f"{group.label} {heading.text}", name, heading.unit)


def name_all(headings: Sequence[Heading], table: Table, hints: Hints) -> list[Named]:
    wanted = frozenset(hints.channels)
    unclaimed = wanted - {name_key(heading.name) for heading in headings}
    headings = [_with_short_unit(heading, wanted, unclaimed) for heading in headings]
    # Beside "deck_ms1", "deck_ms2" is the second mid-span.
    if any(re.search(r"(?<![a-z])c?ms[13]\W?$", h.text, re.I) for h in headings):
        headings = [
            Heading(h.text, h.text, "")
            if re.search(r"ms2\W?$", h.text, re.I) and h.name != h.text
            else h
            for h in headings
        ]
    letters = {h.unit for h in headings if len(h.unit) == 1 and not _is_named_unit(h)}
    directions = [_direction(heading, letters, table.stated.unit) for heading in headings]
    units = [
        None if direction else _own_unit(heading)
        for heading, direction in zip(headings, directions, strict=True)
    ]
    with_units = [place for place, unit in enumerate(units) if unit] or range(len(headings))
    spellings = [_names(heading, unit) for heading, unit in zip(headings, units, strict=True)]
    shared = Counter(name_key(names[0]) for names in spellings if names)
    used: Counter[str] = Counter()
    named = []
    for place, (heading, unit, names) in enumerate(zip(headings, units, spellings, strict=True)):
        if doubt := table.stated.scale or (None if unit else table.stated.raw_unit):
            raise ValueError(
                f"its title says {cells.shown(doubt)}, which is not applied; convert the "
                "values, remove that line, and head each column with its unit, as in 'roof (g)'"
            )
        # Columns of one name are different channels, and the shared name fits neither alone.
        if names and shared[name_key(names[0])] > 1:
            used[name_key(names[-1])] += 1
            is_apart = sum(name_key(n[-1]) == name_key(names[-1]) for n in spellings if n) == 1
            own = names[-1] if is_apart else f"{names[0]} #{used[name_key(names[-1])]}"
            names = [own, *names]
        names = names + list(file_names(table.source)) if list(with_units) == [place] else names
        name, *aliases = dict.fromkeys(names) or [f"column {place + 1}"]
        is_unknown = unit and not find_unit(unit) and not units_behind(unit)
        saved = filter(None, map(hints.channels.get, map(name_key, names)))
        if is_unknown and any(channel.quantity != "other" for channel in saved):
            raise ValueError(
                f"column {heading.name} is in '{unit}', which cannot be converted; "
                "use a unit such as g, m/s2, cm/s2, mm or microstrain"
            )
        named.append(Named(name, tuple(aliases), unit or table.stated.unit, directions[place]))
    return named


def _names(heading: Heading, unit: str | None) -> list[str]:
    # Brackets that hold no unit, as in "roof (north)", are part of the name.
    if heading.unit and not unit and heading.name == heading.text:
        return [f"{heading.name} ({heading.unit})".strip()]
    names = [heading.name if unit else heading.text, heading.text if heading.name else ""]
    return list(dict.fromkeys(filter(None, names)))


def _own_unit(heading: Heading) -> str | None:
    """One that cannot be converted counts too, so that no hint overrules it."""
    if heading.unit == "%" and "strain" in heading.name.casefold():
        return "%strain"
    is_from_units_row = heading.name == heading.text
    is_unit = is_from_units_row or _is_unit(heading.unit)
    return heading.unit if heading.unit and is_unit else None


def _is_unit(text: str) -> bool:
    return bool(find_unit(text)) or is_foreign(text) or holds_unit(text)


def _is_named_unit(heading: Heading) -> bool:
    words = _LETTERS.get(heading.unit)
    return bool(words and re.search(words, heading.name.casefold()))


def _direction(heading: Heading, letters: set[str], stated_unit: str | None) -> str:
    letter = heading.unit
    if letter not in _LETTERS:
        return letter if letter in _OTHER_DIRECTIONS and len(letters) > 1 else ""
    if _is_named_unit(heading):
        return ""
    stated = find_unit(stated_unit or "")
    is_overruled = stated is not None and stated.quantity == "acceleration"
    if letter in "CM":  # centre and middle
        return letter if letters & {"L", "R", "E", "W"} else ""
    # A lone V stays volts, which wait for a sensitivity: taken for g, they would pass unnoticed.
    is_among = bool(letters & (_OTHER_DIRECTIONS | ({"N"} - {letter})))
    is_lone_north = letter == "N" and heading.name != heading.text
    return letter if is_among or is_overruled or is_lone_north else ""


def _with_short_unit(
    heading: Heading, wanted: frozenset[str], unclaimed: frozenset[str]
) -> Heading:
    """Alone, "roof_g" may be a place. It is "roof" in g if that channel has no other column."""
    match = re.fullmatch(r"(.+?)[ _]+(m?g)", heading.text, re.IGNORECASE)
    if not match or heading.unit or name_key(heading.text) in wanted:
        return heading
    return Heading(heading.text, match[1], match[2]) if name_key(match[1]) in unclaimed else heading
