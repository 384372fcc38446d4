"""Which moments, spans and channels get a run, so that any record takes about as long."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np

from domain.channel import Channel
from domain.trace import Samples, Trace
from inference.evidence.axis import AxisEvidence
from inference.evidence.measure import Evidence
from inference.hybrid.features import FRAME_S
from inference.signals import envelope

MOST_MOMENTS, FEWEST_MOMENTS = 10, 4
MOST_SPANS, FEWEST_SPANS = 8, 3
MOST_GROUPS = 48
FEWEST_GROUPS = 3  # of each quantity in each direction: low, middle and high
BUDGET_SAMPLES = 40_000_000  # measured again for the channels, and at most as many for the rest
CHANNEL_SAMPLES = 20_000  # what a channel costs besides its samples
EVEN_SHARE = 0.3  # of the moments; the rest follow the shaking
ONSET_SHARE = 0.005  # of the shaking's energy; one moment lies just before it has come
SHORTEST_SPAN_S, SHORTEST_SPAN_PERIODS = 2.0, 2  # a briefer dip distorts more than it hides


class Plan:
    """`axes` are those that are explained, and `pairs` every channel in the record."""

    def __init__(
        self,
        evidence: Evidence,
        axes: Sequence[AxisEvidence],
        pairs: Sequence[tuple[Channel, Trace]],
    ) -> None:
        self._duration_s = evidence.duration_s
        self._channels = {channel.name: channel for channel, _ in pairs}
        self._runs = BUDGET_SAMPLES // sum(len(t.values) + CHANNEL_SAMPLES for _, t in pairs)
        period_s = max(axis.period_s for axis in axes)
        self.shortest_span_s = max(SHORTEST_SPAN_S, SHORTEST_SPAN_PERIODS * period_s)
        size = max(round(FRAME_S * evidence.rate_hz), 2)
        sensors = (sensor for axis in axes for sensor in axis.sensors)
        power: Samples = np.nansum([envelope(s.values, size) ** 2 for s in sensors], axis=0)
        self._felt = np.cumsum(power) / (power.sum() or 1)

    def moments_s(self) -> list[float]:
        """Before the end, and closest together where the shaking is strongest."""
        count = int(np.clip(self._runs, FEWEST_MOMENTS, MOST_MOMENTS))
        onset_s = round(int(np.searchsorted(self._felt, ONSET_SHARE)) * FRAME_S, 2)
        times_s = sorted({onset_s, *self._paced_s(count - 1)})
        return [s for s in times_s if FRAME_S < s < self._duration_s - FRAME_S]

    def spans_s(self) -> list[tuple[float, float]]:
        """They cover the record, and are shortest where the shaking is strongest."""
        edges_s = [0.0]
        for time_s in self._paced_s(int(np.clip(self._runs // 2, FEWEST_SPANS, MOST_SPANS))):
            room_s = round(min(time_s - edges_s[-1], self._duration_s - time_s), 2)
            if room_s >= self.shortest_span_s:
                edges_s.append(time_s)
        return list(pairwise([*edges_s, self._duration_s]))

    def _paced_s(self, parts: int) -> list[float]:
        """The times that divide the record into so many parts."""
        pace = EVEN_SHARE * np.linspace(0, 1, len(self._felt)) + (1 - EVEN_SHARE) * self._felt
        frames = np.searchsorted(pace, np.arange(1, parts) / parts) + 1
        return [round(frame * FRAME_S, 2) for frame in frames.tolist()]

    def left_out(self, read: Mapping[float, Collection[str]]) -> list[dict[float, tuple[str, ...]]]:
        """For each run, by direction. Directions are judged apart, so one run serves them all."""
        runs: list[dict[float, tuple[str, ...]]] = []
        for group in self._groups(read):
            by_direction = (
                (deg, tuple(n for n in group if n in names)) for deg, names in read.items()
            )
            own = {azimuth_deg: names for azimuth_deg, names in by_direction if names}
            if run := next((run for run in runs if run.keys().isdisjoint(own)), None):
                run.update(own)
            else:
                runs.append(own)
        return runs

    def _groups(self, read: Mapping[float, Collection[str]]) -> list[list[str]]:
        """Each channel alone, or else runs of like neighbours, so that none is passed over."""
        kinds: dict[tuple[float, str], list[str]] = {}
        for name, channel in self._channels.items():
            along = [azimuth_deg for azimuth_deg, names in read.items() if name in names]
            if along:
                kinds.setdefault((along[0], channel.quantity), []).append(name)
        allowed = min(self._runs, MOST_GROUPS)
        total = sum(map(len, kinds.values()))
        groups = []
        for names in kinds.values():
            names.sort(key=lambda name: self._channels[name].height_m)
            count = min(max(allowed * len(names) // total, FEWEST_GROUPS), len(names))
            parts = np.array_split(np.arange(len(names)), count)
            groups += [[names[index] for index in part] for part in parts]
        return groups
