"""Finds each channel's trace and lays them all on one time grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from domain.channel import Channel
from domain.errors import InputError, NeedsInput
from domain.structure import Structure
from domain.trace import Samples, Trace, name_key
from inference.evidence.faults import UNUSABLE, screen
from inference.evidence.layout import Sensor, channels_by_axis, sign_along
from inference.signals import Mask

HIGHEST_GRID_RATE_HZ = 200.0


@dataclass(frozen=True)
class Aligned:
    axes: dict[float, list[Sensor]]  # every axis in use, with those of its sensors that were read
    left_out: dict[str, list[str]]  # the other channels' names, with their flags
    optional: frozenset[str]  # channels that an undated record may or may not belong to
    rate_hz: float
    count: int
    start: datetime | None


def align(structure: Structure, traces: Sequence[Trace]) -> Aligned:
    start = min((trace.start for trace in traces if trace.start), default=None)
    in_use = [c for c in structure.channels if start is None or c.in_service(start.date())]
    axes = channels_by_axis(structure.model_copy(update={"channels": tuple(in_use)}))
    found = _match(structure, [c for channels in axes.values() for c in channels], traces)
    screened = {name: screen(trace) for name, trace in found.items()}
    left_out = {c.name: ["missing"] for cs in axes.values() for c in cs if c.name not in found}
    left_out |= {name: s.flags for name, s in screened.items() if UNUSABLE.intersection(s.flags)}

    usable = {name: trace for name, trace in found.items() if name not in left_out}
    begins_s = _shared_span(usable)
    left_out |= {name: ["clock"] for name in usable if name not in begins_s}
    rate_hz = min(max((usable[n].rate_hz for n in begins_s), default=100), HIGHEST_GRID_RATE_HZ)
    count = max(
        (round((s + usable[n].duration_s) * rate_hz) for n, s in begins_s.items()), default=0
    )

    sensors: dict[float, list[Sensor]] = {axis: [] for axis in axes}
    for axis, channels in axes.items():
        for channel in (c for c in channels if c.name in begins_s):
            begin_s, own = begins_s[channel.name], screened[channel.name]
            positions = (np.arange(count) / rate_hz - begin_s) * usable[channel.name].rate_hz
            values, suspect = _resample(own.values, own.suspect, positions)
            clock = (channel.logger and name_key(channel.logger), round(begin_s, 4))
            sensors[axis].append(
                Sensor(
                    channel,
                    sign_along(channel, axis) * values,
                    np.isnan(values) | suspect,
                    clock,
                    own.flags,
                )
            )
    optional = frozenset(
        c.name for c in in_use if start is None and (c.installed_on or c.retired_on)
    )
    start = min((t for n in begins_s if (t := usable[n].start)), default=start)
    return Aligned(sensors, left_out, optional, rate_hz, count, start)


def _match(
    structure: Structure, needed: Sequence[Channel], traces: Sequence[Trace]
) -> dict[str, Trace]:
    by_name: dict[str, list[Trace]] = {}
    by_alias: dict[str, list[Trace]] = {}
    for trace in traces:
        by_name.setdefault(name_key(trace.name), []).append(trace)
        for alias in {name_key(alias) for alias in trace.aliases}:
            by_alias.setdefault(alias, []).append(trace)
    known = by_alias | by_name

    if not any(name_key(channel.name) in known for channel in structure.channels):
        raise NeedsInput(
            _some([trace.source or "the record" for trace in traces] or ["the record"]),
            f"none of its channels ({_some([trace.name for trace in traces])}) is among those of "
            f"{structure.name} ({_some([channel.name for channel in structure.channels])})",
            ("channels",),
        )
    found = {}
    for channel in needed:
        candidates = known.get(name_key(channel.name), [])
        if len(candidates) > 1:
            raise InputError(
                _some([trace.source for trace in candidates]),
                f"channel {channel.name} appears more than once; send one record at a time",
            )
        if candidates:
            found[channel.name] = candidates[0]
    return found


def _some(names: Sequence[str], most: int = 8) -> str:
    distinct = list(dict.fromkeys(names))
    return (", ".join(distinct[:most]) or "none") + (", ..." if len(distinct) > most else "")


def _shared_span(traces: dict[str, Trace]) -> dict[str, float]:
    """The largest group of traces that cover one moment, with how late each begins."""
    if not traces:
        return {}
    origin = min((trace.start for trace in traces.values() if trace.start), default=None)
    begins_s = np.array(
        [
            (trace.start - origin).total_seconds()
            if trace.start and origin
            else trace.elapsed_start_s
            for trace in traces.values()
        ]
    )
    ends_s = begins_s + [trace.duration_s for trace in traces.values()]
    middles_s = (begins_s + ends_s)[:, None] / 2
    covers = (begins_s <= middles_s) & (middles_s <= ends_s)
    group = covers[covers.sum(axis=1).argmax()]
    late_s = begins_s - begins_s[group].min()
    return {name: float(late_s[i]) for i, name in enumerate(traces) if group[i]}


def _resample(values: Samples, marked: Mask, positions: Samples) -> tuple[Samples, Mask]:
    """The values at fractional sample positions; NaN outside them and beside any gap."""
    nearest = np.rint(positions).astype(int)
    inside = (nearest >= 0) & (nearest < len(values))
    index = nearest.clip(0, len(values) - 1)
    step = positions[1] - positions[0] if len(positions) > 1 else 1.0
    if step < 1.01 and np.abs(positions - nearest).max() < 0.01:
        return np.where(inside, values[index], np.nan), marked[index] & inside

    from scipy import ndimage, signal  # slow to import, and most records are on one grid

    absent = np.isnan(values)
    known = np.flatnonzero(~absent)
    filled = np.interp(np.arange(len(values)), known, values[known])
    if step >= 1.01:
        filled = signal.sosfiltfilt(signal.butter(8, 0.8 / step, output="sos"), filled, padlen=0)
    resampled = ndimage.map_coordinates(filled, [positions], order=3, mode="nearest")
    reach = 2 * int(step / 2) + 1
    absent, marked = (ndimage.maximum_filter1d(mask, reach)[index] for mask in (absent, marked))
    return np.where(inside & ~absent, resampled, np.nan), marked & inside
