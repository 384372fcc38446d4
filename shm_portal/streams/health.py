"""Whether a station would record an earthquake now. It is worked out from the clock when asked."""

import math
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, get_args

from django.db.models import Max
from pydantic import BaseModel, Field

import domain.structure
from domain.channel import Channel
from domain.errors import listed
from domain.matching import RAW_QUANTITIES
from domain.trace import SLOW_HZ, Quantity, name_key
from domain.units import parse_sensitivity
from ingest.blocks import NS, moment_of_ns, ns_at
from ingest.blocks.faults import Code
from shm_portal.agencies.models import Agency, Token
from shm_portal.display.quantities import span
from shm_portal.streams import described, faults, gaps, retiring, tails
from shm_portal.streams.models import Station
from shm_portal.streams.tails import Tail
from shm_portal.structures.models import Structure

# Both from worst to best.
Status = Literal["silent", "no_data", "faulty", "late", "gaps", "healthy", "retired"]
ChannelStatus = Literal[
    "silent", "no_data", "dead", "no_sensitivity", "clock_ahead", "late", "gaps", "healthy"
]

LEAST_SILENCE_S, MOST_SILENCE_S = 30, 120  # and between them, three pushes
FLAT_S = {"acceleration": 60}
OTHERWISE_FLAT_S = 86_400
LATE_S = 10  # more than a push is long
AHEAD_S = 2
WINDOW_S = 3600
MOST_MISSING_S = 1.0  # in the window
FAULT_COUNTS_S = 600
RETIRED = "It is off the list of stations until its next push."


class ChannelHealth(BaseModel):
    name: str
    aliases: list[str]
    quantity: Quantity
    unit: str | None = Field(description="Saved with the channel, for a push that names none.")
    has_sensitivity: bool = Field(description="For counts or volts.")
    status: ChannelStatus = "no_data"
    last_sample_at: datetime | None = None
    rate_hz: float | None = Field(default=None, description="Of the last sample.")
    delay_s: float | None = Field(
        default=None, description="From the last sample to its arrival; negative if it is ahead."
    )
    missing_s: float = Field(default=0, description="In the past hour, before the last sample.")
    flat_since: datetime | None = Field(default=None, description="If it is dead.")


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


def of(structure: Structure) -> Health:
    station = Station.objects.filter(pk=structure.pk).first() or Station()
    station.structure = structure
    health, peers = _of_all([station])[0], Structure.objects.filter(agency=structure.agency_id)
    is_made_up = (
        health.simulated and peers.filter(settings__simulated=True).count() == peers.count()
    )
    retired = {"status": "retired", "problems": [RETIRED]} if retiring.is_retired(station) else {}
    return health.model_copy(update={"all_simulated": is_made_up, **retired})


def of_agency(agency: Agency) -> list[Health]:
    """Of every structure that has been pushed to and is not retired, the worst first."""
    stations = Station.objects.filter(structure__agency=agency).select_related("structure")
    found = _of_all(
        [s for s in stations.defer("structure__settings") if not retiring.is_retired(s)]
    )
    order = get_args(Status)
    return sorted(found, key=lambda one: (order.index(one.status), one.name.casefold(), one.slug))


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


def _of_all(stations: Sequence[Station]) -> list[Health]:
    now_ns, ids = time.time_ns(), [station.pk for station in stations]
    names = described.all_names([station.structure for station in stations])
    covers = gaps.covers(ids, now_ns - WINDOW_S * NS)
    refused_at = _tokens_refused_at(ids)
    found = []
    for station in stations:
        structure, ends = names[station.pk].structure, tails.loads(station.tails)
        stored_as = {name_key(name): name for name in ends}
        channels = []
        for channel in structure.at(moment_of_ns(now_ns)).channels:
            own = [stored_as[key] for key in channel.name_keys if key in stored_as]
            if ends and not own and (channel.rate_hz or math.inf) <= SLOW_HZ:
                continue  # its readings come in files
            name = max(own, key=lambda name: ends[name].last_ns, default="")
            cover = covers.get((station.pk, name))
            channels.append(_channel(structure, channel, ends.get(name), cover, now_ns))
        noted = _faults(station, refused_at.get(station.pk), now_ns)
        found.append(_health(structure, channels, noted, now_ns))
    return found


def _channel(
    structure: domain.structure.Structure,
    channel: Channel,
    tail: Tail | None,
    cover: gaps.Cover | None,
    now_ns: int,
) -> ChannelHealth:
    health = ChannelHealth(
        name=channel.name,
        aliases=list(channel.aliases),
        quantity=channel.quantity,
        unit=channel.unit,
        has_sensitivity=bool(channel.sensitivity),
    )
    if not tail:
        return health
    step_s, push_s = 1 / tail.rate_hz, tail.span_ns / NS
    # A backlog comes in long pushes, which must not excuse a long silence.
    longest_s = max(MOST_SILENCE_S, structure.reporting_interval_s or 0)
    patience_s = max(LEAST_SILENCE_S, min(3 * push_s, longest_s), 3 * step_s)
    delay_s = (tail.received_ns - tail.last_ns) / NS
    flat_s = (tail.last_ns - tail.moved_ns) / NS
    missing_s = gaps.missing_s(tail, cover, now_ns - WINDOW_S * NS)
    raw = parse_sensitivity(channel.sensitivity).raw if channel.sensitivity else channel.quantity
    holds: dict[ChannelStatus, bool] = {
        "silent": (now_ns - tail.received_ns) / NS > patience_s,
        "dead": flat_s > max(FLAT_S.get(channel.quantity, OTHERWISE_FLAT_S), 20 * step_s),
        "no_sensitivity": tail.quantity in RAW_QUANTITIES and tail.quantity != raw,
        "clock_ahead": delay_s < -AHEAD_S,
        "late": delay_s > LATE_S + max(min(push_s, longest_s), step_s),
        "gaps": missing_s > MOST_MISSING_S,
        "healthy": True,
    }
    measured = {
        "status": next(status for status, is_so in holds.items() if is_so),
        "last_sample_at": moment_of_ns(tail.last_ns),
        "rate_hz": tail.rate_hz,
        "delay_s": round(delay_s, 3),
        "missing_s": missing_s,
        "flat_since": moment_of_ns(tail.moved_ns) if holds["dead"] else None,
    }
    return health.model_copy(update=measured)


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


def _health(
    structure: domain.structure.Structure,
    channels: list[ChannelHealth],
    noted: list[PushFault],
    now_ns: int,
) -> Health:
    now = moment_of_ns(now_ns)
    heard = [channel for channel in channels if channel.last_sample_at]
    # A thermometer that still reports does not make a station live.
    vital = [channel for channel in heard if channel.quantity == "acceleration"] or heard
    latest = max(vital, key=lambda channel: channel.last_sample_at or now, default=None)
    problems: list[tuple[Status, str]] = []
    if not (latest and latest.last_sample_at):
        problems.append(("no_data", "No samples have been stored."))
    elif all(channel.status == "silent" for channel in vital):
        silent_s = (now - latest.last_sample_at).total_seconds() - (latest.delay_s or 0)
        what = "Nothing has" if len(vital) == len(heard) else "No acceleration has"
        problems.append(("silent", f"{what} arrived for {span(silent_s)}."))
    else:
        problems += _channel_problems(channels)
    if refusal := _refusal(noted):
        problems.append(("faulty", f"Refused: {refusal}"))
    problems.sort(key=lambda problem: get_args(Status).index(problem[0]))
    return Health(
        slug=structure.slug,
        name=structure.name,
        simulated=structure.simulated,
        timezone=structure.timezone,
        date_order=structure.date_order,
        status=problems[0][0] if problems else "healthy",
        problems=[words for _, words in problems],
        checked_at=now,
        last_sample_at=latest.last_sample_at if latest else None,
        delay_s=latest.delay_s if latest else None,
        missing_s=max((channel.missing_s for channel in channels), default=0),
        channels=channels,
        faults=noted,
    )


def _channel_problems(channels: list[ChannelHealth]) -> list[tuple[Status, str]]:
    problems: list[tuple[Status, str]] = []
    for status in get_args(ChannelStatus)[:-1]:
        if not (alike := [channel for channel in channels if channel.status == status]):
            continue
        off = span(max(abs(channel.delay_s or 0) for channel in alike))
        lost = span(max(channel.missing_s for channel in alike))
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
        which = "every channel" if is_all else listed([channel.name for channel in alike], most=4)
        problems.append((status if status in ("late", "gaps") else "faulty", f"{words}: {which}."))
    return problems
