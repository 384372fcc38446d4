"""Alerts are written in the transaction that changes a state, and sent afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from domain.damage import DamageClass
from domain.state import State
from shm_portal.structures.models import Structure


@dataclass(frozen=True)
class Move:
    """A structure's state before and after a refresh, whether or not it has changed."""

    structure: Structure
    drill_id: UUID | None
    class_before: DamageClass
    was_overdue: bool
    state: State
    last_data_at: datetime | None


def post(moves: Sequence[Move]) -> None:
    pass
