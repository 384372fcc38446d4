"""The network's inputs in an engineer's words, and the structure's channels behind each."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from domain.channel import Channel
from domain.structure import Structure
from domain.trace import Trace
from inference.evidence.axis import AxisEvidence
from inference.evidence.climate import PLAUSIBLE
from inference.evidence.layout import Sensor, pairs_of
from inference.hybrid.families import Family
from inference.signals import peak

# Of a structure's axis, up to a sample of the record's grid.
Sources = Callable[[Structure, AxisEvidence, int | None], list[str]]


class Input(NamedTuple):
    words: str
    sources: Sources


def channels_read(
    family: Family, axis: AxisEvidence, pairs: Sequence[tuple[Channel, Trace]]
) -> set[str]:
    """A gauge that the family does not read may set the floor, but has no say in its answer."""
    names = set(_names(axis.sensors))
    if len(family.preset.measures) > 1:
        names |= {gauge.channel.name for gauge in axis.gauges}
        names |= {channel.name for channel, _ in pairs if channel.quantity in PLAUSIBLE}
    return names


def _names(sensors: Iterable[Sensor]) -> list[str]:
    return [sensor.channel.name for sensor in sensors]


def _base(structure: Structure, axis: AxisEvidence, until: int | None) -> list[str]:
    return _names(axis.levels[0]) if axis.base else []


def _top(structure: Structure, axis: AxisEvidence, until: int | None) -> list[str]:
    return _names(axis.levels[-1]) if axis.top else []


def _ends(structure: Structure, axis: AxisEvidence, until: int | None) -> list[str]:
    return _names((*axis.levels[-1], *axis.levels[0])) if axis.spans else []


def _span(structure: Structure, axis: AxisEvidence, index: int) -> list[str]:
    if not axis.spans:  # one level's motion stands in for the drift
        return _names(axis.levels[-1 if axis.top else 0])
    lower, upper = pairs_of(structure, axis.levels)[index]
    return _names((upper, *lower))


def _lowest_span(structure: Structure, axis: AxisEvidence, until: int | None) -> list[str]:
    return _span(structure, axis, 0)


def _worst_span_so_far(structure: Structure, axis: AxisEvidence, until: int | None) -> list[str]:
    peaks = [peak(span.history[:until]) for span in axis.spans] or [0.0]
    return _span(structure, axis, peaks.index(max(peaks)))


def _worst_span(structure: Structure, axis: AxisEvidence, until: int | None) -> list[str]:
    return _worst_span_so_far(structure, axis, None)


def _none(structure: Structure, axis: AxisEvidence, until: int | None) -> list[str]:
    return []


INPUTS = {
    "base": Input("base acceleration", _base),
    "top": Input("top acceleration", _top),
    "overall_drift": Input("drift from base to top", _ends),
    "worst_drift": Input("drift where it is worst", _worst_span),
    "lowest_drift": Input("drift lowest down", _lowest_span),
    "restoring_force": Input("restoring force", _ends),
    "drift_so_far": Input("largest drift so far", _worst_span_so_far),
    "softening": Input("softening of the first mode", _ends),
    "has_base": Input("presence of a base sensor", _none),
    "has_top": Input("presence of a top sensor", _none),
    "has_drift": Input("presence of a measured drift", _none),
}
