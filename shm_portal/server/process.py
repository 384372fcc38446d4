"""The life of one process of the portal, whoever started it."""

import os
import sys
import tempfile
from collections.abc import Callable

from shm_portal import logs
from shm_portal.datadir import scratch_dir
from shm_portal.server.setup import configure, migrate

ROLES = ("web", "scheduler", "courier", "consumer", "verdict", "bulk", "train")
# Pushes and live indexes come before verdicts, which must not hold them up in an earthquake.
NICENESS = {"verdict": 7, "bulk": 7, "train": 17}


def run(role: str, host: str, port: int, on_listening: Callable[[], None] = lambda: None) -> None:
    logs.begin(role)
    if role in NICENESS and sys.platform != "win32":
        os.nice(NICENESS[role])  # the threads and processes that it starts inherit it
    configure()
    if role == "migrate":
        return migrate()
    tempfile.tempdir = str(scratch_dir())
    from shm_portal.health.pulse import Pulse  # these need Django configured
    from shm_portal.server import roles

    if role == "demo":
        return roles.demo()
    pulse = Pulse(role)
    pulse.start()

    def listening() -> None:
        pulse.ready()
        on_listening()

    match role:
        case "web":
            roles.web(host, port, listening)
        case "scheduler":
            roles.scheduler(pulse.went_round)
        case "courier":
            roles.courier(port, pulse.went_round)
        case "consumer":
            roles.consumer(pulse.went_round)
        case _:
            roles.worker(role, pulse.ready)
