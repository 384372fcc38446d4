"""Faults that a strain gauge or displacement sensor shows by itself."""

from dataclasses import dataclass

import numpy as np

from domain.trace import Samples
from inference.evidence.faults import FEWEST_DISTINCT_VALUES, clipped_at_top, frozen, spread
from inference.signals import Mask, blocks, peak, runs, widen, without_gaps, zero_in_gaps

GLITCH_FACTOR = 8.0  # times the roughness of the signal around it
LONGEST_SPIKE_S = 0.2
SHORTEST_S = 3
THIRD_DIFFERENCE_GAIN = np.sqrt(20)  # on white noise


@dataclass(frozen=True)
class ScreenedGauge:
    values: Samples  # NaN where absent, frozen or spiked
    noise: float
    sound_until: int  # the first sample that a step has moved
    flags: list[str]


def screen_gauge(values: Samples, rate_hz: float, negligible: float) -> ScreenedGauge:
    """A glitch under `negligible` cannot change a class, and is left in."""
    values = np.where(np.isfinite(values), values, np.nan)
    known = without_gaps(values)
    distinct, resolution, middle = spread(known)
    is_coarse = distinct < FEWEST_DISTINCT_VALUES and resolution > negligible
    if is_coarse or len(known) < SHORTEST_S * rate_hz:
        return ScreenedGauge(values, 0.0, 0, ["dead"])

    values -= middle
    roughness = np.abs(zero_in_gaps(np.diff(values, 3)))
    noise = max(_hiss(roughness, round(rate_hz)), resolution / np.sqrt(12))
    spikes, steps = _glitches(
        values, roughness, rate_hz, max(negligible, 6 * noise, 5 * resolution)
    )
    values[spikes] = np.nan
    clipped = clipped_at_top(values, resolution) | clipped_at_top(-values, resolution)
    flat = _stuck(values, rate_hz, resolution) & ~clipped
    # A reading may rest at its extreme, before the shaking or after it.
    rests = clipped[: round(rate_hz)].any() or clipped[-round(rate_hz) :].any()
    values[flat] = np.nan
    found = {
        "step": bool(steps),
        "clipped": clipped.any() and not rests and distinct >= FEWEST_DISTINCT_VALUES,
        "flat": flat.any(),
        "spike": spikes.any(),
    }
    flags = [flag for flag, is_found in found.items() if is_found]
    return ScreenedGauge(values, noise, min(steps, default=len(values)), flags)


def _stuck(values: Samples, rate_hz: float, resolution: float) -> Mask:
    """Frozen in mid-swing. A coarse gauge also holds one value right up to a sudden onset."""
    stuck = frozen(values, rate_hz, resolution)
    for start, stop in runs(stuck):
        before = values[max(start - round(rate_hz / 2), 0) : start] - values[start]
        stuck[start:stop] = peak(before) > max(0.05 * peak(values), 6 * resolution)
    return stuck


def _hiss(roughness: Samples, size: int) -> float:
    """From the smoothest seconds, where the motion adds least."""
    powers = np.sort(np.square(blocks(roughness, size)).mean(axis=1))
    powers = powers[powers > 0]
    if not len(powers):
        return 0.0
    # Low among so many chance estimates, it falls short of the true power by about this much.
    shortfall = 1 - 1.5 / np.sqrt(size)
    return float(np.sqrt(powers[len(powers) // 4] / shortfall) / THIRD_DIFFERENCE_GAIN)


def _glitches(
    values: Samples, roughness: Samples, rate_hz: float, least: float
) -> tuple[Mask, list[int]]:
    """Samples that do not follow from their neighbours: spikes come back, and steps do not."""
    size = round(rate_hz)
    rows = blocks(roughness, size)
    rank = int(0.7 * (rows.shape[1] - 1))
    usual = np.partition(rows, rank, axis=1)[:, rank]
    usual = np.concatenate([usual[:1], usual, usual[-1:]])
    nearby = np.maximum.reduce([usual[:-2], usual[1:-1], usual[2:]])
    limits = np.repeat(np.maximum(GLITCH_FACTOR * nearby, least), size)[: len(roughness)]
    spikes, steps = np.zeros(len(values), dtype=bool), []
    reach = round(LONGEST_SPIKE_S * rate_hz / 2) + 1
    for start, stop in runs(widen(roughness > limits, reach)):
        rough = start + np.flatnonzero(roughness[start:stop] > limits[start:stop])
        before, after = int(rough[0]), int(rough[-1]) + 3
        if before >= 1 and after + 1 < len(values) and _stays(values[before - 1 : after + 2]):
            steps.append(before)
        else:
            spikes[before : after + 1] = True
    return spikes, steps


def _stays(values: Samples) -> bool:
    """Whether the level after a glitch is other than the motion on either side would make it."""
    changes = np.diff(values)
    surprises = changes - np.linspace(changes[0], changes[-1], len(changes))
    return not abs(surprises.sum()) < 0.5 * peak(surprises)
