"""A record's evidence: which channels can be trusted, and what they measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain

import numpy as np

from domain.assessment import ChannelReport
from domain.errors import listed
from domain.flags import FLAGS, Effect
from domain.period import expected_period_s
from domain.structure import Structure
from domain.trace import Trace
from inference.evidence.agreement import disagreements
from inference.evidence.alignment import Aligned, align
from inference.evidence.axis import AxisEvidence, measure_axis
from inference.evidence.coverage import Coverage, coverage
from inference.evidence.drift import Settings
from inference.evidence.gauges import Gauge
from inference.evidence.gauging import with_gauges
from inference.evidence.layout import Sensor, levels_of
from inference.signals import one_blas_thread, peak

MISDESCRIBED = {"clock", "reversed", "upright", "wrong_quantity", "low_rate", "scale", "no_level"}


@dataclass(frozen=True)
class Evidence:
    axes: list[AxisEvidence]
    channels: list[ChannelReport]
    data_faults: list[str]  # each a clause; any one rules out "none"
    rate_hz: float
    duration_s: float
    start: datetime | None
    peak_m_s2: float | None
    signal_failed: bool = False  # and not merely a setting


@one_blas_thread()
def measure(structure: Structure, traces: Sequence[Trace]) -> Evidence:
    aligned = align(structure, traces)
    at_odds = disagreements(structure, aligned.axes, aligned.rate_hz)
    for sensor in chain(*aligned.axes.values()):
        if sensor.channel.name in aligned.optional and (doubts := _doubts(sensor)):
            at_odds.setdefault(sensor, doubts[0])
    left_out = aligned.left_out | {s.channel.name: [flag] for s, flag in at_odds.items()}
    by_axis = {
        axis: sound
        for axis, sensors in aligned.axes.items()
        if (sound := [sensor for sensor in sensors if sensor not in at_odds])
    }
    used = [sensor for sensors in by_axis.values() for sensor in sensors]
    covered = Coverage(starts_late=False, ends_early=False, holed=frozenset())
    if used:
        lowest = [sensor for sensors in by_axis.values() for sensor in levels_of(sensors)[0]]
        covered = coverage(used, lowest, aligned.rate_hz)

    axes = [
        replace(
            measure_axis(structure, axis, sensors, _settings(structure, axis, aligned, covered)),
            climate=aligned.climate,
        )
        for axis, sensors in by_axis.items()
    ]
    gauged = with_gauges(structure, aligned, axes, covered)
    left_out |= {name: [flag] for name, flag in gauged.left_out.items()}

    harmful = left_out | {s.channel.name: _harmful_flags(s, covered) for s in used}
    harmful |= {name: _harmful_to(gauge) for name, gauge in gauged.used.items()}
    by_flag: dict[str, list[str]] = {}
    for name, flags in harmful.items():
        if flags and name not in aligned.optional:
            by_flag.setdefault(flags[0], []).append(name)
    faults = [
        f"{'each of channels' if len(names) > 1 else 'channel'} {listed(names)} {FLAGS[flag].words}"
        for flag, names in by_flag.items()
    ]
    faults += [*_coverage_faults(covered), *gauged.doubts]
    if not used and not faults:
        faults.append("no horizontal accelerometer in service covers this structure")

    reports = [ChannelReport(name=n, used=False, flags=tuple(f)) for n, f in left_out.items()]
    reports += [
        ChannelReport(name=s.channel.name, used=True, flags=_all_flags(s, covered)) for s in used
    ]
    reports += [ChannelReport(name=n, used=True, flags=g.flags) for n, g in gauged.used.items()]
    reports += [ChannelReport(name=name, used=False, flags=("slow",)) for name in gauged.slow]
    order = {channel.name: index for index, channel in enumerate(structure.channels)}
    return Evidence(
        axes=gauged.axes,
        channels=sorted(reports, key=lambda report: order[report.name]),
        data_faults=faults,
        signal_failed=bool(by_flag.keys() - MISDESCRIBED or _coverage_faults(covered)),
        rate_hz=aligned.rate_hz,
        duration_s=aligned.count / aligned.rate_hz or max(t.duration_s for t in traces),
        start=aligned.start,
        peak_m_s2=max((peak(sensor.values) for sensor in used), default=None),
    )


def _settings(structure: Structure, axis: float, aligned: Aligned, covered: Coverage) -> Settings:
    period_s = expected_period_s(structure, axis)
    return Settings(
        aligned.rate_hz, period_s, structure.tolerances, covered.starts_late, covered.ends_early
    )


def _harmful_to(gauge: Gauge) -> list[str]:
    """A gauge has the flag `gap` only where one could hide its peak."""
    return [f for f in gauge.flags if FLAGS[f].effect == Effect.DOUBT or f == "gap"]


def _doubts(sensor: Sensor) -> list[str]:
    return [flag for flag in sensor.flags if FLAGS[flag].effect == Effect.DOUBT]


def _harmful_flags(sensor: Sensor, covered: Coverage) -> list[str]:
    """A few spikes, or a short gap in quiet time, cannot have hidden the peak."""
    cause = next((flag for flag in ("overlap", "flat") if flag in sensor.flags), "gap")
    return [*_doubts(sensor), cause] if sensor in covered.holed else _doubts(sensor)


def _all_flags(sensor: Sensor, covered: Coverage) -> tuple[str, ...]:
    known = np.flatnonzero(~np.isnan(sensor.values))
    broken = len(known) > 0 and known[-1] - known[0] >= len(known)
    explained = any(FLAGS[flag].effect == Effect.HOLE for flag in sensor.flags)
    gap = ["gap"] if broken and not explained else []
    return tuple(dict.fromkeys((*sensor.flags, *_harmful_flags(sensor, covered), *gap)))


def _coverage_faults(covered: Coverage) -> list[str]:
    if covered.starts_late and covered.ends_early:
        return ["the record holds no whole earthquake, only steady motion or part of one"]
    if covered.starts_late:
        return ["the record starts during the shaking and may miss its strongest part"]
    if covered.ends_early:
        return ["the record ends before the shaking dies down"]
    return []
