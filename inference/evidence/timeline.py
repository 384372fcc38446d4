"""The histories behind a verdict, for plotting on the assessment's own time axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from domain.structure import Structure
from domain.trace import Samples, Trace
from inference.evidence.measure import measure


@dataclass(frozen=True)
class Series:
    kind: Literal["acceleration", "drift", "strain", "displacement"]
    label: str
    azimuth_deg: float
    height_m: float
    start_s: float
    rate_hz: float
    values: Samples  # m/s2, m, a ratio or a share of yield, positive along the axis; NaN in gaps


def timeline(structure: Structure, traces: Sequence[Trace]) -> list[Series]:
    evidence = measure(structure, traces)
    series = []
    for axis in evidence.axes:
        along = partial(Series, azimuth_deg=axis.azimuth_deg, start_s=0.0, rate_hz=evidence.rate_hz)
        series += [
            along("acceleration", s.channel.name, height_m=s.height_m, values=s.values)
            for s in axis.sensors
        ]
        series += [
            along("drift", span.drift.place, height_m=span.drift.upper_m, values=span.history)
            for span in axis.spans
        ]
        series += [
            along(
                "strain" if gauge.channel.quantity == "strain" else "displacement",
                gauge.channel.name,
                height_m=gauge.channel.height_m,
                values=gauge.history,
            )
            for gauge in axis.gauges
        ]
    return series
