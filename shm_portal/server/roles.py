"""What each process does. Each imports its own needs, since it may run in a container alone."""

import gc
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from django.db import Error, close_old_connections

from shm_portal.agencies.accounts import agency_named
from shm_portal.datadir import clear_old_scratch
from shm_portal.jobs import doorbell
from shm_portal.jobs.models import Queue
from shm_portal.server.setup import DEMO_AGENCY, HOST

Ready = Callable[[], None]  # called once the process can do its work
WentRound = Callable[[], None]  # the same, and again after each round that did its work
TICK_S = 2.0
# What several roles need. None may start a thread or load torch.
SHARED_MODULES = (
    "celery.worker.consumer",
    "shm_portal.jobs.worker",
    "shm_portal.pipeline",
    "shm_portal.urls",
)
logger = logging.getLogger(__name__)


def import_shared() -> None:
    for name in SHARED_MODULES:
        import_module(name)


def web(host: str, port: int, ready: Ready) -> None:
    from shm_portal.server.web import serve

    serve(host, port, ready)


def worker(queue_name: str, ready: Ready) -> None:
    from shm_portal.jobs.worker import run

    _tidy_own_folder(queue_name)
    # Long jobs are rare and can load the model themselves, which keeps an idle worker small.
    if queue_name == Queue.VERDICT:
        from kombu.transport.sqlalchemy import Transport

        from shm_portal import pipeline

        pipeline.shipped_weights()
        pipeline.shipped_heads()
        pipeline.use_gpu()
        import_module("polars")  # or the first table would wait for it
        # The embedded broker looks once a second by default, and refuses this as an option.
        Transport.polling_interval = 0.05
    gc.freeze()  # or each full collection would walk the model's libraries
    ready()
    run(queue_name)


def _tidy_own_folder(queue_name: str) -> None:
    """A worker on another machine has no scheduler beside it to do this."""
    with suppress(Error, OSError):
        clear_old_scratch()
        if queue_name == Queue.TRAIN:
            from shm_portal.training import runs

            runs.clear_work_folders()


def scheduler(went_round: WentRound) -> None:
    """Works on the database itself, so that a busy worker or a stopped broker cannot delay it."""
    from shm_portal.everyday.schedule import Rota
    from shm_portal.records import arrivals
    from shm_portal.streams import upkeep
    from shm_portal.training import runs
    from shm_portal.triage import spreading, states

    upkeep.start()
    duties = (
        states.mark_overdue,
        states.follow_streams,
        spreading.spread_stale,
        spreading.report_silence,
        Rota().ask_due,
    )
    chores = (doorbell.prune, clear_old_scratch, arrivals.clear_abandoned, runs.clear_work_folders)
    went_round()
    while True:
        were_done = [_attempt(duty) for duty in duties]
        if all(were_done):
            went_round()
        for chore in chores:
            _attempt(chore)
        time.sleep(TICK_S)


def _attempt(duty: Callable[[], object]) -> bool:
    """Returns whether it was done."""
    try:
        close_old_connections()
        duty()
    except Exception:
        logger.exception("The scheduler's %s failed", duty.__name__)
        return False
    return True


def courier(port: int, went_round: WentRound) -> None:
    from shm_portal.alerts.courier import run

    went_round()
    run(f"http://{HOST}:{port}", went_round)


def consumer(went_round: WentRound) -> None:
    from shm_portal.consumer.rounds import Consumer

    went_round()
    Consumer().run(went_round)


def demo() -> None:
    from shm_portal.demo import frame, loading, streaming, tower

    loading.load(agency := agency_named(DEMO_AGENCY))
    frame.load(agency)
    tower_thread = threading.Thread(target=tower.keep_up, args=[agency], daemon=True)
    tower_thread.start()
    streaming.stream(agency)
    tower_thread.join()
