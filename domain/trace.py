"""One channel's samples, as every reader and the simulator give them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]
Quantity = Literal[
    "acceleration", "velocity", "displacement", "strain", "tilt", "temperature", "humidity"
]

STANDARD_GRAVITY_M_S2 = 9.80665
SI_UNITS: dict[Quantity, str] = {
    "acceleration": "m/s2",
    "velocity": "m/s",
    "displacement": "m",
    "strain": "m/m",
    "tilt": "rad",
    "temperature": "degC",
    "humidity": "%",
}


@dataclass(frozen=True, eq=False)
class Trace:
    """Evenly spaced samples in SI. NaN marks a gap: nothing is ever filled in."""

    name: str
    values: Samples
    rate_hz: float
    quantity: Quantity = "acceleration"
    start: datetime | None = None  # UTC; None when the file has no clock time
    elapsed_start_s: float = 0.0  # an undated file's own first time value
    aliases: tuple[str, ...] = ()  # other names by which a structure's channel may call it
    source: str = ""  # the file it came from
    source_unit: str = ""
    flags: tuple[str, ...] = ()  # what the reader noticed, as keys of domain.flags.FLAGS

    @property
    def duration_s(self) -> float:
        return len(self.values) / self.rate_hz

    @property
    def peak(self) -> float | None:
        finite = self.values[np.isfinite(self.values)]
        return float(np.abs(finite).max()) if len(finite) else None


def name_key(name: str) -> str:
    """Names match whatever their letter case and spacing."""
    return " ".join(name.casefold().split())
