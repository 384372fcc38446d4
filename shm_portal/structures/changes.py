"""An edit of a structure's description, as an entry in the history."""

from typing import Any

import domain.structure
from domain.errors import listed
from shm_portal.agencies.models import User
from shm_portal.audit import log
from shm_portal.audit.models import Entry
from shm_portal.structures.models import Structure


def entry(
    structure: Structure,
    before: domain.structure.Structure | None,
    after: domain.structure.Structure,
    user: User | None,
) -> Entry | None:
    changes = log.differences(_by_field(before) if before else {}, _by_field(after))
    if not changes:
        return None
    action, summary = "structure.added", "Added the structure."
    if before:
        fields = [change["field"].split(".")[0] for change in changes]
        action, summary = "structure.changed", f"Changed {listed(fields)}."
    return log.entry(
        structure.agency_id, user, action, summary, structure_id=structure.pk, changes=changes
    )


def _by_field(description: domain.structure.Structure) -> dict[str, Any]:
    """Channels go by name, so that a new one does not look like a change to all that follow."""
    fields = description.model_dump(mode="json", exclude_none=True)
    return fields | {"channels": {channel.pop("name"): channel for channel in fields["channels"]}}
