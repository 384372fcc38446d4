"""One channel's samples, as every reader and the simulator give them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from domain.errors import Lack

Samples = NDArray[np.float64]
Quantity = Literal[
    "acceleration",
    "velocity",
    "displacement",
    "strain",
    "tilt",
    "temperature",
    "humidity",
    "frequency",
    "force",
    "pressure",
    "voltage",
    "counts",
    "other",
]
# How a span that was cut from a stream ends: the stream went on, or its data stopped.
StreamEnd = Literal["cut", "lost"]

STANDARD_GRAVITY_M_S2 = 9.80665
SLOW_HZ = 0.11  # a reading in ten seconds or longer can show no shaking
SI_UNITS: dict[Quantity, str] = {
    "acceleration": "m/s2",
    "velocity": "m/s",
    "displacement": "m",
    "strain": "m/m",
    "tilt": "rad",
    "temperature": "degC",
    "humidity": "%",
    "frequency": "Hz",
    "force": "N",
    "pressure": "Pa",
    "voltage": "V",
    "counts": "counts",
}


@dataclass(frozen=True)
class Mark:
    """Where a flag applies, in seconds from the trace's first sample."""

    flag: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Header:
    """What a file says about the sensor. It is offered to the engineer, and never applied."""

    azimuth_deg: float | None = None
    vertical: bool = False
    direction: str = ""  # where it is no azimuth, such as "Tran" or "H1"
    place: str = ""  # such as "Roof: east end"
    height_m: float | None = None
    logger: str = ""
    sensitivity: str = ""  # that turned counts into these values, as Channel.sensitivity spells it


@dataclass(frozen=True, eq=False)
class Trace:
    """Evenly spaced samples in SI. NaN marks a gap: nothing is ever filled in."""

    name: str
    values: Samples
    rate_hz: float
    quantity: Quantity = "acceleration"  # "other" keeps the file's own numbers and unit
    start: datetime | None = None  # UTC; None when the file has no clock time
    elapsed_start_s: float = 0.0  # an undated file's own first time value
    aliases: tuple[str, ...] = ()  # other names by which a structure's channel may call it
    source: str = ""  # the file it came from
    source_unit: str = ""
    flags: tuple[str, ...] = ()  # what the reader noticed, as keys of domain.flags.FLAGS
    marks: tuple[Mark, ...] = ()
    seams_s: tuple[float, ...] = ()  # where each further file that was joined to it begins
    header: Header = Header()
    clock_shift_s: float = 0.0  # added to the file's own time when an engineer had clocks aligned
    stream_end: StreamEnd | None = None  # makes its record a continuous one, however short
    # What nobody has said yet, in words. Such a trace can be previewed, and never assessed.
    lacks: Mapping[Lack, str] = field(default_factory=dict)

    @property
    def unit(self) -> str:
        return SI_UNITS.get(self.quantity, self.source_unit)

    @property
    def duration_s(self) -> float:
        return len(self.values) / self.rate_hz

    @property
    def is_slow(self) -> bool:
        return self.rate_hz <= SLOW_HZ

    @property
    def peak(self) -> float | None:
        ends = (extreme.reduce(self.values, initial=np.nan) for extreme in (np.fmin, np.fmax))
        largest = max(abs(float(end)) for end in ends)
        return None if np.isnan(largest) else largest

    @property
    def recorded(self) -> int:
        """How many samples are not gaps."""
        return len(self.values) - int(np.count_nonzero(np.isnan(self.values)))

    @property
    def name_keys(self) -> tuple[str, ...]:
        return tuple(name_key(name) for name in (self.name, *self.aliases))


def name_key(name: str) -> str:
    """Names match whatever their letter case and spacing."""
    return " ".join(name.casefold().split())
