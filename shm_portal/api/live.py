"""A structure's stream as it stands. It is polled, so that no viewer holds a server thread."""

import hashlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from domain.damage import DamageClass, Value
from domain.ticks import RATE_HZ
from shm_portal.api.base import REFUSALS, AgencyView, answer, parameters_of
from shm_portal.api.live_bodies import (
    DirectionForecast,
    Latest,
    Live,
    LiveEvent,
    LiveEventHistory,
    StreamCondition,
    Verdict,
)
from shm_portal.api.live_signals import channels_named, runs_after
from shm_portal.display.bins import MOST_CHANNELS, SPAN_S
from shm_portal.display.marks import marks_of
from shm_portal.live import reading
from shm_portal.live.models import Event
from shm_portal.live.worst import Worst
from shm_portal.streams import blocks, channel_health, health
from shm_portal.structures.models import Structure
from shm_portal.triage import queries

MOST_EVENTS = 10
SOONEST_POLL_S, LATEST_POLL_S, IDLE_POLL_S = 0.1, 0.6, 1.0
DELAY_S = 3  # that the network and the portal may add to the wait for two blocks
LONGEST_WAIT_S = 30
WORDS = {
    StreamCondition.LIVE: "The stream is live.",
    StreamCondition.NO_STREAM: "This structure has never streamed.",
    StreamCondition.STOPPED: "The station has stopped sending.",
    StreamCondition.REFUSED: "The station’s pushes are refused:",
    StreamCondition.LATE: "The station’s data is arriving late, or its clock is slow.",
    StreamCondition.NOT_FOLLOWED: "Data is arriving, but the portal is not keeping up with it, "
    "so shaking now would give no class and no alert until it does.",
    StreamCondition.DEAD: "Data is arriving, but none of its channels shows any motion.",
}


class LiveQuery(Value):
    cursor: str = Field(
        default="",
        pattern=r"^([0-9]{1,18}\.[0-9]{1,18}\.[0-9a-f]{12})?$",
        description=f"From the answer before. Without it, the last {SPAN_S} s are given.",
    )
    channel: list[str] = Field(
        default=[],
        max_length=MOST_CHANNELS,
        description=f"Whose signals to give; by default the first {MOST_CHANNELS} in service.",
    )


class Seen(NamedTuple):
    """What a cursor stands for."""

    serial: int = 0  # of the last block
    tick: int = 0  # the first whose indexes and forecast were not given
    revision: str = ""

    @classmethod
    def of(cls, cursor: str) -> "Seen":
        serial, tick, revision = (cursor or "0.0.").split(".")
        return cls(int(serial), int(tick), revision)


class Polling(AgencyView):
    @extend_schema(
        summary="Follow a structure's stream",
        description="Call again after `poll_after_s`, with the answer's `cursor`.",
        parameters=parameters_of(LiveQuery),
        responses={200: Live} | REFUSALS,
    )
    def get(self, request: Request, slug: str) -> Response:
        own = Structure.objects.filter(agency=self.user.agency_id).select_related("state")
        structure, wanted = get_object_or_404(own, slug=slug), self.query(LiveQuery)
        return answer(_poll(structure, Seen.of(wanted.cursor), wanted.channel))


class EventHistory(AgencyView):
    @extend_schema(
        summary="The indexes during one event of a stream",
        responses={200: LiveEventHistory} | REFUSALS,
    )
    def get(self, request: Request, slug: str, event_id: UUID) -> Response:
        event = get_object_or_404(reading.events(self.structure(slug)), pk=event_id)
        self.query(Value)
        return answer(LiveEventHistory.of(event, indexes=Worst.during(event).history()))


def _poll(structure: Structure, seen: Seen, names: Sequence[str]) -> Live:
    status, head, now = reading.status(structure), blocks.head_of(structure), timezone.now()
    wait_s = min(DELAY_S + 2 * (head.block_s if head else 0), LONGEST_WAIT_S)
    condition = _condition(head, status, now, timedelta(seconds=wait_s))
    lag_s = head.lag.total_seconds() if head and condition == StreamCondition.LIVE else 0
    live = status if condition == StreamCondition.LIVE else None
    if not live or (structure.state.due_at or now) < now:  # in case the scheduler is late too
        structure = queries.structures(structure.agency).get(pk=structure.pk)
    state, tick, serial = structure.state, status.tick if status else 0, head.serial if head else 0
    verdict = DamageClass(state.damage_class)

    events = list(reading.events(structure).select_related("record")[:MOST_EVENTS])
    revision = _revision(structure, bool(head), events)
    is_shaking = bool(live) and any(event.end is None for event in events)

    new_from = max(seen.tick if seen.tick <= tick else 0, tick - SPAN_S * RATE_HZ)
    latest_from = tick - RATE_HZ
    worst = Worst.of(reading.indexes(structure, min(new_from, latest_from) - 1, tick))
    has_latest = bool(live) and bool((worst.ticks >= latest_from).any())
    forecast = DirectionForecast.all_of(live) if live and tick != seen.tick else None

    has_news = serial != seen.serial or not seen.revision
    channels = channels_named(structure, names, now) if has_news else []
    remark = (status.fault or status.warning) if status else ""
    is_quiet = condition in (StreamCondition.NO_STREAM, StreamCondition.STOPPED)
    if is_quiet and (refusal := health.refusal_since_last_sample(structure)):
        condition, remark = StreamCondition.REFUSED, refusal
    return Live(
        at=now,
        cursor=f"{serial}.{tick}.{revision}",
        poll_after_s=_poll_after_s(head, live, now),
        revision=revision,
        condition=condition,
        condition_words=f"{WORDS[condition]} {remark}".strip(),
        stale_after_s=wait_s + lag_s,
        data_until=head.last_sample_at if head else None,
        state=Verdict(damage_class=verdict, reason=state.reason, provisional=state.provisional),
        is_shaking=is_shaking,
        latest=Latest.of(worst, is_shaking) if has_latest else None,
        disagreements=worst.disagreements(-1, verdict, is_shaking) if has_latest else [],
        signals=list(runs_after(structure, head, seen.serial, channels))
        if head and channels
        else [],
        indexes=worst.history(new_from - 1),
        forecast=forecast if live else [],
        events=list(map(LiveEvent.of, events)) if revision != seen.revision else None,
    )


def _revision(structure: Structure, has_stream: bool, events: Sequence[Event]) -> str:
    """Of what people are shown: a state's row is also written for changes that no one sees."""
    state = structure.state
    shown = (
        (structure.updated_at, has_stream),
        (state.damage_class, state.reason, state.basis, state.deciding_record_id, marks_of(state)),
        [(event.pk, event.end, event.damage_class, event.shaking_m_s2) for event in events],
        [(e.is_cut, e.is_standing, e.record and e.record.updated_at) for e in events],
    )
    return hashlib.sha256(repr(shown).encode()).hexdigest()[:12]


def _poll_after_s(head: blocks.Head | None, live: reading.Status | None, now: datetime) -> float:
    """Just after the next block is due, so that few polls come back empty."""
    if not (head and live):
        return IDLE_POLL_S
    if live.stepped_at < head.received_at:
        return SOONEST_POLL_S
    due_s = (head.received_at - now).total_seconds() + head.block_s + SOONEST_POLL_S
    return round(min(max(due_s, SOONEST_POLL_S), LATEST_POLL_S), 3)


def _condition(
    head: blocks.Head | None, status: reading.Status | None, now: datetime, wait: timedelta
) -> StreamCondition:
    """Arrivals count too, or a clock that is ahead would keep a stopped station live."""
    if not head:
        return StreamCondition.NO_STREAM
    if now - head.received_at > wait:
        return StreamCondition.STOPPED
    if head.lag.total_seconds() > channel_health.LATE_S + min(head.block_s, LONGEST_WAIT_S):
        return StreamCondition.LATE
    if not status or status.fault:
        return StreamCondition.NOT_FOLLOWED
    if now - min(status.stepped_at, status.stepped_until + head.lag) > wait:
        return StreamCondition.NOT_FOLLOWED
    if not status.alive_at or status.stepped_until - status.alive_at > wait:
        return StreamCondition.DEAD
    return StreamCondition.LIVE
