"""Bringing a structure's modes and tracks up to date. Only workers import it."""

import time
from itertools import chain

from shm_portal.modal import following, recorded, streamed
from shm_portal.modal.storing import Confirm
from shm_portal.records.chunks import Replaced
from shm_portal.structures.models import Structure

TURN_S = 10.0  # of identifying, and again of tracking; then other jobs have theirs


def catch_up(structure: Structure, confirm: Confirm = lambda: None) -> bool:
    """Gives whether more is left. `confirm` is called in each transaction, after the lock."""
    steps = chain(streamed.steps(structure, confirm), recorded.steps(structure, confirm))
    until = time.monotonic() + TURN_S
    try:
        is_more_left = any(time.monotonic() > until for _ in steps)
    except Replaced:
        is_more_left = True
    until = time.monotonic() + TURN_S
    while following.step(structure, confirm):
        if time.monotonic() > until:
            return True
    return is_more_left
