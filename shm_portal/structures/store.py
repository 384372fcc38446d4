"""Writing descriptions to their rows. Callers go through `triage`."""

from collections.abc import Iterable, Sequence

from django.db import IntegrityError, transaction

import domain.structure
from domain.errors import InputError, listed
from domain.trace import name_key
from shm_portal.agencies.models import User
from shm_portal.audit.models import Entry
from shm_portal.structures import changes
from shm_portal.structures.models import COLUMNS, Channel, Structure

BATCH_ROWS = 2000

Described = tuple[Structure, domain.structure.Structure]


class SlugTaken(InputError):
    def __init__(self, slug: str) -> None:
        super().__init__(slug, "another structure of this agency has this slug")


def locked(structure_id: int) -> Structure:
    """Every write about a structure takes this lock first, so that they happen in turn."""
    return Structure.objects.select_for_update(no_key=True).get(pk=structure_id)


def all_locked(structure_ids: Iterable[int]) -> list[Structure]:
    """In one order, so that two callers cannot wait for each other."""
    rows = Structure.objects.filter(pk__in=list(structure_ids)).order_by("pk")
    return list(rows.select_for_update(no_key=True))


def write(structure: Structure, description: domain.structure.Structure, user: User | None) -> None:
    write_all([(structure, description)], user)


def write_all(pairs: Sequence[Described], user: User | None) -> None:
    """In a few queries, however many there are. The history gets what has changed."""
    stored = Structure.objects.filter(pk__in=[structure.pk for structure, _ in pairs])
    before = {row.pk: row.describe() for row in stored.prefetch_related("channels")}
    for structure, description in pairs:
        settings = description.model_dump(mode="json", exclude={"channels"})
        for name in COLUMNS:
            setattr(structure, name, settings.pop(name))
        structure.settings = settings
        structure.updated_by = user
    structures = [structure for structure, _ in pairs]
    old = Channel.objects.filter(structure__in=[each.pk for each in structures if each.pk])
    # A channel keeps its row for as long as it keeps its name.
    old_ids = {
        (owner, name_key(name)): pk
        for owner, name, pk in old.values_list("structure", "name", "pk")
    }
    try:
        with transaction.atomic():
            Structure.objects.bulk_create(
                structures,
                BATCH_ROWS,
                update_conflicts=True,
                unique_fields=["id"],
                update_fields=[*COLUMNS, "settings", "updated_at", "updated_by"],
            )
    except IntegrityError as error:
        raise SlugTaken(listed([structure.slug for structure in structures])) from error

    rows = [
        Channel(
            pk=old_ids.pop((structure.pk, name_key(channel.name)), None),
            structure=structure,
            name=channel.name,
            position=position,
            settings=channel.model_dump(mode="json", exclude={"name"}, exclude_none=True),
        )
        for structure, description in pairs
        for position, channel in enumerate(description.channels)
    ]
    Channel.objects.filter(pk__in=old_ids.values()).delete()
    Channel.objects.bulk_create(
        rows,
        BATCH_ROWS,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["name", "position", "settings"],
    )
    entries = (changes.entry(row, before.get(row.pk), after, user) for row, after in pairs)
    Entry.objects.bulk_create(filter(None, entries), BATCH_ROWS)
