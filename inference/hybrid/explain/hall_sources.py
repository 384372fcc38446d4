"""The inputs of the model of halls in an engineer's words, and their channels."""

from itertools import pairwise

from domain.trace import Quantity
from inference.evidence.layout import SAME_LEVEL_M, height_of
from inference.hybrid.explain.sources import OF_ANY_STRUCTURE, Input, SoFar, names_of, only_level
from inference.hybrid.hall.tiers import Tier, tiers_of, worst_first
from inference.signals import peak


def _tiers(now: SoFar) -> list[Tier]:
    return worst_first(tiers_of(now.structure, now.axis, now.rate_hz))


def _gauges(now: SoFar, tier: Tier, quantity: Quantity) -> list[str]:
    """The largest reading first."""
    return [
        gauge.channel.name
        for gauge in sorted(now.axis.gauges, key=lambda gauge: -gauge.peak)
        if gauge.channel.quantity == quantity
        and 0 <= gauge.channel.height_m - tier.top_m < SAME_LEVEL_M
    ]


def _drift(now: SoFar, tier: Tier) -> list[str]:
    if tier.displacement and tier.displacement.span_m:
        return _gauges(now, tier, "displacement")
    for lower, upper in pairwise(now.axis.levels):
        if height_of(lower) < tier.top_m < height_of(upper) + SAME_LEVEL_M:
            return names_of((*upper, *lower))
    return (
        _gauges(now, tier, "strain") or _gauges(now, tier, "displacement") or only_level(now.axis)
    )


def _load(now: SoFar, tier: Tier) -> list[str]:
    return _gauges(now, tier, "strain") or _drift(now, tier)


def _load_so_far(now: SoFar) -> list[str]:
    return _load(now, max(_tiers(now), key=lambda tier: peak(tier.load[now.samples])))


def _leaning(now: SoFar) -> list[str]:
    leans = [(tier.displacement.residual, tier) for tier in _tiers(now) if tier.displacement]
    return _gauges(now, max(leans, key=lambda lean: lean[0])[1], "displacement") if leans else []


def _softening(now: SoFar) -> list[str]:
    tier = _tiers(now)[0]
    carried = (s for s in now.axis.sensors if s.height_m > tier.top_m - SAME_LEVEL_M)
    return [*_drift(now, tier), *_gauges(now, tier, "strain"), *names_of(carried)]


def _of_air(quantity: Quantity) -> Input:
    return Input(
        quantity, lambda now: [c.name for c in now.structure.channels if c.quantity == quantity]
    )


INPUTS = OF_ANY_STRUCTURE | {
    "worst_drift": Input("drift of the worst tier", lambda now: _drift(now, _tiers(now)[0])),
    "strain": Input("strain of the worst tier", lambda now: _load(now, _tiers(now)[0])),
    "displacement": Input("displacement", _leaning),
    "strain_so_far": Input("largest strain so far", _load_so_far),
    "strain_rise": Input("rise in the largest strain", _load_so_far),
    "softening": Input("softening of the worst tier", _softening),
    "temperature": _of_air("temperature"),
    "humidity": _of_air("humidity"),
    "has_temperature": Input("presence of a thermometer"),
    "has_humidity": Input("presence of a hygrometer"),
    "has_strain": Input("presence of a strain gauge"),
    "has_displacement": Input("presence of a displacement sensor"),
}
