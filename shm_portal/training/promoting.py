"""Putting a version in force and taking it out, on an engineer's word.

Neither lowers a verdict that has been given: see docs/site-training.md.
"""

import hashlib
from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from domain.training import Comparison
from domain.windows import Kind
from shm_portal.agencies.models import User
from shm_portal.audit import log
from shm_portal.records.models import Record
from shm_portal.registry import files, versions
from shm_portal.registry.models import Version
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.training.gathering import gather, labels_by_window
from shm_portal.training.runs import Refused
from shm_portal.triage import actions, states


class Unconfirmed(Refused):
    def __init__(self, concerns: Sequence[str]) -> None:
        super().__init__("unconfirmed", f"Nothing was changed. {' '.join(concerns)}")
        self.concerns = concerns


def comparison_of(version: Version) -> Comparison:
    return Comparison.model_validate_json(version.comparison)


def obstacle(version: Version) -> str:
    """Why it cannot be promoted on any word, or "" if it can."""
    standing = list(versions.promoted(version.structure_id))
    if version in standing[1:]:
        return f"It was replaced by {standing[0]}. Roll back to return to it."
    if not version.fits(version.structure.describe()):
        return "The structure has been repaired or described anew since. Train a new one."
    if fault := files.fault(version):
        return f"It cannot be used: {fault}."
    return ""


def concerns(version: Version) -> list[str]:
    """What an engineer must accept in so many words before it is promoted."""
    structure, found = version.structure, list(comparison_of(version).warnings)
    material = gather(structure)
    present = versions.in_force(structure.pk, material.description)
    if versions.card_of(present, material.description).sha256 != version.rival_sha256:
        name = versions.name_of(present)
        found.append(f"It was not compared with the model now in force, which is {name}.")
    if version.rolled_back_at:
        found.append("It has been rolled back before.")
    usable = labels_by_window(material.usable)
    given = version.run.labels.items()
    if gone := sum(id not in usable or label not in (None, usable[id]) for id, label in given):
        found.append(
            f"Of the records and labels that it was trained on, {gone} can no longer be used: "
            "they were withdrawn, changed or put in doubt, or the structure was repaired."
        )
    return found


def acceptance(found: Sequence[str]) -> str:
    """The second word names these very concerns, so it cannot be given blind."""
    return hashlib.sha256("\n".join(found).encode()).hexdigest()[:16] if found else ""


@transaction.atomic
def promote(version: Version, reason: str, user: User, confirm: str = "") -> None:
    """It judges the records that arrive from now on. Raises Refused."""
    _lock(version)
    before = versions.promoted(version.structure_id).first()
    if version == before:
        return
    if cause := obstacle(version):
        raise Refused("cannot_promote", cause)
    found = concerns(version)
    if found and confirm != acceptance(found):
        raise Unconfirmed(found)
    version.promoted_at, version.rolled_back_at = timezone.now(), None
    version.save(update_fields=["promoted_at", "rolled_back_at"])
    accepted = f" Accepted: {' '.join(found)}" if found else ""
    _log(version, user, "promoted", f"Promoted {version}: {_ended(reason)}{accepted}", before)


@transaction.atomic
def roll_back(version: Version, reason: str, user: User) -> int:
    """The model before it returns, and judges anew what came since. Returns how many records."""
    _lock(version)
    if version.rolled_back_at:
        return 0
    if not version.promoted_at or version != versions.promoted(version.structure_id).first():
        raise Refused("not_in_force", "Only the model that was promoted last can be rolled back.")
    version.rolled_back_at = timezone.now()
    version.save(update_fields=["rolled_back_at"])
    records = judged_since(version.structure, version.promoted_at)
    actions.assess_again(records)
    again = f"{len(records)} record{'s' * (len(records) != 1)} to be assessed again."
    _log(version, user, "rolled_back", f"Rolled back {version}: {_ended(reason)} {again}", version)
    states.refresh(version.structure, user=user)
    return len(records)


def judged_since(structure: Structure, moment: datetime) -> list[Record]:
    """Those without a verdict too, since a worker may be holding the old weights."""
    modelled = Q(windows__kind=Kind.EARTHQUAKE) | ~Q(status=Record.Status.DONE)
    since = structure.records.filter(modelled, uploaded_at__gte=moment, withdrawn_at=None)
    return list(since.distinct())


def _lock(version: Version) -> None:
    structure = store.locked(version.structure_id)
    version.refresh_from_db()
    version.structure = structure


def _ended(reason: str) -> str:
    return reason if reason.endswith((".", "!", "?")) else f"{reason}."


def _log(version: Version, user: User, verb: str, summary: str, before: Version | None) -> None:
    after = versions.promoted(version.structure_id).first()
    log.entry(
        version.structure.agency_id,
        user,
        f"model.{verb}",
        summary,
        structure_id=version.structure_id,
        target=version.pk,
        changes=log.differences(
            {"model": versions.name_of(before)}, {"model": versions.name_of(after)}
        ),
    ).save()
