"""A run's state after an epoch, as one safetensors file that is replaced whole or not at all."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from domain.errors import InputError
from inference.files import write_whole

Parts = dict[str, dict[str, Tensor]]

START_AGAIN = "Choose another folder, or delete this one to start again"


def digest(*collections: Mapping[str, Tensor]) -> str:
    found = hashlib.sha256()
    for tensors in collections:
        for name, tensor in sorted(tensors.items()):
            found.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
            found.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return found.hexdigest()


class Checkpoint:
    def __init__(self, path: Path, identity: dict[str, str]) -> None:
        """`identity` names what must be the same for a run to go on from the file."""
        self._path, self._identity = path, identity

    def save(self, parts: Parts, history: list[dict[str, Any]]) -> None:
        tensors = {
            f"{part}/{name}": tensor.cpu().contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        notes = self._identity | {"history": json.dumps(history)}
        write_whole(self._path, safetensors.torch.save(tensors, notes))

    def load(self) -> tuple[Parts, list[dict[str, Any]]] | None:
        if not self._path.exists():
            return None
        try:
            with safe_open(self._path, "pt") as file:
                notes = file.metadata() or {}
            tensors = safetensors.torch.load(self._path.read_bytes())
        except SafetensorError as error:
            raise InputError(str(self._path), f"is not a checkpoint. {START_AGAIN}") from error
        if others := [key for key, value in self._identity.items() if notes.get(key) != value]:
            cause = f"is from a run with other {' and '.join(others)}. {START_AGAIN}"
            raise InputError(str(self._path), cause)
        parts: Parts = {}
        for key, tensor in tensors.items():
            part, name = key.split("/", 1)
            parts.setdefault(part, {})[name] = tensor
        return parts, json.loads(notes["history"])
