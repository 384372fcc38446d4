"""What each gauge is graded on."""

from domain.assessment import IsolatorTravel, Reading
from domain.damage import Limits, Measure
from domain.structure import Structure
from inference.evidence.gauges import Gauge
from inference.evidence.layout import SAME_LEVEL_M, crosses_isolators


def readings_of(structure: Structure, gauge: Gauge, azimuth_deg: float) -> list[Reading]:
    channel = gauge.channel
    if crosses_isolators(structure, channel):
        return []
    sizes: dict[Measure, tuple[float, float | None]] = {}
    if channel.quantity == "strain":
        sizes["strain"] = gauge.peak, gauge.peak_floor
    else:
        sizes["residual"] = abs(gauge.residual), gauge.residual_floor
    if channel.span_m:
        span_m = max(channel.span_m, SAME_LEVEL_M)
        sizes["drift"] = gauge.peak / span_m, gauge.peak_floor and gauge.peak_floor / span_m
    return [
        Reading(
            channel=channel.name,
            measure=measure,
            value=value,
            floor=floor,
            limits=Limits.of(limits),
            time_s=None if measure == "residual" else gauge.time_s,
        )
        for measure, (value, floor) in sizes.items()
        if (limits := structure.limits_of(measure, azimuth_deg, channel.span_m))
    ]


def travel_of(structure: Structure, gauge: Gauge) -> IsolatorTravel | None:
    if not (structure.isolation and crosses_isolators(structure, gauge.channel)):
        return None
    capacity_m = structure.isolation.capacity_m
    return IsolatorTravel(peak_m=gauge.peak, floor_m=gauge.peak_floor, capacity_m=capacity_m)
