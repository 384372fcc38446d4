"""Stands in for the live structure's logger, and stores its blocks as any push would."""

import logging
import time
from datetime import timedelta

from django.db import close_old_connections
from django.utils import timezone

from domain.ticks import RATE_HZ, moment_of, tick_at
from inference.causal.grid import HOP_TICKS
from inference.simulation.aftershocks import LONGEST_SHAKING_S, Aftershocks, onsets
from inference.simulation.demo import LIVE_SLUG
from ingest.blocks import runs_of
from shm_portal.agencies.models import Agency
from shm_portal.datadir import private_file
from shm_portal.streams import blocks, retention

# Of a break, this much is made up: a stop in mid-shaking would turn the structure grey.
MADE_UP_TICKS = 2 * LONGEST_SHAKING_S * RATE_HZ
QUIET_KEPT = timedelta(hours=3)
TIDY_EVERY_TICKS = 600 * RATE_HZ
START_FILE = "demo-stream-start"
logger = logging.getLogger(__name__)


class StandIn:
    def __init__(self, agency: Agency, start_tick: int) -> None:
        self._structures = agency.structures.filter(slug=LIVE_SLUG)
        self._start_tick, self._tidied_tick = start_tick, 0
        self._source: Aftershocks | None = None
        self._tick = start_tick
        self._unfinished: list[int] = []
        structure, noted = self._structures.first(), private_file(START_FILE)
        head = structure and blocks.head_of(structure)
        if head and head.last_sample_at:
            self._tick = tick_at(head.last_sample_at) + 1
            self._unfinished = list(onsets(int(noted.read_text() or self._tick), self._tick))
        noted.write_text(str(start_tick))

    def send_until(self, stop_tick: int) -> bool:
        """False once the structure is gone or is no longer marked as simulated."""
        structure = self._structures.first()
        if not (structure and (description := structure.describe()).simulated):
            return False
        description = description.at(moment_of(stop_tick))
        if not self._source or self._source.structure != description:
            self._source = Aftershocks(description)
        made_up_to = min(self._tick + MADE_UP_TICKS, stop_tick)
        # After a longer break, an aftershock that would begin in what is made up is left out.
        begun_by = stop_tick if made_up_to == stop_tick else self._tick
        shocks = [*self._unfinished, *onsets(self._start_tick, begun_by)]
        if self._tick < made_up_to:
            blocks.store(structure, runs_of(self._source.traces(self._tick, made_up_to, shocks)))
            self._tick = stop_tick
        if stop_tick - self._tidied_tick >= TIDY_EVERY_TICKS:
            retention.drop_before(structure.pk, moment_of(stop_tick) - QUIET_KEPT)
            self._tidied_tick = stop_tick
        return True


def stream(agency: Agency) -> None:
    source = StandIn(agency, tick_at(timezone.now()))
    while True:
        time.sleep(HOP_TICKS / RATE_HZ)
        try:
            if not source.send_until(tick_at(timezone.now())):
                return
        except Exception:
            logger.exception("The demo's stream could not be stored")
            close_old_connections()
            time.sleep(10)
