"""Wakes a worker. A ring names only a queue, so one that is lost or doubled does no harm."""

import logging
import sqlite3
from contextlib import closing

from django.conf import settings

from shm_portal.celery import app
from shm_portal.jobs.models import Queue

TASK_NAME = "work"
logger = logging.getLogger(__name__)


def ring(queue: str) -> None:
    try:
        app.send_task(TASK_NAME, args=[queue], queue=queue, ignore_result=True)
    except (
        Exception
    ) as error:  # each broker has its own; the job is safe, and the sweep rings again
        logger.warning("The broker did not take a message for %s: %s", queue, error)


def prepare() -> None:
    """Makes the embedded broker's tables, which processes starting together would race for."""
    if settings.EMBEDDED_BROKER:
        with closing(sqlite3.connect(settings.EMBEDDED_BROKER)) as broker:
            broker.execute("PRAGMA journal_mode=WAL")
        with app.connection_for_write() as connection:
            for queue in Queue.values:
                connection.default_channel.queue_declare(queue)


def prune() -> None:
    """The embedded broker only hides the messages that it has delivered."""
    if settings.EMBEDDED_BROKER:
        with closing(sqlite3.connect(settings.EMBEDDED_BROKER)) as broker, broker:
            broker.execute("DELETE FROM kombu_message WHERE NOT visible")
