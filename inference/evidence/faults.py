"""Faults that one channel shows by itself, looked for in its samples as recorded."""

from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from domain.flags import CARRIED, Effect, with_effect
from domain.trace import STANDARD_GRAVITY_M_S2, Samples, Trace
from inference.signals import (
    Mask,
    blocks,
    peak,
    resting_levels,
    runs,
    widen,
    without_gaps,
    zero_in_gaps,
)

LOWEST_RATE_HZ = 20.0
LARGEST_PLAUSIBLE_M_S2 = 5 * STANDARD_GRAVITY_M_S2
LARGEST_TILT_M_S2 = 0.01 * STANDARD_GRAVITY_M_S2
FEWEST_DISTINCT_VALUES = 12
SHORTEST_FREEZE_S = 0.2
SPIKE_FACTOR = 8.0
DROPOUT_FACTOR = 20.0
SLOW_HZ = 3.0

UNUSABLE = with_effect(Effect.LEFT_OUT)


@dataclass(frozen=True)
class Screened:
    values: Samples  # offset removed; NaN where absent, frozen or spiked
    suspect: Mask  # clipped or jumping
    flags: list[str]
    places: dict[str, Mask] = field(default_factory=dict)  # of the flags that have one


def screen(trace: Trace) -> Screened:
    values = np.where(np.isfinite(trace.values), trace.values, np.nan)
    marked = np.zeros(len(values), dtype=bool)
    if trace.quantity != "acceleration":
        return Screened(values, marked, ["wrong_quantity"])
    if trace.rate_hz < LOWEST_RATE_HZ * 0.99:
        return Screened(values, marked, ["low_rate"])
    distinct, resolution, offset = spread(without_gaps(values))
    if distinct < FEWEST_DISTINCT_VALUES:
        return Screened(values, marked, ["dead"])

    flags = [flag for flag in trace.flags if flag in CARRIED]
    values -= offset
    spikes = _spikes(values, trace.rate_hz, resolution) | _impacts(values, trace.rate_hz)
    values[spikes] = np.nan
    if peak(values) > LARGEST_PLAUSIBLE_M_S2:
        return Screened(values, marked, ["implausible"])
    clipped = clipped_at_top(values, resolution) | clipped_at_top(-values, resolution)
    flat = frozen(values, trace.rate_hz, resolution)
    values[flat] = np.nan
    if peak(values) < 4 * resolution:
        return Screened(values, marked, ["dead"])

    jumps = _jumps(values, trace.rate_hz)
    step = _step(values)
    is_plateau = step.any() and clipped.mean() > 0.2  # the new resting level, and no limit
    places = {"spike": spikes, "clipped": clipped & ~is_plateau, "flat": flat, "jump": jumps}
    places = {flag: mask for flag, mask in (places | {"tilt": step}).items() if mask.any()}
    flags += ["dropout"] if _drops_out(values, trace.rate_hz) else []
    flags += ["gravity"] if reads_gravity(offset) else []
    return Screened(values, clipped | jumps, [*flags, *places], places)


def reads_gravity(resting_m_s2: float) -> bool:
    return 0.85 < abs(resting_m_s2) / STANDARD_GRAVITY_M_S2 < 1.15


def spread(known: Samples) -> tuple[int, float, float]:
    """How many different values there are, the least step between them, and their median."""
    if not len(known):
        return 0, np.inf, 0.0
    ordered = np.sort(known)
    steps = np.diff(ordered)
    steps = steps[steps > 0]
    median = (ordered[(len(known) - 1) // 2] + ordered[len(known) // 2]) / 2
    return len(steps) + 1, float(steps.min(initial=np.inf)), float(median)


def _step(values: Samples) -> Mask:
    """Where the resting level moves, if it ends far from where it began."""
    step = np.zeros(len(values), dtype=bool)
    first, last = resting_levels(values)
    if abs(last - first) > LARGEST_TILT_M_S2:
        step[np.abs(np.nancumsum(values - np.nanmean(values))).argmax()] = True
    return step


def _spikes(values: Samples, rate_hz: float, resolution: float) -> Mask:
    """Samples that tower over the motion around them, and matter at the record's scale."""
    size, magnitude = round(rate_hz), np.abs(zero_in_gaps(values))
    rows = blocks(magnitude, size)
    rank = int(0.9 * (rows.shape[1] - 1))
    usual = np.partition(rows, rank, axis=1)[:, rank]
    usual = np.concatenate([usual[:1], usual, usual[-1:]])
    nearby = np.maximum.reduce([usual[:-2], usual[1:-1], usual[2:]])
    limits = np.maximum(SPIKE_FACTOR * np.maximum(nearby, resolution), 0.5 * usual.max())
    return magnitude > np.repeat(limits, size)[: len(values)]


def _impacts(values: Samples, rate_hz: float) -> Mask:
    """One brief, implausible burst in an otherwise ordinary record: a blow, not a wrong unit."""
    burst = widen(np.abs(values) > LARGEST_PLAUSIBLE_M_S2, round(0.2 * rate_hz))
    if 0 < burst.sum() <= rate_hz and peak(values[~burst]) < LARGEST_PLAUSIBLE_M_S2 / 3:
        return burst
    return np.zeros_like(burst)


def _jumps(values: Samples, rate_hz: float) -> Mask:
    """Samples that do not follow from those before, as when a logger stalls and marks no gap."""
    jumps = np.zeros(len(values), dtype=bool)
    order, margin = 8, max(round(rate_hz / 2), 25)
    if len(values) < 4 * margin:
        return jumps
    known = zero_in_gaps(values)
    first = max(int(np.abs(known).argmax()) - 2000, 0)
    rows = sliding_window_view(known[first : first + 4000], order + 1)
    predictor = np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0]
    surprise = np.abs(np.convolve(values, np.append(1, -predictor[::-1]))[: len(values)])
    large = np.flatnonzero(surprise[margin:-margin] > 0.15 * peak(values)) + margin
    for at in large[np.argsort(surprise[large])[-20:]]:
        before = surprise[max(at - 2 * margin, order) : at - order]
        after = surprise[at + order + 1 : at + 2 * margin]
        jumps[at] = surprise[at] > 3.5 * max(peak(before), peak(after))
    return jumps


def clipped_at_top(values: Samples, resolution: float) -> Mask:
    """Samples piled up at an upper limit. Real peaks thin out toward the top."""
    top = float(np.fmax.reduce(values))
    upper = np.sort(values[values > 0.25 * top]) if top > 0.2 * peak(values) else values[:0]
    # (limit, depth of the pile, depth of the band beneath it, fewest samples): a hard limit, one
    # blurred by noise, and ones that a later filter has rounded off and overshot.
    for limit, pile, beneath, fewest in (
        (top, 1e-9 * top, max(0.01 * top, 4 * resolution), 3),
        (top, 0.01 * top, max(0.1 * top, 8 * resolution), 12),
        *((share * top, 0.15 * top, 0.45 * top, 60) for share in (1, 0.92, 0.84, 0.76)),
    ):
        band_foot, pile_foot = upper.searchsorted([limit - beneath, limit - pile]).tolist()
        count, under = int(upper.searchsorted(limit, "right")) - pile_foot, pile_foot - band_foot
        if count >= max(fewest, 1.4 * under):
            piled = values >= limit - pile
            if fewest == 3 or len(runs(piled)) > 3:  # one slow, rounded peak also piles up
                return piled
    return np.zeros(len(values), dtype=bool)


def frozen(values: Samples, rate_hz: float, resolution: float) -> Mask:
    """Stretches of one repeated value beside real motion. In quiet, a coarse sensor does that."""
    stuck = np.zeros(len(values), dtype=bool)
    margin, moving = round(rate_hz / 2), max(0.05 * peak(values), 6 * resolution)
    for start, stop in runs(values[1:] == values[:-1]):
        if stop - start >= SHORTEST_FREEZE_S * rate_hz:
            beside = values[max(start - margin, 0) : stop + margin]
            if peak(beside - values[start]) > moving:
                stuck[start : stop + 1] = True
    return stuck


def _drops_out(values: Samples, rate_hz: float) -> bool:
    """Strong motion that stops, or is in full swing, sooner than ground or structure can."""
    tenths = blocks(values, round(rate_hz / 10))
    loud, quiet = 4, 15  # tenths of a second, either side of one in which the change falls
    if len(tenths) <= 2 * loud + quiet:
        return False
    tenths = tenths.T.copy()  # numpy is slow along short rows
    highs, lows = tenths.max(axis=0), tenths.min(axis=0)
    swings = [_running_max(highs, size) + _running_max(-lows, size) for size in (loud, quiet)]

    def stops(before: Samples, after: Samples, least_share: float) -> bool:
        after = after[2 * loud + 1 :]
        before = np.minimum(before[:-loud], before[loud:])[: len(after)]  # lasting, not a glitch
        return bool(np.any(before > np.maximum(least_share * peak(values), DROPOUT_FACTOR * after)))

    if stops(swings[0], swings[1], least_share=0.15):
        return True
    # A small earthquake nearby also sets in at once, but slow swaying takes time to build.
    return stops(swings[0][::-1], swings[1][::-1], least_share=0.6) and bool(
        np.nanstd(np.diff(values)) / np.nanstd(values) * rate_hz / (2 * np.pi) < SLOW_HZ
    )


def _running_max(values: Samples, size: int) -> Samples:
    """Of each `size` neighbours; NaN if any is."""
    covered = 1
    while shift := min(covered, size - covered):
        values, covered = np.maximum(values[:-shift], values[shift:]), covered + shift
    return values
