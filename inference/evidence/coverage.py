"""Whether a record holds the whole earthquake."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from domain.trace import Samples
from inference.evidence.layout import Sensor
from inference.signals import LONGEST_BRIDGED_S, envelope, peak, runs

# Levels are shares of a channel's own strongest second.
STRONG_AT_START = 0.4
STRONG_AT_END = 0.35
STRONG_BESIDE_GAP = 0.25
AT_REST_S, AT_REST_GROUND, AT_REST_ABOVE = 0.1, 0.25, 0.06  # shares of the peak
SHORTEST_RECORD_S = 8
LONGEST_BLIND_S = 2.0  # with every channel absent for longer, an earthquake could pass unseen


@dataclass(frozen=True)
class Coverage:
    starts_late: bool
    ends_early: bool
    holed: frozenset[Sensor]  # their gaps could hide the strongest shaking
    levels: Mapping[Sensor, Samples] = field(default_factory=dict)  # in each second


def _relative_level(sensor: Sensor, size: int) -> Samples:
    levels = envelope(sensor.values, size)
    # A noisy sensor's own hiss is not shaking, as long as something stands out from it.
    hiss = np.fmin.reduce(envelope(np.diff(sensor.values, prepend=np.nan), size)) / np.sqrt(2)
    if peak(levels) > 3 * hiss:
        levels = np.sqrt(np.maximum(levels**2 - (1.2 * hiss) ** 2, 1e-6 * levels**2))
    return levels / (peak(levels) or 1.0)


def coverage(sensors: Sequence[Sensor], lowest: Sequence[Sensor], rate_hz: float) -> Coverage:
    """The end is judged on the `lowest` sensors, since floors ring on after the ground stops."""
    size = round(rate_hz)
    levels = {sensor: _relative_level(sensor, size) for sensor in sensors}
    shaking = np.fmax.reduce(list(levels.values()))
    seen = np.flatnonzero(np.isfinite(shaking))
    if len(seen) < SHORTEST_RECORD_S:
        return Coverage(starts_late=False, ends_early=True, holed=frozenset())
    first, last = seen[0], seen[-1]
    return Coverage(
        starts_late=_typical([level[first] for level in levels.values()]) > STRONG_AT_START
        and not _starts_from_rest(sensors, lowest, size),
        ends_early=_typical([peak(levels[s][last - 1 : last + 1]) for s in lowest]) > STRONG_AT_END,
        holed=frozenset(s for s in sensors if _is_holed(s, shaking, first, last, size)),
        levels=levels,
    )


def _starts_from_rest(sensors: Sequence[Sensor], lowest: Sequence[Sensor], size: int) -> bool:
    """As on a trigger, just ahead of a sudden onset. Mid-shaking, the floors would be swaying."""
    return len(sensors) > len(lowest) and all(
        np.abs(sensor.values[: round(AT_REST_S * size)]).max()
        < (AT_REST_GROUND if sensor in lowest else AT_REST_ABOVE) * peak(sensor.values)
        for sensor in sensors
    )


def _typical(levels: Sequence[float]) -> float:
    known = [level for level in levels if level > 0]
    return float(np.mean(known)) if known else 0.0


def _is_holed(sensor: Sensor, shaking: Samples, first: int, last: int, size: int) -> bool:
    absent = np.isnan(sensor.values[first * size : (last + 1) * size])
    shaking = shaking[first : last + 1]
    scattered = 0
    for start, stop in runs(absent):
        at_edge = start == 0 or stop == len(absent)
        if at_edge and stop - start <= size:
            continue
        if stop - start <= LONGEST_BRIDGED_S * size:
            scattered += stop - start
            continue
        around = shaking[max(start // size - 1, 0) : stop // size + 2]
        if peak(around) > STRONG_BESIDE_GAP or np.isnan(around).sum() > LONGEST_BLIND_S:
            return True
    return scattered > 0.01 * len(absent)
