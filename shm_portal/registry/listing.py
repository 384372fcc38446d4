"""All the models that a structure has, and where each stands."""

from dataclasses import dataclass
from enum import StrEnum

from django.db.models import QuerySet
from django.utils import timezone

from inference.card import Card, shipped_card
from shm_portal.agencies.models import Agency
from shm_portal.registry import versions
from shm_portal.registry.models import Method, Version
from shm_portal.structures.models import Structure


class Standing(StrEnum):
    IN_FORCE = "in_force"
    CANDIDATE = "candidate"  # never promoted
    REPLACED = "replaced"  # a rollback can return to it
    OUTDATED = "outdated"  # promoted last, but the description has changed since
    ROLLED_BACK = "rolled_back"


@dataclass(frozen=True)
class Listed:
    version: Version | None  # None is the shipped model
    card: Card
    standing: Standing

    @property
    def name(self) -> str:
        return versions.name_of(self.version)

    @property
    def can_roll_back(self) -> bool:
        return bool(self.version) and self.standing in (Standing.IN_FORCE, Standing.OUTDATED)


def of_agency(agency: Agency) -> QuerySet[Version]:
    return Version.objects.filter(structure__agency=agency).select_related("structure")


def of(structure: Structure) -> list[Listed]:
    """The newest first, and the shipped one last."""
    description = structure.describe().at(timezone.now())
    last = versions.promoted(structure.pk).first()
    is_in_force = bool(last and versions.fits(last, description))

    def standing(version: Version) -> Standing:
        if version == last:
            return Standing.IN_FORCE if is_in_force else Standing.OUTDATED
        if version.rolled_back_at:
            return Standing.ROLLED_BACK
        return Standing.REPLACED if version.promoted_at else Standing.CANDIDATE

    own = structure.versions.filter(method=Method.HYBRID).defer("description")
    shipped = Standing.REPLACED if is_in_force else Standing.IN_FORCE
    return [
        *(Listed(version, version.read_card(), standing(version)) for version in own),
        Listed(None, shipped_card(description), shipped),
    ]


def one(version: Version) -> Listed:
    return next(listed for listed in of(version.structure) if listed.version == version)
