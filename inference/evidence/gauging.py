"""Puts a record's gauges on their axes, and says which cannot be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from domain.channel import SAME_AXIS_DEG, Channel, axis_gap_deg
from domain.period import expected_period_s
from domain.structure import Structure
from domain.trace import Samples, Trace
from inference.evidence import gauge_agreement
from inference.evidence.alignment import Aligned, follows_shaking
from inference.evidence.axis import AxisEvidence, without_accelerometers
from inference.evidence.coverage import Coverage
from inference.evidence.gauges import (
    RESIDUAL_S,
    Gauge,
    Grid,
    per_si_unit,
    read_gauge,
    smallest_limit,
)
from inference.evidence.layout import Sensor, crosses_isolators, sign_along
from inference.signals import peak, without_gaps

MARGIN_S = 30.0  # beyond the accelerometers' span, a gauge's readings are another time's
SLOW_PEAK_SHARE = 0.75  # of the limit: slow readings seldom catch the crest


@dataclass
class Gauged:
    axes: list[AxisEvidence]
    used: dict[str, Gauge] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # names, with their flags
    slow: list[str] = field(default_factory=list)  # too slow to follow shaking, and not needed
    doubts: list[str] = field(default_factory=list)


def with_gauges(
    structure: Structure, aligned: Aligned, axes: Sequence[AxisEvidence], covered: Coverage
) -> Gauged:
    """A gauge that points where no accelerometer does has an axis of its own."""
    gauged = Gauged(list(axes))
    levels = list(covered.levels.values())
    grid = Grid(
        aligned.rate_hz,
        aligned.count,
        expected_period_s(structure, 0),
        np.nan_to_num(np.fmax.reduce(levels)) if levels else None,
        covered.starts_late,
        covered.ends_early,
    )
    azimuths = [axis.azimuth_deg for axis in axes]
    along: dict[str, float | None] = {}
    for channel, trace, begin_s in aligned.gauges:
        name = channel.name
        if trace is None and follows_shaking(channel.rate_hz or np.inf):
            gauged.left_out[name] = "missing"
        elif trace and trace.quantity != channel.quantity:
            gauged.left_out[name] = "wrong_quantity"
        elif trace is None or not follows_shaking(trace.rate_hz):
            gauged.slow.append(name)
            gauged.doubts += _slow_doubts(structure, channel, trace) if trace else []
        else:
            along[name] = azimuth_deg = _axis_of(channel, azimuths)
            own = [axis for axis in axes if azimuth_deg in (None, axis.azimuth_deg)]
            found = _read(structure, channel, trace, begin_s, grid, azimuth_deg)
            if isinstance(found, Gauge):
                found = gauge_agreement.left_out_for(structure, found, own) or found
            if isinstance(found, str):
                gauged.left_out[name] = found
                continue
            gauged.used[name] = _checked_for_dropout(found, own, covered.levels)
            azimuths += [] if azimuth_deg is None or azimuth_deg in azimuths else [azimuth_deg]
    for name in gauge_agreement.copies(list(gauged.used.values())):
        gauged.left_out[name] = "copy"
        del gauged.used[name]

    azimuths = azimuths or [0.0]
    bare = [without_accelerometers(structure, azimuth) for azimuth in azimuths[len(axes) :]]
    filled = (
        axis.with_gauges(
            structure, [g for n, g in gauged.used.items() if along[n] in (None, axis.azimuth_deg)]
        )
        for axis in (*axes, *bare)
    )
    gauged.axes = [axis for axis in filled if axis.sensors or axis.gauges]
    return gauged


def _axis_of(channel: Channel, azimuths: Sequence[float]) -> float | None:
    if channel.azimuth_deg is None or channel.vertical:
        return None
    own = channel.azimuth_deg % 180
    return next((axis for axis in azimuths if axis_gap_deg(axis, own) <= SAME_AXIS_DEG), own)


def _read(
    structure: Structure,
    channel: Channel,
    trace: Trace,
    begin_s: float,
    grid: Grid,
    azimuth_deg: float | None,
) -> Gauge | str:
    """The gauge, or the flag for which it is left out."""
    length_s = grid.count / grid.rate_hz
    if begin_s >= length_s or begin_s + trace.duration_s <= 0 or "clock" in trace.flags:
        return "clock"
    first = max(round((-MARGIN_S - begin_s) * trace.rate_hz), 0)
    values = trace.values[first : round((length_s + MARGIN_S - begin_s) * trace.rate_hz)]
    sign = 1 if azimuth_deg is None else sign_along(channel, azimuth_deg)
    part = replace(trace, values=sign * values)
    return read_gauge(structure, channel, part, begin_s + first / trace.rate_hz, grid) or "dead"


def _checked_for_dropout(
    gauge: Gauge, axes: Sequence[AxisEvidence], levels: Mapping[Sensor, Samples]
) -> Gauge:
    tops = [levels[s] for axis in axes if axis.levels for s in axis.levels[-1] if s in levels]
    swaying = np.minimum.reduce(tops) if tops else None
    if swaying is None or not gauge_agreement.stops_responding(gauge, swaying, axes[0].period_s):
        return gauge
    # Coming loose can throw a gauge anywhere, at a moment that is not known.
    return replace(gauge, flags=("dropout", *gauge.flags), peak_floor=None, residual_floor=None)


def _slow_doubts(structure: Structure, channel: Channel, trace: Trace) -> list[str]:
    """Between slow readings, a step or a peak from damage looks like one from a fault."""
    known = without_gaps(trace.values) * per_si_unit(channel)
    if not len(known):
        return []
    ends = max(min(round(RESIDUAL_S * trace.rate_hz), len(known) // 4), 1)
    change, limit = known - np.median(known[:ends]), smallest_limit(structure, channel)
    peak_limit = limit if channel.quantity == "strain" else np.inf
    if channel.span_m and not crosses_isolators(structure, channel):
        peak_limit = channel.span_m * structure.thresholds_along(channel.azimuth_deg or 0).minor
    if abs(np.median(change[-ends:])) >= limit:
        shows = "ends past its limit"
    elif peak(change) >= SLOW_PEAK_SHARE * peak_limit:
        shows = "peaks near or past its limit"
    else:
        return []
    return [f"channel {channel.name} {shows}, but is sampled too slowly to prove it"]
