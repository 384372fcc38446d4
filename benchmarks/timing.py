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


def side_by_side_s(
    ours: Callable[[], object], peer: Callable[[], object], repeats: int
) -> tuple[float, float]:
    """The fastest run of each. They take turns, so that both meet the same load."""
    runs = [(best_s(ours, 1), best_s(peer, 1)) for _ in range(repeats)]
    return min(run[0] for run in runs), min(run[1] for run in runs)
