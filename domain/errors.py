"""Faults in what a user supplied. Each message is one line that names the source and the cause."""

from collections.abc import Sequence
from typing import Literal

from pydantic import ValidationError

Lack = Literal["unit", "sensitivity", "rate", "timezone", "date_order", "channels"]


class InputError(Exception):
    """Input that cannot be used as it is."""

    def __init__(self, source: str, cause: str) -> None:
        super().__init__(source, cause)
        self.source = source
        self.cause = cause

    def __str__(self) -> str:
        return " ".join(f"{self.source}: {self.cause}".split())


class NeedsInput(InputError):
    """Input that is sound, but leaves out something that must not be guessed."""

    def __init__(self, source: str, cause: str, lacks: tuple[Lack, ...]) -> None:
        super().__init__(source, cause)
        self.lacks = lacks


def listed(names: Sequence[str], most: int = 6) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - most
    return (", ".join(distinct[:most]) or "none") + (f" and {more} more" if more > 0 else "")


def field_messages(error: ValidationError) -> list[tuple[str, str]]:
    """Each fault as (dotted field, message); the field is empty when several are involved."""
    return [
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()
    ]
