"""What a worker does when the doorbell rings."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Protocol, cast

from celery.worker.state import maybe_shutdown
from django.conf import settings
from django.db import Error, close_old_connections, connection

from shm_portal.celery import app
from shm_portal.jobs import doorbell, queue
from shm_portal.jobs.models import Job

RETRY_AFTER_S = 2.0
logger = logging.getLogger(__name__)


class Kind(Protocol):
    """A module named in JOB_KINDS. Both functions settle the job through `queue.confirm`."""

    def run(self, job: Job) -> None: ...

    def give_up(self, job: Job) -> None: ...


@app.task(name=doorbell.TASK_NAME)
def work(queue_name: str) -> None:
    while run_next(queue_name):
        maybe_shutdown()
        close_old_connections()


def run_next(queue_name: str) -> bool:
    """False when nothing is waiting."""
    job = queue.claim(queue_name)
    if job is None:
        return False
    try:
        with _lease_renewed(job), suppress(queue.Overtaken):
            # Under the lease, which a first import of torch on a busy machine would outlast.
            kind = cast(Kind, import_module(settings.JOB_KINDS[job.kind]))
            if job.tries > queue.MAX_TRIES:
                kind.give_up(job)
            else:
                kind.run(job)
    except Exception:
        logger.exception("Try %d of job %s failed", job.tries, job)
        queue.renew(job, RETRY_AFTER_S)
    return True


@contextmanager
def _lease_renewed(job: Job) -> Iterator[None]:
    finished = threading.Event()

    def keep_renewing() -> None:
        while not finished.wait(queue.LEASE_S / 5):
            try:
                queue.renew(job)
            except Error as error:
                logger.warning("The lease of job %s was not renewed: %s", job, error)
            finally:
                connection.close()

    thread = threading.Thread(target=keep_renewing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
