"""Bringing a structure's series up to date with its records, its stream and its channels."""

from collections.abc import Callable

from shm_portal.structures.models import Structure


def catch_up(structure: Structure, confirm: Callable[[], None] = lambda: None) -> bool:
    """Gives whether more is left. `confirm` is called in each transaction, after the lock."""
    return False
