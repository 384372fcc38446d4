"""Two cracks that follow the temperature, and an engineer who watches them."""

from dataclasses import dataclass

import numpy as np
from django.utils import timezone

from domain.hourly import Hourly, hour_at, start_of
from shm_portal.everyday import actions, versions
from shm_portal.jobs.models import Job, Queue
from shm_portal.jobs.runner import run_next
from shm_portal.monitoring.status import status
from shm_portal.series import asking, writing

NAMES = ("temperature", "crack", "joint")
NOISE_M = 1e-6
STEP_M = 2e-5


def run_monitoring(queues=(Queue.BULK, Queue.TRAIN)):
    assert not all(any(map(run_next, queues)) for _ in range(40)), "the jobs never end"
    left = Job.objects.filter(kind__in=[asking.KIND, versions.FIT_KIND], status="running")
    assert not left.exists(), "a job raised"


@dataclass
class Site:
    """Its days count from the first reading, and the last of them ends with the present hour."""

    structure: object
    engineer: object
    days: int

    def __post_init__(self):
        self.first_hour = hour_at(timezone.now()) - 24 * self.days
        rng, hours = np.random.default_rng(0), np.arange(24 * self.days)
        warmth = 15 + 5 * np.sin(hours * 2 * np.pi / 24) + 4 * np.sin(hours * 2 * np.pi / 170)
        widths_m = 1e-3 - np.outer([1e-5, 2e-5], warmth) + rng.normal(0, NOISE_M, (2, len(hours)))
        self.values = np.vstack([warmth, widths_m])

    def at(self, day):
        return start_of(self.first_hour + round(24 * day))

    def shift(self, name, first_day, stop_day=None, by=STEP_M):
        """In the readings that are sent from now on."""
        hours = slice(round(24 * first_day), stop_day and round(24 * stop_day))
        self.values[NAMES.index(name), hours] += by

    def send(self, stop_day=None, first_day=0, names=NAMES, run=True):
        quantities = ("temperature", "displacement", "displacement")
        table = Hourly(self.first_hour, NAMES, quantities, self.values).only(names)
        hours = (hour_at(self.at(day)) for day in (first_day, stop_day or self.days))
        self.write(table.between(*hours), run)

    def write(self, table, run=True):
        writing.write(self.structure, table)
        asking.ask([self.structure.pk])
        if run:
            run_monitoring()

    def choose(self, first_day, stop_day, run=True, **said):
        period = {"healthy_from": self.at(first_day), "healthy_until": self.at(stop_day)}
        choice = actions.Choice(**period | {"reason": "Surveyed."} | said)
        baseline = actions.choose_period(self.structure, choice, self.engineer)
        if run:
            run_monitoring()
        baseline.refresh_from_db()
        return baseline

    def review(self, alarm, finding):
        actions.review(alarm, actions.Review(finding=finding, note="Looked at."), self.engineer)
        run_monitoring()

    @property
    def status(self):
        return status(self.structure)

    @property
    def marking(self):
        return list(self.structure.alarms.marking().order_by("started_at"))
