"""A strain gauge's or displacement sensor's change, and the part that no error can explain."""

from dataclasses import dataclass

import numpy as np

from domain.channel import Channel
from domain.flags import CARRIED
from domain.structure import Structure
from domain.trace import Samples, Trace
from inference.evidence import resting_level
from inference.evidence.coverage import STRONG_AT_END, STRONG_AT_START, STRONG_BESIDE_GAP
from inference.evidence.gauge_faults import screen_gauge
from inference.signals import (
    envelope,
    peak,
    runs,
    widen,
    without_gaps,
    zero_in_gaps,
)

RESIDUAL_S = 5.0
LONGEST_HARMLESS_GAP_S = 0.2
NOISE_PEAKS = 3.0  # standard deviations that noise adds to two neighbouring samples at once
NEGLIGIBLE_SHARE = 0.2  # of the minor limit
SHAKING_SHARE = 0.1  # of the strongest second; a change outside such shaking is not its work
THERMAL_STRAIN_PER_S = 12e-6 * 0.2 / 60  # steel or concrete that warms by 0.2 °C a minute


@dataclass(frozen=True)
class Grid:
    """The record's common times, and what the accelerometers say of them."""

    rate_hz: float
    count: int
    period_s: float
    shaking: Samples | None  # in each second, as a share of the strongest
    starts_late: bool
    ends_early: bool


@dataclass(frozen=True, eq=False)
class Gauge:
    """Changes from the level before the event: strain as a share of yield, displacement in m."""

    channel: Channel
    history: Samples  # on the grid, unfiltered and positive along the axis; NaN in gaps
    peak: float
    residual: float  # the signed mean of the last 5 s
    noise: float  # the standard deviation of the sensor's own
    time_s: float  # of the peak
    peak_floor: float | None
    residual_floor: float | None
    residual_error: float
    swings: Samples  # its standard deviation in each second of the grid
    flags: tuple[str, ...]


def smallest_limit(structure: Structure, channel: Channel) -> float:
    """The least change in a gauge that is damage, in the units of its history."""
    is_strain = channel.quantity == "strain"
    limits = structure.limits_of("strain" if is_strain else "residual", 0, channel.span_m)
    return limits[0] if limits else np.inf


def per_si_unit(channel: Channel) -> float:
    return 1 / channel.yield_strain if channel.quantity == "strain" and channel.yield_strain else 1


def read_gauge(
    structure: Structure, channel: Channel, trace: Trace, begin_s: float, grid: Grid
) -> Gauge | None:
    """None when it is dead. The trace is signed along its axis, and begins `begin_s` late."""
    rate_hz, least = trace.rate_hz, smallest_limit(structure, channel)
    own = screen_gauge(trace.values * per_si_unit(channel), rate_hz, NEGLIGIBLE_SHARE * least)
    if "dead" in own.flags or np.isfinite(own.values).sum() < 2 * rate_hz:
        return None
    lead = resting_level.lead_of(own.values, rate_hz, own.noise)
    before = resting_level.level_before(lead, rate_hz, own.noise)
    change = own.values - before.value
    known = without_gaps(change)
    tail = known[-round(RESIDUAL_S * rate_hz) :]
    residual = float(tail.mean())

    times_s = begin_s + np.arange(len(change)) / rate_hz
    history = _on_grid(change, times_s, rate_hz, grid)
    swings = envelope(history, round(grid.rate_hz))
    flags = [*(f for f in trace.flags if f in CARRIED), *own.flags, *_uncovered(history, grid)]
    if grid.shaking is None:
        flags += _cut_ends(swings, own.noise)
    if (
        before.error > max(least, abs(residual) / 2)
        and lead[: round(rate_hz)].std() > 2 * own.noise
    ):
        flags.append("no_level")
    has_level = not (grid.starts_late or "no_level" in flags)

    shaking = np.nan_to_num(swings / (peak(swings) or 1)) if grid.shaking is None else grid.shaking
    seconds = times_s.astype(int).clip(0, len(shaking) - 1)
    is_shaken = widen(shaking > SHAKING_SHARE, 1 + round(grid.period_s))[seconds]
    calm = without_gaps(change[len(change) - int(is_shaken[::-1].argmax()) :])
    creeps = [resting_level.creep(part, own.noise) for part in (lead, max(calm, tail, key=len))]
    length_m = 1 if channel.quantity == "strain" else channel.span_m or structure.height_m
    thermal = THERMAL_STRAIN_PER_S * length_m * per_si_unit(channel) / rate_hz
    roaming = resting_level.roaming(known, rate_hz, grid.period_s, own.noise)

    def wander(sign: float, samples: int) -> float:
        return max(thermal, *(sign * each for each in creeps)) * samples + roaming

    kept = 1 - structure.tolerances.gain
    sound = np.where(is_shaken, change, np.nan)[: own.sound_until]
    high, low = _extremes(sound)
    proven = [(high - low - wander(1, len(sound)) - wander(-1, len(sound))) / 2]
    if has_level:
        proven += [
            size - before.error - wander(sign, len(sound)) for sign, size in ((1, high), (-1, -low))
        ]
    peak_floor = max(kept * max(proven) - NOISE_PEAKS * own.noise, 0.0)

    ringing = known[-max(len(tail), round(2 * grid.period_s * rate_hz)) :]
    error = before.error + resting_level.mean_error(ringing, len(tail), own.noise)
    residual_floor = None
    if has_level and not (grid.ends_early or {"step", "short", "flat", "gap"} & set(flags)):
        unexplained = abs(residual) - error - wander(np.sign(residual), len(change))
        residual_floor = max(kept * unexplained, 0.0)

    at = int(np.abs(zero_in_gaps(change)).argmax())
    return Gauge(
        channel=channel,
        history=history,
        peak=abs(float(change[at])),
        residual=residual,
        noise=own.noise,
        time_s=float(times_s[at]),
        peak_floor=peak_floor if np.isfinite(sound).any() else None,
        residual_floor=residual_floor,
        residual_error=error,
        swings=swings,
        flags=tuple(dict.fromkeys(flags)),
    )


def _on_grid(values: Samples, times_s: Samples, rate_hz: float, grid: Grid) -> Samples:
    grid_s = np.arange(grid.count) / grid.rate_hz
    history: Samples = np.interp(grid_s, times_s, values)
    history[(grid_s <= times_s[0] - 1 / rate_hz) | (grid_s >= times_s[-1] + 1 / rate_hz)] = np.nan
    return history


def _extremes(values: Samples) -> tuple[float, float]:
    """The highest and lowest that two neighbouring samples reach, as no lone spike does."""
    high = np.fmax.reduce(np.minimum(values[:-1], values[1:]), initial=-np.inf)
    low = np.fmin.reduce(np.maximum(values[:-1], values[1:]), initial=np.inf)
    return (float(high), float(low)) if np.isfinite(high) else (0.0, 0.0)


def _uncovered(history: Samples, grid: Grid) -> list[str]:
    """Flags for the strong shaking that the gauge did not record."""
    size, absent = round(grid.rate_hz), np.isnan(history)
    flags = ["gap"] if absent[size:-size].mean() > 0.5 else []
    for start, stop in runs(absent):
        around = slice(max(start // size - 1, 0), stop // size + 2)
        if grid.shaking is not None and peak(grid.shaking[around]) <= STRONG_BESIDE_GAP:
            continue
        if start == 0:
            flags = ["no_level", *flags] if stop > 0.2 * size else flags
        elif stop == len(absent):
            flags = ["short", *flags] if stop - start > size else flags
        elif stop - start > LONGEST_HARMLESS_GAP_S * size:
            flags.append("gap")
    return flags


def _cut_ends(swings: Samples, noise: float) -> list[str]:
    """By the gauge's own motion, where no accelerometer tells when the ground shook."""
    swings = without_gaps(swings)
    if peak(swings) < 3 * noise:
        return []
    ends = {"no_level": swings[0] / STRONG_AT_START, "short": peak(swings[-2:]) / STRONG_AT_END}
    return [flag for flag, level in ends.items() if level > max(peak(swings), 5 * noise)]
