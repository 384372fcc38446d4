"""Adding to the history. Call in the transaction that makes the change."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from shm_portal.audit.models import Entry

if TYPE_CHECKING:
    from shm_portal.agencies.models import User

Change = dict[str, Any]


def entry(
    agency_id: int,
    user: "User | None",
    action: str,
    summary: str,
    *,
    structure_id: int | None = None,
    target: object = "",
    changes: Sequence[Change] = (),
    is_drill: bool = False,
) -> Entry:
    """Not yet saved, so that many can be written at once."""
    return Entry(
        agency_id=agency_id,
        user=user,
        action=action,
        summary=summary,
        structure_id=structure_id,
        target=str(target),
        changes=list(changes),
        is_drill=is_drill,
    )


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Change]:
    """Of two JSON objects, by dotted field name."""
    return list(_differences(before, after, ""))


def _differences(
    before: Mapping[str, Any], after: Mapping[str, Any], path: str
) -> Iterator[Change]:
    for name in dict.fromkeys([*before, *after]):
        old, new = before.get(name), after.get(name)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            yield from _differences(old, new, f"{path}{name}.")
        elif old != new:
            yield {"field": f"{path}{name}", "before": old, "after": new}
