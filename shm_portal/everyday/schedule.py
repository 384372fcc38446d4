"""Each hour, a `monitor` job for every structure that streams or has a baseline."""

from time import time

from django.db.models import F, Q

from shm_portal.series import asking
from shm_portal.structures.models import Structure


class Rota:
    """Gives each structure its own minute, so that the work is spread over the hour."""

    def __init__(self) -> None:
        self.asked_minute = int(time() // 60) - 1

    def ask_due(self) -> None:
        minute = int(time() // 60)
        if slots := {due % 60 for due in range(self.asked_minute + 1, minute + 1)[-60:]}:
            streams = Q(station__isnull=False, station__retired_ns=None)
            watched = Structure.objects.filter(streams | Q(watch__isnull=False))
            due = watched.alias(slot=F("pk") % 60).filter(slot__in=slots)
            asking.ask(due.values_list("pk", flat=True))
        self.asked_minute = minute
