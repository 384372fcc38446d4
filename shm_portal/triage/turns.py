"""The order in which waiting records are assessed: the strongest shaking first.

The web process never reads a record. So while others wait, a worker first only glances at each
new one, and puts it back in the queue at the place that its shaking earns.
"""

from collections.abc import Sequence

import numpy as np

import domain.structure
from domain.matching import calibrated, candidates
from domain.timing import origin
from domain.trace import Trace
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job, Queue

UNSEEN = 1000.0  # a new record, which might be the strongest of all
SEEN = 1.0  # plus its shaking in m/s2
REASSESSMENT = 0.0
DRILL = -1.0
ROOF_AMPLIFICATION = 3.0


def wait_for_stronger(
    job: Job, description: domain.structure.Structure, traces: Sequence[Trace]
) -> None:
    """Raises `Overtaken` if it gives the job back. A long record is not worth reading twice."""
    if job.queue == Queue.VERDICT and job.priority == UNSEEN:
        priority = min(SEEN + rough_shaking_m_s2(description, traces), UNSEEN - 1)
        if queue.waiting().filter(queue=job.queue, priority__gt=priority).exists():
            queue.put_back(job, priority)


def rough_shaking_m_s2(description: domain.structure.Structure, traces: Sequence[Trace]) -> float:
    """Upper levels count too, so that a dead base sensor does not send a record to the back."""
    channels = [c for c in description.at(origin(traces)).channels if c.is_horizontal_accelerometer]
    lowest_m = min((channel.height_m for channel in channels), default=0)
    found = candidates(channels, traces)
    peaks_m_s2 = [0.0]
    for channel in channels:
        for trace in found.get(channel.name, ()):
            values = calibrated(channel, trace).values
            swing = np.fmax.reduce(values, initial=np.nan) - np.fmin.reduce(values, initial=np.nan)
            share = 1 if channel.height_m == lowest_m else 1 / ROOF_AMPLIFICATION
            peaks_m_s2.append(float(np.nan_to_num(swing / 2 * share)))
    return max(peaks_m_s2)
