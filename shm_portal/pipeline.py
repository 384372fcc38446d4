"""Files to verdict. The command line and the workers both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import ingest
from domain.structure import Structure
from domain.trace import Trace
from inference.verdict import assess as assess
from ingest.source import Hints, Saved, SourceFile

if TYPE_CHECKING:
    from inference.hybrid.serving import HybridModel


def read(structure: Structure, files: Sequence[SourceFile], hints: Hints) -> list[Trace]:
    """Reads one record, taking what its files leave out from the hints or the structure."""
    return ingest.read(
        files,
        replace(
            hints,
            timezone=hints.timezone or structure.timezone,
            date_order=hints.date_order or structure.date_order,
            channels={
                key: Saved(c.unit, c.rate_hz, bool(c.at(None).sensitivity))
                for c in structure.channels
                for key in c.keys
            },
        ),
    )


def weights_from(folder: Path) -> "HybridModel":
    """Warm on return. Imports torch, so the web process never calls it."""
    from inference.hybrid.serving import HybridModel

    return HybridModel.load(folder)


@cache
def shipped_weights() -> "HybridModel":
    from inference.weights import SHIPPED

    return weights_from(SHIPPED)


@dataclass(frozen=True)
class DemoSite:
    structure: Structure
    files: list[tuple[str, bytes]]


def demo_portfolio() -> list[DemoSite]:
    """Simulated records as the files that their loggers would send."""
    from inference.simulation.demo import demo_records
    from ingest.table_writer import write_csv

    start = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=10)
    return [
        DemoSite(structure, [(f"{structure.slug}-simulated.csv", write_csv(traces))])
        for structure, traces in demo_records(start)
    ]
