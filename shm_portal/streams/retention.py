"""Thinning and dropping quiet data. Only packed blocks, which the consumer has searched, go."""

import time
from datetime import datetime
from typing import Annotated, Self

from django.db.models import QuerySet
from pydantic import Field, model_validator

from domain.damage import Value
from ingest.blocks import NS, ns_at, shrinking
from shm_portal.agencies.acting import acting, note
from shm_portal.agencies.models import Role, User
from shm_portal.streams import rewriting, rows
from shm_portal.streams.models import Block, Retention, Stage, Station

DAY_NS = 86_400 * NS
LONGEST_WAIT_NS = 30 * DAY_NS  # for hourly means; a full disk would lose an earthquake
KEPT_WHOLE_HZ = 1.0  # weather takes no room to speak of, and years of it are wanted
Days = Annotated[int, Field(ge=1, le=36_500)]


class Policy(Value):
    """For quiet data only. Null: never."""

    thin_after_days: Days | None = Field(
        default=None, description="Then it is low-passed, and kept at about 20 Hz."
    )
    drop_after_days: Days | None = Field(default=None, description="Then it is deleted.")

    @model_validator(mode="after")
    def _thins_first(self) -> Self:
        if self.drop_after_days and (self.thin_after_days or 0) >= self.drop_after_days:
            raise ValueError("data must be thinned sooner than it is dropped, or not at all")
        return self


def policy_of(agency_id: int) -> Policy:
    saved = Retention.objects.filter(pk=agency_id).values(*Policy.model_fields).first()
    return Policy.model_validate(saved or {})


def set_policy(policy: Policy, by: User) -> None:
    with acting(by.agency, by, Role.ADMIN):
        before, after = policy_of(by.agency_id).model_dump(), policy.model_dump()
        if before != after:
            Retention.objects.update_or_create(agency=by.agency, defaults=after)
            summary = "Changed how long quiet stream data is kept"
            note(by.agency_id, by, "agency.retention", summary, by.agency_id, before, after)


def apply(station_id: int) -> bool:
    """One batch. Gives whether there was any."""
    with rewriting.locked(station_id) as station:
        policy = policy_of(station.structure.agency_id)
        # By the hour, since each thinned stretch has ends.
        now_ns = time.time_ns() // (3600 * NS) * (3600 * NS)
        drop_days, thin_days = policy.drop_after_days, policy.thin_after_days
        if drop_days and _drop(station, _collected(station, now_ns - drop_days * DAY_NS)):
            return True
        return bool(thin_days and _thin(station, now_ns - thin_days * DAY_NS))


def drop_before(structure_id: int, moment: datetime) -> None:
    """Whatever the agency's policy: for a made-up station, which must not fill a disk."""
    is_left = Station.objects.filter(pk=structure_id).exists()
    while is_left:
        with rewriting.locked(structure_id) as station:
            is_left = _drop(station, ns_at(moment))


def _collected(station: Station, before_ns: int) -> int:
    """Earlier, while the hourly means of its slow channels have yet to be taken."""
    slow = Station.objects.filter(pk=station.pk, structure__ledger__channels__gt="")
    ledger = slow.values_list("structure__ledger__stream_ns", "structure__ledger__stream_stale")
    for noted_ns, hours in ledger:
        unnoted = [noted_ns + 1] * (noted_ns < (station.received_ns or 0))
        earliest_ns = min([before_ns, *unnoted, *(first * 3600 * NS for first, _ in hours)])
        return max(earliest_ns, before_ns - LONGEST_WAIT_NS)
    return before_ns


def _drop(station: Station, before_ns: int) -> bool:
    blocks = rewriting.batch(_older(station, before_ns, Stage.RAW, Stage.THINNED))
    rewriting.swap(station, _quiet(station, blocks))
    return bool(blocks)


def _thin(station: Station, before_ns: int) -> bool:
    blocks = rewriting.batch(_older(station, before_ns, Stage.RAW).order_by("received_ns"))
    quiet = _quiet(station, blocks)
    slower = filter(None, map(shrinking.thinned, shrinking.joined(rewriting.runs_in(quiet))))
    minutes = filter(None, (part.trimmed() for run in slower for part in run.in_short_runs()))
    new = [block for minute in minutes for block in rows.by_precision(minute)]
    rewriting.swap(station, quiet, new, Stage.THINNED)
    return bool(blocks)


def _older(station: Station, before_ns: int, *stages: Stage) -> QuerySet[Block]:
    """By arrival too, so that a backlog is not taken from under the event that ends it."""
    return station.blocks.filter(
        serial=None,
        stage__in=stages,
        received_ns__lt=before_ns,
        last_ns__lt=min(before_ns, station.scanned_ns - rewriting.LEAD_IN_NS),
    )


def _quiet(station: Station, blocks: list[rewriting.Old]) -> list[rewriting.Old]:
    """The others are marked, so as not to be looked at again."""
    of_events, quiet = rewriting.by_event(station, blocks)
    slow = [block for block in quiet if block.rate_hz <= KEPT_WHOLE_HZ]
    rewriting.among(of_events + slow).update(stage=Stage.KEPT)
    return [block for block in quiet if block.rate_hz > KEPT_WHOLE_HZ]
