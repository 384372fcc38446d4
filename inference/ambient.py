"""A structure at rest: whether each sensor lives, how noisy it is, and the first frequencies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from domain import matching
from domain.channel import Channel
from domain.period import expected_period_s, formula_period_s
from domain.resting import ChannelAtRest, FirstMode, Resting
from domain.structure import Structure
from domain.timing import origin
from domain.trace import STANDARD_GRAVITY_M_S2, Samples, Trace
from inference.evidence.drift import Settings
from inference.evidence.faults import LARGEST_PLAUSIBLE_M_S2, LOWEST_RATE_HZ
from inference.evidence.layout import Level, channels_by_axis
from inference.signals import FILTER_ORDER, runs
from inference.siting import siting
from inference.spectra import Peak, Spectrum, peaks, spectrum, without_lines

PEAK_OVER_RMS = 2.5  # of a minute of noise near 0.2 Hz
SEARCH = (1 / 3, 3.5)  # times the formula's frequency; stiffer is more likely a second mode
SEGMENT_CYCLES = 150
FEWEST_SEGMENTS = 8
CLEAR_RISE, DOUBTFUL_RISE = 6.0, 2.5
WIDEST = 0.25  # broader than 12 % damping is the soil or the sea
TONE_SPIKE, TONE_KURTOSIS = 100.0, 1.3
HEADROOM, HEADROOM_OVER_DRIFT = 7.0, 30.0
LEAST_AMPLIFICATION = 10.0  # of power, top over base


def resting(structure: Structure, traces: Sequence[Trace]) -> Resting:
    """The traces are as recorded: each channel's settings of that time are applied here."""
    structure = structure.at(origin(traces))
    found = matching.candidates(structure.channels, traces)
    channels, sound = [], {}
    with np.errstate(all="ignore"):
        for channel in structure.channels:
            if channel.name not in found:
                channels.append(ChannelAtRest(name=channel.name, fault="missing"))
                continue
            trace = matching.calibrated(channel, max(found[channel.name], key=lambda t: t.recorded))
            channels.append(_at_rest(structure, channel, trace))
            if channels[-1].fault is None:
                sound[channel.name] = trace
        modes = [
            FirstMode(azimuth_deg=axis, frequency_hz=_first_hz(structure, axis, along, sound))
            for axis, along in channels_by_axis(structure).items()
            if siting(structure, along).top
        ]
    return Resting(
        duration_s=max((trace.duration_s for trace in traces), default=0.0),
        channels=tuple(channels),
        modes=tuple(modes),
    )


def _at_rest(structure: Structure, channel: Channel, trace: Trace) -> ChannelAtRest:
    finite = np.isfinite(trace.values)
    known = trace.values if finite.all() else trace.values[finite]
    if not len(known):
        return ChannelAtRest(name=channel.name, fault="missing")
    mean, rms = float(known.mean()), float(known.std())
    is_accelerometer = channel.quantity == "acceleration"
    horizontal = channel.is_horizontal_accelerometer
    faults = {
        "wrong_quantity": (is_accelerometer or channel.is_gauge)
        and trace.quantity != channel.quantity,
        "low_rate": is_accelerometer and trace.rate_hz < LOWEST_RATE_HZ * 0.99,
        # A coarse sensor at rest moves by a step or two, and a thermometer may not move at all.
        "dead": is_accelerometer and known.min() == known.max(),
        "implausible": not np.isfinite(rms)
        or (is_accelerometer and rms > LARGEST_PLAUSIBLE_M_S2 / PEAK_OVER_RMS),
        "upright": horizontal
        and (trace.header.vertical or abs(abs(mean) / STANDARD_GRAVITY_M_S2 - 1) < 0.1),
    }
    fault = next((flag for flag, shown in faults.items() if shown), None)
    measurable = fault in (None, "upright")
    return ChannelAtRest(
        name=channel.name,
        fault=fault,
        rate_hz=trace.rate_hz,
        noise_rms=rms if measurable else None,
        noise_m=_noise_m(structure, channel, trace) if horizontal and not fault else None,
    )


def _noise_m(structure: Structure, channel: Channel, trace: Trace) -> float | None:
    """Through the filter that an assessment uses on noisy sensors."""
    period_s = expected_period_s(structure, channel.azimuth_deg or 0)
    settings = Settings(trace.rate_hz, period_s, structure.tolerances, False, False)
    corner_hz = settings.high_pass_hz(noisy=True)
    slow = _thinned(trace, 40 * corner_hz)
    noise = spectrum(slow.values, slow.rate_hz, min(12 / corner_hz, _longest_s(slow)), np.inf)
    if noise is None or noise.step_hz > corner_hz / 2:
        return None
    lines_hz = noise.frequencies_hz[1:]
    gain = 1 / (1 + (corner_hz / lines_hz) ** (2 * FILTER_ORDER)) / (2 * np.pi * lines_hz) ** 2
    noise_m = PEAK_OVER_RMS * float(np.sqrt(noise.power[1:] @ gain**2 * noise.step_hz))
    return noise_m if np.isfinite(noise_m) else None


def _thinned(trace: Trace, least_rate_hz: float) -> Trace:
    """Means of neighbouring samples. A lone missing one does not cost a whole segment."""
    size = max(int(trace.rate_hz / least_rate_hz), 1)
    rows = trace.values[: len(trace.values) // size * size].reshape(-1, size)
    means = rows @ np.full(size, 1 / size)
    holed = np.flatnonzero(~np.isfinite(means))
    present = np.isfinite(rows[holed])
    means[holed] = np.where(present, rows[holed], 0).sum(axis=1) / present.sum(axis=1)
    return replace(trace, values=means, rate_hz=trace.rate_hz / size)


def _longest_s(trace: Trace) -> float:
    return max((b - a for a, b in runs(np.isfinite(trace.values))), default=0) / trace.rate_hz


def _first_hz(
    structure: Structure, axis_deg: float, channels: Sequence[Channel], sound: Mapping[str, Trace]
) -> float | None:
    sited = siting(structure, [channel for channel in channels if channel.name in sound])
    if sited.top is None:
        return None
    # Not the stated frequency, which this is to check.
    system, _ = structure.system_along(axis_deg)
    formula_hz = 1 / formula_period_s(structure.kind, system, structure.height_m)
    lowest_hz, highest_hz = (factor * formula_hz for factor in SEARCH)

    def thinned(level: Level | None) -> list[Trace]:
        return [_thinned(sound[sensor.channel.name], 12 * highest_hz) for sensor in level or ()]

    upper = thinned(sited.top)
    best = max(upper, key=lambda trace: trace.recorded / trace.rate_hz)
    segment_s = int(
        min(SEGMENT_CYCLES / formula_hz, best.recorded / best.rate_hz / 6, _longest_s(best) / 2)
    )

    def spectra(traces: list[Trace]) -> list[Spectrum]:
        each = (spectrum(t.values, t.rate_hz, segment_s, 2 * highest_hz) for t in traces)
        return [s for s in each if s and len(s.segments) >= FEWEST_SEGMENTS]

    tops, bases = spectra(upper), spectra(thinned(sited.base))
    if not tops:
        return None
    candidates = [
        peak
        for peak in peaks(_mean_power(tops), tops[0].step_hz, DOUBTFUL_RISE)
        if peak.width <= WIDEST and not _is_tone(peak, tops) and not _is_ground(peak, tops, bases)
    ]
    first = next((peak for peak in candidates if peak.rise >= CLEAR_RISE), None)
    if first is None or not lowest_hz <= first.frequency_hz <= highest_hz:
        return None
    # A faint peak just below is the other direction's; one far below may be the real first mode.
    if any(lowest_hz <= peak.frequency_hz < 0.6 * first.frequency_hz for peak in candidates):
        return None
    if first.frequency_hz / 3 >= lowest_hz and _may_be_second(first, tops):
        return None
    return float(f"{first.frequency_hz:.3g}")


def _mean_power(spectra: Sequence[Spectrum]) -> Samples:
    count = min(len(each.power) for each in spectra)
    return np.asarray(np.mean([each.power[:count] for each in spectra], axis=0))


def _power_at(spectra: Sequence[Spectrum], frequency_hz: float) -> float:
    power = without_lines(_mean_power(spectra))
    at = min(round(frequency_hz / spectra[0].step_hz), len(power) - 1)
    return float(power[max(at - 2, 0) : at + 3].mean())


def _may_be_second(peak: Peak, tops: Sequence[Spectrum]) -> bool:
    """A first mode would lie near a third of it, where noise or drift may cover it."""
    own, half, third = (_power_at(tops, peak.frequency_hz / n) for n in (1, 2, 3))
    return own < third * (HEADROOM_OVER_DRIFT if third > 1.25 * half else HEADROOM)


def _is_tone(peak: Peak, tops: Sequence[Spectrum]) -> bool:
    strongest = max(tops, key=lambda top: _power_at([top], peak.frequency_hz))
    reach_hz = max(peak.width * peak.frequency_hz, 4 * strongest.step_hz)
    kurtosis = strongest.kurtosis(peak.frequency_hz - reach_hz, peak.frequency_hz + reach_hz)
    return peak.spike > TONE_SPIKE or kurtosis < TONE_KURTOSIS


def _is_ground(peak: Peak, tops: Sequence[Spectrum], bases: Sequence[Spectrum]) -> bool:
    """The base shows it too, and the structure hardly adds to it."""
    if not bases:
        return False
    at_base = peaks(_mean_power(bases), bases[0].step_hz, DOUBTFUL_RISE)
    shared = any(abs(other.frequency_hz / peak.frequency_hz - 1) < peak.width for other in at_base)
    top, base = (_power_at(level, peak.frequency_hz) for level in (tops, bases))
    return shared and top < LEAST_AMPLIFICATION * base
