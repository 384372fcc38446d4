from collections.abc import Iterator, Mapping
from typing import Any

from django import template

from shm_portal.registry import versions
from shm_portal.registry.listing import ModelStanding
from shm_portal.structures.models import Structure

register = template.Library()

STANDINGS = {
    ModelStanding.IN_FORCE: ("In force", "ready"),
    ModelStanding.CANDIDATE: ("Candidate", ""),
    ModelStanding.REPLACED: ("Replaced", ""),
    ModelStanding.OUTDATED: ("Outdated", "caution"),
    ModelStanding.ROLLED_BACK: ("Rolled back", "alarm"),
}


@register.simple_tag
def model_in_force(structure: Structure) -> str:
    return versions.name_of(versions.in_force(structure.pk, structure.describe()))


@register.inclusion_tag("training/standing.html")
def standing_mark(standing: ModelStanding) -> dict[str, str]:
    return dict(zip(("words", "tone"), STANDINGS[standing], strict=True))


@register.filter
def card_facts(facts: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Its single figures and words. The API gives the whole card."""
    for name, value in facts.items():
        if isinstance(value, str | int | float):
            yield name.replace("_", " "), f"{value:.4g}" if isinstance(value, float) else value
