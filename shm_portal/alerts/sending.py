"""What email and webhooks have in common."""

from collections.abc import Callable
from typing import NamedTuple


class Result(NamedTuple):
    succeeded: bool
    words: str
    is_final: bool = False  # trying again would not help


# Made from the database beforehand, so that it can wait for a slow server on any thread.
Send = Callable[[], Result]
