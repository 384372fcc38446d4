"""Dates and times written as text, to nanoseconds. Each ValueError names the line at fault."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ingest.tables import cells
from ingest.tables.table import Indexes
from ingest.zones import fixed_zone

_NS = 10**9
DAY_NS = 86_400 * _NS
_MAX_SPELLINGS = 12
_RANGE_US = (-(2**62) // 1000, 2**63 // 1000 - 10**12)  # 1823 to 2262, which fit as nanoseconds
_CLOCK = (
    r"(?P<hour>\d\d?):\d\d(?P<second>:\d\d(?P<fraction>[.,:]\d+)?)?(?P<half> ?[ap]m)?"
    r"|(?P<packed>\d{6})(?P<packed_fraction>\.\d+)?"
)
_SPELLING = re.compile(
    rf"(?P<date>.{{6,32}}?)(?:(?P<joint>,? +|[T_])(?:{_CLOCK})(?P<zone> ?[a-z+-].{{0,12}})?)?", re.I
)
_DATES = {
    r"\d{4}([-/.])\d\d?\1\d\d?": "%Y{0}%m{0}%d",
    r"\d{8}": "%Y%m%d",
    r"\d\d?([-/.])\d\d?\1\d{4}": "{first}{0}{second}{0}%Y",
    r"\d\d?([/.])\d\d?\1\d\d": "{first}{0}{second}{0}%y",
    r"\d\d?(\.?[ -])[a-z]{3,9}(\.?,?[ -])\d{4}": "%d{0}%B{1}%Y",
    r"\d\d?(\.?[ -])[a-z]{3,9}(\.?,?[ -])\d\d": "%d{0}%B{1}%y",
    r"[a-z]{3,9}(\.? +)\d\d?(,? )\d{4}": "%B{0}%d{1}%Y",
}
_RESPELLINGS = {
    r"^(\d{8})(\d{6})(\d{3})$": "${1}T${2}.${3}",
    r"^(\d{8})(\d{6}(?:\.\d+)?)$": "${1}T${2}",
    r"^(\d{4})年(\d\d?)月(\d\d?)日 ?(\d)": "${1}-${2}-${3} ${4}",
    r"^(\d{4}-\d\d-\d\d)[T _-](\d\d)[-.](\d\d)[-.](\d\d)": "${1} ${2}:${3}:${4}",
    r"^\w{3} (\w{3}) +(\d\d?) (\d\d:[\d:.]+(?: [A-Z]+)?) (\d{4})$": "${2} ${1} ${4} ${3}",  # C's
    r"(:\d\d:\d\d)[,:](\d)": "${1}.${2}",
}
_WEEKDAY = re.compile(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*(,? )", re.I)
_TIME_OF_DAY = r"(?i-u)^(?:(\d{1,4}):)?(\d\d?):(\d\d)(?:[.,:](\d{1,9})\d*)? ?([ap]m)?$"

Blocks = Callable[[], Iterator[tuple[pl.Series, Indexes]]]  # texts and their lines, afresh


class SkippedHour(ValueError):
    """A stamp lies in the hour that summer time leaves out."""


@dataclass(frozen=True)
class Stamps:
    ns: Indexes  # since 1970: in UTC when `has_zone`, else on the wall clock
    has_zone: bool
    is_order_unknown: bool = False


def is_time_of_day(text: str) -> bool:
    return re.match(r"\s*\d+:\d\d", text) is not None


def times_of_day(blocks: Blocks) -> Indexes:
    """Times with no date, counted on past midnight."""
    read = [_since_midnight(texts, lines) for texts, lines in blocks()]
    return run_on(np.concatenate([ns for ns, _ in read]), read[0][1])


def run_on(ns: Indexes, period_ns: int = DAY_NS) -> Indexes:
    wraps = np.rint(np.diff(ns, prepend=ns[0]) / period_ns * 0.6).astype(np.int64)
    return ns - np.cumsum(wraps) * period_ns


def _since_midnight(texts: pl.Series, lines: Indexes) -> tuple[Indexes, int]:
    """With the period after which such times start again."""
    parts = texts.str.extract_groups(_TIME_OF_DAY).struct.unnest()
    _check_all_read(parts["2"], texts, lines)
    first, middle, last = (parts[n].cast(pl.Int64).fill_null(0).to_numpy() for n in "123")
    fractions_ns = parts["4"].fill_null("").str.pad_end(9, "0").cast(pl.Int64).to_numpy()
    period_ns = DAY_NS
    if parts["1"].is_null().all():
        if parts["4"].is_null().all():
            first, middle, last = middle, last, first  # 12:30 is hours and minutes
        else:
            period_ns = 3600 * _NS  # 12:30.5 is minutes and seconds
    if parts["5"].is_not_null().any():
        first = (
            first % 12 + 12 * (parts["5"].str.to_lowercase() == "pm").fill_null(False).to_numpy()
        )
    return ((first * 60 + middle) * 60 + last) * _NS + fractions_ns, period_ns


def dates_and_times(blocks: Blocks, example: str, date_order: str | None) -> Stamps:
    if not re.match(r"\d\d?([-/.])\d\d?\1\d", _WEEKDAY.sub("", example)):
        return _parse(blocks, "day-first")
    readings, faults = {}, {}
    for order in ("day-first", "month-first"):
        try:
            readings[order] = _parse(blocks, order)
        except ValueError as error:
            faults[order] = error
    if not readings:
        raise faults[date_order or "day-first"]
    first, *others = readings.values()
    if not others or np.array_equal(first.ns, others[0].ns):
        return first
    # Past midnight, the wrong order jumps by a month where the right one takes one more step.
    jumps = {
        order: np.abs(np.diff(read.ns)).max(initial=0) / DAY_NS for order, read in readings.items()
    }
    smoothest = min(jumps, key=jumps.__getitem__)
    if jumps[smoothest] < 0.9 and max(jumps.values()) > 20:
        return readings[smoothest]
    if date_order in readings:
        return readings[date_order]
    return replace(readings[smoothest], is_order_unknown=True)


def _parse(blocks: Blocks, order: str) -> Stamps:
    zoned: set[bool] = set()
    ns = [_parse_block(texts, lines, order, zoned) for texts, lines in blocks()]
    return Stamps(np.concatenate(ns) if len(ns) > 1 else ns[0], has_zone=True in zoned)


def _parse_block(texts: pl.Series, lines: Indexes, order: str, zoned: set[bool]) -> Indexes:
    """Reads all rows in the first one's spelling, then the rest in theirs, and so on."""
    ns = np.zeros(len(texts), np.int64)
    waiting, rest = np.arange(len(texts)), texts
    for _ in range(_MAX_SPELLINGS):
        for odd, usual in _RESPELLINGS.items():
            if re.search(odd, rest[0]):
                rest = rest.str.replace(odd, usual)
        spelling = _spelling(rest[0], order)
        if spelling is None:
            break
        pattern, offset = spelling
        shift_ns = (offset or timedelta()) // timedelta(seconds=1) * _NS
        if midnight := re.search(r"(?<=[ T])24:00(:00(\.0+)?)?(?![:.\d])", rest[0]):
            pattern, shift_ns = re.sub(r"%H:%M(:%S%\.f)?", midnight[0], pattern), shift_ns - DAY_NS
        moments = rest.str.to_datetime(
            _fixed(pattern, rest), time_unit="us", strict=False, cache=False
        )
        micros = moments.to_physical()
        is_read = micros.is_between(*_RANGE_US).fill_null(False)
        if not is_read[0]:
            break
        zoned.add(offset is not None)
        if len(zoned) > 1:
            raise ValueError(f"only some of its times name a zone (see line {lines[waiting[0]]})")
        if len(rest) == len(texts) and is_read.all():
            return micros.to_numpy() * 1000 - shift_ns
        mask = is_read.to_numpy()
        ns[waiting[mask]] = micros.filter(is_read).to_numpy() * 1000 - shift_ns
        waiting, rest = waiting[~mask], rest.filter(~is_read)
        if not len(waiting):
            return ns
    raise _unreadable(rest[0], lines[waiting[0]])


def _fixed(pattern: str, texts: pl.Series) -> str:
    """polars reads stamps of one length six times as fast when told how long their fraction is."""
    lengths = texts.str.len_bytes()
    seconds = re.search(r"\d\d:\d\d:\d\d(?:\.(\d{3}|\d{6}|\d{9}))?(?![.\d])", texts[0])
    is_padded = not re.search(r"(?<!\d)\d[-/.: ]", texts[0])
    if (
        not (seconds and is_padded)
        or lengths.min() != lengths.max()
        or re.search("%[ABI]", pattern)
    ):
        return pattern
    return pattern.replace("%.f", f".%{len(seconds[1])}f" if seconds[1] else "")


def typed(moments: pl.Series, lines: Indexes) -> Stamps:
    """From a column that holds times, and not their text."""
    micros = moments.dt.epoch("us")
    is_real = micros.is_between(*_RANGE_US)
    if not is_real.all():
        raise ValueError(f"line {lines[is_real.arg_min() or 0]} has a time that cannot be real")
    return Stamps(micros.to_numpy() * 1000, getattr(moments.dtype, "time_zone", None) is not None)


def _spelling(text: str, order: str) -> tuple[str, timedelta | None] | None:
    """The strftime pattern of one stamp, with its zone as literal text, and the zone's offset."""
    weekday = _WEEKDAY.match(text)
    parts = _SPELLING.fullmatch(text, weekday.end() if weekday else 0)
    if not parts:
        return None
    first, second = ("%d", "%m") if order == "day-first" else ("%m", "%d")
    for shape, template in _DATES.items():
        if date := re.fullmatch(shape, parts["date"], re.I):
            pattern = template.format(*date.groups(), first=first, second=second)
            break
    else:
        return None
    pattern = (f"%A{weekday[1]}" if weekday else "") + pattern + (parts["joint"] or "")
    if parts["packed"]:
        pattern += "%H%M%S%.f"
    elif parts["hour"]:
        pattern += ("%I:%M" if parts["half"] else "%H:%M") + (":%S%.f" if parts["second"] else "")
        pattern += parts["half"][:-2] + "%p" if parts["half"] else ""
    if not parts["zone"]:
        return pattern, None
    zone = fixed_zone(parts["zone"])
    return (pattern + parts["zone"], zone.utcoffset(None)) if zone else None


def to_utc(wall_ns: Indexes, zone: tzinfo, lines: Indexes) -> Indexes | None:
    """None when all that tells the two 01:30s at the end of summer time apart is missing."""
    if not isinstance(zone, ZoneInfo):
        return _less(wall_ns, zone.utcoffset(None))
    if np.median(np.sign(np.diff(wall_ns[:1000], append=wall_ns[-1]))) < -0.5:
        rising = _from_wall(wall_ns[::-1].copy(), zone, lines[::-1])
        return None if rising is None else rising[::-1]
    return _from_wall(wall_ns, zone, lines)


def from_standard_time(wall_ns: Indexes, zone: tzinfo) -> Indexes:
    year = datetime.fromtimestamp(int(wall_ns[0]) // _NS, zone).year
    offsets = (datetime(year, month, 1, tzinfo=zone).utcoffset() for month in (1, 7))
    return _less(wall_ns, min(offset or timedelta() for offset in offsets))


def _less(ns: Indexes, offset: timedelta | None) -> Indexes:
    return ns - offset // timedelta(seconds=1) * _NS if offset else ns


def _from_wall(wall_ns: Indexes, zone: ZoneInfo, lines: Indexes) -> Indexes | None:
    # Most records lie far from any change of the clocks, and need only one offset.
    days = range(int(wall_ns.min()) // DAY_NS - 1, int(wall_ns.max()) // DAY_NS + 3)
    offsets = {datetime.fromtimestamp(day * 86_400, zone).utcoffset() for day in days}
    if len(offsets) == 1:
        return _less(wall_ns, offsets.pop())
    wall = pl.Series(wall_ns).cast(pl.Datetime("ns")).dt
    try:
        early = wall.replace_time_zone(zone.key, ambiguous="earliest", non_existent="null")
        late = wall.replace_time_zone(zone.key, ambiguous="latest", non_existent="null")
    except pl.exceptions.PolarsError:
        raise ValueError(f"the time zone {zone.key} cannot be used; give an offset") from None
    if early.null_count():
        line = lines[early.is_null().to_numpy().argmax()]
        raise SkippedHour(f"the time on line {line} does not exist in {zone.key}; check the zone")
    early_ns, late_ns = early.dt.epoch("ns").to_numpy(), late.dt.epoch("ns").to_numpy()
    is_twice = early_ns != late_ns
    if not is_twice.any():
        return early_ns
    is_late = np.zeros(len(wall_ns), bool)
    doubtful = np.flatnonzero(is_twice)
    for run in np.split(doubtful, np.flatnonzero(np.diff(doubtful) > 1) + 1):
        steps_ns = np.diff(wall_ns[run])
        is_hourly = len(run) == 2 < len(wall_ns) and not steps_ns.any()  # the same stamp twice
        turns = np.flatnonzero((steps_ns < -60 * _NS) | is_hourly)
        if len(turns):
            is_late[run[turns[0] + 1 :]] = True
        elif len(run) == len(wall_ns):
            return None
        elif run[0] < 2:
            is_late[run] = run[0] == 0
        else:  # a slow series may have rows in the second pass only
            next_ns = 2 * early_ns[run[0] - 1] - early_ns[run[0] - 2]
            is_late[run] = abs(late_ns[run[0]] - next_ns) < abs(early_ns[run[0]] - next_ns)
    return np.where(is_late, late_ns, early_ns)


def _check_all_read(found: pl.Series, texts: pl.Series, lines: Indexes) -> None:
    if found.null_count():
        row = int(found.is_null().to_numpy().argmax())
        raise _unreadable(texts[row], lines[row])


def _unreadable(text: str, line: int) -> ValueError:
    return ValueError(
        f"line {line} has {cells.shown(text)}, which cannot be read as a time; "
        "write it like 2024-03-01T12:00:00.25Z"
    )
