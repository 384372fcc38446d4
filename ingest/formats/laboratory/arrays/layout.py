"""Which arrays are signals, which way they run, and which times and facts belong to each."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domain.errors import InputError, listed
from ingest import limits
from ingest.formats.laboratory import clock, facts, labels
from ingest.formats.laboratory.arrays import date_vectors, scaling
from ingest.formats.laboratory.arrays.stored import SMALL, Contents, Place, Stored, Strand
from ingest.formats.laboratory.facts import Fact, Scope

_NAME_LISTS = ("names", "labels", "channels", "columns", "sensors", "header", "headers", "items")
NAMES = (
    *_NAME_LISTS,
    *("name", "label", "channel"),
    *(
        first + last
        for first in ("channel", "chan", "ch", "column", "col", "sensor", "signal")
        for last in ("names", "labels", "name")
    ),
)
_SETTINGS = {*facts.RATES, *facts.STEPS, *facts.UNITS, *facts.STARTS, *NAMES, *scaling.KEYS}
_NOTES = re.compile(
    r"(meta|param|conf|calib|scal)\w*|info|head(er)?|hdr|cfg|set(up|tings)|attrs|daq"
)
_FEWEST_SAMPLES = 8
_LIST_LENGTH = 64  # beside a long signal, a vector shorter than this lists something else


@dataclass(frozen=True)
class Signal:
    place: Place
    stored: Stored
    strands: list[Strand]
    scopes: list[Scope]
    time_place: Place | None  # of a time vector beside it
    is_alone: bool  # in its group


def find_signals(contents: Contents) -> list[Signal]:
    return _Layout(contents).signals()


def unit_of(contents: Contents, place: Place) -> str | None:
    """The unit that is given for this array alone."""
    own = facts.scope(contents.attributes.get(place, {}))
    for suffix in ("_unit", "_units", "Unit", "Units"):
        beside = contents.arrays.get((*place[:-1], place[-1] + suffix))
        if beside and beside.size == 1:
            own.setdefault("unit", Fact("unit", facts.flat(beside.load())))
    stated = next((own[key].text for key in facts.UNITS if key in own), None)
    return labels.split_unit(place[-1], labels.unit(stated))[1]


class _Layout:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._unread = list(contents.unread)
        self._times: dict[Place, list[Place]] = {}  # by group
        self._groups: dict[Place, dict[str, Fact]] = {}
        self._loaded = cache(lambda place: contents.arrays[place].load())
        self._dated = self._take_date_vectors()
        series = {place: array for place, array in contents.arrays.items() if self._runs(place)}
        limits.check_size(contents.source, len(series) // 4, 0)  # some are times or lists
        for place in [place for place in series if self._is_time(place)]:
            self._times.setdefault(place[:-1], []).append(place)
            del series[place]
        series = {p: array for p, array in series.items() if array.dtype.kind in "iufV"}
        longest = max((max(array.sides) for array in series.values()), default=0)
        least = max(min(_LIST_LENGTH, longest // 10), _FEWEST_SAMPLES)
        self._series = {
            place: array
            for place, array in series.items()
            if max(array.sides) >= least or self._times_beside(place)
        }
        self._gather_facts()

    def signals(self) -> list[Signal]:
        found, channels, samples = [], 0, 0
        groups = Counter(place[:-1] for place in self._series)
        for place, array in self._series.items():
            scopes = self._scopes(place)
            times = self._times_beside(place)
            if not (length := self._length(place, scopes, times)):
                continue
            limits.check_size(array.file.name, array.size // length - 1, length)
            times = [time for time in times if self._contents.arrays[time].size == length]
            strands = array.strands(length)
            if place in self._dated:
                scopes = [_past_dates(scope, len(strands)) for scope in scopes]
                strands = strands[date_vectors.COLUMNS :]
            channels, samples = channels + len(strands), samples + len(strands) * length
            limits.check_size(array.file.name, channels // 2, 0)  # some may be time columns
            limits.check_samples(array.file.name, samples)
            is_alone = groups[place[:-1]] == 1
            found.append(Signal(place, array, strands, scopes, self._one(place, times), is_alone))
        if not found:
            why = f": {listed(self._unread, most=3)}" if self._unread else ""
            raise InputError(self._contents.source, f"holds no vector or matrix of samples{why}")
        return found

    def _take_date_vectors(self) -> set[Place]:
        """Each becomes a time vector. Returns the matrices that have channels after theirs."""
        arrays, dated = self._contents.arrays, set()
        for place, array in list(arrays.items()):
            if not (times := date_vectors.times_in(array)):
                continue
            if min(array.sides) == date_vectors.COLUMNS:
                arrays[place] = times
            else:
                arrays[*place[:-1], f"{place[-1]} dates"] = times
                dated.add(place)
        return dated

    def _runs(self, place: Place) -> bool:
        """Whether it may be a series of any kind."""
        array = self._contents.arrays[place]
        if array.size < 2 or (array.size <= SMALL and self._is_setting(place)):
            return False
        kind, name = array.dtype.kind, "/".join(place)
        if kind == "c" or len(array.sides) > (1 if array.dtype.names else 2):
            what = "is complex" if kind == "c" else f"has {len(array.sides)} dimensions"
            self._unread.append(f"{name} {what}")
            return False
        if kind in "iu" and array.dtype.itemsize == 1:
            return not _is_text(array.peek(Strand(array.offset, array.dtype, 1, array.size), SMALL))
        role = facts.scope(self._contents.attributes.get(place, {})).get("class")
        if role and role.text == "DIMENSION_SCALE":
            return self._is_time(place)
        return kind in "iufMmSU" or bool(array.dtype.names)

    def _is_setting(self, place: Place) -> bool:
        """Such as "gains" or "acc_gains", with one value for each channel."""
        array, key = self._contents.arrays[place], facts.key(place[-1])
        last_word = re.split(r"[\W_]", place[-1].casefold())[-1]
        if array.dtype.kind in "SU" or array.size < _LIST_LENGTH:
            return key in _SETTINGS or last_word in _SETTINGS
        return key in _SETTINGS and key not in NAMES and len(array.sides) == 1

    def _is_time(self, place: Place) -> bool:
        array = self._contents.arrays[place]
        if len(array.sides) != 1 or array.dtype.kind not in "iufMmSU" or not array.dtype.itemsize:
            return False
        first = array.peek(array.strands(array.size)[0], clock.PEEK)
        return clock.is_time(place[-1], unit_of(self._contents, place), first)

    def _times_beside(self, place: Place) -> list[Place]:
        """The nearest time vectors that are as long as one of its sides."""
        arrays = self._contents.arrays
        for depth in reversed(range(len(place))):
            near = self._times.get(place[:depth], ())
            if fitting := [time for time in near if arrays[time].size in arrays[place].sides]:
                return fitting
        return []

    def _one(self, place: Place, times: list[Place]) -> Place | None:
        if len(times) < 2:
            return times[0] if times else None
        parts = set(re.findall(r"\d+|[^\W\d_]+", place[-1].casefold()))
        shared = [len(parts & {*re.findall(r"\d+|[^\W\d_]+", t[-1].casefold())}) for t in times]
        times = [time for time, count in zip(times, shared, strict=True) if count == max(shared)]
        dated = [time for time in times if _is_dated(self._contents.arrays[time])]
        first, *others = dated or times
        if not all(np.array_equal(self._loaded(first), self._loaded(other)) for other in others):
            raise InputError(
                self._contents.source,
                f"does not say which of {listed([time[-1] for time in times])} holds the times "
                f"of {place[-1]}; keep one, or name it {place[-1]}_time",
            )
        return first

    def _length(self, place: Place, scopes: list[Scope], times: list[Place]) -> int | None:
        """Along time."""
        short, long = min(self._series[place].sides), max(self._series[place].sides)
        if len(self._series[place].sides) == 1:
            return long
        timed = {self._contents.arrays[time].size for time in times}
        lists = {len(s[key].value) for s in scopes for key in NAMES if key in s and s[key].is_text}
        if short != long and len(timed) == 1:
            return timed.pop()
        if short != long and len(lists & {short, long}) == 1:
            return long if short in lists else short
        if long >= 2 * short:
            return long
        self._unread.append(
            f"{'/'.join(place)} is {short} by {long}, which does not tell samples from channels"
        )
        return None

    def _gather_facts(self) -> None:
        contents = self._contents
        for place, attributes in contents.attributes.items():
            if place not in contents.arrays:
                self._groups[place] = facts.scope(attributes)
        for place, array in contents.arrays.items():
            if place in self._series or not 0 < array.size <= SMALL:
                continue
            if array.dtype.names:
                record = array.load()
                self._groups[place] = facts.scope({n: record[n] for n in array.dtype.names})
            elif len(value := facts.flat(array.load())):
                fact = Fact(place[-1], value, unit_of(contents, place))
                self._groups.setdefault(place[:-1], {})[facts.key(place[-1])] = fact
        # What a struct such as "info" or "params" says holds for the arrays beside it.
        holders = {place[:depth] for place in self._series for depth in range(len(place))}
        for group in sorted(self._groups.keys() - holders, key=len, reverse=True):
            if group and _NOTES.fullmatch(facts.key(group[-1])):
                self._groups[group[:-1]] = self._groups[group] | self._groups.get(group[:-1], {})

    def _scopes(self, place: Place) -> list[Scope]:
        own_key, beside = facts.key(place[-1]), self._groups.get(place[:-1], {})
        # pandas names the columns of "block0_values" in "block0_items".
        stem = re.sub(r"(?<=.)(values|data)$", "", own_key)
        affixed = {
            setting: beside[spelling]
            for setting in _SETTINGS
            for spelling in (stem + setting, own_key + setting, setting + own_key)
            # "acc_fs" is of "acc", but "units" is not of "s".
            if spelling in beside and spelling not in _SETTINGS
        }
        own = affixed | facts.scope(self._contents.attributes.get(place, {}))
        shared = (self._groups.get(place[:depth], {}) for depth in reversed(range(len(place))))
        return [self._of_cell(place) | own, *shared]

    def _of_cell(self, place: Place) -> dict[str, Fact]:
        """Its own entry in each list that has one for every item of its cell array."""
        if len(place) < 2 or not place[-1].isdecimal():
            return {}
        items = [p for p in self._series if p[:-1] == place[:-1] and p[-1].isdecimal()]
        at = sorted(items, key=lambda item: int(item[-1])).index(place)
        return {
            key: replace(fact, value=fact.value[at : at + 1])
            for key, fact in self._groups.get(place[:-2], {}).items()
            if key in _SETTINGS and len(fact.value) == len(items) > 1
        }


def _past_dates(scope: Scope, columns: int) -> Scope:
    """Lists of names or units, less those of a date vector's columns."""
    return {
        key: replace(fact, value=fact.value[date_vectors.COLUMNS * (len(fact.value) == columns) :])
        for key, fact in scope.items()
    }


def _is_text(first: NDArray[Any]) -> bool:
    """Some programs keep XML or JSON as an array of bytes."""
    written = first.tobytes()
    is_printable = not re.search(rb"[\x01-\x08\x0e-\x1f]", written)
    return is_printable and len(re.findall(rb"[ -~\s]", written)) > 0.9 * len(written.rstrip(b"\0"))


def _is_dated(array: Stored) -> bool:
    first = array.peek(array.strands(array.size)[0], clock.PEEK)
    return first.dtype.kind in "SU" or clock.times_of(first).origin is not None
