"""Keeps the portal's processes running, and takes them down together."""

import errno
import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection
from pathlib import Path

from domain.errors import InputError
from shm_portal.server import process
from shm_portal.server.setup import HOST

# A forked child shares what is already imported. macOS's own libraries do not survive a fork.
FORKS = sys.platform == "linux"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
GRACE_S = 5.0
MAX_RESTART_DELAY_S = 10.0
STEADY_S = 30.0
logger = logging.getLogger(__name__)


class Child:
    def __init__(self, role: str, port: int, lifeline: tuple[Connection, Connection]) -> None:
        self.role, self._arguments = role, (role, port, *lifeline)
        self.delay_s = 0.0
        self.start()

    def start(self) -> None:
        context = get_context("fork") if FORKS else get_context("spawn")
        started = context.Process(target=_live, args=self._arguments)
        # Until it has its own handlers, a forked child would swallow them with the supervisor's.
        _mask_stop_signals(is_blocked=True)
        try:
            started.start()
        finally:
            _mask_stop_signals(is_blocked=False)
        self.process, self._may_have_helpers = started, True
        self.started = time.monotonic()

    def keep_alive(self) -> None:
        status = self.process.exitcode
        if status is None or (self.role == "demo" and status == 0):
            return
        self._end_its_helpers()
        lived_s = time.monotonic() - self.started
        if lived_s >= self.delay_s:  # one that keeps dying is started less and less often
            logger.warning("The %s process ended with status %d; restarting it", self.role, status)
            self.delay_s = (
                0 if lived_s > STEADY_S else min(2 * self.delay_s + 1, MAX_RESTART_DELAY_S)
            )
            try:
                self.start()
            except OSError as error:  # out of memory or processes; the others must go on
                logger.error("The %s process cannot be started: %s", self.role, error)
                self.started = time.monotonic()

    def _end_its_helpers(self) -> None:
        """A killed trainer's pool would hold its memory for ever."""
        if sys.platform != "win32" and self.process.pid and self._may_have_helpers:
            self._may_have_helpers = False  # later, the number may be another's
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)


def _mask_stop_signals(*, is_blocked: bool) -> None:
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK if is_blocked else signal.SIG_UNBLOCK, STOP_SIGNALS)


def _live(role: str, port: int, ours: Connection, supervisors: Connection) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    _mask_stop_signals(is_blocked=False)
    if sys.platform != "win32":
        # A group of its own, so that Ctrl-C reaches the supervisor alone. Not a session of its
        # own: Linux shares the CPU evenly between sessions, whatever their niceness.
        os.setpgrp()
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # or a terminal may freeze it when it logs
    with suppress(OSError):  # what `ps` and `top` show on Linux
        Path("/proc/self/comm").write_text(f"shm-{role}")
    supervisors.close()
    threading.Thread(target=_exit_with_supervisor, args=[ours], daemon=True).start()
    try:
        process.run(role, HOST, port, lambda: ours.send_bytes(b"listening"))
    except Exception:  # which multiprocessing would print with its secrets
        logger.critical("The %s process failed", role, exc_info=True)
        sys.exit(1)


def _exit_with_supervisor(watched: Connection) -> None:
    """Its end of the pipe closes when it dies, even by kill -9."""
    with suppress(EOFError, OSError):
        watched.recv_bytes()
    os._exit(1)


def require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise InputError(f"port {port}", f"{cause}; choose another with --port") from error


def supervise(roles: Sequence[str], port: int, on_listening: Callable[[], None]) -> None:
    """Returns after SIGINT or SIGTERM, when every child has ended.

    The caller must have no other thread and no open connection: a forked child would inherit them.
    """
    signals: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, frame: signals.append(number))
    gc.freeze()  # or each child's collections would copy the memory that they share
    lifeline = _, from_web = Pipe()
    children: list[Child] = []
    listening = False
    try:
        children.extend(Child(role, port, lifeline) for role in roles)
        while not signals:
            for child in children:
                if child.role == "web" and not listening and not child.process.is_alive():
                    require_free(port)  # another program may have taken it meanwhile
                child.keep_alive()
            if from_web.poll() and from_web.recv_bytes() and not listening:
                listening = True
                on_listening()
            time.sleep(0.1)
    finally:
        _stop(children)


def _stop(children: Sequence[Child]) -> None:
    """A job that outlasts the grace is run again at the next start."""
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + GRACE_S
    for child in children:
        child.process.join(max(0, deadline - time.monotonic()))
        child.process.kill()
        child.process.join()
