"""How one streamed channel is doing, from the newest end of its samples."""

from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

import domain.structure
from domain.channel import Channel
from domain.matching import RAW_QUANTITIES
from domain.trace import Quantity
from domain.units import parse_sensitivity
from ingest.blocks import NS, moment_of_ns
from shm_portal.streams import gaps
from shm_portal.streams.tails import Tail

# From worst to best.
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


class Heard(NamedTuple):
    """A channel in service, and the newest end of its samples."""

    channel: Channel
    tail: Tail | None = None
    status: ChannelStatus = "no_data"
    missing_s: float = 0

    @property
    def delay_s(self) -> float:
        return round((self.tail.received_ns - self.tail.last_ns) / NS, 3) if self.tail else 0

    def health(self) -> ChannelHealth:
        channel, tail = self.channel, self.tail
        return ChannelHealth(
            name=channel.name,
            aliases=list(channel.aliases),
            quantity=channel.quantity,
            unit=channel.unit,
            has_sensitivity=bool(channel.sensitivity),
            status=self.status,
            last_sample_at=moment_of_ns(tail.last_ns) if tail else None,
            rate_hz=tail.rate_hz if tail else None,
            delay_s=self.delay_s if tail else None,
            missing_s=self.missing_s,
            flat_since=moment_of_ns(tail.moved_ns) if tail and _is_dead(channel, tail) else None,
        )


def hear(
    structure: domain.structure.Structure,
    channel: Channel,
    tail: Tail,
    cover: gaps.Cover | None,
    now_ns: int,
) -> Heard:
    step_s, push_s = 1 / tail.rate_hz, tail.span_ns / NS
    # A backlog comes in long pushes, which must not excuse a long silence.
    longest_s = max(MOST_SILENCE_S, structure.reporting_interval_s or 0)
    patience_s = max(LEAST_SILENCE_S, min(3 * push_s, longest_s), 3 * step_s)
    delay_s = (tail.received_ns - tail.last_ns) / NS
    missing_s = gaps.missing_s(tail, cover, now_ns - WINDOW_S * NS)
    status: ChannelStatus = "healthy"
    if (now_ns - tail.received_ns) / NS > patience_s:
        status = "silent"
    elif _is_dead(channel, tail):
        status = "dead"
    elif tail.quantity in RAW_QUANTITIES and tail.quantity != _raw_quantity(channel):
        status = "no_sensitivity"
    elif delay_s < -AHEAD_S:
        status = "clock_ahead"
    elif delay_s > LATE_S + max(min(push_s, longest_s), step_s):
        status = "late"
    elif missing_s > MOST_MISSING_S:
        status = "gaps"
    return Heard(channel, tail, status, missing_s)


def _is_dead(channel: Channel, tail: Tail) -> bool:
    flat_s = (tail.last_ns - tail.moved_ns) / NS
    return flat_s > max(FLAT_S.get(channel.quantity, OTHERWISE_FLAT_S), 20 / tail.rate_hz)


def _raw_quantity(channel: Channel) -> Quantity:
    return parse_sensitivity(channel.sensitivity).raw if channel.sensitivity else channel.quantity
