"""Lasting alarms of everyday monitoring, which mark a structure "changed", and who is told."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self
from uuid import UUID, uuid5

from domain.damage import DamageClass
from domain.notices import NAMESPACE, Kind, Notice
from domain.state import Basis, Urgency

RECENT = timedelta(days=35)  # a logger that is read by hand may be read once a month
SAME_START = timedelta(days=1)  # scoring the same hours again may move a start a little
CLEARLY_LARGER = 1.5


@dataclass(frozen=True)
class Departure:
    """An alarm that has lasted, and that no review has explained away. It sets no class."""

    alarm_id: UUID
    series: tuple[str, ...]
    since: datetime
    until: datetime  # its latest reading beyond the limit
    is_over: bool
    reason: str
    peak_ratio: float  # the furthest that it went, in limits
    is_renewal: bool = False  # it grew after a review, which is news again
    is_reviewed: bool = False  # and found to be real

    def was_told_in(self, notice: Notice) -> bool:
        """Scored afresh, as after its data was restored, it may have another id."""
        is_within = self.since - SAME_START <= notice.happened_at <= self.until
        is_alike = is_within and not set(self.series).isdisjoint(notice.series)
        return is_alike and not self.is_renewal

    def repeats(self, earlier: Self) -> bool:
        """As a slow drift does, which crosses its limit again and again."""
        is_alike = set(self.series) <= set(earlier.series) and self.since - earlier.until <= RECENT
        is_news = self.is_renewal or self.peak_ratio > CLEARLY_LARGER * earlier.peak_ratio
        return is_alike and not (is_news or earlier.is_reviewed)


def foremost_first(departures: Sequence[Departure]) -> list[Departure]:
    return sorted(departures, key=lambda one: (not one.is_over, one.since), reverse=True)


def summary(departures: Sequence[Departure]) -> str:
    if not departures:
        return ""
    first, *others = foremost_first(departures)
    return f"{first.reason} Other alarms: {len(others):,}." if others else first.reason


def news(
    departures: Sequence[Departure],
    told: Sequence[Notice],
    damage_class: DamageClass,
    now: datetime,
) -> Iterator[Notice]:
    """One notice for each alarm, which ends with its mark."""
    by_alarm = {notice.alarm_id: notice for notice in told}
    marking = {one.alarm_id for one in departures}
    unclaimed = [notice for notice in told if notice.alarm_id not in marking]
    standing: dict[UUID, Notice] = {}
    fresh = []
    for one in foremost_first(departures):
        moved = filter(one.was_told_in, unclaimed)
        if notice := by_alarm.get(one.alarm_id) or next(moved, None):
            standing[notice.id] = replace(notice, alarm_id=one.alarm_id, ended_at=None)
            unclaimed = [other for other in unclaimed if other is not notice]
        else:
            fresh.append(one)

    woke = {notice.alarm_id for notice in standing.values() if notice.wakes}
    known, has_woken = [one for one in departures if one.alarm_id in woke], False
    for one in fresh:
        # Of a history that arrives at once or file by file, only what still stands is news.
        if one.is_reviewed or any(map(one.repeats, known)):
            wakes = False
        elif now - one.until <= RECENT:
            wakes = not (one.is_over and has_woken)
        else:
            wakes = not (one.is_over or has_woken or known)
        has_woken |= wakes
        yield Notice(
            id=uuid5(NAMESPACE, f"{Kind.CHANGED}/{one.alarm_id}"),
            kind=Kind.CHANGED,
            basis=Basis.MONITORING,
            damage_class=damage_class,
            class_before=damage_class,
            urgency=Urgency.NONE,  # after every alert of an earthquake
            score=0.0,
            reason=one.reason,
            happened_at=one.since,
            wakes=wakes,
            alarm_id=one.alarm_id,
            series=one.series,
        )
    for notice in told:
        present = standing.get(notice.id) or replace(notice, ended_at=notice.ended_at or now)
        if present != notice:
            yield present
