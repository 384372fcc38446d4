"""Which of a structure's channels each channel of a record is, or may be, and why.

Nothing here is applied: `domain.mapping` does that with what an engineer confirms. A trace's
values are never read.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from domain.channel import SAME_AXIS_DEG, Channel
from domain.clues import Clues, clues_of, spelling, without_date
from domain.contradictions import contradictions, of_sensitivity, turn_deg
from domain.drafts import Draft, clues_in, drafts
from domain.errors import Lack, listed
from domain.matching import RAW_QUANTITIES, candidates, lacks_sensitivity
from domain.sightings import Past
from domain.slow_names import USUAL_UNITS, meaning_of
from domain.structure import Structure
from domain.timing import origin
from domain.trace import Header, Trace, name_key
from domain.units import find_unit

Status = Literal["matched", "ignored", "unmatched"]
Action = Literal["match", "new", "ignore"]

_NOT_A_SENSOR = {"absolute", "magnitude", "resultant", "battery", "batt", "record", "elapsed"}


@dataclass(frozen=True)
class Found:
    """One channel of a record."""

    trace: Trace
    status: Status
    draft: Draft  # what it would be as a new channel
    channel: Channel | None = None  # that it is, or is suggested to be, as set at the record's time
    action: Action | None = None  # what is suggested for an unmatched one
    reason: str = ""
    conflicts: tuple[str, ...] = ()  # where a matched one's header disagrees with its channel
    is_accepted: bool = False  # an engineer has seen those and let the match stand
    lacks: tuple[Lack, ...] = ()

    @property
    def is_disputed(self) -> bool:
        return bool(self.conflicts) and not self.is_accepted

    @property
    def is_open(self) -> bool:
        """Whether it waits for an engineer."""
        is_lacking = self.status == "matched" and bool(self.lacks)
        return self.status == "unmatched" or self.is_disputed or is_lacking


def suggest(structure: Structure, traces: Sequence[Trace], past: Past) -> list[Found]:
    matched = candidates(structure.channels, traces)
    by_name = {channel.name: channel for channel in structure.channels}
    channel_of = {id(t): by_name[name] for name, alike in matched.items() for t in alike}
    ignored = {name_key(name) for name in structure.ignored_channels}
    known_deg = _settled_axes(structure, [(t, channel_of.get(id(t))) for t in traces], past)

    # Under two names, one logger's channels would no longer share a clock.
    loggers = {t.header.logger: c.logger for t in traces if (c := channel_of.get(id(t)))}
    found = []
    for trace, draft in zip(traces, drafts(structure, traces, known_deg), strict=True):
        if draft.logger and trace.header.logger in loggers:
            draft = draft.model_copy(update={"logger": loggers[trace.header.logger]})
        one = Found(trace, "unmatched", draft, lacks=_lacks(trace, None))
        if channel := channel_of.get(id(trace)):
            one = _matched(structure, one, channel, matched[channel.name], past)
        elif ignored.intersection(trace.name_keys):
            one = replace(one, status="ignored")
        found.append(one)

    free = free_channels(structure, traces, past)
    waiting = [
        (one, clues)
        for one, clues in zip(found, clues_in(structure, traces), strict=True)
        if one.status == "unmatched"
    ]
    search = _Search(structure, free, past, is_own_logger=bool(matched))
    advised = {id(f.trace): f for f in search.advise(waiting)}
    return [advised.get(id(one.trace), one) for one in found]


def free_channels(structure: Structure, traces: Sequence[Trace], past: Past) -> list[Channel]:
    """Those in service that the record does not hold, as set at its time."""
    start, held = origin(traces), candidates(structure.channels, traces)
    return [
        channel.at(past.moment)
        for channel in structure.channels
        if channel.name not in held and (not start or channel.in_service(start.date()))
    ]


def _lacks(
    trace: Trace, channel: Channel | None, given_unit: str | None = None
) -> tuple[Lack, ...]:
    """The trace may have been read before the channel had its settings."""
    if not channel:
        is_raw = trace.quantity in RAW_QUANTITIES
        return (*trace.lacks, "sensitivity") if is_raw else tuple(trace.lacks)
    has_unit = channel.unit and find_unit(channel.unit) == find_unit(given_unit or channel.unit)
    settled = {"unit": has_unit, "rate": channel.rate_hz}
    lacks = tuple(lack for lack in trace.lacks if not settled.get(lack))
    return (*lacks, "sensitivity") if lacks_sensitivity(channel, trace) else lacks


def _matched(
    structure: Structure, one: Found, channel: Channel, twins: list[Trace], past: Past
) -> Found:
    trace, then = one.trace, channel.at(past.moment)
    one = replace(one, status="matched", channel=then, lacks=())
    if one.draft.unit != USUAL_UNITS.get(then.quantity):  # its description outweighs its name
        one = replace(one, draft=one.draft.model_copy(update={"unit": None}))
    if trace.start and not channel.in_service(trace.start.date()):
        return replace(one, reason="That channel was not in service then, so it is not read.")
    conflicts = contradictions(structure, then, trace, past.nearest(channel))
    conflicts += of_sensitivity(then, trace)
    is_accepted = bool(conflicts) and len(twins) == 1 and past.has_confirmed(channel, trace)
    if len(twins) > 1:
        names = listed([twin.name for twin in twins])
        conflicts.append(f"Each of {names} answers to this channel's names, and only one may.")
    lacks = _lacks(trace, then, past.given_unit)
    return replace(one, conflicts=tuple(conflicts), is_accepted=is_accepted, lacks=lacks)


def _settled_axes(
    structure: Structure, pairs: Iterable[tuple[Trace, Channel | None]], past: Past
) -> dict[str, float]:
    """The azimuth of "tran" and the like, where all the channels that were so marked agree.

    A logger's own x or H1 says nothing of another's, so only the structure's axes count.
    """
    seen = [(s.trace, c.at(s.moment)) for c in structure.channels for s in past.of(c)]
    azimuths_deg: dict[str, list[float]] = defaultdict(list)
    for trace, channel in (*seen, *((t, c.at(past.moment)) for t, c in pairs if c)):
        axis = clues_of(trace.name, trace.header, structure.kind == "bridge").axis
        if axis in ("long", "tran") and channel.azimuth_deg is not None:
            azimuths_deg[axis].append(channel.azimuth_deg)
    return {
        axis: said[0]
        for axis, said in azimuths_deg.items()
        if all(turn_deg(said[0], other) <= SAME_AXIS_DEG for other in said)
    }


@dataclass
class _Search:
    """Among the channels that the record lacks. A match is suggested only if it has no rival."""

    structure: Structure
    free: list[Channel]
    past: Past
    is_own_logger: bool  # some of the record's names are the structure's

    def advise(self, waiting: list[tuple[Found, Clues]]) -> list[Found]:
        advised = [self._advice(one, clues) for one, clues in waiting]
        claims = Counter(one.channel.name for one in advised if one.channel)
        return [
            replace(
                one,
                action=None,
                channel=None,
                lacks=_lacks(one.trace, None),
                reason=f"It could be {one.channel.name}, but so could another in this record.",
            )
            if one.channel and claims[one.channel.name] > 1
            else one
            for one in advised
        ]

    def _advice(self, one: Found, clues: Clues) -> Found:
        trace = one.trace
        for reason, alike in self._likenesses(one, clues):
            if fitting := [
                channel for channel in alike[:_MOST] if not self._against(channel, trace)
            ]:
                if len(fitting) > 1 or len(alike) > _MOST:
                    names = listed([channel.name for channel in fitting])
                    return replace(one, reason=f"It could be any of {names}.")
                (channel,) = fitting
                # The channel's unit and rate are those of another name, and maybe another logger.
                lacks = _lacks(trace, channel.model_copy(update={"unit": None, "rate_hz": None}))
                return replace(one, action="match", channel=channel, reason=reason, lacks=lacks)
            if alike and reason not in (_SAME_WORDS, _SAME_PLACE):
                against = self._against(alike[0], trace)[0]
                return replace(one, reason=f"It resembles {alike[0].name}. {against}")
        if _NOT_A_SENSOR.intersection(spelling(trace.name)):
            return replace(one, action="ignore", reason="By its name it is no sensor's axis.")
        if trace.is_slow and meaning_of(trace.name) == "bookkeeping":
            return replace(one, action="ignore", reason="By its name it is no measurement.")
        if trace.quantity == "other" and "unit" not in trace.lacks:
            reason = f"Its unit, {trace.source_unit}, is not one that the portal uses."
            return replace(one, action="ignore", reason=reason)
        if len(self.free) > _MOST or not all(self._against(c, trace) for c in self.free):
            reason = (
                "Nothing shows whether it is new or one of the channels that this record lacks."
            )
            return replace(one, reason=reason)
        reason = "It fits none of the channels that this record lacks." if self.free else ""
        return replace(one, action="new", reason=f"{reason} {one.draft.grounds}".strip())

    def _likenesses(self, one: Found, clues: Clues) -> Iterable[tuple[str, list[Channel]]]:
        """The strongest first."""
        trace, draft = one.trace, one.draft
        yield "The names differ only in spelling.", self._by_spelling.get(spelling(trace.name), [])
        dateless = spelling(without_date(trace.name))
        yield "The names differ only in a date.", self._by_spelling.get(dateless, [])
        yield "A miniSEED export gives that channel this id.", self._by_export.get(trace.name, [])
        if len(codes := trace.name.split(".")) == 4:
            for tail in (codes[1:], codes[2:], codes[3:]):
                alike = self._by_spelling.get(spelling(".".join(tail)), [])
                yield "The channel is named by the end of this SEED id.", alike
        if trace.header.place and clues.has_direction:
            reason = f"An earlier upload of it had the same header: {trace.header.place}."
            yield reason, self._by_header.get(_signature(trace.header), [])
        if self.is_own_logger or trace.is_slow:
            return  # from it, another name in the same place is a neighbouring sensor
        if clues.level is not None and clues.has_direction:
            yield _SAME_WORDS, self._by_words.get(_position(clues), [])
        if draft.height_m is not None and (draft.vertical or draft.azimuth_deg is not None):
            level = self._by_height.get(round(draft.height_m), [])
            yield _SAME_PLACE, [c for c in level if _points_as(c, draft)]

    def _against(self, channel: Channel, trace: Trace) -> list[str]:
        earlier = self.past.nearest(channel)
        against = contradictions(self.structure, channel, trace, earlier, by_name=True)
        if self.past.held_beside(channel, trace):
            against.append("Another record holds both, so they are two sensors.")
        return against

    def _index(
        self, keys_of: Callable[[Channel], Iterable[Hashable]]
    ) -> dict[Hashable, list[Channel]]:
        index = defaultdict(list)
        for channel in self.free:
            for key in set(keys_of(channel)):
                index[key].append(channel)
        return index

    @cached_property
    def _by_spelling(self) -> dict[Hashable, list[Channel]]:
        return self._index(
            lambda c: filter(
                None, (spelling(n) for m in (c.name, *c.aliases) for n in (m, without_date(m)))
            )
        )

    @cached_property
    def _by_export(self) -> dict[Hashable, list[Channel]]:
        return self._index(lambda c: (seen.exported_as for seen in self.past.of(c)))

    @cached_property
    def _by_header(self) -> dict[Hashable, list[Channel]]:
        return self._index(lambda c: (_signature(seen.trace.header) for seen in self.past.of(c)))

    @cached_property
    def _by_words(self) -> dict[Hashable, list[Channel]]:
        is_bridge = self.structure.kind == "bridge"
        return self._index(lambda c: [_position(clues_of(c.name, Header(), is_bridge))])

    @cached_property
    def _by_height(self) -> dict[Hashable, list[Channel]]:
        return self._index(lambda c: [round(c.height_m)])


_SAME_WORDS = "Their names or headers give the same level and direction."
_SAME_PLACE = "It is the only channel at that height and in that direction that fits."
_MOST = 50  # of channels that are alike, beyond which none stands out


def _signature(header: Header) -> Hashable:
    direction = header.azimuth_deg, header.vertical, name_key(header.direction)
    return spelling(header.place), direction


def _position(clues: Clues) -> Hashable:
    return clues.level, clues.azimuth_deg, clues.vertical, clues.axis


def _points_as(channel: Channel, draft: Draft) -> bool:
    if channel.vertical or draft.vertical or channel.azimuth_deg is None:
        return channel.vertical and draft.vertical
    return turn_deg(channel.azimuth_deg, draft.azimuth_deg or 0) <= SAME_AXIS_DEG
