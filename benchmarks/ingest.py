"""Reading generated files beside their peers, then storing, zooming and onboarding."""

from importlib import import_module

from benchmarks.timing import Row

PARTS = ("seismic", "tables", "laboratory", "store", "onboarding")


def rows() -> list[Row]:
    return [row for part in PARTS for row in import_module(f"benchmarks.ingest_{part}").rows()]
