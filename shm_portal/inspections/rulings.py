"""Signed inspections and repairs, as outcomes of a structure's state."""

from collections.abc import Sequence
from uuid import UUID

from domain.state import Outcome


def of(structure_ids: Sequence[int], drill_id: UUID | None) -> dict[int, list[Outcome]]:
    return {}
