"""The answer from the record cut short, or with channels left out.

Much of the answer comes from numbers that describe the whole record, which nothing inside the
network can put down to a moment or a channel. So each run starts again from the traces.
"""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from domain.damage import GRADES
from domain.explanation import Answer, AnswerSoFar, Influence
from domain.matching import candidates, matched
from domain.structure import Structure
from domain.timing import begins_s, cut, origin
from domain.trace import Samples, Trace
from inference.evidence.measure import Evidence, measure
from inference.hybrid.explain.inputs import channels_read
from inference.hybrid.features import FRAME_S
from inference.hybrid.serving import HybridModel
from inference.signals import envelope
from inference.verdict.direction import Prediction, judge

MOST_MOMENTS, FEWEST_MOMENTS = 16, 4
MOST_GROUPS = 48
FEWEST_GROUPS = 3  # of each quantity in each direction: low, middle and high
BUDGET_SAMPLES = 40_000_000  # measured again for the moments, and as many for the channels
CHANNEL_SAMPLES = 20_000  # what a channel costs besides its samples
EVEN_SHARE = 0.3  # of the moments; the rest follow the shaking
ONSET_SHARE = 0.005  # of the shaking's energy; one moment lies just before it has come


def answer_of(prediction: Prediction, structure: Structure, azimuth_deg: float) -> Answer:
    logs = {name: each.quantiles([0.5])[0] for name, each in prediction.distributions.items()}
    levels = {
        name: level_of(log, limits)
        for name, log in logs.items()
        if (limits := structure.limits_of(name, azimuth_deg))
    }
    governing = max(levels, key=levels.__getitem__)
    return Answer(
        probabilities=dict(zip(GRADES, prediction.probabilities.tolist(), strict=True)),
        medians={name: np.exp(log) for name, log in logs.items()},
        governing=governing,
        level=levels[governing],
    )


def level_of(log_value: float, limits: Sequence[float]) -> float:
    """1, 2 and 3 at the limits. Beyond them it goes on at the mean width of a class."""
    logs = np.log(limits)
    beyond = log_value - np.clip(log_value, logs[0], logs[-1])
    return float(np.interp(log_value, logs, [1, 2, 3]) + 2 * beyond / (logs[-1] - logs[0]))


class Reruns:
    """`answers` are the whole record's, by azimuth. Each run serves every direction."""

    def __init__(
        self,
        structure: Structure,
        traces: Sequence[Trace],
        model: HybridModel,
        evidence: Evidence,
        answers: Mapping[float, Answer],
        between_runs: Callable[[], None],
    ) -> None:
        self._structure, self._model, self._between_runs = structure, model, between_runs
        self._evidence, self._answers = evidence, answers
        self._axes = [axis for axis in evidence.axes if axis.azimuth_deg in answers]
        self._described = structure.at(origin(traces))
        self._pairs = matched(self._described, traces)
        self._traces = traces
        size = sum(len(trace.values) + CHANNEL_SAMPLES for _, trace in self._pairs)
        self._runs = BUDGET_SAMPLES // size

    def over_time(self, wanted: Collection[float]) -> dict[float, list[AnswerSoFar]]:
        # The assessment's time starts with the earliest accelerometer that it used.
        used = {sensor.channel.name for axis in self._evidence.axes for sensor in axis.sensors}
        timed = {id(trace) for channel, trace in self._pairs if channel.name in used}
        begun = zip(self._traces, begins_s(self._traces), strict=True)
        late_s = min(begin_s for trace, begin_s in begun if id(trace) in timed)

        found: dict[float, list[AnswerSoFar]] = {azimuth_deg: [] for azimuth_deg in wanted}
        for time_s in self._moments_s() if wanted else ():
            answers, faults = self._judged(cut(self._traces, 0, late_s + time_s), wanted)
            doubts = tuple(fault for fault in faults if fault not in self._evidence.data_faults)
            for azimuth_deg, moments in found.items():
                moments.append(
                    AnswerSoFar(time_s=time_s, answer=answers.get(azimuth_deg), doubts=doubts)
                )
        for azimuth_deg, moments in found.items():
            whole = self._answers[azimuth_deg]
            moments.append(AnswerSoFar(time_s=self._evidence.duration_s, answer=whole, doubts=()))
        return found

    def influence(self) -> dict[float, list[Influence]]:
        family, recorded = self._model.family, [channel for channel, _ in self._pairs]
        read = {axis.azimuth_deg: channels_read(family, axis, recorded) for axis in self._axes}
        found: dict[float, list[Influence]] = {azimuth_deg: [] for azimuth_deg in read}
        for own in _shared_runs(self._groups(read), read):
            unwanted = {name for names in own.values() for name in names}
            hidden = {id(trace) for channel, trace in self._pairs if channel.name in unwanted}
            answers, _ = self._judged([t for t in self._traces if id(t) not in hidden], own)
            for azimuth_deg, names in own.items():
                without = answers.get(azimuth_deg)
                change = without.level - self._answers[azimuth_deg].level if without else None
                found[azimuth_deg].append(
                    Influence(channels=names, without=without, level_change=change)
                )
        return {
            azimuth_deg: sorted(rows, key=lambda row: -_size_of(row))
            for azimuth_deg, rows in found.items()
        }

    def _judged(
        self, traces: Sequence[Trace], wanted: Collection[float]
    ) -> tuple[dict[float, Answer], list[str]]:
        """With the faults found in those traces."""
        self._between_runs()
        if not candidates(self._described.channels, traces):
            return {}, []
        structure, evidence = self._structure, measure(self._structure, traces)
        answers = {
            axis.azimuth_deg: answer_of(prediction, structure, axis.azimuth_deg)
            for axis in evidence.axes
            if axis.azimuth_deg in wanted
            and (prediction := judge(structure, axis, evidence.rate_hz, self._model).prediction)
        }
        return answers, evidence.data_faults

    def _moments_s(self) -> list[float]:
        """Before the end, and closest together where the shaking is strongest."""
        # On average, a run is of less than half the record.
        count = int(np.clip(2 * self._runs, FEWEST_MOMENTS, MOST_MOMENTS))
        size = max(round(FRAME_S * self._evidence.rate_hz), 2)
        sensors = (sensor for axis in self._axes for sensor in axis.sensors)
        power: Samples = np.nansum([envelope(s.values, size) ** 2 for s in sensors], axis=0)
        felt = np.cumsum(power) / (power.sum() or 1)
        pace = EVEN_SHARE * np.linspace(0, 1, len(felt)) + (1 - EVEN_SHARE) * felt
        frames = np.searchsorted(pace, np.arange(1, count - 1) / (count - 1)) + 1
        times_s = (np.unique([np.searchsorted(felt, ONSET_SHARE), *frames]) * FRAME_S).round(2)
        return [s for s in times_s.tolist() if FRAME_S < s < self._evidence.duration_s - FRAME_S]

    def _groups(self, read: Mapping[float, Collection[str]]) -> list[list[str]]:
        """Each channel alone, or else runs of like neighbours, so that none is passed over."""
        by_name = {channel.name: channel for channel, _ in self._pairs}
        kinds: dict[tuple[float, str], list[str]] = {}
        for name, channel in by_name.items():
            along = [azimuth_deg for azimuth_deg, names in read.items() if name in names]
            if along:
                kinds.setdefault((along[0], channel.quantity), []).append(name)
        allowed = min(self._runs, MOST_GROUPS)
        total = sum(map(len, kinds.values()))
        groups = []
        for names in kinds.values():
            names.sort(key=lambda name: by_name[name].height_m)
            count = min(max(allowed * len(names) // total, FEWEST_GROUPS), len(names))
            parts = np.array_split(np.arange(len(names)), count)
            groups += [[names[index] for index in part] for part in parts]
        return groups


def _shared_runs(
    groups: Sequence[Sequence[str]], read: Mapping[float, Collection[str]]
) -> list[dict[float, tuple[str, ...]]]:
    """Directions are judged apart, so one run can leave out a group of each."""
    runs: list[dict[float, tuple[str, ...]]] = []
    for group in groups:
        by_direction = ((deg, tuple(n for n in group if n in names)) for deg, names in read.items())
        own = {azimuth_deg: names for azimuth_deg, names in by_direction if names}
        if run := next((run for run in runs if run.keys().isdisjoint(own)), None):
            run.update(own)
        else:
            runs.append(own)
    return runs


def _size_of(influence: Influence) -> float:
    return np.inf if influence.level_change is None else abs(influence.level_change)
