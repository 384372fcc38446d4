"""What a set of weights is and what it was trained on. Reading it needs no torch."""

from functools import cache
from pathlib import Path
from typing import Any

from domain.damage import Value
from domain.structure import Kind, Structure

SHIPPED = Path(__file__).with_name("shipped")


class Card(Value):
    name: str
    description: str
    limits: str
    kinds: tuple[Kind, ...]  # of structure that it was trained on
    most_storeys: int
    architecture: dict[str, Any]
    training: dict[str, Any]
    calibration: dict[str, float] = {}
    sha256: str = ""

    def knows(self, structure: Structure) -> bool:
        return structure.kind in self.kinds and (structure.storeys or 1) <= self.most_storeys


def read_card(folder: Path, name: str) -> Card:
    return Card.model_validate_json((folder / f"{name}.json").read_bytes())


@cache
def shipped_cards() -> tuple[Card, ...]:
    """The broadest first."""
    cards = (read_card(SHIPPED, path.stem) for path in SHIPPED.glob("*.json"))
    return tuple(sorted(cards, key=lambda card: -len(card.kinds)))


def shipped_card(structure: Structure) -> Card:
    """The one for that kind of structure, which may still not know it."""
    cards = shipped_cards()
    return next((card for card in cards if structure.kind in card.kinds), cards[0])
