"""What every benchmark shares."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter


@dataclass(frozen=True)
class Row:
    name: str
    ours_s: float
    peer_s: float | None = None
    note: str = ""


def best_s(run: Callable[[], object], repeats: int = 5) -> float:
    """The fastest run, as the one least disturbed by the rest of the machine."""
    times_s = []
    for _ in range(repeats):
        started = perf_counter()
        run()
        times_s.append(perf_counter() - started)
    return min(times_s)
