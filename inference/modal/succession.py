"""Whether a candidate is a vanished track's mode, which damage or frost has moved."""

import math
from collections.abc import Sequence

from inference.modal.chains import (
    FEWEST_SIGHTINGS,
    HORIZON,
    MOST_SIGHTINGS,
    NEAR,
    NEAR_AT_MOST,
    PATIENCE,
    SURE_MAC,
    Chain,
    Place,
    likeness,
)

DROP, RISE = -0.42, 0.25  # -34 % for damage; +28 % for frost or a repair
LEAST_MAC_AFTER_DAMAGE = 0.6


def sightings_needed(chances: int) -> int:
    """The longer chance has had to line spurious modes up, the more it takes."""
    return min(FEWEST_SIGHTINGS + chances // 6, MOST_SIGHTINGS)


def _jump(track: Chain, candidate: Chain) -> float:
    """From where it was or from where the others would have taken it, whichever is nearer."""
    froms_hz = (track.frequency_hz, track.expected_hz)
    return min((math.log(candidate.expected_hz / hz) for hz in froms_hz), key=abs)


def cost(track: Chain, candidate: Chain) -> float:
    """The cost of taking the candidate for that track's mode, after a jump."""
    moved = _jump(track, candidate)
    if not DROP < moved < RISE or (track.hits & candidate.hits).bit_count() > candidate.count // 3:
        return math.inf
    if track.absence <= candidate.ages[:FEWEST_SIGHTINGS][-1]:
        return math.inf
    # One that went long before is another mode, unless it has come back near where it was.
    if track.misses > candidate.hits.bit_length() + HORIZON and abs(moved) > NEAR_AT_MOST:
        return math.inf
    alike, _ = likeness(track.shape, candidate.shape)
    # At the same frequency the shape may differ, as when a sensor was put back the wrong way.
    if alike < LEAST_MAC_AFTER_DAMAGE and abs(moved) > NEAR:
        return math.inf
    # Squared, so that modes which fall together keep their order.
    size = (moved / (DROP if moved < 0 else RISE)) ** 2
    return 0.4 * size + 0.9 * min(1 - alike, 0.6) + 0.03 * candidate.misses


def ladder(tracks: Sequence[Chain], candidate: Chain) -> list[Chain]:
    """The tracks from the candidate up to one that vanished as it appeared, if they are all alike.

    Where shapes cannot tell modes apart, a damaged one may fall onto the track of the next below,
    which then seems not to have moved.
    """
    rungs = [candidate]
    for track in sorted(tracks, key=lambda track: track.expected_hz):
        below = rungs[-1]
        if DROP < _jump(track, below) < 0 and likeness(track.shape, below.shape)[0] >= SURE_MAC:
            rungs.append(track)
            if MOST_SIGHTINGS - 1 <= track.absence <= candidate.hits.bit_length() + PATIENCE:
                return rungs[1:] if len(rungs) > 2 else []
    return []


def has_replaced(track: Chain, candidate: Chain) -> bool:
    """A track that often goes missing for a while must first stay away for longer than ever."""
    has_gone = track.absence > track.longest_absence or abs(_jump(track, candidate)) <= NEAR
    return has_gone and candidate.count >= sightings_needed(track.misses)


def carry_on(track: Chain, candidate: Chain) -> dict[Place, int | None]:
    """Where an identification held both, the track keeps the mode that it had."""
    aged = zip(candidate.places[::-1], candidate.ages, strict=False)
    doubled = {place for place, age in aged if track.hits >> age & 1}
    places = [place for place in candidate.places if place not in doubled]
    if abs(_jump(track, candidate)) <= NEAR:
        absence = track.misses - candidate.hits.bit_length()
        track.longest_absence = max(track.longest_absence, min(absence, HORIZON))
    # Damage alters a shape, but one that still agrees is better known from all its sightings.
    if likeness(track.shape, candidate.shape)[0] < SURE_MAC:
        track.shape = candidate.shape
    track.frequency_hz, track.recent_hz = candidate.frequency_hz, candidate.recent_hz
    track.gap_s = candidate.gap_s
    track.last_s, track.misses = max(track.last_s, candidate.last_s), candidate.misses
    track.hits, track.count = track.hits | candidate.hits, track.count + len(places)
    candidate.places = []
    return dict.fromkeys(places, track.number)
