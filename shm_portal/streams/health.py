"""Whether a station would record an earthquake now. It is worked out from the clock when asked."""

import math
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple, get_args

from django.db.models import F, Max
from pydantic import BaseModel, Field

import domain.structure
from domain.errors import listed
from domain.trace import SLOW_HZ
from ingest.blocks import NS, moment_of_ns, ns_at
from ingest.blocks.faults import Code
from ingest.blocks.push import Names
from shm_portal.agencies.models import Agency, Token
from shm_portal.display.quantities import span
from shm_portal.streams import described, faults, gaps, retiring, tails
from shm_portal.streams.channel_health import WINDOW_S, ChannelHealth, ChannelStatus, Heard, hear
from shm_portal.streams.models import Station
from shm_portal.structures.models import Structure

# From worst to best.
Status = Literal["silent", "no_data", "faulty", "late", "gaps", "healthy", "retired"]

FAULT_COUNTS_S = 600
RETIRED = "It is off the list of stations until its next push."


class PushFault(BaseModel):
    channel: str | None
    code: Code | Literal["token"]
    detail: str
    pushes: int | None
    last_at: datetime
    is_recent: bool = Field(description="Within ten minutes, so that it bears on the status.")


class Health(BaseModel):
    slug: str
    name: str
    simulated: bool
    all_simulated: bool | None = Field(
        default=None, description="Whether all of its agency's structures are. Null in a list."
    )
    timezone: str | None
    date_order: domain.structure.DateOrder | None
    status: Status
    problems: list[str] = Field(description="In words, the worst first.")
    checked_at: datetime = Field(description="The portal's own time.")
    last_sample_at: datetime | None
    delay_s: float | None = Field(description="Of the channel that arrived last.")
    missing_s: float = Field(description="Of the worst channel, in the past hour.")
    channels: list[ChannelHealth] = Field(description="Those in service.")
    faults: list[PushFault] = Field(description="The latest first.")

    @property
    def working_channels(self) -> int:
        return sum(channel.status in ("late", "gaps", "healthy") for channel in self.channels)


class Checked(NamedTuple):
    """Enough to put a station in order. A list asks for the `health` of those that it shows."""

    structure: domain.structure.Structure
    channels: list[Heard]
    latest: Heard | None
    faults: list[PushFault]
    problems: list[tuple[Status, str]]  # the worst first
    checked_at: datetime

    @property
    def status(self) -> Status:
        return self.problems[0][0] if self.problems else "healthy"

    def health(self) -> Health:
        structure, latest = self.structure, self.latest and self.latest.health()
        return Health(
            slug=structure.slug,
            name=structure.name,
            simulated=structure.simulated,
            timezone=structure.timezone,
            date_order=structure.date_order,
            status=self.status,
            problems=[words for _, words in self.problems],
            checked_at=self.checked_at,
            last_sample_at=latest.last_sample_at if latest else None,
            delay_s=latest.delay_s if latest else None,
            missing_s=max((heard.missing_s for heard in self.channels), default=0),
            channels=[heard.health() for heard in self.channels],
            faults=self.faults,
        )


def of(structure: Structure) -> Health:
    station = Station.objects.filter(pk=structure.pk).first() or Station()
    health = _check_all({structure.pk: station}, described.all_names([structure]))[0].health()
    peers = Structure.objects.filter(agency=structure.agency_id)
    is_made_up = (
        health.simulated and peers.filter(settings__simulated=True).count() == peers.count()
    )
    retired = {"status": "retired", "problems": [RETIRED]} if retiring.is_retired(station) else {}
    return health.model_copy(update={"all_simulated": is_made_up, **retired})


def of_agency(agency: Agency) -> list[Checked]:
    """Every structure that has been pushed to and is not retired, the worst first."""
    own = Station.objects.filter(structure__agency=agency)
    # A station and its structure would point at each other, and be left to the collector.
    rows: Any = own.annotate(updated_at=F("structure__updated_at")).values_list(
        "pk", "updated_at", "received_ns", "retired_ns", "tails", "faults", named=True
    )
    serving = {row.pk: row for row in rows if not retiring.is_retired(row)}
    order = get_args(Status)
    return sorted(
        _check_all(serving, described.all_names(list(serving.values()))),
        key=lambda c: (order.index(c.status), c.structure.name.casefold(), c.structure.slug),
    )


def refusal_since_last_sample(structure: Structure) -> str:
    """In words; empty if there was none, or none lately."""
    station = Station.objects.filter(pk=structure.pk).first() or Station()
    refused_at = _tokens_refused_at([structure.pk]).get(structure.pk)
    since = moment_of_ns(station.received_ns or 0)
    noted = _faults(station, refused_at, time.time_ns())
    return _refusal([fault for fault in noted if fault.last_at > since])


def _tokens_refused_at(ids: Sequence[int]) -> dict[int | None, datetime]:
    ended = Token.objects.filter(structure__in=ids, last_refused_at__isnull=False)
    return dict(ended.values_list("structure").annotate(Max("last_refused_at")))


def _refusal(noted: list[PushFault]) -> str:
    # A slipped sample now and then is the nature of a free-running clock; many show as gaps.
    told = (f for f in noted if f.is_recent and f.code not in ("jitter", "no_sensitivity"))
    if not (fault := next(told, None)):
        return ""
    cause = f"{fault.channel}: {fault.detail}" if fault.channel else fault.detail
    return f"{cause.removesuffix('.')}."


def _check_all(stations: Mapping[int, Station], all_names: Mapping[int, Names]) -> list[Checked]:
    now_ns, ids = time.time_ns(), list(stations)
    now = moment_of_ns(now_ns)
    covers = gaps.covers(ids, now_ns - WINDOW_S * NS)
    refused_at = _tokens_refused_at(ids)
    found = []
    for pk, station in stations.items():
        names, ends = all_names[pk], tails.loads(station.tails)
        # Of a channel's names, the one that it was last sent under.
        stored_as = {
            channel.name: name
            for name in sorted(ends, key=lambda name: ends[name].last_ns)
            if (channel := names.find(name))
        }
        structure, channels = names.structure, []
        for channel in structure.at(now).channels:
            if name := stored_as.get(channel.name):
                cover = covers.get((pk, name))
                channels.append(hear(structure, channel, ends[name], cover, now_ns))
            elif not ends or (channel.rate_hz or math.inf) > SLOW_HZ:  # or it comes in files
                channels.append(Heard(channel))
        noted = _faults(station, refused_at.get(pk), now_ns)
        found.append(_checked(structure, channels, noted, now))
    return found


def _faults(station: Station, token_refused_at: datetime | None, now_ns: int) -> list[PushFault]:
    def fault(last_ns: int, **fields: object) -> PushFault:
        is_recent = now_ns - last_ns < FAULT_COUNTS_S * NS
        times = {"last_at": moment_of_ns(last_ns), "is_recent": is_recent}
        return PushFault.model_validate(fields | times)

    found = [fault(**noted._asdict()) for noted in faults.loads(station.faults)]
    if token_refused_at:
        detail = "a logger called with a token that has expired or been revoked"
        last_ns = ns_at(token_refused_at)
        found.append(fault(last_ns, channel=None, code="token", detail=detail, pushes=None))
    return sorted(found, key=lambda one: one.last_at, reverse=True)


def _checked(
    structure: domain.structure.Structure,
    channels: list[Heard],
    noted: list[PushFault],
    now: datetime,
) -> Checked:
    heard = [one for one in channels if one.tail]
    # A thermometer that still reports does not make a station live.
    vital = [one for one in heard if one.channel.quantity == "acceleration"] or heard
    latest = max(vital, key=lambda one: one.tail.last_ns if one.tail else 0, default=None)
    problems: list[tuple[Status, str]] = []
    if not (latest and latest.tail):
        problems.append(("no_data", "No samples have been stored."))
    elif all(one.status == "silent" for one in vital):
        silent_s = (now - moment_of_ns(latest.tail.received_ns)).total_seconds()
        what = "Nothing has" if len(vital) == len(heard) else "No acceleration has"
        problems.append(("silent", f"{what} arrived for {span(silent_s)}."))
    else:
        problems += _channel_problems(channels)
    if refusal := _refusal(noted):
        problems.append(("faulty", f"Refused: {refusal}"))
    problems.sort(key=lambda problem: get_args(Status).index(problem[0]))
    return Checked(structure, channels, latest, noted, problems, now)


def _channel_problems(channels: list[Heard]) -> list[tuple[Status, str]]:
    problems: list[tuple[Status, str]] = []
    found = {one.status for one in channels} - {"healthy"}
    for status in sorted(found, key=get_args(ChannelStatus).index):
        alike = [one for one in channels if one.status == status]
        off = span(max(abs(one.delay_s) for one in alike))
        lost = span(max(one.missing_s for one in alike))
        words = {
            "silent": "Silent",
            "no_data": "Never sent",
            "dead": "Dead, with one value throughout",
            "no_sensitivity": "In counts or volts, with no sensitivity",
            "clock_ahead": f"The clock is {off} ahead",
            "late": f"Arrives {off} late, or the clock is behind",
            "gaps": f"{lost} missing in the past hour",
        }[status]
        is_all = len(alike) == len(channels) > 1
        which = "every channel" if is_all else listed([one.channel.name for one in alike], most=4)
        problems.append((status if status in ("late", "gaps") else "faulty", f"{words}: {which}."))
    return problems
