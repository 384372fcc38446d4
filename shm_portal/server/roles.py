"""What each process does. Each imports its own needs, so that only workers load torch."""

import logging
import sys
import time

from django.conf import settings
from django.db import close_old_connections

from ingest.limits import MAX_FILES, MAX_RECORD_BYTES
from shm_portal.agencies.accounts import agency_named
from shm_portal.celery import app
from shm_portal.jobs import doorbell, queue
from shm_portal.jobs.models import Queue
from shm_portal.server.setup import DEMO_AGENCY, HOST
from shm_portal.triage import states

THREADS = 8
TICK_S = 2.0
MULTIPART_OVERHEAD_BYTES = 1 << 20
logger = logging.getLogger(__name__)


def web(port: int) -> None:
    import waitress
    from django.urls import resolve

    from shm_portal.wsgi import application

    _allow_open_files(THREADS * MAX_FILES + 1024)
    resolve("/healthz")  # imports every view now, and not during the first request
    waitress.serve(
        application,
        host=HOST,
        port=port,
        threads=THREADS,
        url_scheme=settings.PUBLIC_URL.scheme or "http",
        # Refused on its Content-Length, before any of it is read.
        max_request_body_size=MAX_RECORD_BYTES + MULTIPART_OVERHEAD_BYTES,
        recv_bytes=1 << 18,
        asyncore_use_poll=True,
    )


def worker(queue_name: str) -> None:
    # Long jobs are rare and can load the model themselves, which keeps an idle worker small.
    if queue_name == Queue.VERDICT:
        from kombu.transport.sqlalchemy import Transport

        from shm_portal import pipeline

        pipeline.shipped_weights()
        # The embedded broker looks once a second by default, and refuses this as an option.
        Transport.polling_interval = 0.05
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--queues={queue_name}", f"-n{queue_name}@%h", *quiet])


def scheduler() -> None:
    """Works on the database itself, so that a busy worker or a stopped broker cannot delay it."""
    while True:
        for duty in (queue.sweep, states.mark_overdue, doorbell.prune):
            try:
                close_old_connections()
                duty()
            except Exception:
                logger.exception("The scheduler's %s failed", duty.__name__)
        time.sleep(TICK_S)


def demo() -> None:
    from shm_portal.demo import load

    load(agency_named(DEMO_AGENCY))


def _allow_open_files(count: int) -> None:
    """Django holds each file of an upload open, and a login shell may allow only 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < count else count, hard))
