"""Keeps the verdict queue clear of a small file that turns out to hold a long record."""

from shm_portal.jobs import queue
from shm_portal.jobs.models import Job, Queue

BULK_BYTES = 32 << 20
BULK_SAMPLES = 8_000_000  # 20 minutes of 32 channels at 200 Hz


def divert_if_long(job: Job, *, size_bytes: int = 0, samples: int = 0) -> None:
    """Raises `Overtaken` when it hands the job over. Call outside any transaction."""
    if job.queue == Queue.VERDICT and (size_bytes > BULK_BYTES or samples > BULK_SAMPLES):
        queue.hand_over(job, Queue.BULK)
