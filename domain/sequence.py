"""Earthquakes that follow one another, and the frequency that a structure loses through them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

T = TypeVar("T")

LONGEST_LULL = timedelta(days=30)  # a longer one ends a sequence
LIKE_AMPLITUDE = 2.0  # peak drifts within this factor of each other
ORDINARY_LOSS = 0.2  # sound structures show up to about a fifth


class Reading(NamedTuple):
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
    """The frequency as the first shock of some amplitude left it."""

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


def frequency_lost(readings: Sequence[Reading | None]) -> Loss | None:
    """Along the axis that lost most, or None if nothing can be compared.

    The readings are in order of time, with None for a harmful shock that gave none.
    """
    azimuths_deg = sorted({reading.azimuth_deg for reading in readings if reading})
    return greatest(_lost_along(azimuth_deg, readings) for azimuth_deg in azimuths_deg)


def greatest(losses: Iterable[Loss | None]) -> Loss | None:
    found = [loss for loss in losses if loss]
    most = max(found, key=lambda loss: loss.share, default=None)
    return most and replace(most, is_partial=any(loss.is_partial for loss in found))


def _lost_along(azimuth_deg: float, readings: Sequence[Reading | None]) -> Loss | None:
    """A structure is softer the more it sways, so only like amplitudes are compared.

    A shock that is like an earlier one is compared with it, which shows recovery as well as loss.
    Of the others, only one that is the strongest yet adds its own loss to what is lost already:
    every shock leaves a passing softness, and adding those up would invent damage.
    """
    anchors: list[_Anchor] = []
    kept, is_compared, is_seen_again, is_partial = 1.0, False, False, False
    for reading in readings:
        if not reading:
            is_partial = True
        if not reading or reading.azimuth_deg != azimuth_deg:
            continue
        _, drift, before_hz, after_hz = reading
        latest_hz = after_hz or before_hz
        like = next((anchor for anchor in anchors if _are_alike(anchor.peak_drift, drift)), None)
        if like and latest_hz:
            kept = like.kept * latest_hz / like.frequency_hz
            is_compared = is_seen_again = True
            is_partial = like.is_partial or not after_hz
            continue
        weaker = [anchor for anchor in anchors if anchor.peak_drift < drift]
        is_strongest = len(weaker) == len(anchors)
        if before_hz:
            # Stronger sway only reads lower, so a high reading proves recovery all the same.
            kept = max([kept, *(a.kept * before_hz / a.frequency_hz for a in weaker)])
        if before_hz and after_hz:
            own = after_hz / before_hz
            if is_strongest or own < kept:
                kept, is_seen_again = kept * own if is_strongest else own, False
            is_compared = True
        elif is_strongest and not before_hz:
            is_partial = True
        if latest_hz:
            anchors.append(_Anchor(drift, latest_hz, kept, is_partial))
        is_partial |= is_strongest and not after_hz
    if not is_compared:
        return None
    return Loss(max(0.0, 1 - kept), azimuth_deg, is_seen_again, is_partial)


def _are_alike(first_drift: float, second_drift: float) -> bool:
    return first_drift / LIKE_AMPLITUDE <= second_drift <= first_drift * LIKE_AMPLITUDE
