"""Writing a description to its rows. Callers go through `triage.actions`."""

from django.db import IntegrityError, transaction

import domain.structure
from domain.errors import InputError
from domain.trace import name_key
from shm_portal.agencies.models import User
from shm_portal.structures.models import Channel, Structure


class SlugTaken(InputError):
    def __init__(self, slug: str) -> None:
        super().__init__(slug, "another structure of this agency has this slug")


def locked(structure_id: int) -> Structure:
    """Every write about a structure takes this lock first, so that they happen in turn."""
    return Structure.objects.select_for_update(no_key=True).get(pk=structure_id)


def write(structure: Structure, description: domain.structure.Structure, user: User | None) -> None:
    settings = description.model_dump(mode="json", exclude={"channels"})
    structure.slug = settings.pop("slug")
    structure.name = settings.pop("name")
    structure.kind = settings.pop("kind")
    structure.settings = settings
    structure.updated_by = user
    try:
        with transaction.atomic():
            structure.save()
    except IntegrityError as error:
        raise SlugTaken(description.slug) from error

    # A channel keeps its row for as long as it keeps its name.
    old_ids = {name_key(row.name): row.pk for row in structure.channels.all()}
    rows = [
        Channel(
            pk=old_ids.pop(name_key(channel.name), None),
            structure=structure,
            name=channel.name,
            position=position,
            settings=channel.model_dump(mode="json", exclude={"name"}),
        )
        for position, channel in enumerate(description.channels)
    ]
    Channel.objects.filter(pk__in=old_ids.values()).delete()
    Channel.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["name", "position", "settings"],
    )
