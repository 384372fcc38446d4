"""What a structure's other records hold, as far as it bears on mapping one more."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from domain.channel import Channel
from domain.trace import Trace


@dataclass(frozen=True)
class Sighting:
    """One channel of another record, without its values."""

    record: Hashable
    trace: Trace
    moment: datetime  # its record's start or, if that is undated, its upload
    is_assessed: bool = True  # its record has a verdict, which must not change unasked
    is_confirmed: bool = False  # an engineer has confirmed its record's channels
    given_unit: str | None = None  # its record's hint
    exported_as: str | None = None  # its SEED id in a miniSEED export of its record


@dataclass(frozen=True)
class Past:
    """The other records' channels, and what has been said of the record in hand."""

    moment: datetime
    sightings: Sequence[Sighting] = ()
    is_confirmed: bool = False
    given_unit: str | None = None
    given_rate_hz: float | None = None

    @cached_property
    def _by_key(self) -> dict[str, list[Sighting]]:
        index = defaultdict(list)
        for sighting in self.sightings:
            for key in set(sighting.trace.name_keys):
                index[key].append(sighting)
        return index

    def named(self, keys: Sequence[str]) -> list[Sighting]:
        return list({id(s): s for key in keys for s in self._by_key.get(key, ())}.values())

    def of(self, channel: Channel) -> list[Sighting]:
        return self.named(channel.name_keys)

    def held_beside(self, channel: Channel, trace: Trace) -> bool:
        """Whether one record has the channel and, apart from it, a trace of this name."""
        own = {sighting.record: sighting for sighting in self.of(channel)}
        return any(own.get(s.record, s) is not s for s in self.named(trace.name_keys[:1]))

    def has_confirmed(self, channel: Channel, trace: Trace) -> bool:
        """Whether an engineer has already seen this header beside the channel as it is set."""

        def settings(of: Trace, moment: datetime) -> tuple[object, ...]:
            then, header = channel.at(moment), of.header
            said = header.azimuth_deg, header.vertical, header.direction, header.place
            set_as = then.azimuth_deg, then.height_m, then.polarity, then.sensitivity
            return *said, header.sensitivity, of.quantity, *set_as

        return self.is_confirmed or any(
            seen.is_confirmed and settings(seen.trace, seen.moment) == settings(trace, self.moment)
            for seen in self.of(channel)
        )

    def nearest(self, channel: Channel) -> Trace | None:
        """Of the channel's other traces whose header describes it, the nearest in time."""
        described = (
            s for s in self.of(channel) if s.trace.header.place or s.trace.header.direction
        )
        seen = min(described, key=lambda s: abs(s.moment - self.moment), default=None)
        return seen.trace if seen else None
