"""A trace as its channel reads it, from one dated setting to the next."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, time
from itertools import pairwise

from domain.channel import Channel
from domain.matching import calibrated
from domain.timing import cut
from domain.trace import Trace


def pieces(channel: Channel, trace: Trace) -> Iterator[Trace]:
    """Under the channel's name. What is out of service, or in another quantity, is left out."""
    assert trace.start
    days = (day for day in (channel.installed_on, channel.retired_on) if day)
    moments = {
        *(datetime.combine(d, time(), UTC) for d in days),
        *(c.since for c in channel.changes),
    }
    edges_s = sorted(s for moment in moments if (s := (moment - trace.start).total_seconds()) > 0)
    for from_s, to_s in pairwise([0, *edges_s, float("inf")]):
        for part in cut([trace], from_s, to_s) if edges_s else [trace]:
            assert part.start
            read = calibrated(channel.at(part.start), part)
            if channel.in_service(part.start.date()) and channel.quantity in (
                read.quantity,
                "other",
            ):
                yield replace(read, name=channel.name, quantity=channel.quantity)
