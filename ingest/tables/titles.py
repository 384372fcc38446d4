"""What the titles above a table state: units, a rate, a start, a time zone or a scale."""

import re
from collections.abc import Iterator
from itertools import takewhile

from domain.units import find_unit, is_foreign, seconds_in
from ingest.tables.cells import is_unit, kind
from ingest.tables.table import Stated
from ingest.zones import find_zone

_IS = r'[\s"]*[:=,;\t|][\s",;|]*'
STATED_UNIT = re.compile(rf'(?:^|[#%,;]) *"?(?:accel\w* |data )?units?{_IS}([^\s,;"|]+)', re.I)
_STATED_IN = re.compile(
    r'\baccel\w* in (?:units of )?(?![a-fh-uw-z]\b(?!/)|v[ -]+\w)([^\s,;"|]+)', re.I
)  # a lone letter other than g is a direction, but for a V that ends the title
_TIMES = re.compile(r"[ (]*(?:[x×*/]|times) ?(?!1\b(?![.,/]))[.,]?\d", re.I)
_STATED_SCALE = re.compile(
    r"\b(?:scal(?:e|ing)[ _]?factor|multiplier|(?:multipl|divid)\w+ (?:\w+ ){0,3}by)"
    r'[\s":=,;|]*(?!1(?:[.,]0*)?(?![.,/]?[\de]))[.,]?\d[\d./]*(?P<rest>[^;"|\t]*)',
    re.I,
)
STATED_BESIDE = re.compile(r"^\W*accel\w* ?[(\[]([^\s()\[\],;]{2,}|g)[)\]]\W*$", re.I)
# A figure's unit stands in brackets before it, or after it.
_FIGURE = (
    rf"(?: ?[(\[](?P<before>\w+)[)\]]|_(?P<joined>\w+))?(?:{_IS}| )"
    r"(?P<number>\d+(?:\.\d+)?(?:e-?\d\d?)?)(?![.,]?\d)[ ,;\t]*(?P<after>[a-zµ/]*)"
)
_STATED_RATE = re.compile(rf"\b(?:sampl[a-z]*[ _]?(?:rate|freq[a-z]*)|fs){_FIGURE}", re.I)
_STATED_STEP = re.compile(rf"\b(?:sampl[a-z]*[ _]?interval|time[ _]?step|dt){_FIGURE}", re.I)
_RATE_UNITS_HZ = {"hz": 1, "khz": 1000, "sps": 1, "s/s": 1, "samples/s": 1, "samples/sec": 1}
_STATED_ZONE = re.compile(rf"\btime[ _]?zone{_IS}([\w/+:-]+)", re.I)
_LONGEST_TITLE = 400
# A label fills its cell, so that "Export date" and "End time" are none.
_WHEN = re.compile(
    r'(?:^|[#%,;|\t!]|//|\d |  ) ?"?(?:(?:record\w*|acquisition|measurement|test|log\w*)[ _])?'
    r"(?P<label>(?:start(?:ed|ing)?|begin|recorded|first sample|t0)(?: at| on)?"
    r"(?:[ _]?(?:date|time|stamp|and|[/&]))*|(?:date|time)(?:[ _]?(?:time|stamp|and|[/&]))*)"
    rf"(?: ?[(\[](?P<zone>[^()\[\]]*)[)\]]|[ _](?P<joined>utc|gmt))?(?>{_IS}| )"
    r"(?=(?P<date>(?:[a-z]{3,9}[.,]? +){0,2}\d[\w./-]*?(?:\.? [a-z]{3,9}\.?,? \d+|, \d{4})?"
    r'(?=T\d|[\s,;"|]|$))??(?:[\s,;"|T]|at)*+'
    r"(?:(?P<time>\d\d?:\d\d(?::\d\d(?:[.,:]\d+)?)?(?: ?[ap]m\b)?) ?\(?(?P<after>[\w/+:-]*)"
    r"|(?(date)(?![\s,;\"|T]*(?:at )?\d\d?:\d)|(?!))))",
    re.I,
)


def stated(titles: list[str]) -> Stated:
    units, rates_hz, zones = set[str](), set[float](), set[str]()
    stepped_hz = set[float]()
    for line in titles:
        units.update(filter(None, (_unit_named(line, match) for match in _units_named(line))))
        units.update(filter(find_unit, [*_unit_list(line), *STATED_BESIDE.findall(line)]))
        rates_hz.update(_rates_hz(line))
        stepped_hz.update(_stepped_hz(line))
        if (match := _STATED_ZONE.search(line)) and find_zone(match[1]):
            zones.add(match[1])
    rates_hz = rates_hz or stepped_hz  # a step is more often rounded than a rate is
    return Stated(
        unit=units.pop() if len(units) == 1 else None,
        rate_hz=rates_hz.pop() if len(rates_hz) == 1 else None,
        timezone=zones.pop() if len(zones) == 1 else None,
        start=_start(titles),
        scale=next(filter(None, map(_scale, titles)), None),
        raw_unit=next(filter(None, map(_raw_unit, titles)), None),
    )


def _whens(line: str) -> Iterator[re.Match[str]]:
    return _WHEN.finditer(line, 0, _LONGEST_TITLE)


def says_when(line: str) -> bool:
    return any(m["time"] or kind(m["date"]) == "stamp" for m in _whens(line))


def _start(titles: list[str]) -> tuple[str, str, str] | None:
    """A date with no time of day is no start."""
    found = [match for line in titles for match in _whens(line)]
    found.sort(key=lambda match: match["label"].casefold().startswith(("date", "time")))
    timed = next((match for match in found if match["time"]), None)
    dates = (match["date"] for match in (timed, *found) if match and match["date"])
    date = next((date for date in dates if kind(f"{date} 00:00") == "stamp"), None)
    if not (timed and date):
        return None
    zones = (timed[place] or "" for place in ("after", "zone", "joined"))
    return date, timed["time"], next(filter(find_zone, zones), "")


def _rates_hz(title: str) -> Iterator[float]:
    """Only with a unit: "FS = 2" is as often a full scale, and "rate: 10" milliseconds."""
    for number, unit in _figures(_STATED_RATE, title):
        if unit.casefold() in _RATE_UNITS_HZ:
            yield number * _RATE_UNITS_HZ[unit.casefold()]


def _stepped_hz(title: str) -> Iterator[float]:
    for number, unit in _figures(_STATED_STEP, title):
        if number and (unit_s := seconds_in(unit)):
            yield float(f"{1 / (number * unit_s):.9g}")


def _figures(label: re.Pattern[str], title: str) -> Iterator[tuple[float, str]]:
    for match in label.finditer(title):
        yield float(match["number"]), match["before"] or match["joined"] or match["after"]


def _unit_named(title: str, match: re.Match[str]) -> str | None:
    if match[1] != (whole := _to_cell_end(title, match)) and find_unit(whole):
        return whole  # such as "cm per s2"
    # In "Unit: C", the letter is more likely a logger's name than degrees.
    is_label = len(match[1]) == 1 and not is_unit(match[1]) and "units" not in match[0].lower()
    return match[1] if find_unit(match[1]) and not is_label else None


def _scale(title: str) -> str | None:
    for match in _units_named(title):
        if find_unit(match[1]) and _TIMES.match(title, match.end()):
            return _to_cell_end(title, match)
    scale = _STATED_SCALE.search(title)
    return scale[0].strip(" ,\r") if scale and "/" not in scale["rest"] else None


def _raw_unit(title: str) -> str | None:
    for match in _units_named(title):
        spelling = _to_cell_end(title, match)
        is_raw = is_foreign(spelling) or is_foreign(spelling.partition(" (")[0])
        if is_raw and not find_unit(match[1]):
            return spelling
    # A factor with a unit of its own, as in "2.5 V/g", is a sensor's sensitivity.
    return scale[0].strip(" ,\r") if (scale := _STATED_SCALE.search(title)) else None


def _units_named(title: str) -> list[re.Match[str]]:
    return [*STATED_UNIT.finditer(title), *_STATED_IN.finditer(title)]


def _to_cell_end(title: str, unit: re.Match[str]) -> str:
    return re.split(r'[;"|\t]|,(?!\d)', title[unit.start(1) :])[0].strip()


def _unit_list(title: str) -> list[str]:
    """Of a title such as "Units: s, g, mg"."""
    match = STATED_UNIT.search(title)
    listed = re.split(r'[\s,;"|]+', title[match.start(1) :].strip(' ,;"|\t\r')) if match else []
    units = list(takewhile(is_unit, listed))
    return units if len(units) > 1 else []


def listed_units(titles: list[str], columns: int) -> list[str] | None:
    """One for each column; the list may leave out the first, which is then the time."""
    for units in map(_unit_list, titles):
        if len({*units}) > 1:
            if len(units) not in (columns, columns - 1):
                raise ValueError(f"its title lists {len(units)} units for {columns} columns")
            return [""] * (columns - len(units)) + units
    return None
