"""Earthquakes that follow one another, and the frequency that a structure loses through them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

T = TypeVar("T")

LONGEST_LULL = timedelta(days=30)  # a longer one ends a sequence
LIKE_AMPLITUDE = 2.0  # peak drifts within this factor of each other
ORDINARY_LOSS = 0.10  # sound buildings wander by about this much


@dataclass(frozen=True)
class Reading:
    """One axis's first mode on either side of one shock, both at one share of its peak."""

    azimuth_deg: float
    peak_drift: float
    before_hz: float | None
    after_hz: float | None


@dataclass(frozen=True)
class Loss:
    share: float  # 0.12 is 12 %; never below 0
    azimuth_deg: float
    is_seen_again: bool  # a later shock of like amplitude was compared
    is_partial: bool  # what some shock did to it could not be measured

    @property
    def is_notable(self) -> bool:
        return self.share > ORDINARY_LOSS


class _Anchor(NamedTuple):
    """The first frequency that was seen at some amplitude."""

    peak_drift: float
    frequency_hz: float
    kept: float  # the share of the original frequency that was left by then
    is_partial: bool


def sequences(shocks: Iterable[T], time_of: Callable[[T], datetime]) -> list[list[T]]:
    """Each in order of time, and the latest last."""
    runs: list[list[T]] = []
    for shock in sorted(shocks, key=time_of):
        if not runs or time_of(shock) - time_of(runs[-1][-1]) > LONGEST_LULL:
            runs.append([])
        runs[-1].append(shock)
    return runs


def frequency_lost(readings: Iterable[Reading]) -> Loss | None:
    """Of readings in order of time, along the axis that lost most. None if none can be compared."""
    axes = defaultdict(list)
    for reading in readings:
        axes[reading.azimuth_deg].append(reading)
    return greatest(map(_lost_along, axes.values()))


def greatest(losses: Iterable[Loss | None]) -> Loss | None:
    return max(filter(None, losses), key=lambda loss: loss.share, default=None)


def _lost_along(readings: Sequence[Reading]) -> Loss | None:
    """A structure is softer the more it sways, so only like amplitudes are compared.

    A shock that is like an earlier one is compared with the start of that one, which shows
    recovery as well as loss. Any other adds its own loss to what is lost already.
    """
    anchors: list[_Anchor] = []
    kept, is_compared, is_seen_again, is_partial = 1.0, False, False, False
    for reading in readings:
        drift, before_hz, after_hz = reading.peak_drift, reading.before_hz, reading.after_hz
        like = next((anchor for anchor in anchors if _are_alike(anchor.peak_drift, drift)), None)
        if like and (latest_hz := after_hz or before_hz):
            kept = like.kept * latest_hz / like.frequency_hz
            is_compared = is_seen_again = True
            is_partial = like.is_partial or not after_hz
            continue
        if before_hz:
            # Stronger sway only reads lower, so a high reading proves recovery all the same.
            weaker = [anchor for anchor in anchors if anchor.peak_drift < drift]
            kept = max([kept, *(a.kept * before_hz / a.frequency_hz for a in weaker)])
            anchors.append(_Anchor(drift, before_hz, kept, is_partial))
        if before_hz and after_hz:
            kept *= after_hz / before_hz
            is_compared, is_seen_again = True, False
            continue
        is_partial = True
        if after_hz:
            anchors.append(_Anchor(drift, after_hz, kept, is_partial))
    if not is_compared:
        return None
    return Loss(max(0.0, 1 - kept), readings[0].azimuth_deg, is_seen_again, is_partial)


def _are_alike(first_drift: float, second_drift: float) -> bool:
    return max(first_drift, second_drift) <= LIKE_AMPLITUDE * min(first_drift, second_drift)
