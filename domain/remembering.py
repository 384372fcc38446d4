"""A structure learning from one record, without changing how its other records read.

Each method raises ValueError, with words for the engineer, where it cannot keep to that.
"""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

from domain.channel import Change, Channel
from domain.contradictions import contradictions, same_sensitivity
from domain.drafts import is_slow_series, lasting_names
from domain.sightings import Past, Sighting
from domain.structure import Structure
from domain.suggestions import Found
from domain.timing import origin
from domain.trace import Trace, name_key
from domain.units import find_unit

WIDEST_OFFSET = timedelta(hours=14)  # of a time zone from UTC


class Memory:
    def __init__(self, structure: Structure, found: Sequence[Found], past: Past) -> None:
        self._before, self._past = structure, past
        self._channels = {channel.name: channel for channel in structure.channels}
        self._owners = {key: c.name for c in structure.channels for key in c.name_keys}
        self._ignored = {name_key(name): name for name in structure.ignored_channels}
        traces = [one.trace for one in found]
        self._lasting = dict(zip((t.name for t in traces), lasting_names(traces), strict=True))
        self._holders: dict[str, set[str]] = {}  # the record's names for each channel
        for one in found:
            if one.status == "matched" and one.channel:
                self._holders.setdefault(one.channel.name, set()).add(one.trace.name)
        self._start = origin(traces)
        self._is_time_open = any(t.lacks.keys() & {"timezone", "date_order"} for t in traces)
        dated = (seen for seen in past.sightings if seen.is_assessed and seen.trace.start)
        self._oldest = min((seen.moment for seen in dated), default=past.moment)

    def structure(self, **settings: Any) -> Structure:
        settings |= {
            "channels": tuple(self._channels.values()),
            "ignored_channels": tuple(self._ignored.values()),
        }
        return Structure.model_validate(dict(self._before) | settings)

    def uses(self, one: Found) -> bool:
        return any(key in self._owners for key in one.trace.name_keys)

    def against(self, one: Found, channel: Channel) -> list[str]:
        then, earlier = channel.at(self._past.moment), self._past.nearest(channel)
        return contradictions(self._before, then, one.trace, earlier, by_name=True)

    def ignore(self, one: Found) -> None:
        name = self._lasting[one.trace.name]
        self._ignored.setdefault(name_key(name), name)

    def add(self, one: Found, channel: Channel) -> Channel:
        if owner := self._owners.get(name_key(channel.name)):
            raise ValueError(f"the structure already has a channel {owner}")
        self._save(channel, installed_on=self._first_day(one))
        return self.match(one, channel.name)

    def match(self, one: Found, name: str) -> Channel:
        trace = one.trace
        if not (owner := self._owners.get(name_key(name))):
            raise ValueError(f"the structure has no channel {name}")
        if trace.name in self._holders.get(owner, ()):
            return self._channels[owner]
        if others := self._holders.get(owner):
            raise ValueError(f"{min(others)} in this record is already the channel {owner}")
        channel, alias = self._channels[owner], self._lasting[trace.name]
        if self._past.held_beside(channel, trace):
            raise ValueError(f"another record holds both it and {owner}, so they are two sensors")
        self._holders[owner] = {trace.name}
        for key in trace.name_keys:
            self._ignored.pop(key, None)
        if name_key(alias) in channel.name_keys:
            return channel
        return self._save(channel, aliases=(*channel.aliases, alias))

    def change(self, channel: Channel, settings: dict[str, Any]) -> Channel:
        """From this record on, up to the next record that was assessed with the old settings."""
        since = self._past.moment
        then = channel.at(since)
        settings = {name: new for name, new in settings.items() if new != getattr(then, name)}
        if not settings:
            return channel
        if channel.vertical and "azimuth_deg" in settings:
            raise ValueError(f"{channel.name} is vertical, which a dated change cannot alter")
        if self._is_time_open:
            raise ValueError(
                "a change cannot be dated until the record's time is known; "
                "first give its time zone or date order for this record alone"
            )
        changes = _with(channel.changes, since, settings, "Confirmed with a record")
        later = (seen.moment for seen in self._assessed(channel) if seen.moment > since)
        if until := min(later, default=None):
            old = channel.at(until).model_dump(include=set(settings), exclude_none=True)
            changes = _with(changes, until, old, "As its records were assessed") if old else changes
        return self._save(channel, changes=changes)

    def calibrate(self, channel: Channel, sensitivity: str, tolerance: float) -> Channel:
        saved = channel.at(self._past.moment).sensitivity
        if saved and same_sensitivity(saved, sensitivity, tolerance):
            return channel
        # Counts that were read in their sender's unit would take the sensitivity instead.
        if saved or any(seen.given_unit for seen in self._assessed(channel)):
            return self.change(channel, {"sensitivity": sensitivity})
        return self._save(channel, sensitivity=sensitivity)

    def read_in(self, channel: Channel, unit: str) -> Channel:
        saved = channel.at(self._past.moment).unit
        if saved and find_unit(saved) == find_unit(unit):
            return channel
        if any(change.unit for change in channel.changes):
            return self.change(channel, {"unit": unit})
        for seen in self._assessed(channel):
            was = channel.unit or seen.given_unit
            if was and was == seen.trace.source_unit and find_unit(was) != find_unit(unit):
                raise ValueError(
                    f"another record was read in {was}, and would be read in {unit} too; "
                    f"on the page of {channel.name}, say when its unit changed or correct them all"
                )
        return self._save(channel, unit=unit)

    def sample_at(self, channel: Channel, rate_hz: float) -> Channel:
        """A record's own rate comes before its channel's, so no other record is affected."""
        return channel if channel.rate_hz else self._save(channel, rate_hz=rate_hz)

    def release(self, one: Found) -> None:
        """Undoes a mistaken alias."""
        assert one.channel
        channel, keys = self._channels[one.channel.name], one.trace.name_keys
        if name_key(channel.name) in keys:
            raise ValueError(
                f"{channel.name} is that channel's own name; rename or retire the channel instead"
            )
        mistaken = [name_key(alias) for alias in channel.aliases if name_key(alias) in keys]
        if any(seen.is_assessed for seen in self._past.named(mistaken)):
            raise ValueError(
                f"other records were assessed with it as {channel.name}; "
                "to correct them all, change that channel's other names on its page"
            )
        for key in mistaken:
            del self._owners[key]
        self._holders[channel.name].discard(one.trace.name)
        self._save(channel, aliases=[a for a in channel.aliases if name_key(a) not in mistaken])

    def _first_day(self, one: Found) -> date | None:
        """Else an older record would now miss the channel, and lose its verdict."""
        if not self._start or is_slow_series(one.trace):  # which no verdict needs
            return None
        holding = self._past.named([name_key(self._lasting[one.trace.name])])
        first = min(
            [
                _earliest(self._start, one.trace),
                *(seen.moment for seen in holding if seen.trace.start),
            ]
        ).date()
        return first if self._oldest.date() < first else None

    def _assessed(self, channel: Channel) -> list[Sighting]:
        return [seen for seen in self._past.of(channel) if seen.is_assessed]

    def _save(self, channel: Channel, **settings: Any) -> Channel:
        channel = Channel.model_validate(channel.model_dump() | settings)
        self._channels[channel.name] = channel
        self._owners |= dict.fromkeys(channel.name_keys, channel.name)
        return channel


def _earliest(start: datetime, trace: Trace) -> datetime:
    """Whatever the answers about its zone and date order turn out to be."""
    if "date_order" in trace.lacks:
        return start.replace(month=1, day=1) - WIDEST_OFFSET
    return start - WIDEST_OFFSET if "timezone" in trace.lacks else start


def _with(
    changes: Sequence[Change], since: datetime, settings: dict[str, Any], note: str
) -> tuple[Change, ...]:
    same_time = next((dict(change) for change in changes if change.since == since), {"note": note})
    added = Change.model_validate(same_time | settings | {"since": since})
    return (*(change for change in changes if change.since != since), added)
