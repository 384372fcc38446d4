"""The inputs of the model of buildings and bridges in an engineer's words, and their channels."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from domain.structure import Structure
from inference.evidence.axis import AxisEvidence
from inference.evidence.layout import Sensor, pairs_of
from inference.signals import peak


class SoFar(NamedTuple):
    """One axis of a record, and the moment that is asked about."""

    structure: Structure
    axis: AxisEvidence
    rate_hz: float
    samples: slice


class Input(NamedTuple):
    words: str
    channels: Callable[[SoFar], list[str]] = lambda _: []


def names_of(sensors: Iterable[Sensor]) -> list[str]:
    return [sensor.channel.name for sensor in sensors]


def only_level(axis: AxisEvidence) -> list[str]:
    """Where no drift was measured, its motion stands in."""
    return names_of(axis.levels[-1 if axis.top else 0])


def _base(now: SoFar) -> list[str]:
    return names_of(now.axis.levels[0]) if now.axis.base else []


def _top(now: SoFar) -> list[str]:
    return names_of(now.axis.levels[-1]) if now.axis.top else []


def _ends(now: SoFar) -> list[str]:
    return names_of((*now.axis.levels[-1], *now.axis.levels[0])) if now.axis.spans else []


def _span(now: SoFar, index: int) -> list[str]:
    if not now.axis.spans:
        return only_level(now.axis)
    lower, upper = pairs_of(now.structure, now.axis.levels)[index]
    return names_of((upper, *lower))


def _worst_span(now: SoFar, samples: slice) -> list[str]:
    peaks = [peak(span.history[samples]) for span in now.axis.spans] or [0.0]
    return _span(now, peaks.index(max(peaks)))


OF_ANY_STRUCTURE = {
    "base": Input("base acceleration", _base),
    "top": Input("top acceleration", _top),
    "has_base": Input("presence of a base sensor"),
    "has_top": Input("presence of a top sensor"),
}
INPUTS = OF_ANY_STRUCTURE | {
    "overall_drift": Input("drift from base to top", _ends),
    "worst_drift": Input("drift where it is worst", lambda now: _worst_span(now, slice(None))),
    "lowest_drift": Input("drift lowest down", lambda now: _span(now, 0)),
    "restoring_force": Input("restoring force", _ends),
    "drift_so_far": Input("largest drift so far", lambda now: _worst_span(now, now.samples)),
    "softening": Input("softening of the first mode", _ends),
    "has_drift": Input("presence of a measured drift"),
}
