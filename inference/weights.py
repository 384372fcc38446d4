"""Trained weights on disk: a safetensors file, and a JSON card that says what it is."""

import hashlib
from pathlib import Path

import safetensors.torch
from pydantic import ValidationError
from torch import Tensor

from domain.errors import InputError
from inference.card import Card, read_card


def save(folder: Path, card: Card, tensors: dict[str, Tensor]) -> None:
    content = safetensors.torch.save(
        {key: value.cpu().contiguous() for key, value in tensors.items()}
    )
    card = card.model_copy(update={"sha256": hashlib.sha256(content).hexdigest()})
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{card.name}.safetensors").write_bytes(content)
    (folder / f"{card.name}.json").write_text(card.model_dump_json(indent=2) + "\n", "utf-8")


def load(folder: Path, name: str) -> tuple[Card, dict[str, Tensor]]:
    try:
        card = read_card(folder, name)
        content = (folder / f"{name}.safetensors").read_bytes()
    except (OSError, ValidationError) as error:
        raise InputError(str(folder), f"holds no readable {name} weights and card") from error
    if hashlib.sha256(content).hexdigest() != card.sha256:
        raise InputError(str(folder), f"{name}.safetensors does not match the hash on its card")
    return card, safetensors.torch.load(content)
